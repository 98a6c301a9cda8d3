"""`wildcards` for many ASCII texts at once: each stretch between stars is found in all in turn."""

import numpy as np

from pylambda.functions.text.characters import Characters, find_in
from pylambda.functions.text.forms import Declined
from pylambda.values.arrays import Indexes, Mask

_ANY = "?"


def folded(texts: Characters) -> Characters:
    """The texts in lower case, if they are ASCII."""
    if texts.points.itemsize > 1 or not (points := texts.points.tobytes()).isascii():
        raise Declined
    return texts._replace(points=np.frombuffer(points.lower(), np.uint8))


def _parts(pattern: str) -> list[str]:
    if "~" in pattern or not pattern.isascii():
        raise Declined
    return pattern.lower().split("*")


def _place(texts: Characters, part: str, start: Indexes) -> Indexes:
    if not part:
        return np.where(start <= texts.lengths, start, -1)
    return find_in(texts, part, start, _ANY)


def _after(texts: Characters, parts: list[str], start: Indexes) -> Indexes:
    """Where the last part ends, if each is placed as early as it fits; else past the text's end."""
    for part in filter(None, parts):
        found = _place(texts, part, start)
        start = np.where(found < 0, texts.lengths + 1, found + len(part))
    return start


def locate_in_all(pattern: str, texts: Characters, start: Indexes) -> Indexes:
    """`wildcards.locate`, for `folded` texts."""
    first, *rest = _parts(pattern)
    found = _place(texts, first, start)
    return np.where(_after(texts, rest, found + len(first)) <= texts.lengths, found, -1)


def which_fit(pattern: str, texts: Characters) -> Mask:
    """`wildcards.matcher`, for `folded` texts."""
    first, *rest = _parts(pattern)
    start = np.zeros(1, np.intp)
    fits: Mask = _place(texts, first, start) == 0 if first else np.ones(1, np.bool_)
    if not rest:
        return np.where(texts.lengths == len(first), fits, False)
    end = texts.lengths - len(rest[-1])
    fits = fits & (_after(texts, rest[:-1], start + len(first)) <= end)
    if rest[-1]:
        fits &= _place(texts, rest[-1], np.maximum(end, 0)) >= 0
    return fits
