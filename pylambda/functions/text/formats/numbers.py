"""Sections that show a number as a decimal, in scientific notation, or as a fraction."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pylambda.functions.text.characters import WIDEST_CUT
from pylambda.functions.text.formats.digits import Slots, all_rounded, magnitude, rounded
from pylambda.functions.text.formats.tokens import DIGIT, EXPONENT, SYMBOL, Token, invalid_format
from pylambda.functions.text.forms import Declined
from pylambda.values.arrays import Floats, Mask, Plane


class Writer(NamedTuple):
    """Spells numbers that are not negative, and says whether more than zeros are shown."""

    one: Callable[[float], tuple[str, bool]]
    many: Callable[[Floats], tuple[Plane, Mask]] | None = None  # may raise `Declined`


_MOST_PLACES = 10  # for which scientific notation is written a plane at a time
_POWERS = 10 ** np.arange(16)
_POINT, _SLASH = Token(SYMBOL, "."), Token(SYMBOL, "/")


def _outline(tokens: Sequence[Token]) -> str:
    """A letter for each token: 0 a placeholder, 9 a literal digit, a symbol itself, else x."""
    return "".join(
        "0" if role == DIGIT else text if role == SYMBOL else "9" if _is_digit(text) else "x"
        for role, text in tokens
    )


def _is_digit(text: str) -> bool:
    return len(text) == 1 and text in "123456789"


def _without_commas(tokens: Sequence[Token]) -> tuple[list[Token], bool, int]:
    """The other tokens, whether thousands are grouped, and the power of ten to scale by."""
    outline = _outline(tokens)
    grouped, power, used = False, 2 * outline.count("%"), set[int]()
    for commas in re.finditer("(?<=[0.]),+", outline):
        used.update(range(*commas.span()))
        if not outline.startswith("0", commas.end()):
            power -= 3 * len(commas[0])
        elif "." not in outline[: commas.start()]:
            grouped = True
    return [token for index, token in enumerate(tokens) if index not in used], grouped, power


class _Decimal:
    def __init__(self, tokens: Sequence[Token]) -> None:
        tokens, grouped, self.power = _without_commas(tokens)
        point = tokens.index(_POINT) if _POINT in tokens else len(tokens)
        self.whole = Slots(tokens[:point], grouped)
        self.part = Slots(tokens[point + 1 :]) if point < len(tokens) else None
        self.places = len(self.part.placeholders) if self.part else 0

    def spell(self, units: int) -> str:
        digits = str(units) if units else ""
        if self.part is None:
            return self.whole.right_aligned(digits)
        digits = digits.zfill(self.places) if self.places else digits
        point = len(digits) - self.places
        whole, part = digits[:point], digits[point:].rstrip("0")
        return f"{self.whole.right_aligned(whole)}.{self.part.left_aligned(part)}"

    def write(self, number: float) -> tuple[str, bool]:
        units = rounded(number, self.places + self.power)
        return self.spell(units), units > 0

    def write_all(self, numbers: Floats) -> tuple[Plane, Mask]:
        units = all_rounded(numbers, self.places + self.power)
        return self.spell_all(units), units > 0

    def spell_all(self, units: Plane) -> Plane:
        """Numbers with as many digits and as many final zeros share a layout, spelled once."""
        sizes = np.searchsorted(_POWERS, units, "right")
        zeros = np.zeros_like(sizes)
        if self.part is not None and self.part.placeholders.strip("0"):
            for power in _POWERS[1 : self.places + 1]:
                zeros += (units % power == 0) & (units > 0)
        layouts = sizes * len(_POWERS) + zeros
        width = len(self.spell(int("1" * int(sizes.max()) or "0"))) + self.places + 1
        if width > WIDEST_CUT:
            raise Declined
        strings = np.zeros(len(units), f"U{width}")
        for layout in np.flatnonzero(np.bincount(layouts)).tolist():
            size, final_zeros = divmod(layout, len(_POWERS))
            rows = np.flatnonzero(layouts == layout)
            strings[rows] = self._laid_out(units[rows], size - final_zeros, 10**final_zeros)
        return strings

    def _laid_out(self, units: Plane, digits: int, scale: int) -> Plane:
        """The digits go wherever the spellings of 11...1 and 22...2 differ."""
        ones, twos = (self.spell(10**digits // 9 * scale * digit) for digit in (1, 2))
        strings = np.full(len(units), ones)
        points = strings.view(np.uint32).reshape(len(units), -1)
        units = units // scale
        for column in reversed([n for n, (one, two) in enumerate(zip(ones, twos)) if one != two]):
            rest = units // 10
            points[:, column], units = units - 10 * rest + ord("0"), rest
        return strings


def _scientific(tokens: Sequence[Token], position: int) -> Writer:
    mantissa, exponent = _Decimal(tokens[:position]), Slots(tokens[position + 1 :])
    letter, sign = tuple(tokens[position].text)
    width = len(mantissa.whole.placeholders)
    step = width or 1  # with several whole places, the exponent is a multiple of their number
    if not exponent.placeholders or not width + mantissa.places:
        raise invalid_format("needs digits on both sides of its exponent")

    def write(number: float) -> tuple[str, bool]:
        power = (magnitude(number) + (not width)) // step * step if number else 0
        if rounded(number, mantissa.places - power) >= 10 ** (width + mantissa.places):
            power += step
        digits = mantissa.spell(rounded(number, mantissa.places - power))
        return digits + suffix(power), number > 0

    def suffix(power: int) -> str:
        shown_sign = "-" if power < 0 else sign.strip("-")
        return f"{letter}{shown_sign}{exponent.right_aligned(str(abs(power)))}"

    def write_all(numbers: Floats) -> tuple[Plane, Mask]:
        """A logarithm is one out only next to a power of ten, to which the number then rounds."""
        powers = np.floor(np.log10(np.where(numbers > 0, numbers, 1.0))).astype(np.intp)
        units = np.empty(len(numbers), np.int64)
        for power in range(low := int(powers.min()), int(powers.max()) + 1):
            if len(rows := np.flatnonzero(powers == power)):
                units[rows] = all_rounded(numbers[rows], mantissa.places - power)
        carried = units >= 10 ** (1 + mantissa.places)
        units[carried] //= 10
        suffixes = np.array([*map(suffix, range(low, int(powers.max()) + 2))])
        return np.strings.add(
            mantissa.spell_all(units), suffixes.take(powers + carried - low)
        ), numbers > 0

    return Writer(write, write_all if width == 1 and mantissa.places <= _MOST_PLACES else None)


def _nearest_fraction(number: float, largest: int) -> tuple[int, int]:
    """The last convergent of the continued fraction whose denominator fits."""
    top, bottom, last_top, last_bottom = 1, 0, 0, 1
    dividend, divisor = rounded(number, 15), 10**15
    while divisor:
        term, remainder = divmod(dividend, divisor)
        if term * bottom + last_bottom > largest:
            break
        top, last_top = term * top + last_top, top
        bottom, last_bottom = term * bottom + last_bottom, bottom
        dividend, divisor = divisor, remainder
    return top, bottom


def _fraction(tokens: Sequence[Token]) -> Writer:
    tokens, grouped, power = _without_commas(tokens)
    found = re.fullmatch("([^/.]*?)(0+)(x*/x*)(0+|9[09]*)([^/0]*)", _outline(tokens))
    if found is None:
        raise invalid_format("has a / that is not in a fraction")
    before, above, bar, below, after = (tokens[slice(*found.span(n))] for n in range(1, 6))
    whole, numerator, denominator = Slots(before, grouped), Slots(above), Slots(below)
    bar_text, below_text, after_text = ("".join(t.text for t in run) for run in (bar, below, after))
    given = int(re.sub("[#?]", "0", below_text)) if found[4][0] == "9" else 0
    gap = " " * (len(above) + len(bar_text) + len(below))

    def write(number: float) -> tuple[str, bool]:
        if given:
            top, bottom = rounded(min(number * given, 1e308), power), given
        else:
            top, bottom = _nearest_fraction(min(number * 10.0**power, 1e308), 10 ** len(below) - 1)
        units, rest = divmod(top, bottom) if whole.placeholders else (0, top)
        if whole.placeholders and not rest:
            return whole.right_aligned(str(units)) + gap + after_text, top > 0
        align = denominator.right_aligned if "0" in below_text else denominator.left_aligned
        lead = whole.right_aligned(str(units) if units else "") + numerator.right_aligned(str(rest))
        return lead + bar_text + (below_text if given else align(str(bottom))) + after_text, top > 0

    return Writer(write)


def number_writer(tokens: Sequence[Token]) -> Writer:
    roles = [token.role for token in tokens]
    if EXPONENT in roles:
        return _scientific(tokens, roles.index(EXPONENT))
    if _SLASH in tokens:
        return _fraction(tokens)
    decimal = _Decimal(tokens)
    return Writer(decimal.write, decimal.write_all)
