"""Whole numbers to and from their digits in any base, a plane at a time."""

from functools import cache
from typing import Final

import numpy as np

from pylambda.functions.text.characters import characters_of, cut, padded
from pylambda.functions.text.forms import Declined
from pylambda.values.arrays import Array, Floats, Indexes, Plane

DIGITS: Final = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

_WIDEST: Final = 53  # digits


def spelled(numbers: Floats, radix: int, fewest: float = 1, most: float = _WIDEST) -> Array:
    """With zeros in front up to `fewest` digits. Declines numbers that are negative or too long."""
    if not 2 <= radix <= len(DIGITS) or not 0 <= fewest <= _WIDEST:
        raise Declined
    if numbers.min() < 0 or numbers.max() >= min(radix ** int(most), 2**53):
        raise Declined
    rest = numbers.astype(np.int64).ravel()
    lengths: Indexes = np.zeros(numbers.size, np.intp)
    width = max(len(np.base_repr(int(rest.max()), radix)), int(fewest))
    digits = np.empty((numbers.size, width), np.uint8)
    for column in reversed(range(width)):
        lengths += rest > 0
        higher = rest // radix
        digits[:, column], rest = rest - higher * radix, higher
    lengths = np.maximum(lengths, max(int(fewest), 1)).reshape(numbers.shape)
    ends = np.arange(1, numbers.size + 1).reshape(numbers.shape) * width
    return cut(
        np.frombuffer(DIGITS.encode(), np.uint8).take(digits.ravel()), ends - lengths, lengths
    )


@cache
def _values() -> Plane:
    """Each code point's value as a digit. The padding's is 0, and the last serves the rest."""
    values = np.full(129, len(DIGITS), np.uint8)
    for value, digit in enumerate(DIGITS):
        values[[ord(digit), ord(digit.lower())]] = value
    values[0] = 0
    return values


def read(texts: Array, radix: int, most: int = _WIDEST) -> Floats:
    """Declines texts that are not just digits, or too long."""
    characters = characters_of(texts)
    longest = int(characters.lengths.max())
    if not 2 <= radix <= len(DIGITS) or longest > most or radix**longest > 2**53:
        raise Declined
    digits = _values().take(padded(*characters), mode="clip")
    if digits.max() >= radix:
        raise Declined
    powers = radix ** np.arange(digits.shape[-1] + 1)
    numbers: Floats = (digits @ powers[-2::-1]) / powers.take(digits.shape[-1] - characters.lengths)
    return numbers
