"""Running `formula => expected` cases: those of test files, and `@example` lines."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pylambda.authoring.columns import aligned, shortened
from pylambda.authoring.display import as_table, errors_in, literal, result_preview
from pylambda.exceptions import FormulaSyntaxError, PylambdaError
from pylambda.library.definitions import names_used
from pylambda.library.library import Library
from pylambda.loading import TEST_SUFFIX, cells_of, is_test, is_workbook, read_source, source_paths
from pylambda.syntax import Case, Definition, SourceFile
from pylambda.values.errors import NAME, ExcelError

TOLERANCE: Final = 1e-9
RANGE_PREFIX: Final = "cells_"  # a fixture so named is a range, in which BLANK is an empty cell
BLANK: Final = "<blank>"
_MOST_CELLS: Final = 10  # that a failure lists


class Options(NamedTuple):
    module: bool = False
    tolerance: float = TOLERANCE
    time_limit: float | None = None


class Project:
    """The files under test, each read once. `library` is in scope for all of them."""

    def __init__(self, library: Iterable[str | Path], options: Options) -> None:
        self.options = options
        self.paths = source_paths(library, tests=True)
        self.cells = cells_of(self.paths)
        self._files: dict[str, SourceFile] = {}
        self._folders: dict[Path, list[SourceFile]] = {}

    def suites(self) -> Iterator[Suite]:
        """One for each path, and for `x.test.lambda` wherever `x.lambda` is among them."""
        twins = [path.with_suffix(TEST_SUFFIX) for path in self.paths if not is_test(path)]
        for path in source_paths([*self.paths, *filter(Path.is_file, twins)], tests=True):
            yield Suite(self, path)

    def read(self, path: Path) -> SourceFile:
        key = os.path.realpath(path)
        if key not in self._files:
            self._files[key] = read_source(path, self.options.module)
        return self._files[key]

    @cached_property
    def library(self) -> list[SourceFile]:
        return [self.read(path) for path in self.paths if not is_test(path)]

    def beside(self, path: Path) -> list[SourceFile]:
        """The library files in a file's folder. One that cannot be read was not asked for."""
        if path.parent not in self._folders:
            files = self._folders[path.parent] = []
            for sibling in sorted(path.parent.glob("*.lambda")):
                try:
                    files += [] if is_test(sibling) else [self.read(sibling)]
                except PylambdaError:
                    continue
        return self._folders[path.parent]


class Suite:
    """The cases of one file."""

    def __init__(self, project: Project, path: Path) -> None:
        self._project = project
        self._path = path
        self._file = file = project.read(path)
        self.errors: list[FormulaSyntaxError] = [*file.errors, *file.example_errors]
        examples = [case for each in file.definitions for case in each.doc.examples]
        self.cases: list[Case] = sorted([*file.cases, *examples], key=lambda case: case.span.start)
        self._unusable: dict[str, str] = {}  # names that are broken or defined twice, and why
        self._ranges: list[Definition] = []

    @cached_property
    def _library(self) -> Library:
        """The nearest definition wins: this file's, its twin's, the library's, its folder's."""
        project, path = self._project, self._path
        beside = [] if is_workbook(path) else project.beside(path)
        twin = path.name[: -len(TEST_SUFFIX)] + ".lambda"
        twins = [file for file in beside if Path(file.source.path or "").name == twin]
        chosen: dict[str, Definition] = {}
        for files in ([self._file], twins if is_test(path) else [], project.library, beside):
            self._choose(files, chosen)
        if is_test(path):
            own = (each.key for each in self._file.definitions)
            keys = dict.fromkeys(key for key in own if key.startswith(RANGE_PREFIX))
            self._ranges = [chosen.pop(key) for key in keys]
        return Library(chosen.values(), project.options.time_limit, project.cells)

    def _choose(self, files: Sequence[SourceFile], chosen: dict[str, Definition]) -> None:
        nearer = {*chosen, *self._unusable}
        for file in files:
            for name in file.broken_names:
                if name.lower() not in nearer:
                    self._unusable[name.lower()] = (
                        f"{name} has a syntax error in {file.source.path}"
                    )
            for each in file.definitions:
                if (
                    each.key not in nearer
                    and (first := chosen.setdefault(each.key, each)) is not each
                ):
                    why = f"{each.name} is defined twice, at {first.span} and {each.span}"
                    self._unusable[each.key] = why

    @cached_property
    def _inputs(self) -> dict[str, object]:
        library = self._library
        inputs: dict[str, object] = {}
        for fixture in self._ranges:
            rows = as_table(library.evaluate_with(fixture.formula, inputs)).tolist()
            inputs[fixture.name] = [
                [None if cell == BLANK else cell for cell in row] for row in rows
            ]
        return inputs

    def run(self, case: Case) -> str | None:
        """The report of a failure, or None."""
        try:
            lines = self._obstacles(case) or self._differences(case)
        except PylambdaError as error:
            lines = [str(error)]
        if not lines:
            return None
        return "\n  ".join([f"{case.span}: {title(case)}", *lines])

    def _obstacles(self, case: Case) -> list[str]:
        library = self._library
        if not self._unusable:
            return []
        names = [*names_used(case.formula), *names_used(case.expected)]
        for used in library.required([name for name in names if name in library]):
            names += names_used(used.formula)
        return sorted(
            {self._unusable[key] for key in map(str.lower, names) if key in self._unusable}
        )

    def _differences(self, case: Case) -> list[str]:
        expected = self._library.evaluate_with(case.expected, self._inputs)
        # Two mistakes must not make a pass.
        if any(map(callable, as_table(expected).flat)):
            return ["the expected side is a LAMBDA; call it to give a value"]
        for _, _, error in errors_in(expected):
            if error.code == NAME and NAME not in case.expected.span.text.upper():
                return [f"the expected side gives {error}: {error.reason}"]
        got = self._library.evaluate_with(case.formula, self._inputs)
        return differences(got, expected, self._project.options.tolerance)


def title(case: Case) -> str:
    return shortened(" ".join(case.formula.span.text.split()), 100)


def differences(got: object, expected: object, tolerance: float = TOLERANCE) -> list[str]:
    """How two results differ in shape, type or value, as lines of text. None if they agree."""
    ours, theirs = as_table(got), as_table(expected)
    if ours.shape != theirs.shape:
        heading = "the shapes differ: got {}x{}, expected {}x{}".format(*ours.shape, *theirs.shape)
        return [heading, *_both(got, expected), *_reason(each for *_, each in errors_in(got))]
    wrong = np.argwhere(~_agreement(ours, theirs, tolerance)).tolist()
    if not wrong:
        return []
    reason = _reason(ours.item(*at) for at in wrong)
    if ours.size == 1:
        return [*_both(got, expected), *reason]
    rows = [
        [str(row + 1), str(column + 1), *_pair(ours.item(row, column), theirs.item(row, column))]
        for row, column in wrong[:_MOST_CELLS]
    ]
    table = aligned([["row", "column", "got", "expected"], *rows], right=(0, 1))
    heading = f"{len(wrong):,} of {ours.size:,} cells differ{'s' * (len(wrong) == 1)}"
    return [heading, *table, *["..."] * (len(wrong) > _MOST_CELLS), *reason]


def _agreement(ours: NDArray[Any], theirs: NDArray[Any], tolerance: float) -> NDArray[np.bool_]:
    def same(got: object, expected: object) -> bool:
        if type(got) is float and type(expected) is float:
            return math.isclose(got, expected, rel_tol=tolerance, abs_tol=tolerance / 1000)
        return type(got) is type(expected) and (got == expected or callable(got))

    cells = map(same, ours.ravel().tolist(), theirs.ravel().tolist())
    return np.fromiter(cells, bool, ours.size).reshape(ours.shape)


def _both(got: object, expected: object) -> list[str]:
    ours, theirs = _pair(got, expected)
    return [f"     got {ours}", f"expected {theirs}"]


def _pair(got: object, expected: object) -> tuple[str, str]:
    """Two values, in enough detail to tell them apart."""
    ours, theirs = result_preview(got), result_preview(expected)
    if ours == theirs and isinstance(got, str) and isinstance(expected, str):
        alike = takewhile(lambda pair: pair[0] == pair[1], zip(got, expected))
        start = max(0, len(list(alike)) - 20)
        return literal("..." + got[start:]), literal("..." + expected[start:])
    return (literal(got, 17), literal(expected, 17)) if ours == theirs else (ours, theirs)


def _reason(values: Iterable[object]) -> list[str]:
    error = next((value for value in values if isinstance(value, ExcelError)), None)
    return [f"{error}: {error.reason}"] if error else []
