def pytest_collection_modifyitems(items):
    """The longest tests go first, so that parallel workers end together."""
    items.sort(key=lambda item: item.path.name != "test_libreoffice.py")
