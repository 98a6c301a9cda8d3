"""Some of an array's rows or columns, chosen by position."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pylambda.functions.arrays.access import (
    COLUMNS,
    ROWS,
    Addressed,
    Grid,
    as_grid,
    block,
    lines_at,
    unflagged,
    used_cells,
)
from pylambda.functions.arrays.stacking import stack
from pylambda.functions.kinds import Int, Stack
from pylambda.functions.lookup.reference_arrays import with_single_cells
from pylambda.functions.registry import XLFN, builtin, declared
from pylambda.values.arrays import Array, Indexes, Mask
from pylambda.values.batches import Unbatchable, Value, lane_numbers
from pylambda.values.coercion import to_numbers
from pylambda.values.errors import CALC, REF, VALUE, Fault
from pylambda.values.references import Ref
from pylambda.values.scalars import BLANK, NUMBER, OMITTED
from pylambda.values.windows import first_rows


def taken_span(length: int, count: int | None) -> tuple[int, int]:
    """Where TAKE starts along one axis, and how much it keeps."""
    if count is None:
        return 0, length
    if count == 0:
        raise Fault(CALC, "taking nothing leaves an empty array")
    kept = min(abs(count), length)
    return 0 if count > 0 else length - kept, kept


def _left_span(length: int, count: int | None) -> tuple[int, int]:
    if count is None:
        return 0, length
    if abs(count) >= length:
        raise Fault(CALC, "dropping everything leaves an empty array")
    return max(count, 0), length - abs(count)


def _of_a_range(name: str, arguments: list[Value]) -> Value | None:
    """A 1x1 count, as ROW(A1) or BYROW gives, still selects a whole range, as it does for INDEX."""
    grid = arguments[0]
    origin = grid.origin if type(grid) is Array else None
    if origin is not None and not origin.addresses.all():
        raise Unbatchable  # a cell cut from a range is a scalar, and one cut from a value is not
    is_range = type(grid) is Ref or origin is not None
    counts = with_single_cells(arguments[1:]) if is_range else None
    return declared(name).call([grid, *counts]) if counts else None


def _slice_quickly(
    span: Callable[[int, int], tuple[int, int]],
    array: Any,
    rows: Any = OMITTED,
    columns: Any = OMITTED,
) -> Grid | None:
    if type(array) is Array and array.data.ndim == 2:
        height, width = array.data.shape
    elif type(array) is Ref:
        height, width = array.rows, array.columns
    else:
        return None
    top = left = 0
    try:
        if type(rows) is float:
            top, height = span(height, int(rows))
        elif rows is not OMITTED:
            return None
        if type(columns) is float:
            left, width = span(width, int(columns))
        elif columns is not OMITTED:
            return None
    except Fault:
        return None
    if type(array) is Ref:
        return array.part(top, left, height, width)
    part: Array = array[top : top + height, left : left + width]
    return part


def _take_in_lanes(arguments: list[Value]) -> Value | None:
    grid, counts = arguments[0], lane_numbers(arguments[-1])
    is_plain = type(grid) is Ref or (type(grid) is Array and not grid.lanes)
    if (
        is_plain
        and len(arguments) == 2
        and counts is not None
        and counts.ndim
        and counts.min() >= 1
    ):
        grid = as_grid(grid)
        return first_rows(grid, np.minimum(counts, grid.rows).astype(np.intp))
    return _of_a_range("TAKE", arguments)


@builtin("TAKE", XLFN, quick=partial(_slice_quickly, taken_span), shortcut=_take_in_lanes)
def take(array: Addressed, rows: Int | None = None, columns: Int | None = None) -> Grid:
    top, height = taken_span(array.rows, rows)
    left, width = taken_span(array.columns, columns)
    return block(array, top, left, height, width)


@builtin(
    "DROP",
    XLFN,
    quick=partial(_slice_quickly, _left_span),
    shortcut=lambda arguments: _of_a_range("DROP", arguments),
)
def drop(array: Addressed, rows: Int | None = None, columns: Int | None = None) -> Grid:
    top, height = _left_span(array.rows, rows)
    left, width = _left_span(array.columns, columns)
    return block(array, top, left, height, width)


def _from_the_start(numbers: Array) -> tuple[Indexes, int] | None:
    """A plain list of positive positions, counted from 0, and the last that it reaches."""
    if numbers.kind != NUMBER or numbers.lanes or 1 not in numbers.shape:
        return None
    positions = numbers.data.ravel().astype(np.intp) - 1
    lowest, highest = positions[positions.argmin()], positions[positions.argmax()]
    return (positions, int(highest)) if lowest >= 0 else None


def _chosen_positions(numbers: tuple[Array, ...], length: int) -> Indexes:
    if len(numbers) == 1 and (known := numbers[0].cached(_from_the_start)) and known[1] < length:
        return known[0]
    lines = []
    for array in numbers:
        if array.rows > 1 and array.columns > 1:
            raise Fault(VALUE, "the positions must be one row or one column")
        lines.append(array if array.rows == 1 else array.transposed())
    wanted = to_numbers(lines[0] if len(lines) == 1 else stack(lines, COLUMNS))
    positions = wanted.data[..., 0, :].astype(np.intp)
    size = np.abs(positions)
    if wanted.kind != NUMBER or size.min() < 1 or size.max() > length:
        if wanted.lanes:
            raise Unbatchable
        raise Fault(wanted.first_error() or VALUE, f"a position is 0 or beyond the {length} there")
    return np.where(positions > 0, positions - 1, positions + length)


def _choose_usual(arguments: list[Any], axis: int) -> Value | None:
    """Several plain numbers as one list; one line as a view; or some for each lane, copied."""
    if len(arguments) > 2 and {*map(type, arguments[1:])} == {float}:
        name = "CHOOSEROWS" if axis == ROWS else "CHOOSECOLS"
        return declared(name).call([arguments[0], Array(np.array(arguments[1:], ndmin=2))])
    if len(arguments) != 2 or type(number := arguments[1]) not in (float, Array):
        return None
    array = arguments[0].read() if type(arguments[0]) is Ref else arguments[0]
    if type(array) is not Array or array.scalar:
        return None
    if type(number) is Array:
        is_batch = number.lanes and number.kind == NUMBER
        return (
            lines_at(array, _chosen_positions((number,), array.shape[axis]), axis)
            if is_batch
            else None
        )
    if not 1 <= abs(number) <= array.shape[axis]:
        return None
    at = int(number) - 1 if number > 0 else array.shape[axis] + int(number)
    if axis == ROWS:
        return array[..., at : at + 1, :]
    return column_of(array, at)


def column_of(array: Array, at: int) -> Array:
    """One column, counted from 0. It is the same object each time, so that its indexes are kept."""
    if array.columns == 1:
        return unflagged(array)
    columns = array.cached(_columns)
    if at not in columns:
        columns[at] = array[..., at : at + 1]
    return columns[at]


def _columns(array: Array) -> dict[int, Array]:
    return {}


@builtin("CHOOSEROWS", XLFN, shortcut=lambda arguments: _choose_usual(arguments, ROWS))
def choose_rows(array: Stack, *rows: Stack) -> Array:
    return lines_at(array, _chosen_positions(rows, array.rows), ROWS)


@builtin("CHOOSECOLS", XLFN, shortcut=lambda arguments: _choose_usual(arguments, COLUMNS))
def choose_columns(array: Stack, *columns: Stack) -> Array:
    return lines_at(array, _chosen_positions(columns, array.columns), COLUMNS)


def _trimmed_span(filled: Mask, length: int, mode: int) -> tuple[int, int]:
    """Mode 1 trims the leading blanks, 2 the trailing ones, and 3 both."""
    if not 0 <= mode <= 3:
        raise Fault(VALUE, "a trim mode is 0, 1, 2 or 3")
    if mode and not filled.any():
        raise Fault(REF, "every cell is blank, so trimming leaves nothing")
    start = int(filled.argmax()) if mode & 1 else 0
    end = len(filled) - int(filled[::-1].argmax()) if mode & 2 else length
    return start, end - start


@builtin("TRIMRANGE", XLFN)
def trim_range(range: Addressed, trim_rows: Int = 3, trim_columns: Int = 3) -> Grid:
    cells = used_cells(range)
    if cells.lanes and cells.has(BLANK):
        raise Unbatchable
    filled = ~cells.where(BLANK)[(0,) * len(cells.lanes)]
    top, height = _trimmed_span(filled.any(COLUMNS), range.rows, trim_rows)
    left, width = _trimmed_span(filled.any(ROWS), range.columns, trim_columns)
    return block(range, top, left, height, width)
