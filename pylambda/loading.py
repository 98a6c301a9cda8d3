"""Making a library from text, files, folders and workbooks."""

import os
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Final

from pylambda.exceptions import PylambdaError
from pylambda.functions.registry import find
from pylambda.library.definitions import bundled_definitions
from pylambda.library.library import Library
from pylambda.syntax import Definition, SourceFile, parse_file, read_file
from pylambda.values.context import Host
lazy from pylambda.workbook_names import WorkbookCells, read_workbook

TEST_SUFFIX: Final = ".test.lambda"
# The last two are here so that the reader of workbooks can say what to do with them.
_WORKBOOK_SUFFIXES: Final = (".xlsx", ".xlsm", ".xltx", ".xltm", ".xlam", ".xls", ".xlsb")


def load(
    *paths: str | os.PathLike[str], module: bool = False, time_limit: float | None = None
) -> Library:
    """The names in these `.lambda` files, folders and workbooks; without any, the bundled library.

    With `module`, file `M.lambda` is an AFE module, whose names begin with `M.`.
    Names that refer to sheets and tables see those of the first workbook.
    """
    if not paths:
        return Library(bundled_definitions().values(), time_limit)
    definitions: list[Definition] = []
    files = source_paths(paths)
    files = [path for path in files if not is_test(path)] or files  # a shell's *.lambda has both
    for path in files:
        file = read_source(path, module)
        if is_workbook(path):  # the user cannot mend these, and may not need them
            for error in file.errors:
                warnings.warn(f"left out {error.path}: {error.message}", stacklevel=2)
        elif file.errors:
            raise file.errors[0]
        definitions += file.definitions
    return Library(definitions, time_limit, cells_of(files))


def loads(text: str, *, module: str | None = None, time_limit: float | None = None) -> Library:
    """The names in the text of a `.lambda` file. `module` names the AFE module that it is."""
    if not isinstance(text, str):
        raise PylambdaError(f"loads takes text, not {type(text).__name__}; load reads files")
    file = parse_file(text, module=module, is_builtin=find)
    if file.errors:
        raise file.errors[0]
    return Library(file.definitions, time_limit)


def evaluate(formula: str, /, **inputs: object) -> Any:
    """The formula's value, with the bundled library in scope. Each keyword names data."""
    return _empty_library().evaluate_with(formula, inputs)


@cache
def _empty_library() -> Library:
    return Library()


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _WORKBOOK_SUFFIXES


def is_test(path: Path) -> bool:
    return path.name.lower().endswith(TEST_SUFFIX)


def read_source(path: Path, module: bool = False) -> SourceFile:
    """The statements of a `.lambda` file or the names of a workbook, the bad ones as `errors`."""
    if is_workbook(path):
        return read_workbook(path)
    return read_file(path, module and not is_test(path), is_builtin=find)


def cells_of(paths: Iterable[Path]) -> Host | None:
    """The sheets and tables of the first workbook among `paths`."""
    for path in filter(is_workbook, paths):
        return WorkbookCells(path)
    return None


def source_paths(paths: Iterable[str | os.PathLike[str]], tests: bool = False) -> list[Path]:
    """Each file once. A folder gives its `.lambda` files, and its test files only on request."""
    files: dict[str, Path] = {}
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            raise PylambdaError(f"a library is given by its path, not as {type(given).__name__}")
        path = Path(given)
        found = [path]
        if path.is_dir():
            found = [each for each in lambda_files(path) if tests or not is_test(each)]
            if not found:
                raise PylambdaError(f"{path}: there is no .lambda file in this folder")
        elif ("*" in path.name or "?" in path.name) and not path.exists():
            # Windows' shells leave patterns to the program.
            matches = sorted(path.parent.glob(path.name.replace("**", "*")))
            found = [each for each in matches if tests or not is_test(each)] or found
        for each in found:
            files.setdefault(os.path.realpath(each), each)
    return list(files.values())


def lambda_files(folder: Path) -> Iterator[Path]:
    """Those in a folder and below it, but not in hidden folders or virtual environments."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or os.path.exists(Path(parent, name, "pyvenv.cfg")))
        )
        for name in sorted(names):
            if name.lower().endswith(".lambda") and not name.startswith("."):
                yield Path(parent, name)
