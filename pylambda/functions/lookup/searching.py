"""Finding keys in a line: one row or one column, which may differ from lane to lane.

Positions count from 0, and -1 means that the key was not found. Numbers are compared exactly.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import repeat
from math import prod
from typing import Any, Final

import numpy as np

from pylambda.functions import wildcards
from pylambda.values.arrays import MIXED, Array, Indexes, Mask, Plane, Shape
from pylambda.values.batches import Unbatchable
from pylambda.values.limits import reserve
from pylambda.values.pool import Pool
from pylambda.values.scalars import BLANK, ERROR, LOGICAL, NUMBER, TEXT, kind_of
from pylambda.values.scale import Scale, first_of_each, identity_of, scale_of
from pylambda.values.shapes import common_shape

EXACT: Final = 0
SMALLER: Final = -1
LARGER: Final = 1

_CHEAP_SCAN: Final = 20_000  # comparisons that cost less than an index would
_SHORT_LINE: Final = 200
_FEW_PATTERNS: Final = 16
_SEARCHES_BEFORE_A_TABLE: Final = 8

Matcher = Callable[[str], Callable[[str], object]]


class Finder:
    """Searches for one key at a time in a plain line, and keeps what it learns of the line."""

    __slots__ = ("_ascending", "_line", "_positions", "_searches")

    def __init__(self, line: Array) -> None:
        self._line = line[...]  # which does not lead back here, so that both are freed at once
        self._searches = 0
        self._positions: dict[object, int] | None = None
        self._ascending: Any = None

    def first_equal(self, key: float | str | bool) -> int:
        if self._positions is None:
            line = self._line
            self._searches += 1
            if self._searches < _SEARCHES_BEFORE_A_TABLE:
                if line.kind == kind_of(key) != TEXT:
                    at = int((line.data == key).argmax())
                    return at if line.data.item(at) == key else -1
                if line.data.size > _SHORT_LINE:
                    return find(Array.of_scalar(key), line).item()
            self._positions = first_of_each(line)
        return self._positions.get(key if type(key) is float else identity_of(key), -1)

    def last_equal(self, key: float | str | bool) -> int | None:
        """None unless the key and the cells are all numbers, or all logicals."""
        if not self._line.kind == kind_of(key) != TEXT:
            return None
        hits: Mask = self._line.data == key
        return hits.tobytes().rfind(1)

    def nearest(self, key: float, larger: bool, first: bool) -> int | None:
        """The equal or else the next smaller or larger number, if they all ascend; else None."""
        if self._ascending is None:
            numbers = self._line.data.flatten()
            ascends = self._line.kind == NUMBER and _ascends(numbers)
            self._ascending = numbers.data if ascends else ()
        if not (numbers := self._ascending):
            return None
        if larger:
            at = bisect_left(numbers, key)
            return at if at < len(numbers) else -1
        at = bisect_right(numbers, key) - 1
        is_repeated = first and at > 0 and numbers[at - 1] == numbers[at]
        return bisect_left(numbers, numbers[at]) if is_repeated else at

    def by_halving(self, key: float, mode: float) -> int | None:
        """As `find_by_halving`, if the numbers all ascend; else None."""
        at = self.nearest(key, True, True)
        if at is None or mode == LARGER or (at >= 0 and self._ascending[at] == key):
            return at
        return -1 if mode == EXACT else (at if at >= 0 else len(self._ascending)) - 1


def finder_of(array: Array) -> Finder | None:
    """None unless it is a plain line. Use it through `array.cached`."""
    return Finder(array) if array.data.ndim == 2 and 1 in array.data.shape else None


def find(keys: Array, line: Array, mode: int = EXACT, backward: bool = False) -> Indexes:
    """The first (or last) equal cell or, failing that, the next smaller or larger one."""
    numbers = keys.kind == line.kind == NUMBER
    if line.lanes or (numbers and keys.data.size * line.data.size <= _CHEAP_SCAN):
        return _scan(keys, line, mode, backward)
    if keys.kind == line.kind == TEXT and mode == EXACT and not backward:
        if keys.data.size <= _SHORT_LINE and line.data.size <= _SHORT_LINE * 3:
            positions = map(
                line.cached(first_of_each).get, map(str.lower, keys.cells()), repeat(-1)
            )
            return np.fromiter(positions, np.intp, keys.data.size).reshape(keys.shape)
    scale = scale_of(line, mode != EXACT)
    places, equal = scale.locate(keys)
    ends = scale.last if backward else scale.first
    found = np.where(equal, ends.take(places, mode="clip"), -1)
    if mode == EXACT:
        return found
    below, above = line.cached(_neighbours)
    nearest = (below if mode == SMALLER else above).take(places)
    return np.where((found < 0) & (nearest >= 0), ends.take(nearest), found)


def _neighbours(line: Array) -> tuple[Indexes, Indexes]:
    """For each code, the nearest one in use below it and from it up, or -1."""
    scale = scale_of(line, True)
    used = np.flatnonzero(scale.counts[: scale.starts[ERROR]])
    before = np.zeros(scale.count + 1, np.intp)
    before[used + 1] = 1
    before = before.cumsum()
    return np.append(-1, used)[before], np.append(used, -1)[before]


def _comparable(keys: Array, line: Array, ordered: bool) -> tuple[Plane, Plane]:
    """The keys, and the line as (*lanes, length), as numbers that compare as the cells do."""
    if keys.kind == line.kind == NUMBER:
        return keys.data, line.data.reshape(*line.lanes, -1)
    if keys.kind == NUMBER and not ordered:  # nothing equals NaN
        return keys.data, np.where(line.where(NUMBER), line.data, np.nan).reshape(*line.lanes, -1)
    scale = scale_of(line, ordered)
    return _between_codes(scale, keys), scale.codes.reshape(*line.lanes, -1)


def _between_codes(scale: Scale, keys: Array) -> Plane:
    places, equal = scale.locate(keys)
    between: Plane = places - 0.5 * ~equal
    return between


def _result_shape(keys: Array, line: Array) -> Shape:
    return common_shape([keys.shape, (*line.lanes, 1, 1)])


def _first_true(hits: Mask, backward: bool) -> Indexes:
    if backward:
        hits = hits[..., ::-1]
    at = hits.argmax(-1)
    return np.where((at > 0) | hits[..., 0], hits.shape[-1] - 1 - at if backward else at, -1)


def _scan(keys: Array, line: Array, mode: int, backward: bool) -> Indexes:
    """Compare every key with every cell."""
    wanted, cells = _comparable(keys, line, mode != EXACT)
    reserve((*_result_shape(keys, line), cells.shape[-1]))
    wanted, cells = wanted[..., None], cells[..., None, None, :]
    if mode == EXACT:
        return _first_true(cells == wanted, backward)
    usable = cells >= wanted if mode == LARGER else cells <= wanted
    if line.kind == MIXED or line.kind >= ERROR:
        usable &= (line.kinds < ERROR).reshape(cells.shape) | (cells == wanted)
    nearest = np.where(usable, cells * mode, np.inf).min(-1, keepdims=True) * mode
    return _first_true(cells == nearest, backward)


def find_patterns(keys: Array, line: Array, backward: bool, matcher: Matcher | None) -> Indexes:
    """`find`, where text keys are patterns: for `matcher` or, without one, with wildcards."""
    found = find(keys, line, EXACT, backward)
    if not keys.has(TEXT):
        return found
    keys = keys.compact()
    assert keys.pool is not None
    if matcher is None and not keys.pool.cached(_has_wildcards):
        return found
    if line.lanes:
        return _patterns_in_lanes(keys, line, backward, matcher, found)
    cells = list(enumerate(line.cells()))
    texts = [pair for pair in (cells[::-1] if backward else cells) if type(pair[1]) is str]
    is_text, items = keys.where(TEXT), keys.codes()
    patterns = keys.pool.texts()
    by_pattern: dict[str, int] = {}
    by_item = np.full(len(patterns), -2)
    for item in set(items[is_text].tolist()):
        pattern = patterns[item]
        if matcher is not None or wildcards.has_wildcards(pattern):
            if pattern not in by_pattern:
                fits = (matcher or wildcards.matcher)(pattern)
                by_pattern[pattern] = next((at for at, text in texts if fits(text)), -1)
            by_item[item] = by_pattern[pattern]
    return np.where(is_text & (by_item[items] > -2), by_item[items], found)


def _patterns_in_lanes(
    keys: Array, line: Array, backward: bool, matcher: Matcher | None, found: Indexes
) -> Indexes:
    """Each pattern is tried once on each text, whichever lanes hold that."""
    assert keys.pool is not None
    patterns = {*keys[keys.where(TEXT)].cells()}
    if len(patterns) > _FEW_PATTERNS:
        raise Unbatchable
    line = line.compact()
    is_text, texts = line.where(TEXT), line.pool.texts() if line.pool else [""]
    distinct, codes = {*texts}, line.codes()
    of_keys = np.array(keys.pool.texts(), object)
    for pattern in patterns if matcher else filter(wildcards.has_wildcards, patterns):
        fits = (matcher or wildcards.matcher)(pattern)
        verdicts = {text: bool(fits(text)) for text in distinct}
        hits = is_text & np.array([*map(verdicts.get, texts)]).take(codes)
        at = _first_true(hits.reshape(*line.lanes, 1, 1, -1), backward)
        found = np.where(keys.where(TEXT) & (of_keys == pattern).take(keys.codes()), at, found)
    return found


def _has_wildcards(pool: Pool) -> bool:
    return wildcards.has_wildcards("".join(pool.texts()))


def _lane_starts(line: Array) -> Any:
    """The flat position at which each lane begins, in a shape that broadcasts with keys."""
    length = line.rows * line.columns
    return np.arange(prod(line.lanes)).reshape(*line.lanes, 1, 1) * length


def find_by_halving(keys: Array, line: Array, mode: int, descending: bool) -> Indexes:
    """XMATCH's binary search. It takes a descending line as an ascending one read backwards."""
    wanted, cells = _comparable(keys, line, True)
    length, starts = cells.shape[-1], _lane_starts(line)
    flat = (cells[..., ::-1] if descending else cells).ravel()
    low = np.zeros(_result_shape(keys, line), np.intp)
    high = low + length - 1
    for _ in range(length.bit_length()):
        middle, searching = (low + high) >> 1, low <= high
        below = flat.take(starts + middle) < wanted
        low = np.where(searching & below, middle + 1, low)
        high = np.where(searching & ~below, middle - 1, high)
    equal = (low < length) & (flat.take(starts + low, mode="clip") == wanted)
    at = np.where(equal, low, -1 if mode == EXACT else low - (mode == SMALLER))
    return np.where((at < 0) | (at >= length), -1, length - 1 - at if descending else at)


def _by_kind_of_key(
    keys: Array, line: Array, search: Callable[[Plane, Plane, int], Indexes]
) -> Indexes:
    """The older lookups compare a key only with cells of its own kind, and never find a blank."""
    if keys.kind == NUMBER and line.has(NUMBER):
        return search(keys.data, line.data, NUMBER)
    wanted, cells = _comparable(keys, line, True)
    if keys.kind == line.kind and keys.kind < ERROR and keys.kind != MIXED:
        return search(wanted, cells, keys.kind)
    found = np.full(_result_shape(keys, line), -1)
    for kind in (NUMBER, TEXT, LOGICAL):
        if keys.has(kind) and line.has(kind):
            found = np.where(keys.where(kind), search(wanted, cells, kind), found)
    if keys.has(BLANK) and line.has(NUMBER):  # against numbers, a blank is 0
        zero = _by_kind_of_key(Array.of_scalar(0.0), line, search)
        found = np.where(keys.where(BLANK), zero, found)
    return found


def _ascends(cells: Plane) -> bool:
    return not np.count_nonzero(cells[1:] < cells[:-1])


def find_last_not_above(keys: Array, line: Array) -> Indexes:
    """The binary search of MATCH, VLOOKUP and LOOKUP, which also runs on unsorted cells."""

    def search(wanted: Plane, cells: Plane, kind: int) -> Indexes:
        own = np.flatnonzero(line.where(kind))
        values = cells.ravel().take(own)
        if not line.lanes and _ascends(values):
            found: Indexes = np.append(-1, own).take(values.searchsorted(wanted, "right"))
            return found
        return _halve(wanted, values, own, line, _result_shape(keys, line))

    return _by_kind_of_key(keys, line, search)


def _halve(wanted: Plane, values: Plane, own: Indexes, line: Array, shape: Shape) -> Indexes:
    """`values` are the cells of the keys' kind, and `own` their flat positions."""
    length, starts = line.rows * line.columns, _lane_starts(line)
    changes = (values[1:] != values[:-1]) | (own[1:] // length != own[:-1] // length)
    run_ends = np.append(np.flatnonzero(changes), len(own) - 1)
    end_of_run = own[run_ends[np.append(0, changes.cumsum())]]
    low = np.broadcast_to(starts, shape)
    high, best = low + length - 1, low - 1
    for _ in range(length.bit_length()):
        middle = (low + high) >> 1
        probe = own.searchsorted(middle)  # the nearest cell of the right kind, looking onward
        at, value = own.take(probe, mode="clip"), values.take(probe, mode="clip")
        usable = (low <= high) & (probe < len(own)) & (at <= high)
        below, equal = usable & (value < wanted), usable & (value == wanted)
        best = np.where(below, at, np.where(equal, end_of_run.take(probe, mode="clip"), best))
        high = np.where(below, high, np.minimum(middle - 1, high))
        low = np.where(below, at + 1, np.where(equal, high + 1, low))
    found: Indexes = best - starts
    return found


def find_last_not_below(keys: Array, line: Array) -> Indexes:
    """MATCH's search of descending cells, which stops at the first that is not above the key."""

    def scan(wanted: Plane, cells: Plane, kind: int) -> Indexes:
        reserve((*_result_shape(keys, line), line.rows * line.columns))
        cells, own = [each.reshape(*line.lanes, 1, 1, -1) for each in (cells, line.where(kind))]
        stops = own & (cells <= wanted[..., None])
        return _first_true(own & (stops.cumsum(-1) == stops) & (cells >= wanted[..., None]), True)

    def search(wanted: Plane, cells: Plane, kind: int) -> Indexes:
        own = np.flatnonzero(line.where(kind))
        lowest = np.minimum.accumulate(cells.take(own))
        stop = (-lowest).searchsorted(-wanted)
        equal = lowest.take(stop, mode="clip") == wanted
        found: Indexes = np.append(-1, own).take(stop + equal)
        return found

    return _by_kind_of_key(keys, line, scan if line.lanes else search)
