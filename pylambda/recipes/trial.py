"""Computing a recipe before it is laid out, to learn each result's size and to refuse errors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pylambda.exceptions import PylambdaError
from pylambda.recipes.checking import formulas_of
from pylambda.recipes.contents import Contents
from pylambda.recipes.schema import Calculation, Constant, Entry, Figure, Input, Series
from pylambda.syntax import parse
from pylambda.values.context import TableArea
from pylambda.values.errors import ExcelError
from pylambda.workbook import Model
from pylambda.workbook.intersection import needs_array

type Grid = NDArray[Any]


@dataclass(frozen=True)
class Trial:
    inputs: tuple[Input, ...]  # with the values that they settled on
    grids: dict[tuple[Entry, str], Grid]  # by entry and key
    spilling: set[Calculation]  # those whose name stands for a spill


def run_trial(contents: Contents) -> Trial:
    recipe, book = contents.recipe, Model(sheets=("input values",))
    cells = _enter(contents, book)
    spilling = {
        each for each in recipe.result if needs_array(parse(each.formula), book, book.sheets()[0])
    }
    suggesting = recipe.data is not None and recipe.data.is_replaced
    inputs = [_suggested(each, book) if suggesting else each for each in recipe.input]
    first_fault = None
    for attempt in _attempts(inputs):
        for each in attempt:
            book.set_value(each.name, each.value)
        grids = {key: _grid(book.value(f"{cell}#")) for key, cell in cells.items()}
        if (fault := next(_faults(grids, book), None)) is None:
            return Trial(tuple(attempt), grids, set(spilling))
        first_fault = first_fault or fault
    assert first_fault
    if recipe.data and suggesting:
        raise PylambdaError(f"{recipe.data.file} does not suit this model\n  {first_fault}")
    raise first_fault


def _enter(contents: Contents, book: Model) -> dict[tuple[Entry, str], str]:
    """Each formula gets a sheet to itself, so that nothing is in its way."""
    for name, table in contents.tables.items():
        sheet = book.add_sheet(name)
        book.set_value(f"'{name}'!A1", [table.names])
        book.add_table(TableArea(name, sheet, 1, 1, len(table) + 1, tuple(table.names)))
    contents.fill(book)
    for row, each in enumerate(contents.recipe.input, 1):
        book.define(each.name, f"'input values'!$A${row}")
        book.set_value(each.name, each.value)
    cells = {}
    for number, (entry, key, formula) in enumerate(formulas_of(contents.recipe)):
        cell = cells[entry, key] = f"'formula {number}'!$A$1"
        book.set_formula(cell, formula)
        if key == "formula" and isinstance(entry, Calculation) and entry.name:
            book.define(entry.name, cell if isinstance(entry, Figure) else f"{cell}#")
    return cells


def _suggested(entry: Input, book: Model) -> Input:
    if entry.suggest is None:
        return entry
    book.set_formula("'input values'!B1", entry.suggest)
    value: Constant = book.value("'input values'!B1")
    if isinstance(value, ExcelError):
        raise entry.error("suggest", f"it gives {value}: {value.reason}")
    book.set_value(entry.name, value)
    return replace(entry, value=value)


def _attempts(inputs: list[Input]) -> Iterator[list[Input]]:
    """The inputs, then the same with each value to retry, such as another seed for a split."""
    yield inputs
    for retried in inputs:
        for value in retried.retry:
            yield [replace(each, value=value) if each is retried else each for each in inputs]


def _grid(value: object) -> Grid:
    return value if isinstance(value, np.ndarray) else np.array([[value]], object)


def _faults(grids: dict[tuple[Entry, str], Grid], book: Model) -> Iterator[PylambdaError]:
    errors = [
        (entry, key, error)
        for (entry, key), grid in grids.items()
        if grid.dtype == object
        and (error := next((v for v in grid.flat if isinstance(v, ExcelError)), None)) is not None
    ]
    for entry, key, error in errors:
        origin = re.search(r"'formula (\d+)'!", error.cell or "")
        entry, key = list(grids)[int(origin[1])] if origin else (entry, key)
        reason = error.reason.removesuffix(f" (cell {error.cell})")
        yield entry.error(key, f"it gives {error}: {reason}")
    for problem in book.problems():
        if origin := re.search(r"'formula (\d+)'!", problem.cell):
            entry, key = list(grids)[int(origin[1])]
            why = "it depends on itself" if problem.kind == "circular" else problem.message
            yield entry.error(key, why)
    for (entry, key), grid in grids.items():
        if message := _misfit(entry, key, grid, grids):
            yield entry.error(key, f"{message}, but it gives {len(grid)} x {grid.shape[1]}")


def _misfit(entry: Entry, key: str, grid: Grid, grids: dict[tuple[Entry, str], Grid]) -> str | None:
    if isinstance(entry, Figure) and grid.size > 1:
        return "a figure is a single value (an array needs a [[result]])"
    if key == "header" and len(grid) > 1:
        return "a header is one row"
    if isinstance(entry, Series):
        if grid.shape != (len(grids[entry, "x"]), 1):
            return "x, y and group are single columns of the same height"
        if key != "group" and entry.style != "bars" and any(type(v) is str for v in grid.flat):
            return "points need a number in every row"
    return None
