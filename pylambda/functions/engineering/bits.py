"""Bitwise operations on whole numbers of 48 bits."""

import operator
from collections.abc import Callable
from math import floor, ldexp, nan, trunc
from typing import Any, Final

import numpy as np

from pylambda.functions.kinds import Cells, Nums
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Floats, Mask, fail_where
from pylambda.values.errors import NUM

_LIMIT: Final = 2.0**48
_LONGEST_SHIFT: Final = 53.0


def _lacks_bits(number: Floats) -> Mask:
    lacks: Mask = (number < 0) | (number >= _LIMIT) | (number != np.trunc(number))
    return lacks


def _declare_logic(name: str, operation: Callable[[Any, Any], Any]) -> None:
    def of_floats(first: float, second: float) -> float:
        if 0.0 <= first < _LIMIT > second >= 0.0 and first.is_integer() and second.is_integer():
            return float(operation(floor(first), floor(second)))
        return nan

    @builtin(name, XLFN, floats=of_floats)
    def body(number1: Nums, number2: Nums) -> Cells:
        invalid = _lacks_bits(number1) | _lacks_bits(number2)
        result = operation(number1.astype(np.int64), number2.astype(np.int64))
        return fail_where(invalid, result, NUM, "a number is not a whole one from 0 to 2^48 - 1")


def _declare_shift(name: str, direction: int) -> None:
    def of_floats(number: float, shift: float) -> float:
        if 0.0 <= number < _LIMIT and number.is_integer() and abs(shift) <= _LONGEST_SHIFT:
            result = float(floor(ldexp(number, direction * trunc(shift))))
            return result if result < _LIMIT else nan
        return nan

    @builtin(name, XLFN, floats=of_floats)
    def body(number: Nums, shift_amount: Nums) -> Cells:
        shift = np.trunc(shift_amount)
        result = np.floor(number * 2.0 ** (direction * shift))
        invalid = _lacks_bits(number) | (abs(shift) > _LONGEST_SHIFT) | (result >= _LIMIT)
        return fail_where(invalid, result, NUM, "the number or the result does not fit 48 bits")


_declare_logic("BITAND", operator.and_)
_declare_logic("BITOR", operator.or_)
_declare_logic("BITXOR", operator.xor)
_declare_shift("BITLSHIFT", 1)
_declare_shift("BITRSHIFT", -1)
