"""SUM and its kin of many arrays in one pass: of a growing window, or of lanes of any sizes."""

from collections.abc import Callable, Iterable, Iterator
from math import isfinite
from operator import add
from typing import Final

import numpy as np

from pylambda.functions.lifting import checked
from pylambda.functions.operators import snapped
from pylambda.values.arrays import Array, Floats, Indexes, Mask, Plane, fail_where
from pylambda.values.batches import Ragged, Value
from pylambda.values.coercion import as_array
from pylambda.values.errors import DIV0, ExcelError
from pylambda.values.limits import MAX_ROWS
from pylambda.values.scalars import BLANK, ERROR, NUMBER, Scalar
from pylambda.values.strands import Division, strands_of
from pylambda.values.windows import Beginnings

MOST_CELLS: Final = 8 * MAX_ROWS

# From the numbers, and which cells hold them, to the result up to each cell.
type Running = Callable[[Floats, Mask], Array]


def _sums(numbers: Floats, present: Mask) -> Array:
    last = numbers
    if not present.all():
        last = numbers[np.maximum.accumulate(np.arange(len(numbers)) * present)]
    return Array(snapped(np.cumsum(numbers), last) + 0.0)


def _counts(numbers: Floats, present: Mask) -> Array:
    return Array(np.cumsum(present, dtype=np.float64))


def _averages(numbers: Floats, present: Mask) -> Array:
    sizes = np.cumsum(present)
    means = np.cumsum(numbers) / np.maximum(sizes, 1) + 0.0
    if sizes[0]:
        return Array(means)
    return fail_where(sizes[None] == 0, means[None], DIV0, "there are no numbers to average")[0]


def _products(numbers: Floats, present: Mask) -> Array:
    return Array(np.cumprod(np.where(present, numbers, 1.0)) * (np.cumsum(present) > 0) + 0.0)


def _extremes(pick: np.ufunc, start: float) -> Running:
    def running(numbers: Floats, present: Mask) -> Array:
        found = pick.accumulate(np.where(present, numbers, start))
        return Array(np.where(found == start, 0.0, found))

    return running


def down_to_each_row(name: str, cells: Array) -> Array | None:
    """A column with that function's result for the rows so far. None if a cell is an error."""
    if cells.has(ERROR):
        return None
    present = (~cells.where(BLANK) if name == "COUNTA" else cells.where(NUMBER)).ravel()
    results = RUNNING[name](np.where(present, cells.data.ravel(), 0.0), present)
    return checked(results[cells.columns - 1 :: cells.columns, None])


def one_by_one(name: str, cells: Iterable[Scalar]) -> Iterator[Scalar]:
    """`down_to_each_row`, for cells that are made from the results so far. It ends at an error."""
    take_in, total, result = ONE_BY_ONE[name], None, 0.0
    for cell in cells:
        if type(cell) is float:
            number = 1.0 if name == "COUNT" else cell
            result = total = number if total is None else take_in(total, number)
            result = snapped(total, number) if name == "SUM" else result
        if type(cell) is ExcelError or not isfinite(result):
            return
        yield result


def of_ragged(name: str, arguments: list[Value]) -> Array | None:
    """The result in each lane, for one argument whose size varies."""
    if len(arguments) > 1 or type(ragged := arguments[0]) is not Ragged:
        return None
    if type(ragged.parts) is Beginnings:
        return _of_beginnings(name, ragged.parts, ragged.owner)
    strands = strands_of(ragged)
    if strands is None or strands.cells.kind != NUMBER:
        return None
    results = _OF_STRANDS[name](strands.cells.data, strands.division)
    return checked(results.reshape(*ragged.lanes, 1, 1) + 0.0).flagged(True)


def _totals(numbers: Floats, division: Division) -> Floats:
    return np.bincount(division.lane_of_cell, numbers)


_OF_STRANDS: Final[dict[str, Callable[[Floats, Division], Plane]]] = {
    "AVERAGE": lambda numbers, by: _totals(numbers, by) / by.sizes,
    "COUNT": lambda numbers, by: by.sizes,
    "COUNTA": lambda numbers, by: by.sizes,
    "MAX": lambda numbers, by: np.maximum.reduceat(numbers, by.starts),
    "MIN": lambda numbers, by: np.minimum.reduceat(numbers, by.starts),
    "PRODUCT": lambda numbers, by: np.multiply.reduceat(numbers, by.starts),
    "SUM": lambda numbers, by: snapped(_totals(numbers, by), numbers[by.starts + by.sizes - 1]),
}


def _of_beginnings(name: str, windows: Beginnings, owner: Indexes) -> Array | None:
    longest = windows.tallest(owner)
    if type(windows[0]) in (str, bool):  # which counts, if it is given directly
        return None
    if longest.rows * longest.columns > MOST_CELLS:
        return None
    if type(longest) is Array and longest.has(BLANK):  # which COUNTA counts, unlike an empty cell
        return None
    results = down_to_each_row(name, as_array(longest))
    return None if results is None else results[owner[..., None]].flagged(True)


ONE_BY_ONE: Final[dict[str, Callable[[float, float], float]]] = {
    "COUNT": add, "MAX": max, "MIN": min, "SUM": add,
}  # fmt: skip
RUNNING: Final[dict[str, Running]] = {
    "AVERAGE": _averages,
    "COUNT": _counts,
    "COUNTA": _counts,
    "MAX": _extremes(np.maximum, -np.inf),
    "MIN": _extremes(np.minimum, np.inf),
    "PRODUCT": _products,
    "SUM": _sums,
}
