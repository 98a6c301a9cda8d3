"""SORT and SORTBY: numbers, text, logicals, errors, and blanks last in either direction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pylambda.functions.arrays.access import COLUMNS, ROWS, Unread, lines_at
from pylambda.functions.arrays.slicing import take, taken_span
from pylambda.functions.kinds import BatchedRange, Flag, Stack, Table
from pylambda.functions.registry import XLFN, XLWS, builtin
from pylambda.values.arrays import Array, Indexes, Plane
from pylambda.values.batches import Unbatchable, Value, lanes_of
from pylambda.values.coercion import as_array, to_number
from pylambda.values.errors import VALUE, Fault
from pylambda.values.limits import reserve
from pylambda.values.ranking import dense, joined, smallest_first, stable_order
from pylambda.values.references import Ref
from pylambda.values.scalars import BLANK, NUMBER, OMITTED
from pylambda.values.scale import scale_of
from pylambda.values.shapes import common_shape, padded
from pylambda.values.small import is_small, small_numbers

_FEW_CELLS = 300  # which are sorted sooner than a part of them is picked out


class Level(NamedTuple):
    """One row or column to sort by."""

    line: Array
    descending: bool


def sort_keys(levels: Sequence[Level]) -> Plane:
    """Numbers of shape (*lanes, length) that ascend as the rows are to."""
    keys = [_level_keys(*level) for level in levels]
    if len(keys) == 1:
        return keys[0]
    reserve((*common_shape([key.shape for key in keys]), 1))
    numbered = [(*dense(key.ravel()), key.shape) for key in keys]
    return joined([(codes.reshape(shape), len(values)) for codes, values, shape in numbered])[0]


def _level_keys(line: Array, descending: bool) -> Plane:
    keys = line.data if line.kind == NUMBER else scale_of(line, True).codes
    if descending:
        keys = np.where(line.where(BLANK), 1, -keys) if line.has(BLANK) else -keys
    return keys.reshape(*line.lanes, -1)


def _is_descending(order: Any) -> bool:
    direction = int(to_number(order))
    if direction not in (1, -1):
        raise Fault(VALUE, "a sort order is 1 or -1")
    return direction < 0


def _sort_levels(array: Array, index: Array | None, order: Array | None, axis: int) -> list[Level]:
    indexes = [1] if index is None else [int(to_number(cell)) for cell in index.cells()]
    orders = [False] if order is None else [_is_descending(cell) for cell in order.cells()]
    if len(orders) == 1:
        orders *= len(indexes)
    if len(orders) != len(indexes):
        raise Fault(VALUE, "there must be one sort order for each sort index")
    count = array.columns if axis == ROWS else array.rows
    if min(indexes) < 1 or max(indexes) > count:
        raise Fault(VALUE, f"a sort index must be from 1 to {count}")
    if count == 1:
        return [Level(array, orders[0])]
    lines = [
        array[..., at - 1 : at] if axis == ROWS else array[..., at - 1 : at, :] for at in indexes
    ]
    return list(map(Level, lines, orders))


def _sortby_levels(array: Array, pairs: Sequence[Any]) -> tuple[list[Level], int]:
    lines = [as_array(line) for line in pairs[::2]]
    sizes = {line.data.shape[-2:] for line in lines}
    if sizes not in ({(array.rows, 1)}, {(1, array.columns)}):
        for line in lines:
            if line.lanes and line.rows == line.columns == 1:
                raise Unbatchable
            if line.data.size == 1 and (error := line.first_error()):
                raise Fault(error)
        raise Fault(VALUE, "each key must be one column as tall as the array, or one row as wide")
    orders = [*pairs[1::2], OMITTED]
    if any(map(lanes_of, orders)):
        raise Unbatchable
    descending = [o is not OMITTED and _is_descending(as_array(o).cell(0)) for o in orders]
    return list(map(Level, lines, descending)), ROWS if sizes == {(array.rows, 1)} else COLUMNS


def _sort_quickly(
    array: Any, index: Any = OMITTED, order: Any = OMITTED, by_column: Any = OMITTED
) -> Array | None:
    if order not in (OMITTED, 1, -1) or by_column not in (OMITTED, 0, 1):
        return None
    if (plane := small_numbers(array)) is None:
        return None
    lines = plane.T if by_column == 1 else plane
    index = 1.0 if index is OMITTED else index
    if type(index) is not float or not 1 <= index <= lines.shape[1]:
        return None
    if lines.shape[1] == 1:
        lines = lines.copy()
        lines.sort(0)
        lines = lines[::-1] if order == -1 else lines
    else:
        keys = lines[:, int(index) - 1]
        lines = lines.take((-keys if order == -1 else keys).argsort(kind="stable"), 0)
    return Array(lines.T if by_column == 1 else lines)


@builtin("SORT", XLWS, quick=_sort_quickly)
def sort(
    array: Unread,
    sort_index: Table | None = None,
    sort_order: Table | None = None,
    by_column: Flag = False,
) -> Array:
    if isinstance(array, Ref):  # the blank rows past the data would sort last anyway
        rows = array.rows if by_column else array.used().rows
        cells = (array if rows == array.rows else array.part(0, 0, rows, array.columns)).read()
        return padded(
            sort(cells, sort_index, sort_order, by_column), array.rows, array.columns, None
        )
    axis = COLUMNS if by_column else ROWS
    levels = _sort_levels(array, sort_index, sort_order, axis)
    if array.kind == NUMBER and levels[0].line is array:  # nothing tells equal numbers apart
        ascending = np.sort(array.data, axis)
        return Array(np.flip(ascending, axis) if levels[0].descending else ascending)
    return lines_at(array, stable_order(sort_keys(levels)), axis)


@builtin("SORTBY", XLFN, repeats=0)
def sort_by(array: Stack, by_array: Stack, *orders_and_arrays: BatchedRange) -> Array:
    levels, axis = _sortby_levels(array, [by_array, *orders_and_arrays])
    return lines_at(array, stable_order(sort_keys(levels)), axis)


def take_sorted(
    sort_name: str, sort_arguments: list[Value], take_arguments: list[Value]
) -> Value | None:
    """TAKE of a SORT or SORTBY, without ordering what is not taken. None defers to the two calls.

    `take_arguments` are TAKE's after the array.
    """
    counts = [*take_arguments, OMITTED]
    if sort_arguments and type(first := sort_arguments[0]) is Array and is_small(first, _FEW_CELLS):
        return None
    if len(counts) not in (2, 3) or not all(type(c) is float or c is OMITTED for c in counts):
        return None
    rows, columns = [int(count) if type(count) is float else None for count in counts[:2]]
    try:
        plan = _planned(sort_name, sort_arguments)
        if plan is None:
            return None
        array, levels, axis = plan
        start, count = taken_span(array.shape[axis], rows if axis == ROWS else columns)
        positions = _end_of_order(sort_keys(levels), count, last=start > 0)
        return take(lines_at(array, positions, axis), rows, columns)
    except Fault, Unbatchable:
        return None


def _planned(name: str, arguments: list[Value]) -> tuple[Array, list[Level], int] | None:
    """What the usual forms of a sort come to."""
    tables = arguments[:1] + (arguments[1::2] if name == "SORTBY" else [])
    settings = arguments[2::2] if name == "SORTBY" else arguments[1:]
    if not all(type(t) is Ref or (type(t) is Array and not t.scalar) for t in tables):
        return None
    if not tables or not all(s is OMITTED or type(s) in (float, bool) for s in settings):
        return None
    if name == "SORTBY":
        array = as_array(arguments[0])
        return (array, *_sortby_levels(array, arguments[1:])) if len(tables) > 1 else None
    if len(settings) > 3 or (type(whole := tables[0]) is Ref and whole.used().rows < whole.rows):
        return None
    array = as_array(arguments[0])
    index, order, by_column = [None if s is OMITTED else s for s in [*settings, *[None] * 3][:3]]
    axis = COLUMNS if by_column else ROWS
    given = [None if setting is None else as_array(setting) for setting in (index, order)]
    return array, _sort_levels(array, given[0], given[1], axis), axis


def _end_of_order(keys: Plane, count: int, last: bool) -> Indexes:
    if not last:
        return smallest_first(keys, count)
    length: int = keys.shape[-1]
    return length - 1 - smallest_first(-keys[..., ::-1], count)[..., ::-1]
