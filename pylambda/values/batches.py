"""Batches: one value that stands for a different value in each lane of a loop.

A batched `Array` has a leading axis for each loop around it, the innermost loop first, so NumPy's
broadcasting lines up values from different loops. Where lanes differ in shape, a `Ragged` groups
them into parts that are regular again. A closure is batched when something that it captured is.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from pylambda.values.arrays import Array, Indexes, Plane, Shape, combine
from pylambda.values.limits import BATCH_CELLS, TooWide, reserve
from pylambda.values.references import ROW_STRIDE, Areas, Origin, Ref
from pylambda.values.regrouping import regrouped
from pylambda.values.scalars import KIND_OF_TYPE, NUMBER, Function, Omitted, Scalar
from pylambda.values.shapes import common_shape


class Ragged:
    """Each lane is lane `position` of part `owner`. A part is plain, or has one batch axis."""

    __slots__ = ("owner", "parts", "position", "strands")

    def __init__(self, parts: Sequence[Value], owner: Indexes, position: Indexes) -> None:
        self.parts = parts
        self.owner = owner
        self.position = position
        self.strands: Any = None  # see `strands`

    @property
    def lanes(self) -> Shape:
        return self.owner.shape


type Value = Scalar | Omitted | Array | Ref | Areas | Ragged
type Step = Callable[[list[Value]], Value]
type Trail = list[Array]  # SCAN's states so far, in pieces along the first batch axis
type Index = tuple[Any, ...]  # for each batch axis, a lane or an array of lanes

# Below this many lanes, a loop is cheaper than NumPy's overhead.
FEW_LANES = 4
MANY_PARTS = 12
CELLS_TO_A_CALL = 3000  # moving so many cells costs as much as a call for one part


class Unbatchable(Exception):
    """Raised by a built-in that cannot take this batch. It is then called once for each lane."""


def lanes_of(value: Value) -> Shape:
    """A value's batch axes; empty if it is the same in every lane."""
    if type(value) is Array:
        return value.data.shape[:-2]
    if type(value) is Ragged or isinstance(value, Function):
        return value.lanes
    return ()


def common_lanes(values: Sequence[Value]) -> Shape:
    return common_shape([lanes_of(value) for value in values if type(value) is not float])


def _own_index(lanes: Shape, index: Index) -> Index:
    """`index` for a value that lacks the inner axes, or does not vary along some."""
    if len(index) == 1 and lanes[0] > 1:
        return index
    return tuple([i if size > 1 else i * 0 for size, i in zip(lanes, index[-len(lanes) :])])


def lane(value: Value, index: Index) -> Value:
    """The plain value in one lane."""
    if type(value) is Array:
        shape = value.data.shape
        if len(shape) == 2:
            return value
        at = _own_index(shape[:-2], index)
        if value.origin is not None:
            sheet, addresses = value.origin
            top, left = divmod(addresses.item(at), ROW_STRIDE)
            if top:
                return Ref(sheet, top, left, top + shape[-2] - 1, left + shape[-1] - 1)
        return value.cell(*at, 0, 0) if value.scalar else value[at]
    if type(value) is Ragged:
        at = _own_index(value.lanes, index)
        return lane(value.parts[value.owner.item(at)], (value.position.item(at),))
    if isinstance(value, Function) and value.lanes:
        return value.recaptured(lambda captured: lane(captured, index))
    return value


def select(value: Value, index: Index) -> Value:
    """Some of the lanes, laid out as the planes of `index` are."""
    lanes = lanes_of(value)
    if not lanes:
        return value
    if isinstance(value, Function):
        return value.recaptured(lambda captured: select(captured, index))
    at = _own_index(lanes, index)
    if type(value) is Ragged:
        owner, position = value.owner[at], value.position[at]
        if owner.min() == owner.max():
            return select(value.parts[owner.item(0)], (position,))
        return Ragged(value.parts, owner, position)
    assert type(value) is Array
    reserve((at[0].size, value.rows, value.columns))
    origin = value.origin and Origin(value.origin.sheet, value.origin.addresses[at])
    return value[at].flagged(value.scalar, origin)


def lane_range(array: Array, start: int, stop: int) -> Array:
    """A stretch of the first batch axis."""
    if array.data.shape[0] == stop - start:
        return array
    origin = array.origin and Origin(array.origin.sheet, array.origin.addresses[start:stop])
    return array[start:stop].flagged(array.scalar, origin)


def each_lane(step: Step, values: Sequence[Value]) -> Value:
    """Run `step` on plain values, once for each lane."""
    lanes = common_lanes(values)
    results = []
    cells, total = 0, prod(lanes)
    for arguments in zip(*[_lanes_in_turn(value, lanes) for value in values]):
        result = step(list(arguments))
        results.append(result)
        if type(result) is Array:
            cells = _count_cells(cells, result, len(results) / total)
    return pack(results, None, lanes)


def all_lanes(value: Value, lanes: Shape) -> list[Value]:
    """The plain value in each lane."""
    if not lanes_of(value):
        return [value] * prod(lanes)
    if type(value) is Array and value.scalar and value.origin is None:
        return value.broadcast((*lanes, 1, 1)).cells()
    indexes = zip(range(lanes[0])) if len(lanes) == 1 else np.ndindex(lanes)
    return [lane(value, index) for index in indexes]


def _lanes_in_turn(value: Value, lanes: Shape) -> Iterable[Value]:
    """`all_lanes`, but what may hold much, such as a chain of functions, only when it is due."""
    if type(value) is Ragged and value.lanes == lanes:
        places = zip(value.owner.ravel().tolist(), value.position.ravel().tolist())
        return (lane(value.parts[owner], (position,)) for owner, position in places)
    if type(value) is Ragged or (isinstance(value, Function) and value.lanes):
        return (lane(value, index) for index in product(*map(range, lanes)))
    return all_lanes(value, lanes)


def _count_cells(cells: int, result: Array, progress: float) -> int:
    cells += result.data.size
    if cells > 4 * BATCH_CELLS:
        raise TooWide(1 / progress)
    return cells


def each_group(step: Step, values: Sequence[Value], keys: Sequence[Plane]) -> Value:
    """Run `step` once for each group of lanes that agree in all `keys`."""
    lanes = common_lanes(values)
    total = prod(lanes)
    groups = group_lanes([np.broadcast_to(key, lanes).ravel() for key in keys])
    if groups is None:
        return each_lane(step, values)
    results = []
    cells = done = 0
    for group in groups:
        result = run_on(step, values, group, lanes)
        results.append(result)
        done += len(group)
        if type(result) is Array:
            cells = _count_cells(cells, result, done / total)
    return pack(results, groups, lanes)


def run_on(
    step: Step, values: Sequence[Value], group: Indexes, lanes: Shape, few: int = FEW_LANES
) -> Value:
    """Run `step` on the lanes with these flat numbers: one by one, if there are under `few`."""
    index = (group,) if len(lanes) == 1 else np.unravel_index(group, lanes)
    if len(group) >= few:
        return step([select(value, index) for value in values])
    indexes = list(zip(*[axis.tolist() for axis in index]))
    results = [step([lane(value, at) for value in values]) for at in indexes]
    return results[0] if len(results) == 1 else pack(results, None, (len(results),))


def group_lanes(keys: Sequence[Plane]) -> list[Indexes] | None:
    """The flat lane numbers that agree in all keys, or None if the groups would be tiny."""
    order = np.lexsort([_narrowed(key) for key in keys])
    changes = np.zeros(len(order) - 1, np.bool_)
    for key in keys:
        ordered = key[order]
        changes |= ordered[1:] != ordered[:-1]
    cuts = (np.flatnonzero(changes) + 1).tolist()
    if (len(cuts) + 1) * FEW_LANES > len(order):
        return None
    return [order[start:end] for start, end in zip([0, *cuts], [*cuts, len(order)])]


def _narrowed(key: Plane) -> Plane:
    """Small whole numbers as int16, which NumPy sorts by radix."""
    if key.min() < 0 or key.max() >= 1 << 15:
        return key
    narrow = key.astype(np.int16)
    return narrow if np.array_equal(narrow, key) else key


def each_part(step: Step, values: Sequence[Value]) -> Value:
    """Run `step` on values none of which is ragged."""
    return each_group(step, values, [v.owner for v in values if type(v) is Ragged])


def each_distinct(step: Step, values: Sequence[Value], positions: Sequence[int]) -> Value:
    """Run `step` with the batched scalars at `positions` made plain, once for each setting."""
    keys: list[Plane] = []
    for position in positions:
        array = values[position]
        assert type(array) is Array
        keys.append(array.data[..., 0, 0])
        if array.mixture is not None:
            keys.append(array.mixture[..., 0, 0])

    def settled(arguments: list[Value]) -> Value:
        for position in positions:
            if type(array := arguments[position]) is Array:
                arguments[position] = array.cell(0)
        return step(arguments)

    return each_group(settled, values, keys)


def pack(results: Sequence[Value], groups: Sequence[Indexes] | None, lanes: Shape) -> Value:
    """One value from the result for each group of lanes or, without groups, for each lane."""
    total = prod(lanes)
    if groups is None:
        types = set(map(type, results))
        if types <= KIND_OF_TYPE.keys() and Omitted not in types:
            cells: Any = results
            return Array.of_cells(cells, (*lanes, 1, 1)).flagged(True)
        if types != {Array}:
            return Ragged(results, np.arange(total).reshape(lanes), np.zeros(lanes, np.intp))
        return _pack_arrays(results, lanes)
    regular = _pack_regular(results, groups, lanes)
    if regular is not None:
        return regular
    parts: list[Value] = []
    owner, position = np.empty(total, np.intp), np.empty(total, np.intp)
    for result, group in zip(results, groups):
        if type(result) is Ragged:
            owner[group], position[group] = result.owner + len(parts), result.position
            parts.extend(result.parts)
        else:
            owner[group], position[group] = len(parts), np.arange(len(group))
            parts.append(result)
    parted = parts, owner.reshape(lanes), position.reshape(lanes)
    has_split_again = len(parts) >= len(results) + MANY_PARTS
    return Ragged(*regrouped(*parted, CELLS_TO_A_CALL) if has_split_again else parted)


def _pack_arrays(arrays: Sequence[Any], lanes: Shape) -> Value:
    """Plain arrays, one a lane, stacked by shape while they are small enough to gain by it."""
    by_shape: dict[Shape, list[int]] = {}
    for number, array in enumerate(arrays):
        by_shape.setdefault(array.data.shape, []).append(number)
    parts: list[Value] = []
    owner, position = np.empty(len(arrays), np.intp), np.zeros(len(arrays), np.intp)
    for shape, numbers in by_shape.items():
        members = [arrays[number] for number in numbers]
        if len(numbers) < FEW_LANES or prod(shape) > 2000:
            owner[numbers] = range(len(parts), len(parts) + len(numbers))
            parts.extend(members)
            continue
        stacked = combine(members, np.array)
        if len(by_shape) == 1:
            return stacked.rearranged(lambda plane: plane.reshape(*lanes, *plane.shape[1:]))
        owner[numbers], position[numbers] = len(parts), range(len(numbers))
        parts.append(stacked)
    return Ragged(parts, owner.reshape(lanes), position.reshape(lanes))


def _pack_regular(
    results: Sequence[Value], groups: Sequence[Indexes], lanes: Shape
) -> Array | None:
    forms = regular_forms(results)
    if forms is None:
        return None
    arrays, scalar, sheet = forms
    total, size = prod(lanes), arrays[0].shape[-2:]
    reserve((total, *size))

    def scatter(planes: list[Plane], size: Shape = size) -> Plane:
        merged = np.empty((total, *size), np.result_type(*{plane.dtype for plane in planes}))
        for plane, group in zip(planes, groups):
            merged[group] = plane
        return merged.reshape(*lanes, *size)

    origin = sheet and Origin(sheet, scatter([addresses_of(each) for each in results], ()))
    return combine(arrays, scatter).flagged(scalar, origin)


def regular_forms(values: Sequence[Value]) -> tuple[list[Array], bool, Any] | None:
    """If the values can be lanes of one batch: their cells, whether scalars, and their sheet."""
    arrays, scalars, sheets = [], set(), set()
    for value in values:
        if type(value) is Array:
            arrays.append(value)
            scalars.add(value.scalar)
            if value.origin is not None:
                sheets.add(value.origin.sheet)
        elif type(value) is Ref and value.is_cell:
            arrays.append(value.read())
            scalars.add(True)
            sheets.add(value.sheet)
        elif isinstance(value, Ref | Areas | Ragged | Omitted) or lanes_of(value):
            return None
        else:
            arrays.append(Array.of_scalar(value))  # type: ignore[arg-type]
            scalars.add(True)
    if len(scalars) > 1 or len(sheets) > 1 or len({a.data.shape[-2:] for a in arrays}) > 1:
        return None
    if sheets and False in scalars and not all([array.origin for array in arrays]):
        return None  # a cell cut from a range is a scalar, and one cut from an array is not
    return arrays, scalars.pop(), next(iter(sheets), None)


def addresses_of(value: Value) -> Indexes:
    """The `Origin.addresses` of any value: 0 if it is not a reference."""
    if type(value) is Ref:
        return np.array(value.top * ROW_STRIDE + value.left)
    if type(value) is Array and value.origin is not None:
        return value.origin.addresses
    return np.array(0)


def lane_numbers(value: Value) -> Plane | None:
    """The number in each lane, if `value` is a plain number or a batch of them."""
    if type(value) is Ref and value.is_cell:
        value = value.value()
    if type(value) is float:
        return np.array(value)
    if type(value) is Array and value.scalar and value.kind == NUMBER:
        return value.data[..., 0, 0]
    return None
