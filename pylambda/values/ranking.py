"""Ordering and numbering planes of plain keys, quicker than NumPy's stable sort and `unique`."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from pylambda.values.arrays import Indexes, Mask, Plane

_FEW: Final = 256  # below this, the simplest way is the quickest
_POSITION_BITS: Final = 32


def distinct(keys: Plane) -> tuple[Indexes, Plane]:
    """Each key's place among the distinct keys, and those in ascending order. All are flat."""
    order = keys.argsort()
    ordered = keys.take(order)
    starts = _starts(ordered)
    places = np.empty(len(keys), np.intp)
    places[order] = starts.cumsum() - 1
    return places, ordered.compress(starts)


def dense(keys: Plane) -> tuple[Indexes, Plane]:
    """`distinct`, except that the values may include some that no key has."""
    found = _as_narrow_range(keys, 4 * len(keys)) if len(keys) > _FEW else None
    if found is None:
        return distinct(keys)
    steps, low, span = found
    return steps, np.arange(span + 1, dtype=keys.dtype) + low


def _as_narrow_range(keys: Plane, widest: int) -> tuple[Indexes, float, int] | None:
    """The keys as whole steps above the lowest, that lowest, and the most steps."""
    if keys.item(0) % 1 or keys.item(-1) % 1:
        return None
    low, high = keys.min().item(), keys.max().item()
    if high - low > widest or abs(low) > 1e15:
        return None
    whole = keys.astype(np.intp, copy=False)
    if keys.dtype.kind == "f" and np.count_nonzero(whole != keys):
        return None
    return whole - int(low) if low else whole, low, int(high - low)


def places_in(values: Plane, keys: Plane) -> tuple[Indexes, Mask]:
    """For each key, the place of the first sorted value not below it, and whether it is equal."""
    if not len(values):
        return np.zeros(keys.shape, np.intp), np.zeros(keys.shape, np.bool_)
    if keys.size > _FEW and len(values) <= 4 * keys.size and _are_consecutive(values):
        steps = np.ceil(keys, dtype=np.float64)
        steps -= values[0]
        np.fmin(steps, len(values), out=steps)  # NaN sorts last
        places: Indexes = np.maximum(steps, 0, out=steps).astype(np.intp)
    elif keys.size > _FEW < len(values):  # searching in order spares the cache and branch predictor
        order = keys.argsort(axis=None)
        places = np.empty(keys.shape, np.intp)
        places.ravel()[order] = values.searchsorted(keys.take(order))
    else:
        places = values.searchsorted(keys)
    return places, values.take(places, mode="clip") == keys


def _are_consecutive(values: Plane) -> bool:
    """Whether they are whole numbers that go up by one, as `dense` may give."""
    low, high = values.item(0), values.item(-1)
    if values.dtype.kind not in "if" or high - low != len(values) - 1 or abs(low) > 1e15:
        return False
    return np.array_equal(values, np.arange(int(low), int(low) + len(values)))


def _starts(ordered: Plane) -> Mask:
    """Where a run of equal keys begins, along the last axis."""
    starts = np.ones(ordered.shape, np.bool_)
    starts[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    return starts


def joined(parts: Sequence[tuple[Indexes, int]]) -> tuple[Indexes, int]:
    """One numbering from several, each with its count of numbers. The first orders first."""
    codes, count = parts[0]
    for more, size in parts[1:]:
        codes, count = codes * size + more, count * size
        if count > 4 * codes.size:
            places, values = distinct(codes.ravel())
            codes, count = places.reshape(codes.shape), len(values)
    return codes, count


def first_positions(codes: Indexes, count: int) -> Indexes:
    """Where each number below `count` first occurs in flat `codes`; `len(codes)` if nowhere."""
    first = np.full(count, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def stable_order(keys: Plane) -> Indexes:
    """The positions that sort the last axis, with ties left in their order."""
    length = keys.shape[-1]
    if length <= 16 or keys.size <= _FEW or keys.dtype.kind == "b":
        return keys.argsort(kind="stable")
    # The unstable sorts are vectorised, so make every key different by appending its position.
    if found := _as_narrow_range(keys, 1 << 30):
        groups, positions = found[0], np.arange(length)
    else:
        positions = keys.argsort()
        starts = _starts(np.take_along_axis(keys, positions, -1))
        if starts.all():
            return positions
        groups = starts.cumsum(-1)
    packed = groups << _POSITION_BITS | positions
    packed.sort()
    packed &= (1 << _POSITION_BITS) - 1
    return packed


def smallest_first(keys: Plane, count: int) -> Indexes:
    """The first `count` positions of `stable_order`, without ordering the others."""
    length = keys.shape[-1]
    if count == 1:
        first: Indexes = keys.argmin(-1, keepdims=True)
        return first
    if 4 * count > length or keys.size <= _FEW:
        return stable_order(keys)[..., :count]
    chosen = _at_most(keys, count)
    lane_starts = np.arange(0, keys.size, length)
    flat = np.flatnonzero(chosen)
    lanes, positions = np.divmod(flat, length)
    order = np.lexsort((keys.flat[flat], lanes))
    best = flat.searchsorted(lane_starts)[:, None] + np.arange(count)
    smallest: Indexes = positions[order[best]]
    return smallest.reshape(*keys.shape[:-1], count)


def _at_most(keys: Plane, count: int) -> Mask:
    """A mask over not many more keys than the first `count` in order, which it includes."""
    length, blocks = keys.shape[-1], max(8 * count, 128)
    sample = keys
    if length >= 4 * blocks:  # the least of each block will do, and is far quicker to find
        sample = keys[..., : length - length % blocks].reshape(*keys.shape[:-1], -1, blocks).min(-2)
    limit = np.partition(sample, count - 1)[..., count - 1 : count]
    chosen: Mask = keys <= limit
    if np.count_nonzero(chosen) > 4 * count * limit.size:  # of many ties, the earliest are enough
        tied = keys == limit
        chosen &= ~tied | (tied.cumsum(-1, np.int32) <= count)
    return chosen
