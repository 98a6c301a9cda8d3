"""IF and the other functions that choose among their arguments.

The bodies here take every argument already computed. The engine asks a `Selector` which of them a
call needs, and computes only those.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Annotated, Any, Final

import numpy as np

from pylambda.functions.kinds import Batched, BatchedRange, Flags, Repeat
from pylambda.functions.operators import OPERATORS
from pylambda.functions.registry import XLFN, Selector, builtin
from pylambda.values.arrays import Array, Mask, Plane, choose, combine, fail_where
from pylambda.values.batches import Unbatchable, Value
from pylambda.values.coercion import (
    as_array,
    dereference,
    errors_of,
    to_logical,
    to_logicals,
    to_number,
    to_numbers,
    where_missing,
)
from pylambda.values.errors import NA, VALUE, ExcelError, Fault, is_missing
from pylambda.values.scalars import ERROR, LOGICAL, OMITTED, ORDINARY, Scalar
from pylambda.values.shapes import align
from pylambda.values.small import is_bare, is_small, operand_for, tiny_cells

OWN: Final = 0  # not an option, but what the first argument itself gave


def _if_array(condition: Array, count: int) -> tuple[Plane, Array]:
    truth = to_logicals(condition)
    wanted = np.subtract(
        2, truth.data != 0 if truth.pool else truth.data, dtype=np.uint8, casting="unsafe"
    )
    return _own_at_errors(wanted, truth)


def _own_at_errors(wanted: Plane, own: Array) -> tuple[Plane, Array]:
    errors = errors_of(own)
    return (wanted if errors is None else wanted * ~errors), own


_NO_SUCH_OPTION: Final = "CHOOSE has no value with that number"


def _choose_scalar(index: Scalar, count: int) -> int:
    wanted = int(to_number(index))
    if not 1 <= wanted <= count:
        raise Fault(VALUE, _NO_SUCH_OPTION)
    return wanted


def _choose_array(index: Array, count: int) -> tuple[Plane, Array]:
    numbers = to_numbers(index)
    outside = ((numbers.data < 1) | (numbers.data >= count + 1)) & ~numbers.where(ERROR)
    wanted = np.clip(numbers.data, 0, count).astype(np.uint8)
    return _own_at_errors(wanted, fail_where(outside, numbers, VALUE, _NO_SUCH_OPTION))


_IF: Final = Selector(lambda condition, count: 1 if to_logical(condition) else 2, _if_array)
_CHOOSE: Final = Selector(_choose_scalar, _choose_array)
_IFERROR: Final = Selector(
    lambda value, count: int(type(value) is ExcelError),
    lambda value, count: (value.where(ERROR).view(np.uint8), value),
)
_IFNA: Final = Selector(
    lambda value, count: int(is_missing(value)),
    lambda value, count: (where_missing(value).view(np.uint8), value),
)


def merge(wanted: Plane, options: Sequence[Array]) -> Array:
    """Each cell from the option that `wanted` names there. The shape is that of them all."""
    (numbers, *options), shape = align([Array(wanted), *options])
    wanted = numbers.data
    if numbers.pool is not None:  # padded with #N/A
        wanted = np.where(numbers.where(ERROR), len(options), wanted)
        options.append(numbers)
    masks = {number: wanted == number for number in range(len(options))}
    used = [number for number, mask in masks.items() if np.count_nonzero(mask)]

    def join(planes: list[Plane]) -> Plane:
        chosen = zip(used[1:], planes[1:])
        return reduce(lambda rest, pair: np.where(masks[pair[0]], pair[1], rest), chosen, planes[0])

    return combine([options[number] for number in used], join).broadcast(shape)


def _select(selector: Selector, first: Value, options: Sequence[Value]) -> Value:
    value = dereference(first)
    if type(value) is not Array:
        return (value, *options)[selector.for_scalar(value, len(options))]  # type: ignore[arg-type]
    if value.scalar:
        raise Unbatchable
    is_usual_if = selector is _IF and value.kind == LOGICAL
    if not is_usual_if and (tiny := tiny_cells([value, *options])):
        return Array.of_cells(_picked(selector, *tiny[0]), tiny[1])
    arrays = [as_array(option) for option in options]
    if selector in (_IF, _CHOOSE):  # which is why AVERAGE(IF(...)) counts empty cells
        arrays = [array.blanks_as_zeros() for array in arrays]
    if all([array.shape in ((1, 1), value.shape) for array in arrays]):
        if is_usual_if:
            return _either(value.data, arrays[0], arrays[1])
        if selector in (_IFERROR, _IFNA):
            return _either(selector.for_array(value, 1)[0], arrays[0], value)
    wanted, own = selector.for_array(value, len(options))
    return merge(wanted, [own, *arrays])


def _picked(selector: Selector, *columns: list[Any]) -> list[Scalar]:
    """`_select` cell by cell."""
    blank = 0.0 if selector in (_IF, _CHOOSE) else None
    picks: list[Scalar] = []
    for cells in zip(*columns):
        try:
            pick = cells[selector.for_scalar(cells[0], len(cells) - 1)]
        except Fault as fault:
            pick = fault.error
        picks.append(blank if pick is None or pick is OMITTED else pick)
    return picks


def _either(mask: Plane, if_true: Array, if_false: Array) -> Array:
    """`merge` for two options that need no padding."""
    count = np.count_nonzero(mask)
    if 0 < count < mask.size:
        return choose(mask, if_true, if_false)
    return (if_true if count else if_false).flagged(False).broadcast(mask.shape)


def _if_quickly(condition: Any, if_true: Any, if_false: Any = False) -> Array | None:
    if not is_bare(condition):
        return None
    shape = condition.data.shape
    planes = [operand_for(shape, if_true), operand_for(shape, if_false)]
    if planes[0] is None or planes[1] is None:
        return None
    return Array(np.where(condition.data, planes[0], planes[1]))


@builtin("IF", selector=_IF, quick=_if_quickly)
def if_(condition: BatchedRange, if_true: Batched, if_false: Batched = False) -> Value:
    return _select(_IF, condition, [if_true, if_false])


@builtin("CHOOSE", selector=_CHOOSE)
def choose_(index: BatchedRange, *values: Batched) -> Value:
    return _select(_CHOOSE, index, values)


def _unless_errors(value: Any, otherwise: Any) -> Array | None:
    """With no errors, and nothing to stretch it, an array stays as it is."""
    if type(value) is not Array or type(otherwise) not in ORDINARY or not is_small(value):
        return None
    return None if value.has(ERROR) else value


@builtin("IFERROR", selector=_IFERROR, quick=_unless_errors)
def iferror(value: BatchedRange, if_error: Batched) -> Value:
    return _select(_IFERROR, value, [if_error])


@builtin("IFNA", XLFN, selector=_IFNA, quick=_unless_errors)
def ifna(value: BatchedRange, if_missing: Batched) -> Value:
    return _select(_IFNA, value, [if_missing])


def no_match() -> ExcelError:
    return ExcelError(NA, "no case applies")


def _first_that_holds(conditions: Sequence[Value], results: Sequence[Value], rest: Value) -> Value:
    for condition, result in reversed(list(zip(conditions, results))):
        try:
            rest = if_(condition, result, rest)
        except Fault as fault:
            rest = fault.error
    return rest


@builtin("IFS", XLFN)
def ifs(*pairs: Annotated[Any, Repeat((BatchedRange, Batched))]) -> Value:
    return _first_that_holds(pairs[::2], pairs[1::2], no_match())


@builtin("SWITCH", XLFN, repeats=2)
def switch(value: BatchedRange, *cases: Batched) -> Value:
    conditions = [OPERATORS["="](value, case) for case in cases[:-1:2]]
    return _first_that_holds(conditions, cases[1::2], cases[-1] if len(cases) % 2 else no_match())


@builtin(
    "NOT",
    floats=lambda number: not number,
    quick=lambda logical: (not logical) if type(logical) is bool else None,
)
def not_(logical: Flags) -> Mask:
    return ~logical


@builtin("TRUE")
def true() -> bool:
    return True


@builtin("FALSE")
def false() -> bool:
    return False


@builtin("ISOMITTED", XLFN)
def isomitted(argument: BatchedRange) -> bool:
    return argument is OMITTED
