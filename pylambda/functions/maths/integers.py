"""Factorials, combinations, and common divisors and multiples."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, Final

import numpy as np

from pylambda.functions.closed_forms import refuse_empty
from pylambda.functions.gathering import Numbers, PerLane, fold
from pylambda.functions.kinds import BatchedRange, Num, Nums, Range, StrictNums, no_logical
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.repeats import once_each
from pylambda.values.arrays import Floats
from pylambda.values.batches import Unbatchable, Value
from pylambda.values.coercion import as_array, is_single, to_numbers
from pylambda.values.errors import NA, NUM, VALUE, Fault
from pylambda.values.scalars import BLANK, OMITTED

_LARGEST_EXACT: Final = 2.0**53
_LARGEST_FACTORIAL: Final = 170
_LARGEST_DOUBLE_FACTORIAL: Final = 300
_MOST_CHOSEN: Final = 520  # choosing more, and leaving as many, always overflows


@cache
def _factorials(step: int, last: int) -> Floats:
    """n(n - step)(n - 2 step)... for each n up to `last`, and then NaN."""
    return np.array([*(float(math.prod(range(n, 0, -step))) for n in range(last + 1)), np.nan])


def _look_up(table: Floats, numbers: Floats) -> Floats:
    last = len(table) - 1
    return table[np.where(numbers < 0, last, np.minimum(numbers, last)).astype(np.intp)]


def _fact_of_float(number: float) -> float:
    if 0.0 <= number <= _LARGEST_FACTORIAL:
        return _factorials(1, _LARGEST_FACTORIAL).item(math.floor(number))
    return math.nan


@builtin("FACT", floats=_fact_of_float)
def fact(number: Nums) -> Nums:
    return _look_up(_factorials(1, _LARGEST_FACTORIAL), number)


@builtin("FACTDOUBLE", shortcut=refuse_empty)
def factdouble(number: StrictNums) -> Nums:
    """That of -1 is 1."""
    numbers = np.where((number >= -1) & (number < 0), 0.0, number)
    return _look_up(_factorials(2, _LARGEST_DOUBLE_FACTORIAL), numbers)


def _counts(number: float, chosen: float) -> tuple[int, int]:
    if number < 0 or chosen < 0:
        raise Fault(NUM, "a count is negative")
    return int(number), int(chosen)


def _ways(items: int, chosen: int) -> float:
    if chosen > items:
        raise Fault(NUM, "more are chosen than there are")
    return (
        float(math.comb(items, chosen)) if min(chosen, items - chosen) <= _MOST_CHOSEN else math.inf
    )


def _counting[Body: Callable[..., Any]](name: str, prefix: str = "") -> Callable[[Body], Body]:
    def declare(body: Body) -> Body:
        def of_floats(number: float, chosen: float) -> Any:
            return body(number, chosen) if 0 <= chosen <= number else math.nan

        return builtin(name, prefix, floats=of_floats, shortcut=once_each(name))(body)

    return declare


@_counting("COMBIN")
def combin(number: Num, number_chosen: Num) -> float:
    return _ways(*_counts(number, number_chosen))


@_counting("COMBINA", XLFN)
def combina(number: Num, number_chosen: Num) -> float:
    items, chosen = _counts(number, number_chosen)
    return _ways(items + chosen - 1, chosen) if chosen else 1.0


@_counting("PERMUT")
def permut(number: Num, number_chosen: Num) -> float:
    items, chosen = _counts(number, number_chosen)
    return _ways(items, chosen) * _fact_of_float(chosen)


@builtin("PERMUTATIONA", XLFN)
def permutationa(number: Nums, number_chosen: Nums) -> Nums:
    ways = np.trunc(number) ** np.trunc(number_chosen)
    return np.where((number < 0) | (number_chosen < 0), np.nan, ways)


def _whole_numbers(arguments: tuple[Value, ...]) -> tuple[Numbers, Floats]:
    """Text is converted even in a range, logicals are refused, and only a lone blank is skipped."""
    if arguments[0] is OMITTED:
        raise Fault(NA, "the first argument is missing")
    arrays = []
    for argument in arguments:
        array = as_array(argument)
        if not (is_single(argument) and array.has(BLANK)):
            arrays.append(to_numbers(array, no_logical).flagged(False))
        elif array.lanes:
            raise Unbatchable
    if not arrays:
        raise Fault(VALUE, "there are no numbers")
    found = Numbers(arrays)
    values = found.joined().filled(1.0)
    unusable = (values < 0) | (values > _LARGEST_EXACT)
    found.fail(unusable.any(-1), NUM, "a number is negative or above 2^53")
    return found, np.where(unusable, 1.0, np.trunc(values))


def _of_floats(operation: Callable[[int, int], int], identity: int) -> Callable[..., float]:
    def of_floats(*numbers: float) -> float:
        whole = identity
        for number in numbers:
            if not 0.0 <= number <= _LARGEST_EXACT:
                return math.nan
            whole = operation(whole, math.floor(number))
        return float(whole) if whole < _LARGEST_EXACT else math.nan

    return of_floats


@builtin("GCD", floats=_of_floats(math.gcd, 0))
def gcd(*numbers: BatchedRange) -> PerLane:
    found, values = _whole_numbers(numbers)
    return found.result(fold(np.gcd, values.astype(np.int64), 0))


@builtin("LCM", floats=_of_floats(math.lcm, 1))
def lcm(*numbers: BatchedRange) -> PerLane:
    found, values = _whole_numbers(numbers)
    multiple = np.ones(values.shape[:-1])
    for factor in np.moveaxis(values, -1, 0) if values.ndim > 1 else np.unique(values):
        shared = np.gcd(multiple.astype(np.int64), factor.astype(np.int64))
        multiple = np.minimum(multiple * (factor / np.maximum(shared, 1)), 2 * _LARGEST_EXACT)
    found.fail(multiple >= _LARGEST_EXACT, NUM, "the multiple is 2^53 or more")
    return found.result(multiple)


@builtin("MULTINOMIAL")
def multinomial(*numbers: Range) -> float:
    total, ways = 0, 1.0
    for count in map(int, _whole_numbers(numbers)[1].tolist()):
        total += count
        ways *= _ways(total, count)
    return ways
