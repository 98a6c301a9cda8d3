"""Positions in text, and a pool's text as one NumPy buffer of code points.

LEN, MID, FIND, SEARCH and REPLACE count UTF-16 units, as Excel does, so an emoji counts twice. A
cut through one keeps it whole, on the side of its first half.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pylambda.functions.text.forms import Declined, joined_texts, only
from pylambda.values.arrays import Array, Indexes, Mask, Plane
from pylambda.values.coercion import pool_and_codes
from pylambda.values.pool import Pool
from pylambda.values.scalars import TEXT

WIDEST_CUT: Final = 64
_MOST_PADDED: Final = 1 << 23  # points, in texts wider than that
_WIDEST_JOIN: Final = 3 * WIDEST_CUT
_SCANNED: Final = 4  # letters of a needle, which leave few places to look for the others
_LAST_SINGLE_UNIT: Final = 0xFFFF


def count_units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def index_of_unit(text: str, unit: int) -> int:
    """The index of the first character that begins at or after this unit."""
    if count_units(text) == len(text):
        return unit
    before = text.encode("utf-16-le", "surrogatepass")[: 2 * unit]
    return len(before.decode("utf-16-le", "surrogatepass"))


class Characters(NamedTuple):
    """Text i is `points[starts[i]:][:lengths[i]]`. Points are single bytes if they all fit."""

    points: Plane
    starts: Indexes
    lengths: Indexes


def _characters(pool: Pool) -> Characters | None:
    """None if a character counts twice, or is the NUL that fixed-width strings pad with."""
    stored = pool.stored
    if stored.dtype.kind == "U":
        points = _narrowed(np.ascontiguousarray(stored).view(np.uint32))
        starts = np.arange(pool.size) * (stored.itemsize // 4)
        return _if_single_units(Characters(points, starts, np.strings.str_len(stored)))
    try:
        return _if_single_units(pieces_of(points_of(joined_texts(pool) + "\0"), 0))
    except Declined:
        return None


def _if_single_units(texts: Characters) -> Characters | None:
    return texts if texts.points.itemsize == 1 or texts.points.max() <= _LAST_SINGLE_UNIT else None


def _narrowed(points: NDArray[np.uint32]) -> Plane:
    return points.astype(np.uint8) if points.max() < 256 else points


def points_of(text: str) -> Plane:
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8)
    return _narrowed(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32))


def pieces_of(points: Plane, last_mark: int) -> Characters:
    """The texts that each end before a point of `last_mark` or less."""
    ends = np.flatnonzero(points <= last_mark)
    starts = np.zeros(len(ends), np.intp)
    starts[1:] = ends[:-1] + 1
    return Characters(points, starts, ends - starts)


def characters_of(texts: Array, reusable: bool = True) -> Characters:
    """The pool's buffer, with the starts and lengths of these cells."""
    pool, codes = pool_and_codes(texts, reusable)
    found = pool.cached(_characters)
    if found is None:
        raise Declined
    return Characters(found.points, found.starts.take(codes), found.lengths.take(codes))


def places_of(needle: str, points: Plane, wildcard: str = "") -> Indexes:
    """Wherever `needle` begins in a buffer, even inside another instance or across two texts."""
    letters = [(offset, ord(letter)) for offset, letter in enumerate(needle) if letter != wildcard]
    if not letters or len(needle) > WIDEST_CUT or "\0" in needle:
        raise Declined
    room = max(len(points) - len(needle) + 1, 0)
    first = [points[offset : offset + room] == point for offset, point in letters[:_SCANNED]]
    places = np.flatnonzero(reduce(np.logical_and, first))
    for offset, point in letters[_SCANNED:]:
        places = places[points.take(places + offset) == point]
    return places


def find_in(texts: Characters, needle: str, skipped: Indexes, wildcard: str = "") -> Plane:
    """`str.find` for each text."""
    points, starts, lengths = texts
    places = np.append(places_of(needle, points, wildcard), len(points))  # outside every text
    found = places.take(places.searchsorted(starts + skipped), mode="clip") - starts
    within: Plane = np.where((found >= skipped) & (found <= lengths - len(needle)), found, -1)
    return within


class Instance(NamedTuple):
    """Where it begins and ends in each text; 0 where it is missing."""

    start: Indexes
    end: Indexes
    missing: Mask


def instance_in(texts: Characters, needles: Iterable[str], number: Indexes) -> Instance:
    """That instance of any of the needles, from 1. A negative number counts from the end."""
    points, starts, lengths = texts
    found = [(places_of(needle, points), len(needle)) for needle in set(needles)]
    begins = np.concatenate([*[places for places, _ in found], [len(points)]])
    ends = np.concatenate([*[places + size for places, size in found], [len(points) + 1]])
    if len(found) > 1:
        order = begins.argsort(kind="stable")
        begins, ends = begins.take(order), ends.take(order)
    if np.count_nonzero(begins[1:] < ends[:-1]):  # of two that overlap, only one would count
        raise Declined
    at = begins.searchsorted(starts) + number - 1 if number.max() > 0 else number
    if number.min() < 0:
        at = np.where(number < 0, ends.searchsorted(starts + lengths, "right") + number, at)
    start, end = begins.take(at, mode="clip") - starts, ends.take(at, mode="clip") - starts
    present = (at >= 0) & (start >= 0) & (end <= lengths)
    return Instance(start * present, end * present, ~present)


def padded(points: Plane, starts: Plane, lengths: Plane) -> Plane:
    """The texts at these places in a buffer, each along a new last axis and followed by zeros."""
    starts, lengths = np.broadcast_arrays(starts, lengths)
    width = max(int(lengths.max()), 1)
    if width > WIDEST_CUT and width * lengths.size > min(4 * lengths.sum(), _MOST_PADDED):
        raise Declined
    if starts.max() + width > len(points):
        points = np.concatenate([points, np.zeros(width, points.dtype)])
    size = points.itemsize
    windows = np.ndarray((len(points) - width + 1,), f"V{width * size}", points, strides=(size,))
    rows = windows[starts.ravel()].view(points.dtype).reshape(*starts.shape, width)
    if lengths.min() < width:
        rows *= _prefixes(width, lengths)
    return rows


def _prefixes(width: int, lengths: Plane) -> Mask:
    if width > lengths.size:
        return np.arange(width) < lengths[..., None]
    return np.tri(width + 1, width, -1, np.bool_).take(lengths, axis=0)


def of_padded(rows: Plane, lengths: Indexes) -> Array:
    """The inverse of `padded`."""
    width, points = rows.shape[-1], rows.ravel()
    if width == 1:
        return of_points(rows[..., 0])
    codes = np.arange(points.size // width)
    known = Characters(points, codes * width, np.broadcast_to(lengths, rows.shape[:-1]).ravel())
    pool = Pool(points.astype(np.uint32, copy=False).view(f"U{width}")).knowing(
        _characters, _if_single_units(known)
    )
    return Array(codes.reshape(rows.shape[:-1]), TEXT, pool)


def cut(points: Plane, starts: Plane, lengths: Plane) -> Array:
    """The texts at these places in a buffer."""
    if lengths.max() <= 1 and len(points):
        return of_points(points.take(starts, mode="clip") * (lengths > 0))
    return of_padded(padded(points, starts, lengths), lengths)


def closed_up(rows: Plane, lengths: Indexes) -> Characters:
    """Texts of these lengths, from rows that may have zeros anywhere among their points."""
    if rows.itemsize == 1:
        points = np.frombuffer(rows.tobytes().translate(None, b"\0"), np.uint8)
    else:
        points = rows[rows != 0]
    return Characters(points, lengths.cumsum().reshape(lengths.shape) - lengths, lengths)


def change_points(texts: Array, change: Callable[[Plane], Plane]) -> Array:
    """Change every text by changing their `padded` points. A point that becomes 0 is left out."""
    pool, codes = pool_and_codes(texts)
    if (characters := pool.cached(_characters)) is None:
        raise Declined
    rows, lengths = padded(*characters), characters.lengths
    changed = change(rows)
    if np.array_equal(changed, rows):
        return Array(codes, TEXT, pool)
    if np.count_nonzero(changed) == lengths.sum():
        return of_padded(changed, lengths)[codes]
    kept = np.einsum("ij->i", (changed != 0).view(np.uint8), dtype=np.uint32).astype(np.intp)
    return cut(*closed_up(changed, kept))[codes]


@cache
def _ascii_pool() -> Pool:
    return Pool(np.arange(128, dtype=np.uint32).view("U1"))


def of_points(points: Plane) -> Array:
    """One character for each code point, and "" for 0."""
    if points.max() < 128:  # one shared pool, so that each character is worked on once
        return Array(points.astype(np.intp), TEXT, _ascii_pool())
    return Array.of_texts(np.ascontiguousarray(points, np.uint32).view("U1"))


def strings_of(texts: Array) -> Plane:
    """The cells as fixed-width strings, for `np.strings`."""
    pool, codes = pool_and_codes(texts, reusable=True)
    strings = pool.fixed_width()
    if strings is None:
        if texts.data.size > 1 or "\0" in (text := only(texts)):
            raise Declined
        return np.full(texts.shape, text)
    return strings.take(codes)


def end_to_end(strings: Sequence[Plane]) -> Plane:
    """Fixed-width strings joined cell by cell."""
    if sum(each.itemsize for each in strings) > 4 * _WIDEST_JOIN:
        raise Declined
    return reduce(np.strings.add, strings)
