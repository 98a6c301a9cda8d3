"""Calling a built-in: argument counts, coercion, errors, and the choice of how to lift it."""

from itertools import takewhile
from math import isfinite
from operator import is_not_none
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pylambda.functions.kinds import Kind, Mode, Sees, as_mask
from pylambda.functions.lifting import (
    DEFAULT,
    call_apart,
    call_for_each,
    call_on_numbers,
    call_once,
    call_vectorised,
)
from pylambda.values.arrays import Array
from pylambda.values.batches import (
    Ragged,
    Unbatchable,
    Value,
    common_lanes,
    each_distinct,
    each_lane,
    each_part,
    lanes_of,
)
from pylambda.values.coercion import dereference, errors_of
from pylambda.values.context import here
from pylambda.values.errors import VALUE, ExcelError, Fault
from pylambda.values.limits import reserve
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import ERROR, KIND_OF_TYPE, OMITTED, Function
from pylambda.values.small import tiny_cells
from pylambda.values.strands import cell_by_cell
from pylambda.values.tails import TALL, on_heads

if TYPE_CHECKING:
    from pylambda.functions.registry import Builtin

_EACH, _VECTOR, _WHOLE, _STACK = Mode.EACH, Mode.VECTOR, Mode.WHOLE, Mode.STACK

REFUSALS = (ArithmeticError, ValueError, TypeError)  # by which `floats` defers to the body

_MOST_BY_CELL = 16
_MOST_SEARCHED = 200  # cells in a table that is taken whole, for each of those
_PLAIN_SHARE = 6
_PLAIN_TYPES: dict[object, type] = {Array.floats: float, as_mask: bool}


class Plan(NamedTuple):
    """A built-in's signature, laid out for one number of arguments."""

    body: Any
    kinds: tuple[Kind, ...]
    defaults: tuple[Any, ...]
    takes_default: tuple[bool, ...]  # when the argument is empty
    gives_whole: bool
    vectorised: bool
    lifts: bool
    reads_cells: bool  # whether `floats` may be given the numbers in cells
    passes_errors: bool  # whether, among numbers, the first error is the result
    plain_types: tuple[type, ...]  # if every argument is taken as a plane of numbers or logicals
    by_cell: tuple[int, ...]  # the arguments that lift, if `quick` may take their cells


def plan_of(function: Builtin, count: int) -> Plan:
    if not function.accepts(count):
        raise Fault(VALUE, f"{function.name} cannot take {count} argument{'s' * (count != 1)}")
    parameters = [function.parameter(position) for position in range(count)]
    plain_types: list[Any] = [_PLAIN_TYPES.get(p.kind.unwrap) for p in parameters]
    lifted = tuple([at for at, p in enumerate(parameters) if p.kind.mode in (_EACH, _VECTOR)])
    is_special = function.refuses_ranges or function.signature.gives_whole
    is_by_cell = function.quick and not any(parameters[at].kind.keeps_errors for at in lifted)
    plan = function.plans[count] = Plan(
        function.body,
        tuple(p.kind for p in parameters),
        tuple(p.default for p in parameters),
        tuple(p.optional and function.empty_is_default for p in parameters),
        function.signature.gives_whole,
        any(p.kind.mode is _VECTOR for p in parameters),
        bool(lifted),
        function.floats is not None and all(p.kind.sees is not Sees.ADDRESS for p in parameters),
        not function.skips_errors
        and (function.takes_cells or not any(p.kind.keeps_errors for p in parameters)),
        () if None in plain_types else tuple(plain_types),
        lifted if is_by_cell and not is_special else (),
    )
    return plan


def call(function: Builtin, arguments: list[Value]) -> Value:
    """The result of a built-in on any values, batched or not."""
    try:
        plan = function.plans.get(len(arguments)) or plan_of(function, len(arguments))
        if function.quick is not None and (found := function.quick(*arguments)) is not None:
            return found
        only_floats, batched, tall = True, False, False
        for argument in arguments:
            kind = type(argument)
            if kind is float:
                continue
            only_floats = False
            if kind is Array:
                batched = batched or argument.data.ndim > 2  # type: ignore[union-attr]
                tall = tall or argument.tail > 0  # type: ignore[union-attr]
            elif kind is Ref:
                tall = tall or argument.bottom - argument.top > TALL  # type: ignore[union-attr]
            elif kind is Ragged:
                return _call_ragged(function, arguments)
            elif isinstance(argument, Function) and argument.lanes:
                if not function.loops:
                    return each_lane(function.call, arguments)
                batched = True
        if function.floats is not None and not batched:
            numbers = arguments if only_floats else _numbers_in(function, plan, arguments)
            if type(numbers) is ExcelError:
                return numbers
            if type(numbers) is list:
                try:
                    result: Value = function.floats(*numbers)
                    if type(result) is not float or isfinite(result):
                        return result
                except REFUSALS:
                    pass
        if function.exact and (*map(type, arguments),) == function.exact[: len(arguments)]:
            finished: Value = function.body(*arguments)
            return finished
        if function.volatile:
            here().volatile += 1
        if batched:
            return _call_batched(function, plan, arguments)
        if tall and _works_cell_by_cell(function, arguments):
            if (whole := on_heads(function.call, arguments)) is not None:
                return whole
        if plan.by_cell and (found := _call_by_cell(function.quick, plan, arguments)):
            return found
        if function.shortcut is not None and (found := function.shortcut(arguments)) is not None:
            return found
        return _call_regular(plan, arguments)
    except Fault as fault:
        return fault.error


def _numbers_in(
    function: Builtin, plan: Plan, arguments: list[Value]
) -> list[Value] | ExcelError | None:
    """What `floats` may take in their place, or the error that it would come to."""
    numbers: list[Value] = []
    error = None
    for argument in arguments:
        value = argument
        if type(argument) is Ref and plan.reads_cells and argument.is_cell:
            if (value := argument.value()) is None and function.takes_cells:
                continue
        if type(value) is float:
            numbers.append(value)
        elif type(value) is ExcelError and plan.passes_errors:
            error = error or value
        else:
            return None
    return error or numbers or None


def _call_by_cell(quick: Any, plan: Plan, arguments: list[Value]) -> Array | None:
    """`quick` for each cell of the tiny arrays that lift. None if it defers for any."""
    if (tiny := tiny_cells([arguments[at] for at in plan.by_cell], _MOST_BY_CELL)) is None:
        return None
    columns, shape = tiny
    for at, whole in enumerate(arguments):
        if at not in plan.by_cell:
            if isinstance(whole, Array | Ref) and whole.rows * whole.columns > _MOST_SEARCHED:
                return None
            columns.insert(at, [whole] * len(columns[0]))
    results = [*takewhile(is_not_none, map(quick, *columns))]
    is_done = len(results) == len(columns[0]) and {*map(type, results)} <= KIND_OF_TYPE.keys()
    return Array.of_cells(results, shape) if is_done else None


def _works_cell_by_cell(function: Builtin, arguments: list[Value]) -> bool:
    if function.selector is not None:
        return type(arguments[0]) is Array or (
            type(arguments[0]) is Ref and not arguments[0].is_cell
        )
    return function.is_elementwise(len(arguments)) and not function.volatile


def _call_ragged(function: Builtin, arguments: list[Value]) -> Value:
    found = function.ragged(arguments) if function.ragged else None
    if found is None and function.is_elementwise(len(arguments)):
        if not (function.volatile or function.refuses_ranges):
            found = cell_by_cell(function.call, arguments)
    return each_part(function.call, arguments) if found is None else found


def _call_batched(function: Builtin, plan: Plan, arguments: list[Value]) -> Value:
    try:
        if function.shortcut is not None and (found := function.shortcut(arguments)) is not None:
            return found
        settings = _settings_to_fix(plan, arguments)
        if not settings:
            return _call_regular(plan, arguments)
    except Unbatchable:
        return _call_lane_by_lane(function, arguments)
    return each_distinct(function.call, arguments, settings)


def _call_lane_by_lane(function: Builtin, arguments: list[Value]) -> Value:
    """But a few errors may be all that kept the other lanes from being one batch."""
    spoiled: Any = np.False_
    for each in arguments:
        if type(each) is Array and each.lanes and (errors := errors_of(each)) is not None:
            spoiled = spoiled | errors.any((-2, -1))
    if spoiled.any() and not function.loops:
        return call_apart(function.call, arguments, spoiled, None)
    return each_lane(function.call, arguments)


def _settings_to_fix(plan: Plan, arguments: list[Value]) -> list[int]:
    """The batched scalars that must be plain before the body can take the rest of the batch."""
    settings, stacked, lifted = [], False, False
    for position, (kind, argument) in enumerate(zip(plan.kinds, arguments)):
        if type(argument) is not Array or argument.data.ndim == 2:
            is_array = type(argument) is Array or (type(argument) is Ref and not argument.is_cell)
            lifted |= is_array and kind.mode is _EACH
        elif kind.mode is _STACK:
            stacked = True
            if argument.scalar and not kind.keeps_errors and argument.has(ERROR):
                raise Unbatchable
        elif kind.mode is _WHOLE or (
            kind.refuses_ranges and argument.origin and not argument.scalar
        ):
            raise Unbatchable
        elif kind.mode is _EACH:
            if argument.scalar:
                settings.append(position)
            else:
                lifted = True
    if lifted and (stacked or plan.gives_whole):
        raise Unbatchable
    if stacked:
        lanes = common_lanes(arguments)
        for kind, argument in zip(plan.kinds, arguments):
            if kind.mode is _STACK and (type(argument) is Array or type(argument) is Ref):
                # A body seldom copies all of a plain array into every lane, but it may.
                share = 1 if lanes_of(argument) else _PLAIN_SHARE
                reserve((*lanes, argument.rows * argument.columns // share, 1))
    return settings if stacked or plan.gives_whole or plan.vectorised else []


def _call_regular(plan: Plan, arguments: list[Value]) -> Value:
    if plan.plain_types and (result := call_on_numbers(plan, arguments)) is not None:
        return result
    if not plan.lifts and OMITTED not in arguments:
        return call_once(plan, arguments)
    values: list[Any] = []
    loops = False
    for kind, takes_default, argument in zip(plan.kinds, plan.takes_default, arguments):
        value: Any = argument
        if value is OMITTED and takes_default:
            value = DEFAULT
        elif kind.mode is _EACH or kind.mode is _VECTOR:
            if type(value) not in KIND_OF_TYPE or value is OMITTED:
                if type(value) is Ref or type(value) is Areas or value is OMITTED:
                    if kind.refuses_ranges and type(value) is Ref and not value.is_cell:
                        return ExcelError(VALUE, "this function takes one cell or an array")
                    value = dereference(value)
                loops = loops or (type(value) is Array and kind.mode is _EACH)
        values.append(value)
    if loops:
        return call_for_each(plan, values)
    if plan.plain_types and Ref in map(type, arguments):  # which have now been read
        if (result := call_on_numbers(plan, values)) is not None:
            return result
    return call_vectorised(plan, values) if plan.vectorised else call_once(plan, values)
