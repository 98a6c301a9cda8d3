"""The cells that meet several conditions, for many criteria at once.

A few criteria test every cell. For many, the cells are grouped or sorted once, and each criterion
then picks a group or a stretch of them, so the work is not the product of the two counts.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import prod
from typing import Any, Final

import numpy as np

from pylambda.functions.arrays.filtering import true_counts
from pylambda.functions.criteria.conditions import Condition
from pylambda.values.arrays import Indexes, Mask, Plane, Shape
from pylambda.values.limits import BATCH_CELLS, reserve
from pylambda.values.ranking import dense, joined, places_in, stable_order
from pylambda.values.shapes import common_shape

_WORTH_SORTING: Final = 16  # criteria


class Scanned:
    """Every cell is tested against every criterion."""

    def __init__(self, conditions: Sequence[Condition], shape: Shape) -> None:
        self._conditions = conditions
        self._shape = shape
        self._length = conditions[0].keys.shape[-1]
        self._met: Mask | None = None
        if prod(shape) * self._length <= BATCH_CELLS or prod(shape) == 1:
            self._met = _all_met(conditions)

    def _chunks(self) -> Iterator[Mask]:
        step = max(BATCH_CELLS // self._length, 1)
        bounds = [
            [np.broadcast_to(bound, self._shape).reshape(-1, 1) for bound in (each.low, each.high)]
            for each in self._conditions
        ]
        for start in range(0, prod(self._shape), step):
            yield _all_met(
                [
                    each._replace(low=low[start : start + step], high=high[start : start + step])
                    for each, (low, high) in zip(self._conditions, bounds)
                ]
            )

    def count(self) -> Plane:
        if self._met is not None:
            return true_counts(self._met)
        return np.concatenate([true_counts(met) for met in self._chunks()]).reshape(self._shape)

    def fold(self, operation: np.ufunc, values: Plane, identity: float) -> Plane:
        """`operation` over the values, of shape (*lanes, count), of the cells that are selected."""

        def over(met: Mask) -> Any:
            if met.size == self._length == values.size:
                chosen = values.compress(met.ravel())
                return np.full(met.shape[:-1], operation.reduce(chosen, initial=identity))
            return operation.reduce(np.where(met, values[..., None, None, :], identity), -1)

        if self._met is not None:
            return over(self._met)  # type: ignore[no-any-return]
        return np.concatenate([over(met) for met in self._chunks()]).reshape(self._shape)


def _all_met(conditions: Sequence[Condition]) -> Mask:
    return reduce(np.logical_and, [each.met() for each in conditions])


def _groups(
    rows: Indexes, equalities: Sequence[Condition], shape: Shape
) -> tuple[Indexes, Indexes, int]:
    """Numbers for the rows and for the criteria, the same where they match, and how many."""
    parts = []
    for each in equalities:
        codes, values = dense(each.keys.take(rows))
        places, equal = places_in(values, _flat(each.low, shape))
        places[~equal] = len(values)
        if len(equalities) == 1:
            return codes, places, len(values) + 1
        parts.append((np.append(codes, places), len(values) + 1))
    groups, count = joined(parts or [(np.zeros(len(rows) + prod(shape), np.intp), 1)])
    return groups[: len(rows)], groups[len(rows) :], count


class Grouped:
    """For criteria that vary only in equalities. Only `rows` meet the other conditions."""

    def __init__(self, rows: Indexes, equalities: Sequence[Condition], shape: Shape) -> None:
        self._rows = rows
        self._of_row, wanted, self._count = _groups(rows, equalities, shape)
        self._wanted = wanted.reshape(shape)

    def count(self) -> Plane:
        counts = np.bincount(self._of_row, minlength=self._count)
        return counts.astype(np.float64).take(self._wanted)

    def fold(self, operation: np.ufunc, values: Plane, identity: float) -> Plane:
        folded = np.full(self._count, identity)
        operation.at(folded, self._of_row, values.take(self._rows))
        wanted: Plane = folded.take(self._wanted)
        return wanted


class Sorted:
    """As `Grouped`, but with one last condition that varies and is not an equality."""

    def __init__(
        self, rows: Indexes, equalities: Sequence[Condition], last: Condition, shape: Shape
    ) -> None:
        of_row, wanted, _ = _groups(rows, equalities, shape)
        codes, values = dense(last.keys.take(rows))
        keys, starts = of_row * len(values) + codes, wanted * len(values)
        order = stable_order(keys)
        self._rows, self._shape = rows.take(order), shape
        keys = keys.take(order)
        low, high = _flat(last.low, shape), _flat(last.high, shape)
        places, equal = places_in(values, high)
        first = places if last.low is last.high else places_in(values, low)[0]
        edges = [first, np.where(low <= high, places + equal, first)]
        if last.negated:
            edges = [first * 0, *edges, first * 0 + len(values)]
        ends = _counts_below(keys, [starts + edge for edge in edges])
        self._stretches = list(zip(ends[::2], ends[1::2]))

    def count(self) -> Plane:
        counts: Any = sum([end - start for start, end in self._stretches])
        return counts.reshape(self._shape)  # type: ignore[no-any-return]

    def fold(self, operation: np.ufunc, values: Plane, identity: float) -> Plane:
        values = values.take(self._rows)
        parts = [_fold_stretches(operation, values, *each, identity) for each in self._stretches]
        return reduce(operation, parts).reshape(self._shape)


type Selection = Scanned | Grouped | Sorted


def _counts_below(keys: Indexes, bounds: list[Indexes]) -> list[Indexes]:
    """How many of the sorted whole numbers are below each bound."""
    if keys[-1] > 4 * len(keys):
        return [places_in(keys, each)[0] for each in bounds]
    below = np.append(0, np.bincount(keys).cumsum())
    return [below.take(each, mode="clip") for each in bounds]


def _flat(plane: Plane, shape: Shape) -> Plane:
    return np.broadcast_to(plane, shape).ravel()


def _fold_stretches(
    operation: np.ufunc, values: Plane, starts: Indexes, ends: Indexes, identity: float
) -> Plane:
    """By blocks that double in size. Differences of running totals would lose digits."""
    result = np.full(len(starts), identity)
    while (left := starts < ends).any():
        for edge, inside in ((starts, starts), (ends, ends - 1)):
            odd = np.flatnonzero(left & (edge & 1 == 1))
            result[odd] = operation(result[odd], values[inside[odd]])
        starts, ends = (starts + 1) >> 1, ends >> 1
        values = operation(values[:-1:2], values[1::2])
    return result


def selection(conditions: Sequence[Condition], lanes: Shape) -> Selection:
    """`lanes` are those of the ranges, if these are batched."""
    shape = common_shape([(*lanes, 1, 1), *[each.low.shape for each in conditions]])
    if lanes:
        reserve((*shape, conditions[0].keys.shape[-1]))
    if lanes or prod(shape) < _WORTH_SORTING:
        return Scanned(conditions, shape)
    fixed = [each for each in conditions if each.low.size == 1]
    varying = [each for each in conditions if each.low.size > 1]
    others = _intersected([each for each in varying if not each.is_equality])
    length = conditions[0].keys.shape[-1]
    rows = np.flatnonzero(_all_met(fixed)) if fixed else np.arange(length)
    if len(others) > 1 or not len(rows) or not varying:
        return Scanned(conditions, shape)
    equalities = [each for each in varying if each.is_equality]
    if others:
        return Sorted(rows, equalities, others[0], shape)
    return Grouped(rows, equalities, shape)


def _intersected(conditions: list[Condition]) -> list[Condition]:
    """Two bounds on the same cells, as in a test for "between", make one condition."""
    if len(conditions) != 2:
        return conditions
    a, b = conditions
    if a.negated or b.negated or not np.array_equal(a.keys, b.keys):
        return conditions
    return [Condition(a.keys, np.maximum(a.low, b.low), np.minimum(a.high, b.high))]
