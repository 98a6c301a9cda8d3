"""Numbers in other bases, and Roman numerals."""

import sys
from functools import cache
from typing import Annotated, Final

import numpy as np

from pylambda.functions.kinds import Cells, Int, Num, Nums, Text, Texts, each
from pylambda.functions.maths.digits import DIGITS, read, spelled
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.repeats import once_each
from pylambda.functions.text.forms import text_function
from pylambda.values.arrays import Floats
from pylambda.values.coercion import to_number
from pylambda.values.errors import NUM, VALUE, Fault
from pylambda.values.scalars import Scalar

_LETTERS: Final = {"M": 1000, "D": 500, "C": 100, "L": 50, "X": 10, "V": 5, "I": 1}
_LONGEST: Final = 255
_MOST_CONCISE: Final = 4


def _whole_radix(radix: float) -> int:
    if not 2 <= int(radix) <= len(DIGITS):
        raise Fault(NUM, "the radix must be from 2 to 36")
    return int(radix)


def _bases(number: Nums, radix: Int, min_length: Num = 0.0) -> Cells:
    return spelled(number, radix, min_length)


def _decimals(text: Texts, radix: Int) -> Floats:
    return read(text, radix)


@text_function("BASE", prefix=XLFN, on_arrays=_bases)
def base(number: Num, radix: Num, min_length: Num = 0.0) -> str:
    radix = _whole_radix(radix)
    if not 0 <= number <= 2**53 or not 0 <= min_length < _LONGEST + 1:
        raise Fault(NUM, "the number or the length is out of range")
    digits = format(int(number), "b") if radix == 2 else np.base_repr(int(number), radix)
    return digits.zfill(int(min_length))


@text_function("DECIMAL", prefix=XLFN, on_arrays=_decimals)
def decimal(text: Text, radix: Num) -> float:
    radix = _whole_radix(radix)
    if len(text) > _LONGEST:
        raise Fault(VALUE, f"the text is longer than {_LONGEST} characters")
    digits = text.lstrip(" ").upper()
    if radix == 16:
        digits = digits.removeprefix("0X")
    if digits.strip(DIGITS[:radix]) or not text.isascii():
        raise Fault(NUM, f"the text is not a number in base {radix}")
    if (number := int(digits or "0", radix)) > sys.float_info.max:
        raise Fault(NUM, "the number is too large")
    return float(number)


def _form(value: Scalar) -> int:
    if type(value) is bool:
        return 0 if value else _MOST_CONCISE
    return int(to_number(value))


@cache
def _numerals(form: int) -> list[tuple[int, str]]:
    """Letters and subtractive pairs, largest first. Each form lets a letter reach one further."""
    letters = list(_LETTERS.items())
    numerals = []
    for position, (letter, value) in enumerate(letters):
        numerals.append((value, letter))
        classic = position + 2 - position % 2  # the next smaller power of ten
        for smaller, less in letters[classic : classic + form + 1]:
            numerals.append((value - less, smaller + letter))
    return sorted(numerals, reverse=True)


@builtin("ROMAN", exact=(float,), shortcut=once_each("ROMAN"))
def roman(number: Num, form: Annotated[int, each("number", _form)] = 0) -> str:
    if not 0 <= number < 4000 or not 0 <= form <= _MOST_CONCISE:
        raise Fault(VALUE, "the number must be from 0 to 3999, and the form from 0 to 4")
    rest, text = int(number), ""
    for value, numeral in _numerals(form):
        while rest >= value:
            text, rest = text + numeral, rest - value
    return text


@builtin("ARABIC", XLFN, exact=(str,), shortcut=once_each("ARABIC"))
def arabic(text: Text) -> float:
    """A letter is subtracted if a larger one comes anywhere after it."""
    signed = text.strip(" ").upper()
    letters = signed.removeprefix("-")
    if len(text) > _LONGEST or not text.isascii() or not set(letters) <= _LETTERS.keys():
        raise Fault(VALUE, "the text is not a Roman numeral")
    total = largest = 0
    for value in map(_LETTERS.__getitem__, reversed(letters)):
        total += value if value >= largest else -value
        largest = max(largest, value)
    return float(total if letters == signed else -total)
