"""Characters and their numbers. CHAR and CODE use Windows-1252."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from pylambda.functions.kinds import Cells, Num, Nums, Text, Texts
from pylambda.functions.registry import XLFN
from pylambda.functions.text.characters import characters_of, of_points, padded
from pylambda.functions.text.forms import Declined, text_function
from pylambda.values.arrays import Array, Floats, Plane, fail_where
from pylambda.values.errors import NA, VALUE, Fault

# The five codes that Windows-1252 leaves out stand for the control characters of those numbers.
_WINDOWS = "".join([bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(256)])
_UNKNOWN = ord("?")
_SURROGATES = range(0xD800, 0xE000)
_LAST_POINT = 0x10FFFF
_NO_CODE = "no character has that code"
_EMPTY = "the text is empty"


@cache
def _windows_points() -> NDArray[np.uint32]:
    return np.array([*map(ord, _WINDOWS)], np.uint32)


@cache
def _windows_codes() -> Floats:
    """By code point; the last entry serves for all higher ones."""
    codes = np.full(_windows_points().max() + 2, float(_UNKNOWN))
    codes[_windows_points()] = np.arange(256)
    return codes


def _chars(number: Nums) -> Cells:
    unknown = (number < 1) | (number >= 256)
    points = _windows_points().take(number.astype(np.intp), mode="clip")
    return fail_where(unknown, of_points(points), VALUE, _NO_CODE)


@text_function("CHAR", on_arrays=_chars)
def char(number: Num) -> str:
    if not 1 <= number < 256:
        raise Fault(VALUE, _NO_CODE)
    return _WINDOWS[int(number)]


def _unichars(number: Nums) -> Cells:
    if number.min() < 1 or number.max() >= _SURROGATES.start:
        raise Declined
    return of_points(number)


@text_function("UNICHAR", prefix=XLFN, on_arrays=_unichars)
def unichar(number: Num) -> str:
    if not 1 <= number < _LAST_POINT + 1:
        raise Fault(VALUE, _NO_CODE)
    if int(number) in _SURROGATES:
        raise Fault(NA, "that code is half of a character")
    return chr(int(number))


def _first_points(text: Array) -> Plane:
    """0 for an empty text."""
    points, starts, lengths = characters_of(text)
    return padded(points, starts, np.minimum(lengths, 1))[..., 0]


def _unicodes(text: Texts) -> Cells:
    points = _first_points(text)
    return fail_where(points == 0, points, VALUE, _EMPTY)


@text_function("UNICODE", prefix=XLFN, on_arrays=_unicodes)
def unicode(text: Text) -> float:
    if not text:
        raise Fault(VALUE, _EMPTY)
    return float(ord(text[0]))


def _codes(text: Texts) -> Cells:
    points = _first_points(text)
    return fail_where(points == 0, _windows_codes().take(points, mode="clip"), VALUE, _EMPTY)


@text_function("CODE", on_arrays=_codes)
def code(text: Text) -> float:
    if not text:
        raise Fault(VALUE, _EMPTY)
    found = _WINDOWS.find(text[0])
    return float(_UNKNOWN if found < 0 else found)
