"""Rounding, as Excel does it: on the 15 decimal digits that it shows, not on the binary value."""

import math
from bisect import bisect_right
from collections.abc import Callable
from typing import Final

import numpy as np

from pylambda.functions.closed_forms import refuse_empty
from pylambda.functions.kinds import ONE, ZERO, Cells, Nums, StrictNums
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Array, Floats, fail_where
from pylambda.values.errors import DIV0, NUM

_POWERS_OF_TEN: Final = np.cumprod([1] + [10] * 308, dtype=object).astype(np.float64)
# Half a unit in the 15th digit, for numbers with 0 to 14 digits before the point. Larger numbers
# have no digit to spare.
_HALF_UNITS: Final = np.append(5e-16 * _POWERS_OF_TEN[:15], 0.0)
_NEAR: Final = 5.1e-15  # relatively, more than any of those
_SCALES: Final = {float(digits): float(10 ** abs(digits)) for digits in range(-22, 23)}
_HALF: Final = 0.499999999999995  # for MROUND
_ALL_DIGITS: Final = 1e15
_LARGEST_QUOTIENT: Final = 1_125_900_000_000.0  # of MOD
_EXACT_WHOLE: Final = 2.0**52
_TO_WHOLE: Final = 1.5 * _EXACT_WHOLE  # adding this and taking it away rounds to the nearest


def floor15(numbers: Floats) -> Floats:
    """The floor, except that a number which is whole to 15 digits counts as whole."""
    low = np.floor(numbers)
    gap, size = low + 1.0, np.abs(numbers)
    gap -= numbers
    near = gap < size * _NEAR
    if np.count_nonzero(near):
        digits = np.searchsorted(_POWERS_OF_TEN[:15], size[near], "right")
        low[near] += gap[near] <= _HALF_UNITS[digits]
    low += 0.0  # no negative zero
    return low


def ceiling15(numbers: Floats) -> Floats:
    return 0.0 - floor15(-numbers)


def _nearest15(numbers: Floats) -> Floats:
    return floor15(numbers + 0.5)


def _floor_of_float(number: float) -> float:
    low = number // 1.0
    if (gap := low + 1.0 - number) < abs(number) * _NEAR:
        digits = bisect_right(_POWERS_OF_TEN.data, abs(number), 0, 15)
        return low + float(gap <= _HALF_UNITS.item(digits))
    return low + 0.0


def _to_digits(number: Floats, digits: Floats, to_whole: Callable[[Floats], Floats]) -> Floats:
    """Round the magnitude at a decimal place."""
    size = np.abs(number)
    is_usual = digits.shape == (1, 1) and 0 <= digits.item() < len(_POWERS_OF_TEN)
    scale = _POWERS_OF_TEN[
        int(digits.item()) if is_usual else np.minimum(np.abs(digits), 308).astype(np.intp)
    ]
    if not is_usual and np.count_nonzero(digits < 0):
        up, down = np.where(digits < 0, 1.0, scale), np.where(digits < 0, scale, 1.0)
        scaled = size * up / down
        rounded = to_whole(scaled) * down / up
    else:
        scaled = size * scale
        rounded = to_whole(scaled) / scale
    if scaled.max() >= _ALL_DIGITS:
        rounded = np.where(scaled >= _ALL_DIGITS, size, rounded)
    return np.copysign(rounded, number) + 0.0


def _float_to_digits(way: float = 1.0, allowance: float = 0.0) -> Callable[..., float]:
    """The magnitude, plus the allowance, goes down if `way` is 1 and up if it is -1."""
    shift = allowance - way / 2  # after which the result is the nearest whole number

    def rounded(number: float, digits: float = 0.0) -> float:
        if (scale := _SCALES.get(digits)) is None:
            return math.nan
        if digits >= 0.0 and -1e11 < (scaled := number * scale) < 1e11:
            scaled = scaled + shift if scaled >= 0.0 else scaled - shift
            whole = scaled + _TO_WHOLE - _TO_WHOLE
            if -0.499 < scaled - whole < 0.499:  # too far from a tie for the 15th digit to matter
                return whole / scale
        size = (abs(number) * scale if digits >= 0.0 else abs(number) / scale) + allowance
        whole = _floor_of_float(size * way) if size < _ALL_DIGITS else math.nan
        whole = whole / scale if digits >= 0.0 else whole * scale
        return whole * way + 0.0 if number >= 0.0 else 0.0 - whole * way

    return rounded


@builtin("ROUND", floats=_float_to_digits(allowance=0.5))
def round_(number: Nums, num_digits: Nums) -> Nums:
    return _to_digits(number, num_digits, _nearest15)


@builtin("ROUNDUP", floats=_float_to_digits(way=-1.0))
def roundup(number: Nums, num_digits: Nums) -> Nums:
    return _to_digits(number, num_digits, ceiling15)


@builtin("ROUNDDOWN", floats=_float_to_digits())
def rounddown(number: Nums, num_digits: Nums) -> Nums:
    return _to_digits(number, num_digits, floor15)


@builtin("TRUNC", floats=_float_to_digits())
def trunc(number: Nums, num_digits: Nums = ZERO) -> Nums:
    return _to_digits(number, num_digits, floor15)


@builtin("INT", floats=_floor_of_float)
def int_(number: Nums) -> Nums:
    return floor15(number)


def _even_of_float(number: float, odd: int = 0) -> float:
    size = 0.0 - _floor_of_float(-abs(number))
    size += (size + odd) % 2
    return math.nan if size >= _EXACT_WHOLE else size if number >= 0 else -size


@builtin("EVEN", floats=_even_of_float)
def even(number: Nums) -> Nums:
    size: Floats = np.ceil(ceiling15(np.abs(number)) / 2) * 2
    return np.where(number < 0, -size, size)


@builtin("ODD", floats=lambda number: _even_of_float(number, odd=1))
def odd(number: Nums) -> Nums:
    size: Floats = np.floor(ceiling15(np.abs(number)) / 2) * 2 + 1
    return np.where(number < 0, -size, size)


def _multiple(number: Floats, step: Floats, to_whole: Callable[[Floats], Floats]) -> Floats:
    return np.where(step == 0, 0.0, to_whole(number / step) * step + 0.0)


def _floor_of_floats(number: float, step: float = 1.0) -> float:
    """With a positive step and no mode, all the FLOOR functions agree."""
    return _floor_of_float(number / step) * step + 0.0 if step > 0 else math.nan


def _ceiling_of_floats(number: float, step: float = 1.0) -> float:
    return 0.0 - _floor_of_floats(-number, step)


def _same_sign_multiple(
    number: Floats, step: Floats, to_whole: Callable[[Floats], Floats]
) -> Cells:
    why = "a positive number has no negative multiple"
    return fail_where((number > 0) & (step < 0), _multiple(number, step, to_whole), NUM, why)


@builtin("ECMA.CEILING")
@builtin("CEILING", floats=_ceiling_of_floats)
def ceiling(number: Nums, significance: Nums) -> Cells:
    return _same_sign_multiple(number, significance, ceiling15)


@builtin("FLOOR", floats=_floor_of_floats)
def floor(number: Nums, significance: Nums) -> Cells:
    result = _same_sign_multiple(number, significance, floor15)
    return fail_where((significance == 0) & (number != 0), result, DIV0, "the significance is 0")


@builtin("ISO.CEILING", empty_is_default=True)
@builtin("CEILING.PRECISE", XLFN)
def ceiling_precise(number: Nums, significance: Nums = ONE) -> Nums:
    return _multiple(number, np.abs(significance), ceiling15)


@builtin("FLOOR.PRECISE", XLFN)
def floor_precise(number: Nums, significance: Nums = ONE) -> Nums:
    return _multiple(number, np.abs(significance), floor15)


def _directed(number: Floats, significance: Floats, mode: Floats) -> Floats:
    """The step, negative where `mode` asks that negative numbers round the other way."""
    return np.abs(significance) * np.where((mode != 0) & (number < 0), -1.0, 1.0)


@builtin("CEILING.MATH", XLFN, floats=_ceiling_of_floats)
def ceiling_math(number: Nums, significance: Nums = ONE, mode: Nums = ZERO) -> Nums:
    return _multiple(number, _directed(number, significance, mode), ceiling15)


@builtin("FLOOR.MATH", XLFN, floats=_floor_of_floats)
def floor_math(number: Nums, significance: Nums = ONE, mode: Nums = ZERO) -> Nums:
    return _multiple(number, _directed(number, significance, mode), floor15)


def _mround_of_floats(number: float, multiple: float) -> float:
    times = number / multiple
    return (
        (math.floor(times) + float(times % 1 >= _HALF)) * multiple + 0.0 if times > 0 else math.nan
    )


@builtin("MROUND", floats=_mround_of_floats, shortcut=refuse_empty)
def mround(number: StrictNums, multiple: StrictNums) -> Cells:
    """Its allowance for a half does not grow with the number, so MROUND(6.05, 0.1) is 6."""
    result = _multiple(number, multiple, lambda times: np.floor(times) + (times % 1 >= _HALF))
    return fail_where(np.sign(number) * multiple < 0, result, NUM, "the signs differ")


def _quotient_of_floats(numerator: float, denominator: float) -> float:
    return float(int(numerator / denominator))


@builtin("QUOTIENT", floats=_quotient_of_floats, shortcut=refuse_empty)
def quotient(numerator: StrictNums, denominator: StrictNums) -> Cells:
    whole = np.trunc(numerator / denominator) + 0.0
    return fail_where(denominator == 0, whole, DIV0, "the denominator is 0")


def _mod_of_floats(number: float, divisor: float) -> float:
    if -_LARGEST_QUOTIENT < number / divisor < _LARGEST_QUOTIENT:
        return number % divisor + 0.0
    return math.nan


def _is_whole(numbers: Floats) -> bool:
    if max(numbers.max(), -numbers.min()) >= _EXACT_WHOLE:
        return False
    return not np.count_nonzero(np.trunc(numbers) != numbers)


@builtin("MOD", floats=_mod_of_floats)
def mod(number: Nums, divisor: Nums) -> Cells:
    ratio = number / divisor
    usable = np.abs(ratio) < _LARGEST_QUOTIENT
    if ratio.size > 1000 and _is_whole(divisor) and _is_whole(number):
        np.floor(ratio, out=ratio)  # exact for whole numbers, and several times quicker
        ratio *= divisor
        remainder = np.subtract(number, ratio, out=ratio)
    else:
        remainder = np.mod(number, divisor) + 0.0
    if np.count_nonzero(usable) == usable.size:
        return Array(remainder)
    result = fail_where(~usable, remainder, NUM, "the quotient is too large")
    return fail_where(divisor == 0, result, DIV0, "the divisor is 0")
