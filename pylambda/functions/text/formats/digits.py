"""Rounding a number to decimal digits, and laying digits into placeholders."""

from collections.abc import Sequence
from itertools import chain
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pylambda.functions.text.formats.tokens import DIGIT, Token
from pylambda.functions.text.forms import Declined
from pylambda.values.arrays import Floats

_PADDING = {"0": "0", "#": "", "?": " "}
_PAD = str.maketrans(_PADDING)
_GENERAL_WIDTH = 11
_EXACT_POWERS = 22  # of ten, in a float


def _rounds_in_binary(scaled: Any, to_nearest: Any) -> Any:
    """Whether it is too far from a tie for its sixteenth digit to matter."""
    return (scaled < 1e11) & (abs(to_nearest) < 0.499)


def rounded(number: float, places: int) -> int:
    """`number * 10**places`, rounded half up from the 15 digits that Excel keeps. Not negative."""
    scaled = number * 10.0**places if abs(places) <= _EXACT_POWERS else inf
    if _rounds_in_binary(scaled, (scaled + 0.5) % 1.0 - 0.5):
        return int(scaled + 0.5)
    mantissa, exponent = f"{number:.14e}".split("e")
    digits, shift = int(mantissa.replace(".", "")), int(exponent) - 14 + places
    units: int = digits * 10**shift if shift >= 0 else (2 * digits // 10**-shift + 1) // 2
    return units


def all_rounded(numbers: Floats, places: int) -> NDArray[np.int64]:
    if abs(places) > _EXACT_POWERS or (scaled := numbers * 10.0**places).max() >= 1e14:
        raise Declined
    units = (scaled + 0.5).astype(np.int64)
    doubtful = np.flatnonzero(~_rounds_in_binary(scaled, units - scaled))
    units[doubtful] = [rounded(number, places) for number in numbers[doubtful].tolist()]
    return units


def magnitude(number: float) -> int:
    """The power of ten of the first digit."""
    return int(f"{number:.14e}".split("e")[1])


def fixed(number: float, places: int, grouped: bool = False) -> str:
    """A number that is not negative, to exactly so many places."""
    units = rounded(number, places)
    whole, part = divmod(units, 10**places) if places > 0 else (units * 10**-places, 0)
    text = f"{whole:,}" if grouped else str(whole)
    return f"{text}.{part:0{places}}" if places > 0 else text


def general(number: float) -> str:
    """The General format, which fits a number that is not negative into eleven characters."""
    power = magnitude(number)
    if -10 < power < _GENERAL_WIDTH:
        places = max(_GENERAL_WIDTH - 2 - max(power, 0), 0)
        text = fixed(number, places)
        text = text.rstrip("0").rstrip(".") if places else text
        if len(text) <= _GENERAL_WIDTH and (power >= -4 or float(text) == float(f"{number:.5e}")):
            return text
    digits = str(rounded(number, 5 - power))
    mantissa = f"{digits[0]}.{digits[1:]}".rstrip("0").rstrip(".")
    return f"{mantissa}E{power + len(digits) - 6:+03}"


class Slots:
    """A run of digit placeholders, with the literal text before, between and after them."""

    def __init__(self, tokens: Sequence[Token], grouped: bool = False) -> None:
        self.placeholders = ""
        self.literals = [""]
        for role, text in tokens:
            if role == DIGIT:
                self.placeholders += text
                self.literals.append("")
            else:
                self.literals[-1] += text
        self.grouped = grouped
        self._unbroken = bool(self.placeholders) and not any(self.literals[1:-1])

    def right_aligned(self, digits: str) -> str:
        """Digits that have no placeholder go before the first."""
        unused = self.placeholders[: max(len(self.placeholders) - len(digits), 0)]
        if self._unbroken:
            shown = unused.translate(_PAD) + digits
            if not self.grouped or len(shown) <= 3:
                return self.literals[0] + shown + self.literals[-1]
            if shown == digits:
                return f"{self.literals[0]}{int(digits):,}{self.literals[-1]}"
        cells = [*map(_PADDING.__getitem__, unused), *digits]
        if self.grouped:
            for index in range(len(cells) - 4, -1, -3):
                cells[index] += "," if cells[index].isdigit() else cells[index]
        extra = len(cells) - len(self.placeholders)
        if not self.placeholders:
            return self.literals[0] + "".join(cells)
        return self._woven(["".join(cells[: extra + 1]), *cells[extra + 1 :]])

    def left_aligned(self, digits: str) -> str:
        unused = self.placeholders[len(digits) :]
        if self._unbroken:
            return self.literals[0] + digits + unused.translate(_PAD) + self.literals[-1]
        return self._woven([*digits, *map(_PADDING.__getitem__, unused)])

    def _woven(self, cells: list[str]) -> str:
        return "".join(chain.from_iterable(zip(self.literals, cells))) + self.literals[-1]
