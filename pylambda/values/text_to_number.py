"""Text that Excel reads as a number, in en-US: `-1,234.5`, `(12%)`, `$3`, `1 1/2`, dates, times."""

import re
from contextlib import suppress
from functools import cache
from itertools import repeat
from math import isfinite

import numpy as np
from numpy.typing import NDArray

from pylambda.values.arrays import Floats
from pylambda.values.dates import MONTH_NAMES
from pylambda.values.pool import Pool
from pylambda.values.text_to_date import parse_moment

_DIGITS_KEPT = 15
_PLAIN_CHARACTERS = "0123456789.+- "  # on these alone, `float` reads as Excel does


@cache
def _likely() -> re.Pattern[str]:
    """Text with a digit, and with no word but an exponent's E, AM, PM or a month."""
    months = "|".join(name[:3] for name in MONTH_NAMES)
    return re.compile(
        rf"(?=\D*+\d)(?:[-+()$€%,./: \d]++|(?:{months})[a-z]*+|(?:e|[ap]m?)(?![a-z]))++",
        re.IGNORECASE | re.ASCII,
    )


@cache
def _amount() -> re.Pattern[str]:
    return re.compile(
        r"""(?P<before> [-+($€%\ ]*+ )
        (?: (?P<whole>\d+) \ + (?P<top>\d{1,5}) / (?P<bottom>\d{1,5})
          | (?P<digits> \d+ (?:,\d{3,})* (?:\.\d*)? | \.\d+ ) (?: [eE] (?P<power>[+-]?\d{1,4}) )? )
        (?P<after> [)$€%\ ]* )""",
        re.VERBOSE | re.ASCII,
    )


@cache
def _dressings() -> frozenset[str]:
    """What may stand around a number, which is written as `n`."""
    units = ("n", "$n", "€n", "n€", "n%", "%n")
    signed = [form for unit in units for form in (unit, f"-{unit}", f"+{unit}", f"({unit})")]
    inner = [unit.replace("n", sign) for unit in units for sign in ("-n", "+n", "(n)")]
    return frozenset(signed + inner)


def parse_number(text: str) -> float | None:
    """The number that `text` spells, or None."""
    is_short = len(text) <= _DIGITS_KEPT or len(text.lstrip("-0.").replace(".", "")) <= _DIGITS_KEPT
    if is_short and not text.strip(_PLAIN_CHARACTERS):
        try:
            return float(text) + 0.0
        except ValueError:
            pass
    if not _likely().fullmatch(text):
        return None
    if found := _amount().fullmatch(text):
        return _value(found)
    moment = parse_moment(text)
    if moment is None or (moment.serial is not None and text[0] == " "):  # DATEVALUE alone trims
        return None
    return (moment.serial or 0) + moment.time


def parse_numbers(texts: list[str]) -> Floats:
    """Each text's number, or NaN."""
    numbers = {text: parse_number(text) for text in filter(_likely().fullmatch, set(texts))}
    return np.array([*map(numbers.get, texts)], np.float64)


def plain_decimals(pool: Pool) -> Floats:
    """Each item's number, or NaN where that is left to `parse_number`."""
    stored, numbers = pool.stored, np.full(pool.size, np.nan)
    if stored.dtype.kind == "U" and stored.itemsize <= 4 * _DIGITS_KEPT:
        numbers = _whole_numbers(np.ascontiguousarray(stored))
        if stored.itemsize == 4 or np.count_nonzero(np.isnan(numbers)) * 4 <= pool.size:
            return numbers
    texts = pool.texts()
    joined = " ".join(texts).encode(errors="replace")
    if not joined.translate(None, _PLAIN_CHARACTERS.encode()) and _have_few_digits(texts, joined):
        with suppress(ValueError):
            return np.fromiter(map(float, texts), np.float64, pool.size) + 0.0
    return numbers


def _have_few_digits(texts: list[str], joined: bytes) -> bool:
    if max(map(len, texts)) <= _DIGITS_KEPT:
        return True
    significant = map(bytes.lstrip, joined.translate(None, b".-").split(), repeat(b"0"))
    return max(map(len, significant), default=0) <= _DIGITS_KEPT


def _whole_numbers(strings: NDArray[np.str_]) -> Floats:
    """NaN for a string that is not all digits."""
    columns = strings.view(np.uint32).reshape(len(strings), -1).T
    numbers, valid = np.zeros(len(strings)), columns[0] != 0
    for points in columns:
        digits, padding = points - np.uint32(ord("0")), points == 0
        valid &= padding | (digits < 10)
        numbers = np.where(padding, numbers, numbers * 10 + digits)
    return np.where(valid, numbers, np.nan)


def _value(found: re.Match[str]) -> float | None:
    dressing = f"{found['before']}n{found['after']}".replace(" ", "")
    if dressing not in _dressings():
        return None
    places = 2 * ("%" in dressing)
    if found["digits"]:
        power = int(found["power"] or 0) - places
        number = float(f"{_truncated(found['digits'].replace(',', ''))}e{power}")
    elif bottom := int(found["bottom"]):
        number = (float(found["whole"]) + int(found["top"]) / bottom) / 10**places
    else:
        return None
    if not isfinite(number) or number >= 1e308:
        return None
    return 0.0 - number if "-" in dressing or "(" in dressing else number


def _truncated(digits: str) -> str:
    """Digits past the fifteenth are read as zeros."""
    significant = digits.lstrip("0.")
    end = len(digits) - len(significant) + _DIGITS_KEPT + ("." in significant[:_DIGITS_KEPT])
    return digits[:end] + re.sub(r"\d", "0", digits[end:]) if end < len(digits) else digits
