"""Finding recipes, and reading their TOML into the classes of the schema."""

import dataclasses
import os
import tomllib
from dataclasses import MISSING, replace
from pathlib import Path
from types import NoneType
from typing import Any, Final, Literal, TypeAliasType, Union, get_args, get_origin

from pylambda import bundled
from pylambda.exceptions import PylambdaError
from pylambda.recipes.schema import Entry, Recipe
from pylambda.syntax import read_text
from pylambda.tabular.table import loosely, suggestion

_SHARED_LISTS: Final = ("notes", "libraries", "table", "input", "figure", "result", "chart")
_DESCRIPTIONS: Final[dict[object, str]] = {
    str: "text in quotes",
    Path: "a path in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}


def bundled_recipes() -> list[Path]:
    return _recipes_in(bundled.WORKBOOKS)


def find_recipes(wanted: str | os.PathLike[str]) -> list[Path]:
    """A `.toml` file, those of a folder, or the bundled recipe of this name."""
    path = Path(wanted)
    if path.suffix.lower() == ".toml":
        return [path]
    if path.is_dir() and (found := _recipes_in(path)):
        return found
    for each in bundled_recipes():
        if loosely(str(wanted)) in map(loosely, (each.stem, *load_recipe(each).aliases)):
            return [each]
    if path.is_dir():
        raise PylambdaError(f"{path}: there is no .toml recipe in this folder")
    if path.exists():
        raise PylambdaError(f"{path} is not a .toml recipe; a table is given with --data {path}")
    hint = suggestion(str(wanted), (each.stem for each in bundled_recipes()), "the bundled ones")
    raise PylambdaError(f"there is no recipe {str(wanted)!r}; {hint}")


def _recipes_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.toml") if path.name != "pyproject.toml")


def load_recipe(path: str | os.PathLike[str], _within: tuple[Path, ...] = ()) -> Recipe:
    """The recipe, followed by the entries of those that it includes. Its own inputs win."""
    path = Path(path)
    try:
        content = tomllib.loads(read_text(path).removeprefix("\ufeff"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PylambdaError(f"{path}: this is not valid TOML: {error}") from None
    recipe = _entry(Recipe, content, str(path), path.parent)
    within = (*_within, path.resolve())
    for other in recipe.include:
        if other.resolve() in within:
            raise recipe.error("include", f"{other} includes itself")
        part = load_recipe(other, within)
        own = {entry.name.lower() for entry in recipe.input}
        part = replace(part, input=tuple(e for e in part.input if e.name.lower() not in own))
        joined = {key: getattr(recipe, key) + getattr(part, key) for key in _SHARED_LISTS}
        recipe = replace(recipe, data=recipe.data or part.data, **joined)
    return replace(recipe, title=recipe.title or path.stem)


def _entry[E: Entry](kind: type[E], content: dict[str, Any], where: str, folder: Path) -> E:
    fields = [field for field in dataclasses.fields(kind) if not field.metadata]
    hints = {field.name: field.type for field in fields}
    values = {}
    for key, value in content.items():
        if key not in hints:
            raise PylambdaError(
                f"{where}: unknown key {key!r}; {suggestion(key, hints, 'the keys')}"
            )
        values[key] = _converted(hints[key], value, f"{where}: {key}", folder)
        if values[key] is MISSING:
            raise PylambdaError(f"{where}: {key}: expected {_described(hints[key], key)}")
    for field in fields:
        if field.default is MISSING and field.name not in values:
            raise PylambdaError(f"{where}: the key {field.name!r} is missing")
    return kind(where=where, **values)


def _parts_of(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    named = hint.__value__ if isinstance(hint, TypeAliasType) else hint
    return get_origin(named), get_args(named)


def _converted(hint: Any, value: Any, where: str, folder: Path) -> Any:
    """The value as the hinted type, or MISSING if it is of another."""
    origin, arguments = _parts_of(hint)
    if origin is Union:
        tried = (_converted(option, value, where, folder) for option in arguments)
        return next((each for each in tried if each is not MISSING), MISSING)
    if origin is Literal:
        return value if value in arguments else MISSING
    if origin is tuple:  # one item needs no brackets
        items = [
            _converted(arguments[0], item, f"{where} {number}", folder)
            for number, item in enumerate(value if isinstance(value, list) else [value], 1)
        ]
        return MISSING if MISSING in items else tuple(items)
    if issubclass(hint, Entry) and isinstance(value, dict):
        label = value.get("title", value.get("name"))
        return _entry(hint, value, f"{where} ({label})" if label else where, folder)
    if hint is Path and isinstance(value, str):
        return folder / value.replace("\\", "/")
    if hint is float and type(value) in (int, float):
        return float(value) if abs(value) < 1e308 else MISSING
    return value if type(value) is hint else MISSING


def _described(hint: Any, key: str) -> str:
    origin, arguments = _parts_of(hint)
    if origin is Union:
        return ", or ".join(_described(each, key) for each in arguments if each is not NoneType)
    if origin is Literal:
        return f"one of {', '.join(map(repr, arguments))}"
    if origin is tuple:
        return f"a list, each {_described(arguments[0], key)}"
    return _DESCRIPTIONS.get(hint, f"a [{key}] section")
