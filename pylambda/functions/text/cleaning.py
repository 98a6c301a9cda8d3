"""Letter case, spaces and unprintable characters."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from pylambda.functions.kinds import Cells, Text, Texts
from pylambda.functions.text.characters import change_points, characters_of, cut
from pylambda.functions.text.forms import Declined, change_joined, check_length, text_function
from pylambda.values.arrays import Array, Mask, Plane

_SPACE = ord(" ")
_CASE_BIT = ord("a") ^ ord("A")
_CONTROLS = dict.fromkeys(range(_SPACE))


def _letter_by_letter(change: Callable[[str], str], text: str) -> str:
    """Excel never changes a text's length, so ß stays ß, and knows no final sigma."""
    return "".join([new if len(new := change(old)) == 1 else old for old in text])


def _change_case(
    texts: Array, change: Callable[[str], str], flips: Callable[[Plane], Mask]
) -> Array:
    """`flips` says which letters change, if all are ASCII."""

    def flipped(points: Plane) -> Any:
        if points.max() >= 128:
            raise Declined
        return points ^ (flips(points).view(np.uint8) * np.uint8(_CASE_BIT))

    with suppress(Declined):
        return change_points(texts, flipped)
    return change_joined(texts, change)


def _are_letters(points: Plane, first: str) -> Mask:
    return points - np.uint8(ord(first)) < 26


def _uppers(text: Texts) -> Cells:
    return _change_case(text, upper, lambda points: _are_letters(points, "a"))


@text_function("UPPER", on_arrays=_uppers)
def upper(text: Text) -> str:
    changed = text.upper()
    return changed if len(changed) == len(text) else _letter_by_letter(str.upper, text)


def lowers(text: Texts) -> Cells:
    return _change_case(text, lower, lambda points: _are_letters(points, "A"))


@text_function("LOWER", on_arrays=lowers)
def lower(text: Text) -> str:
    return text.lower() if text.isascii() else text.replace("İ", "i").replace("Σ", "σ").lower()


def _following(mask: Mask) -> Mask:
    """Which points come straight after one of these, in the same text."""
    after = np.roll(mask, 1)
    after[:, 0] = False
    return after


def _in_the_wrong_case(points: Plane) -> Any:
    letters = _are_letters(points | _CASE_BIT, "a")
    return letters & (_following(letters) == (points < ord("a")))


def _propers(text: Texts) -> Cells:
    return _change_case(text, proper, _in_the_wrong_case)


@text_function("PROPER", on_arrays=_propers)
def proper(text: Text) -> str:
    if text.isascii():
        return text.title()
    return re.sub(r"[^\W\d_]+", lambda word: upper(word[0][0]) + lower(word[0][1:]), text)


def _single_spaced(points: Plane) -> Any:
    """Of each run only the first space stays, and none at the start."""
    spaces = points == _SPACE
    return points * (~spaces | _following(~spaces))


def _trims(text: Texts) -> Cells:
    try:
        text = change_points(text, _single_spaced)
        points, starts, lengths = characters_of(text)
        last = (points.take(starts + lengths - 1) == _SPACE) & (lengths > 0)
        return cut(points, starts, lengths - last) if last.any() else text
    except Declined:
        return change_joined(
            text, lambda joined: trim(joined).replace(" \0", "\0").replace("\0 ", "\0")
        )


@text_function("TRIM", on_arrays=_trims)
def trim(text: Text) -> str:
    while "  " in text:
        text = text.replace("  ", " ")
    return text.strip(" ")


def _cleans(text: Texts) -> Cells:
    return change_points(text, lambda points: points * (points >= _SPACE))


@text_function("CLEAN", on_arrays=_cleans)
def clean(text: Text) -> str:
    return text if text.isprintable() else text.translate(_CONTROLS)


@cache
def _full_widths() -> dict[str, str]:
    """The full-width form of each printable ASCII character and half-width kana."""
    widths = {chr(point): chr(point + 0xFEE0) for point in range(0x21, 0x7F)} | {" ": "\u3000"}
    for kana in map(chr, range(0xFF61, 0xFF9E)):
        for narrow in (kana, kana + "ﾞ", kana + "ﾟ"):
            if len(wide := unicodedata.normalize("NFKC", narrow)) == 1:
                widths[narrow] = wide
    return widths | {"ﾞ": "゛", "ﾟ": "゜"}


@cache
def _half_widths() -> dict[int, str]:
    return {ord(wide): narrow for narrow, wide in _full_widths().items()}


@text_function("ASC")
def half_width(text: Text) -> str:
    narrow = text.translate(_half_widths())
    check_length(len(narrow))
    return narrow


@text_function("DBCS", "JIS")
def full_width(text: Text) -> str:
    widths = _full_widths()

    def widen(found: re.Match[str]) -> str:
        return widths.get(found[0]) or "".join([widths.get(each, each) for each in found[0]])

    return re.sub(".[ﾞﾟ]?", widen, text)
