"""MAP, BYROW, BYCOL, MAKEARRAY, REDUCE and SCAN.

Each cuts its input into elements along a new, first batch axis. The first four then call their
LAMBDA once on all the elements together.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Annotated

import numpy as np

from pylambda.functions.kinds import Batched, Int, Kind, Mode
from pylambda.functions.registry import XLFN, builtin, declared
from pylambda.functions.uneven_folds import cost_apart, holds_ragged, in_stages
from pylambda.values.arrays import Array, Indexes, Plane, Shape, combine
from pylambda.values.batches import (
    Ragged,
    Trail,
    Unbatchable,
    Value,
    addresses_of,
    all_lanes,
    common_lanes,
    each_part,
    lane,
    lane_range,
    lanes_of,
    select,
)
from pylambda.values.coercion import as_array, dereference
from pylambda.values.context import here
from pylambda.values.errors import CALC, VALUE, ExcelError, Fault
from pylambda.values.limits import MAX_COLUMNS, MAX_ROWS, TooWide, batching, reserve
from pylambda.values.memory import TEXTS_AT_A_TIME
from pylambda.values.references import ROW_STRIDE, Origin, Ref
from pylambda.values.scalars import KIND_OF_TYPE, OMITTED, Function
from pylambda.values.shapes import missing, padded
from pylambda.values.small import TINY, tiny_cells
from pylambda.values.strands import strands_alike

Lambda = Annotated[Value, Kind("function", Mode.STACK, lambda value: value)]

CHUNK = 1 << 16  # lanes at a time: few enough to stay in the processor's cache
_NARROW = 32
# A recursion through a loop adds a batch axis at each level, and may never fit in memory.
_MOST_AXES = 8


def _function(value: Value, count: int) -> Function:
    if type(value) is Array:
        if value.lanes:
            raise Unbatchable
        value = value.cell(0) if value.data.size == 1 else None
    if type(value) is ExcelError:
        raise Fault(value)
    if not isinstance(value, Function):
        raise Fault(VALUE, "the last argument must be a LAMBDA")
    if not value.accepts(count):
        raise Fault(VALUE, f"the LAMBDA must take {count} argument{'s' * (count != 1)}")
    return value


def _elements(
    source: Value, array: Array, outer: Shape, size: Shape, offsets: Callable[[], Indexes]
) -> Array:
    """`array` cut into pieces of `size`: cells, rows or columns. `offsets` are their addresses."""
    if len(outer) >= _MOST_AXES:
        raise Unbatchable
    lanes = (1,) * (len(outer) - len(array.lanes)) + array.lanes
    to_front = (len(lanes), *range(len(lanes)), len(lanes) + 1, len(lanes) + 2)
    by_column = size[0] > 1

    def cut(plane: Plane) -> Plane:
        plane = plane.swapaxes(-1, -2) if by_column else plane
        return plane.reshape(*lanes, -1, *size).transpose(to_front)

    elements = array.rearranged(cut)
    sheet = source.sheet if type(source) is Ref else array.origin and array.origin.sheet
    if sheet is not None:
        base = addresses_of(source)
        addresses = offsets().reshape(-1, *(1,) * len(outer)) + base
        if base.ndim:
            addresses = np.broadcast_to(addresses * (base != 0), elements.lanes)
        elements.origin = Origin(sheet, addresses)
        elements.scalar = size == (1, 1)
    return elements


def _cells(source: Value, outer: Shape, rows: int, columns: int) -> Array:
    array = as_array(source)
    if (array.rows, array.columns) != (rows, columns):
        source = array = padded(array, rows, columns, missing())

    def offsets() -> Indexes:
        down = np.arange(0, rows * ROW_STRIDE, ROW_STRIDE)
        return down if columns == 1 else down[:, None] + np.arange(columns)

    elements = _elements(source, array, outer, (1, 1), offsets)
    elements.scalar = True
    return elements


def _column_major(array: Array) -> Array:
    """NumPy is quick along its contiguous axis, which should be the long one."""
    return array.rearranged(np.asfortranarray).flagged(array.scalar, array.origin)


def _chunk(elements: Array, start: int, stop: int) -> Array:
    chunk = lane_range(elements, start, stop)
    is_long = elements.lanes[0] > CHUNK  # too long to have been laid out anew as a whole
    return _column_major(chunk) if is_long and 1 < chunk.columns <= _NARROW else chunk


def single_cells(value: Value, lanes: Shape) -> Array:
    """What a LAMBDA gave, as one cell in each lane."""
    if type(value) is Ragged:
        try:
            value = each_part(lambda parts: _single_cell(parts[0]), [value])
        except Fault:
            if len(lanes) > 1:  # it may concern only some of the outer lanes
                raise Unbatchable from None
            raise
    if type(value) is Ragged or (isinstance(value, Function) and value.lanes):
        return _listed(all_lanes(value, lanes), (*lanes, 1, 1))
    return as_array(_single_cell(value)).broadcast((*lanes, 1, 1))


def _single_cell(value: Value) -> Value:
    if type(value) is Array or type(value) is Ref:
        if value.rows > 1 or value.columns > 1:
            raise Fault(CALC, "the LAMBDA gave several cells where one belongs")
        return value.value() if isinstance(value, Ref) else value.as_scalar()
    return dereference(value)


def _listed(results: Sequence[Value], shape: Shape) -> Array:
    if not set(map(type, results)) <= KIND_OF_TYPE.keys():
        results = [_single_cell(result) for result in results]
    cells = Array.of_cells(results, shape)  # type: ignore[arg-type]
    if cells.pool is not None:
        here().hold(cells)
    return cells


def trail_of(states: Sequence[Value], outer: Shape) -> Array:
    """SCAN's states, one for each element, as one piece of its trail."""
    if not outer:
        return _listed(states, (len(states), 1, 1))
    return combine([single_cells(state, (1, *outer)) for state in states], np.concatenate)


def in_chunks(
    count: int,
    run: Callable[[int, int, bool], None],
    fewest: int,
    size: int = CHUNK,
    function: Function | None = None,
) -> None:
    """Call `run(start, stop, batched)` over `count` elements, in batches that fit in memory.

    A run that fails with `TooWide` is repeated, so it must have had no effect by then. If even the
    `fewest` elements have often been too wide for this `function`, no batch is tried again.
    """
    start = 0
    if function and here().has_retreated(function.definition):
        size = 0
    while start < count:
        stop = min(start + size, count)
        if stop - start < fewest:
            if function and start == 0 and count >= fewest:
                here().retreat(function.definition)
            for at in range(start, count, TEXTS_AT_A_TIME):
                run(at, min(at + TEXTS_AT_A_TIME, count), False)
            return
        batching.levels += 1
        try:
            run(start, stop, True)
            start = stop
        except TooWide as excess:
            size = int((stop - start) / max(excess.factor, 2))
        finally:
            batching.levels -= 1


def _apply(function: Function, elements: list[Array], outer: Shape, shape: Shape) -> Array:
    """The LAMBDA's one cell for each element, laid out in `shape`."""
    context, count = here(), shape[0] * shape[1]
    depth = context.depth
    pieces: list[Array] = []
    volatile = False

    def run(start: int, stop: int, batched: bool) -> None:
        nonlocal volatile
        lanes = (stop - start, *outer)
        arguments: list[Value] = [_chunk(each, start, stop) for each in elements]
        if batched and not volatile:
            ticks = context.volatile
            result = function.call(arguments, depth)
            # Every element needs its own RAND(). Only the outermost loop can give it that.
            volatile = ticks != context.volatile and not outer
            if not volatile:
                pieces.append(single_cells(result, lanes))
                return
        rows = zip(*[all_lanes(each, lanes) for each in arguments])
        pieces.append(_listed([function.call(list(row), depth) for row in rows], (*lanes, 1, 1)))

    if outer:
        reserve((count, *outer, 1, 1))
        run(0, count, True)
    else:
        fewest = context.scope.fewest_lanes(elements[0].scalar)
        fewest = 2 if count < fewest and function.branches_out() else fewest
        in_chunks(count, run, fewest, CHUNK, function)
    return _laid_out(pieces, outer, shape)


def _laid_out(pieces: list[Array], outer: Shape, shape: Shape) -> Array:
    cells = pieces[0] if len(pieces) == 1 else combine(pieces, np.concatenate)
    to_back = (*range(1, len(outer) + 1), 0)
    return cells.rearranged(lambda p: p[..., 0, 0].transpose(to_back).reshape(*outer, *shape))


def _map_strands(arguments: list[Value]) -> Value | None:
    """Arrays of many sizes, with each cell as an array of its own."""
    *sources, function = arguments
    alike = None if holds_ragged(function) else strands_alike(sources, common_lanes(arguments))
    if alike is None or any([s.were_references or s.division.scalar.any() for s in alike]):
        return None
    cells = [strands.as_batch(False) for strands in alike]
    results = declared("MAP").call([*cells, alike[0].division.spread(function)])
    return None if type(results) is not Array or results.scalar else alike[0].holding(results)


def _map_few(sources: list[Value], function: Function) -> Array | None:
    """Plain arrays of one shape that are too small for a batch need no cutting into lanes."""
    context, shapes = here(), {each.shape if type(each) is Array else () for each in sources}
    if len(shapes) > 1 or () in shapes or function.branches_out():
        return None
    if (tiny := tiny_cells(sources, min(context.scope.fewest_lanes(True) - 1, TINY))) is None:
        return None
    return _listed([function.call([*row], context.depth) for row in zip(*tiny[0])], tiny[1])


@builtin("MAP", XLFN, loops=True, repeats=2, ragged=_map_strands)
def map_(*arrays_then_lambda: Batched) -> Value:
    *sources, last = arrays_then_lambda
    function, outer = _function(last, len(sources)), common_lanes(arrays_then_lambda)
    if not outer and (few := _map_few(sources, function)):
        return few
    arrays = [as_array(source) for source in sources]
    rows, columns = max([a.rows for a in arrays]), max([a.columns for a in arrays])
    elements = [_cells(source, outer, rows, columns) for source in sources]
    return _apply(function, elements, outer, (rows, columns))


@builtin("BYROW", XLFN, loops=True)
def byrow(array: Batched, function: Lambda) -> Value:
    body, outer, cells = _function(function, 1), common_lanes([array, function]), as_array(array)
    rows, columns = cells.rows, cells.columns
    if not cells.lanes and 1 < columns <= _NARROW < rows and rows <= CHUNK:
        cells = cells.cached(_column_major)
    elements = _elements(array, cells, outer, (1, columns), lambda: np.arange(rows) * ROW_STRIDE)
    return _apply(body, [elements], outer, (rows, 1))


@builtin("BYCOL", XLFN, loops=True)
def bycol(array: Batched, function: Lambda) -> Value:
    body, outer, cells = _function(function, 1), common_lanes([array, function]), as_array(array)
    elements = _elements(array, cells, outer, (cells.rows, 1), lambda: np.arange(cells.columns))
    return _apply(body, [elements], outer, (1, cells.columns))


@builtin("MAKEARRAY", XLFN, loops=True)
def makearray(rows: Int, columns: Int, function: Lambda) -> Value:
    body, outer = _function(function, 2), lanes_of(function)
    if not (1 <= rows <= MAX_ROWS and 1 <= columns <= MAX_COLUMNS * 64):
        raise Fault(
            VALUE, "MAKEARRAY needs at least one row and column, and no more than a sheet's"
        )
    if len(outer) >= _MOST_AXES:
        raise Unbatchable
    reserve((*outer, rows, columns))
    row_numbers = np.arange(1.0, rows + 1).repeat(columns)
    column_numbers = np.tile(np.arange(1.0, columns + 1), rows)
    along_lanes = (-1, *(1,) * (len(outer) + 2))
    elements = [Array(n.reshape(along_lanes)).flagged(True) for n in (row_numbers, column_numbers)]
    return _apply(body, elements, outer, (rows, columns))


def _fold(state: Value, source: Value, function: Value, scan: bool) -> Value:
    if function is OMITTED:  # REDUCE(array, function)
        state, source, function = OMITTED, state, source
    body, array = _function(function, 2), as_array(source)
    outer, shape = common_lanes([state, source, function]), (array.rows, array.columns)
    count, depth = shape[0] * shape[1], here().depth
    if outer and cost_apart(count, prod(outer)) < count:
        raise Unbatchable
    if scan:
        reserve((*outer, *shape))
    trail: Trail | None = [] if scan else None
    first = int(state is OMITTED)  # if so, the first element is the first state
    if count > first and body.folds_at_once(count - first, outer):
        elements = _cells(source, outer, *shape)
        if first:
            state = in_order(lane_range(elements, 0, 1), 1, outer)[0]
            if trail is not None:
                trail.append(trail_of([state], outer))
        state = body.fold(state, lane_range(elements, first, count), outer, trail, depth)
        return state if trail is None else _laid_out(trail, outer, shape)
    is_plain = type(source) is Array and not array.lanes
    cells = array.cells() if is_plain else in_order(_cells(source, outer, *shape), count, outer)
    states = cells[:first]
    state = cells[0] if first else state
    for element in cells[first:]:
        state = body.call([state, element], depth)
        if scan:
            states.append(state)
    return _laid_out([trail_of(states, outer)], outer, shape) if scan else state


def in_order(value: Value, count: int, outer: Shape) -> list[Value]:
    """For each element of a fold, its value: still a batch if it varies with the `outer` lanes."""
    lanes = lanes_of(value)
    if len(lanes) <= len(outer):
        return [value] * count
    if not outer:
        return all_lanes(value, (count,))
    if type(value) is not Array:
        around = tuple(np.indices(outer))
        return [select(value, (np.full(outer, at), *around)) for at in range(count)]
    if max(lanes[1:]) == 1:
        return [lane(value, (at, *[0] * len(outer))) for at in range(count)]
    origin, scalar = value.origin, value.scalar
    return [
        value[at].flagged(scalar, origin and Origin(origin.sheet, origin.addresses[at]))
        for at in (range(count) if lanes[0] > 1 else [0] * count)
    ]


@builtin("REDUCE", XLFN, loops=True, ragged=in_stages)
def reduce_(initial: Batched, array: Batched, function: Lambda = OMITTED) -> Value:
    return _fold(initial, array, function, scan=False)


@builtin("SCAN", XLFN, loops=True)
def scan(initial: Batched, array: Batched, function: Lambda = OMITTED) -> Value:
    return _fold(initial, array, function, scan=True)
