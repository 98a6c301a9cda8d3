"""Running a built-in's body on converted arguments: once, on whole planes, or for each element."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, repeat
from math import isfinite, prod
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from pylambda.functions.kinds import Kind, Mode
from pylambda.values.arrays import Array, Mask, Plane, Shape, choose, fail_where, of_plane
from pylambda.values.batches import (
    Unbatchable,
    Value,
    common_lanes,
    each_lane,
    pack,
    run_on,
    select,
)
from pylambda.values.coercion import (
    as_array,
    attempt,
    dereference,
    errors_of,
    few_numbers,
    to_number,
    to_text,
)
from pylambda.values.context import active
from pylambda.values.errors import NUM, VALUE, ExcelError, Fault
from pylambda.values.limits import MAX_TEXT
from pylambda.values.memory import TEXTS_AT_A_TIME, characters_in, check_characters
from pylambda.values.pool import Pool
from pylambda.values.references import Ref
from pylambda.values.scalars import NUMBER, TEXT, Scalar
from pylambda.values.shapes import align

if TYPE_CHECKING:
    from pylambda.functions.calling import Plan

DEFAULT = sentinel("DEFAULT")  # in place of an argument that takes its default

_NOT_A_NUMBER: Final = "the result is too large or not a real number"
_UNCHANGED: Final = {(to_number, NUMBER), (to_text, TEXT)}


class AwkwardLanes(Unbatchable):
    """Raised by a body that can take a batch without these lanes, and is then given that.

    They get the cells of `errors` or, without those, a call each.
    """

    def __init__(self, mask: Mask | np.bool_, errors: Array | None = None) -> None:
        self.mask = np.asarray(mask)
        self.errors = errors


def require(holds: Mask, code: str, why: str) -> None:
    """End the body with an error, for those lanes in which any cell of `holds` is false."""
    if not holds.all():
        if holds.ndim == 2:
            raise Fault(code, why)
        raise AwkwardLanes(~holds.all((-2, -1)), Array.of_scalar(ExcelError(code, why)))


def checked(result: Array | Plane) -> Array:
    """An array in which NaN and infinity have become #NUM!."""
    array = result if isinstance(result, Array) else of_plane(result)
    if array.data.dtype.kind != "f":
        return array
    finite = np.isfinite(array.data)
    if np.count_nonzero(finite) == finite.size:
        return array
    return fail_where(~finite, array, NUM, _NOT_A_NUMBER)


def checked_scalar(result: Any) -> Any:
    """A body's result as one of our scalars, if it is a single value."""
    if type(result) is str:
        if len(result) > MAX_TEXT:
            return ExcelError(VALUE, f"the text would be longer than {MAX_TEXT:,} characters")
    elif type(result) is float:
        if not isfinite(result):
            return ExcelError(NUM, _NOT_A_NUMBER)
    elif type(result) is int:
        return float(result) if result.bit_length() < 1024 else ExcelError(NUM, _NOT_A_NUMBER)
    elif isinstance(result, np.generic):
        return checked_scalar(result.item())
    return result


def _run(body: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    try:
        return body(*arguments)
    except OverflowError:
        raise Fault(NUM, _NOT_A_NUMBER) from None


def call_once(plan: Plan, values: list[Any]) -> Value:
    """For arguments none of which lifts."""
    arguments = [
        default if value is DEFAULT else kind.convert(value)
        for kind, default, value in zip(plan.kinds, plan.defaults, values)
    ]
    try:
        result = _run(plan.body, arguments)
    except AwkwardLanes as awkward:
        return call_apart(partial(call_once, plan), values, awkward.mask, awkward.errors)
    if type(result) is np.ndarray or (type(result) is Array and not plan.gives_whole):
        return checked(result).as_scalar()
    value: Value = checked_scalar(result)
    return value


def call_apart(
    call: Callable[[Any], Any], values: list[Any], mask: Mask, errors: Array | None
) -> Value:
    step: Any = partial(attempt, call)
    lanes = common_lanes(values)
    mask = np.broadcast_to(mask, lanes)
    if mask.all():
        return each_lane(step, values) if errors is None else errors.as_scalar()
    usual, others = np.flatnonzero(~mask), np.flatnonzero(mask)
    if errors is None:
        apart = run_on(step, values, others, lanes, few=mask.size)
    else:
        apart = select(errors.as_scalar(), np.unravel_index(others, lanes))
    return pack([run_on(step, values, usual, lanes), apart], [usual, others], lanes)


def call_on_numbers(plan: Plan, values: list[Any]) -> Value | None:
    """`call_vectorised` for the usual arguments: plain ones, and at most one array of numbers."""
    array, planes = None, []
    for wanted, value in zip(plan.plain_types, values):
        if type(value) is wanted:
            planes.append(np.array(value, ndmin=2))
            continue
        if type(value) is not Array or wanted is not float or array is not None:
            return None
        array, plane = value, value.data if value.kind == NUMBER else few_numbers(value)
        if plane is None:
            return None
        planes.append(plane)
    try:
        outcome = _run(plan.body, planes)
    except Fault:
        return None
    if not isinstance(outcome, Array | np.ndarray):
        return None
    if array is None:
        cell = (outcome if isinstance(outcome, Array) else of_plane(outcome)).cell(0)
        return checked_scalar(cell)  # type: ignore[no-any-return]
    return checked(outcome).flagged(array.scalar) if outcome.shape == array.data.shape else None


def call_vectorised(plan: Plan, values: list[Any]) -> Value:
    """Call the body once on all elements, then put the arguments' errors back."""
    positions = [
        position
        for position, kind in enumerate(plan.kinds)
        if kind.mode is Mode.VECTOR and values[position] is not DEFAULT
    ]
    if not positions:
        return call_once(plan, values)
    scalar = all([type(values[p]) is not Array or values[p].scalar for p in positions])
    aligned, shape = align([as_array(values[position]) for position in positions])
    arrays = dict(zip(positions, aligned))
    arguments: list[Any] = []
    failures: list[tuple[Mask, Array]] = []
    try:
        for position, (kind, value) in enumerate(zip(plan.kinds, values)):
            if value is DEFAULT:
                arguments.append(plan.defaults[position])
            elif kind.mode is Mode.VECTOR:
                arguments.append(_converted(kind, arrays[position], failures))
            else:
                arguments.append(kind.convert(value))
        outcome = _run(plan.body, arguments)
    except Fault as fault:
        outcome = fault.error
    except AwkwardLanes as awkward:  # an argument's error would come before theirs
        return call_apart(partial(call_vectorised, plan), values, awkward.mask, None)
    if isinstance(outcome, Array | np.ndarray):
        result = checked(outcome)
    else:
        result = Array.of_scalar(checked_scalar(outcome))
    for mask, errors in reversed(failures):
        result = choose(mask, errors, result)
    if result.data.shape != shape:
        result = result.broadcast(np.broadcast_shapes(result.data.shape, shape))
    if scalar:
        return result.as_scalar()
    return result.flagged(False) if result.scalar or result.origin else result


def _converted(kind: Kind, array: Array, failures: list[tuple[Mask, Array]]) -> Any:
    array = kind.convert(array)
    if not kind.keeps_errors and (mask := errors_of(array)) is not None:
        failures.append((mask, array))
        if type(kind.stand_in) is float and kind.unwrap is Array.floats:
            return np.where(mask, kind.stand_in, array.data)
        array = choose(mask, Array.of_scalar(kind.stand_in), array)
    return kind.unwrap(array)


def call_for_each(plan: Plan, values: list[Any]) -> Value:
    """Call the body for each element of the arrays that were given for single values."""
    positions = [
        position
        for position, (kind, value) in enumerate(zip(plan.kinds, values))
        if type(value) is Array and kind.mode in (Mode.EACH, Mode.VECTOR)
    ]
    scalar = all(values[position].scalar for position in positions)
    aligned, shape = align([values[position] for position in positions])
    arrays = dict(zip(positions, aligned))
    first = aligned[0]
    if len(arrays) == 1 and first.kind == TEXT and first.pool and first.pool.size < first.data.size:
        # Text that repeats is worked on once.
        items = Array(np.arange(first.pool.size)[None], TEXT, Pool(first.pool.texts()))
        result = _loop(plan, values, {positions[0]: items}, items.shape)[0][first.data]
    else:
        result = _loop(plan, values, arrays, shape)
    return result.as_scalar() if scalar else result


def _loop(plan: Plan, values: list[Any], arrays: dict[int, Array], shape: Shape) -> Array:
    count = prod(shape)
    if not plan.vectorised and not plan.gives_whole:
        try:
            columns = [
                _converted_column(
                    plan, position, arrays.get(position, value), position in arrays, shape
                )
                for position, value in enumerate(values)
            ]
        except Fault:
            pass  # some argument is an error: take the careful way below
        else:
            calls = map(_watching_time(plan.body), *columns)
            return _of_results(_within_limits(lambda: _results(calls), count), shape)
    cells = [
        arrays[position].broadcast(shape).cells() if position in arrays else repeat(value, count)
        for position, value in enumerate(values)
    ]
    step = _watching_time(call_vectorised if plan.vectorised else call_once)
    rows = zip(*cells)

    def next_results() -> list[Any]:
        return [
            first_cell(attempt(lambda row: step(plan, list(row)), row))  # type: ignore[arg-type]
            for row in islice(rows, TEXTS_AT_A_TIME)
        ]

    return Array.of_cells(_within_limits(next_results, count), shape)


def _converted_column(
    plan: Plan, position: int, value: Any, lifts: bool, shape: Shape
) -> Iterable[Any]:
    convert = plan.kinds[position].convert
    if not lifts:
        return [plan.defaults[position] if value is DEFAULT else convert(value)] * prod(shape)
    cells: list[Any] = value.broadcast(shape).cells()
    return cells if (convert, value.kind) in _UNCHANGED else list(map(convert, cells))


def _watching_time(body: Callable[..., Any]) -> Callable[..., Any]:
    context = active.context
    if context is None or context.deadline is None:
        return body

    def watched(*arguments: Any) -> Any:
        context.check_time()
        return _run(body, arguments)

    return watched


def _results(calls: Iterator[Any]) -> list[Any]:
    results: list[Any] = []
    while True:
        try:
            # After an exception, this goes on from the next element.
            results.extend(islice(calls, TEXTS_AT_A_TIME - len(results)))
            return results
        except Fault as fault:
            results.append(fault.error)
        except OverflowError:
            results.append(ExcelError(NUM, _NOT_A_NUMBER))


def _within_limits(next_results: Callable[[], list[Any]], count: int) -> list[Any]:
    """All `count` results, with a look at the size of their text in between."""
    results, characters = next_results(), 0
    while len(results) < count:
        characters += characters_in(results[-TEXTS_AT_A_TIME:])
        check_characters(characters)
        results += next_results()
    return results


def _of_results(results: list[Any], shape: Shape) -> Array:
    types = set(map(type, results))
    if types == {float} or types == {bool}:
        return checked(np.array(results).reshape(shape))
    if types != {str} or max(map(len, results)) > MAX_TEXT:
        results = [first_cell(checked_scalar(result)) for result in results]
    return Array.of_cells(results, shape)


def first_cell(value: Any) -> Scalar:
    if type(value) is np.ndarray:
        value = checked(value)
    elif type(value) is Ref:
        return value.sheet.cell(value.top, value.left)
    cell = dereference(value)
    return cell.cell(0) if isinstance(cell, Array) else cell
