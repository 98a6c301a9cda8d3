"""VSTACK and HSTACK."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Final

import numpy as np

from pylambda.functions.arrays.access import COLUMNS, ROWS, RawStack
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import MIXED, Array, Plane, combine
from pylambda.values.batches import Value, common_lanes
from pylambda.values.coercion import as_array
from pylambda.values.errors import NA, ExcelError, Fault
from pylambda.values.limits import MAX_CELLS, reserve
from pylambda.values.memory import LARGE_ARRAY, Exhausted
from pylambda.values.pool import Pool
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import KIND_OF_TYPE, NUMBER
from pylambda.values.shapes import padded
from pylambda.values.small import small_numbers

STACKS: Final = frozenset({"HSTACK", "VSTACK"})

# Copying an array of fewer cells costs less than keeping room in it.
_WORTH_ROOM: Final = 64
_ONE_CELL: Final = np.zeros((1, 1))


class _Room:
    """Planes and pool items with space past those of one array, so appending need not copy it.

    That array is a view of the front. It hands the room on to the first array that is made by
    appending to it, so no cell that any array can see is ever written again.
    """

    __slots__ = ("axis", "data", "items", "kinds")

    def __init__(self, array: Array, axis: int) -> None:
        self.axis = axis
        self.data = _doubled(self._turned(array.data))
        self.kinds = None if array.mixture is None else _doubled(self._turned(array.mixture))
        self.items = _doubled(array.pool.objects) if array.pool else np.empty(0, object)

    def _turned(self, plane: Plane) -> Plane:
        return plane if self.axis == ROWS else plane.T

    def appended(self, head: Array, tail: Array) -> Array:
        start = head.data.shape[self.axis]
        end = start + tail.data.shape[self.axis]
        data, pool, kinds = tail.data, head.pool, None
        if tail.pool is not None:
            tail = tail.compact()
            data = tail.data
        if tail.pool is not None:
            used = pool.size if pool else 0
            self.items = _written(self.items, used, tail.pool.objects)
            pool = Pool(self.items[: used + tail.pool.size])
            pool.placed = tail.pool.placed and (head.pool is None or head.pool.placed)
            data = data + (used if tail.mixture is None else (tail.mixture & 1) * np.intp(used))
        self.data = _written(self.data, start, self._turned(data))
        if self.kinds is not None:
            self.kinds = _written(self.kinds, start, self._turned(tail.kinds))
            kinds = self._turned(self.kinds[:end])
        result = Array(self._turned(self.data[:end]), head.kind, pool, kinds)
        result.cached(_rooms).append(self)
        return result


def _doubled(plane: Plane) -> Plane:
    doubled = np.empty((2 * len(plane), *plane.shape[1:]), plane.dtype)
    doubled[: len(plane)] = plane
    return doubled


def _written(plane: Plane, start: int, more: Plane) -> Plane:
    """`plane`, or a larger copy, with `more` written from `start` on."""
    if start + len(more) > len(plane):
        return _doubled(np.concatenate([plane[:start], more]))
    plane[start : start + len(more)] = more
    return plane


def _rooms(array: Array) -> list[_Room]:
    """The array's room, if it has one. Popping it is atomic, so threads may share the array."""
    return []


def _appended(head: Array, tail: Array, axis: int) -> Array:
    try:
        room = head.cached(_rooms).pop()
    except IndexError:
        room = _Room(head, axis)
    return (room if room.axis == axis else _Room(head, axis)).appended(head, tail)


def _stack_numbers(axis: int, *values: Any) -> Array | None:
    planes: list[Any] = []
    size = 0
    for value in values:
        if type(value) is float:
            planes.append(_ONE_CELL.copy())
            planes[-1][0, 0] = value
        elif (plane := small_numbers(value)) is not None:
            planes.append(plane)
            size += plane.size
        else:
            return None
    if size + len(values) >= LARGE_ARRAY:
        return None
    try:
        return Array(np.concatenate(planes, axis))
    except ValueError:  # they need padding
        return None


def _stack_quickly(axis: int, *values: Any) -> Array | None:
    if type(values[0]) is float and type(values[-1]) is float and {*map(type, values)} == {float}:
        row = np.array(values, ndmin=2)
        return Array(row.T if axis == ROWS else row)
    return _stack_numbers(axis, *values)


def _stack_plainly(arguments: list[Any], axis: int) -> Value | None:
    """A few cells, or two plain arrays that fit: what REDUCE gives at each step."""
    head, tail = arguments[0], arguments[-1]
    if Areas in map(type, arguments):
        return _stack_sheets(arguments, axis)
    if (few := _stack_few_cells(arguments, axis)) is not None:
        return few
    if type(head) is not Array:
        return None
    if len(arguments) != 2 or head.data.ndim > 2:
        return None
    if type(tail) is float:
        tail = Array(np.array(tail, ndmin=2))
    elif type(tail) is str:
        tail = Array.of_scalar(tail)
    elif type(tail) is not Array or tail.data.ndim > 2:
        return None
    return _joined(head, tail, axis) if _fit(head, tail, axis) else None


def _stack_few_cells(arguments: list[Any], axis: int) -> Array | None:
    """Through Python's lists, which is quicker than merging the pools of small arrays."""
    if {*map(type, arguments)} == {Array} and len({a.pool for a in arguments} - {None}) < 2:
        return None
    cells: list[Any] = []
    breadths = set()
    for value in arguments:
        if type(value) is Ref and value.is_cell:
            value = value.value()
        if type(value) in KIND_OF_TYPE:
            cells.append(value)
            breadths.add(1)
        elif type(value) is Array and value.data.ndim == 2 and value.data.size < _WORTH_ROOM:
            breadths.add(breadth := value.data.shape[ROWS + COLUMNS - axis])
            cells += (value if axis == ROWS or breadth == 1 else value.transposed()).cells()
        else:
            return None
    if len(breadths) > 1:
        return None
    if (breadth := breadths.pop()) == 1:
        return Array.of_cells(cells, (-1, 1) if axis == ROWS else (1, -1))
    lines = Array.of_cells(cells, (-1, breadth))
    return lines if axis == ROWS else lines.transposed()


def _stack_sheets(arguments: list[Value], axis: int) -> Array:
    """A 3-D reference counts as one argument for each sheet."""
    parts: list[Value] = []
    for each in arguments:
        parts += each.refs if type(each) is Areas and each.across_sheets else [each]
    return stack([as_array(part) for part in parts], axis)


def _fit(head: Array, tail: Array, axis: int) -> bool:
    across = ROWS + COLUMNS - axis
    size = head.data.size + tail.data.size
    return head.data.shape[across] == tail.data.shape[across] and size <= MAX_CELLS


def _joined(head: Array, tail: Array, axis: int) -> Array:
    """Two plain arrays that fit."""
    size = head.data.size
    if size < LARGE_ARRAY and head.kind == tail.kind == NUMBER:
        return Array(np.concatenate((head.data, tail.data), axis))
    if size >= max(_WORTH_ROOM, 4 * tail.data.size) and head.kind in (tail.kind, MIXED):
        return _appended(head, tail, axis)
    return _concatenated([head, tail], axis)


def stack(arrays: Sequence[Array], axis: int) -> Array:
    """The arrays one below or beside another, the short ones padded with #N/A."""
    lanes = common_lanes(arrays)
    shapes = [array.data.shape for array in arrays]
    breadths = {shape[ROWS + COLUMNS - axis] for shape in shapes}
    breadth = max(breadths)
    try:
        reserve((*lanes, breadth, sum([shape[axis] for shape in shapes])))
    except Fault as fault:  # an error value would be stacked in its turn
        raise Exhausted(fault.error.why) from None
    if len(breadths) > 1:
        sizes = [(a.rows, breadth) if axis == ROWS else (breadth, a.columns) for a in arrays]
        arrays = [
            padded(array, rows, columns, padding()) for array, (rows, columns) in zip(arrays, sizes)
        ]
    if lanes:
        arrays = [array.broadcast((*lanes, array.rows, array.columns)) for array in arrays]
    elif len(arrays) > 1 and arrays[0].data.size >= _WORTH_ROOM:
        rest = arrays[1] if len(arrays) == 2 else _concatenated(arrays[1:], axis)
        return _joined(arrays[0], rest, axis)
    return _concatenated(arrays, axis)


def padding() -> ExcelError:
    return ExcelError(NA, "the stacked arrays differ in size")


def _concatenated(arrays: Sequence[Array], axis: int) -> Array:
    return combine(arrays, lambda planes: np.concatenate(planes, axis))


@builtin(
    "VSTACK", XLFN, quick=partial(_stack_quickly, ROWS), shortcut=partial(_stack_plainly, axis=ROWS)
)
def vstack(*arrays: RawStack) -> Array:
    return stack(arrays, ROWS)


@builtin(
    "HSTACK",
    XLFN,
    quick=partial(_stack_quickly, COLUMNS),
    shortcut=partial(_stack_plainly, axis=COLUMNS),
)
def hstack(*arrays: RawStack) -> Array:
    return stack(arrays, COLUMNS)
