"""Statistics of sorted numbers: k-th values, percentiles and ranks."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from math import ceil, isfinite
from typing import Annotated, Any, Final

import numpy as np

from pylambda.functions.gathering import Numbers, Outcome, add_up, is_direct
from pylambda.functions.kinds import (
    NO,
    BatchedRange,
    Cells,
    Flags,
    Kind,
    Mode,
    Nums,
    Sees,
    constant,
)
from pylambda.functions.maths.rounding import floor15
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Array, Floats, Indexes, Mask, Plane, fail_where
from pylambda.values.batches import Value
from pylambda.values.coercion import as_array, is_single
from pylambda.values.errors import NA, NUM, VALUE
from pylambda.values.limits import reserve
from pylambda.values.memory import LARGE_ARRAY
from pylambda.values.ranking import places_in
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import ERROR, NUMBER
from pylambda.values.shapes import common_shape
from pylambda.values.small import is_small

_THREE_DIGITS: Final = constant(3)


class _Sorted:
    """Each lane's numbers in ascending order. Counts and results have a row and a column axis."""

    def __init__(self, found: Numbers) -> None:
        self.outcome: Outcome = found
        self.count = np.asarray(found.count, np.float64)[..., None, None]
        self.values = np.sort(found.joined().filled(np.inf))
        if not self.values.shape[-1]:
            self.values = np.full(1, np.inf)

    def at(self, positions: Floats) -> Floats:
        """The numbers at these positions, counted from 0 and kept within the lane."""
        index = np.minimum(np.maximum(positions, 0), self.values.shape[-1] - 1).astype(np.intp)
        if self.values.ndim == 1:
            return np.asarray(self.values[index])
        if index.size == 1:
            return self.values[..., index.item(), None, None]
        lanes: tuple[Indexes, ...] = np.indices(self.values.shape[:-1], sparse=True)
        reserve(common_shape([(*self.values.shape[:-1], 1, 1), index.shape]))
        picked: Floats = self.values[(*(lane[..., None, None] for lane in lanes), index)]
        return picked

    def between(self, positions: Floats) -> Floats:
        """`at`, interpolating between neighbours."""
        whole = np.floor(positions)
        low, high = self.at(whole), self.at(np.ceil(positions))
        return low + (positions - whole) * (high - low)

    def count_below(self, limits: Floats) -> Plane:
        if self.values.ndim == 1:
            return places_in(self.values, limits)[0]
        values = self.values[..., None, None, :]
        *lanes, rows, columns, size = common_shape([values.shape, (*limits.shape, 1)])
        reserve((*lanes, rows, columns * size))
        below: Plane = add_up(values < limits[..., None])
        return below

    def result(self, cells: Floats | Array, unusable: Any, code: str, why: str) -> Array:
        return self.outcome.spoil(fail_where(unusable, cells, code, why))


def _sort_cells(array: Array) -> _Sorted:
    return _Sorted(Numbers([array]))


def _sorted(arguments: Sequence[Value]) -> _Sorted:
    """A plain array is sorted once, however often it is asked about."""
    if len(arguments) == 1:
        only = arguments[0]
        cells = only.used().read() if type(only) is Ref else only
        if type(cells) is Array and not cells.lanes:
            return cells.cached(_sort_cells)
    return _Sorted(Numbers(arguments))


def _kth(data: _Sorted, k: Floats, positions: Floats) -> Array:
    return data.result(data.at(positions), (k < 1) | (k > data.count), NUM, "k is out of range")


def _in_order(cells: Array) -> Floats:
    """Its numbers, or none if it has an error."""
    if cells.kind == NUMBER:
        return np.sort(cells.data, axis=None)
    return np.empty(0) if cells.has(ERROR) else np.sort(cells.data[cells.where(NUMBER)])


def _quickly(
    pick: Callable[[Floats, float], float | None], array: Value, k: Value = 0.0
) -> float | None:
    """`pick` from the sorted numbers of a small array."""
    if type(k) is not float:
        return None
    if type(array) is Ref and array.rows * array.columns < LARGE_ARRAY:
        array = array.read()
    if type(array) is not Array or not is_small(array):
        return None
    result = pick(ordered, k) if len(ordered := array.cached(_in_order)) else None
    return result + 0.0 if result is not None and isfinite(result) else None


def small_of(ordered: Any, k: float) -> float | None:
    """From a sorted plane or list."""
    return float(ordered[int(k - 1)]) if 1 <= k <= len(ordered) else None


def large_of(ordered: Any, k: float) -> float | None:
    return float(ordered[int(len(ordered) - k)]) if 1 <= k <= len(ordered) else None


def _median_of(ordered: Any, _: float = 0.0) -> float:
    return float(ordered[(len(ordered) - 1) // 2]) / 2 + float(ordered[len(ordered) // 2]) / 2


def _percentile_of(ordered: Floats, k: float) -> float | None:
    if not 0 <= k <= 1:
        return None
    position = k * (len(ordered) - 1)
    low, high = ordered.item(int(position)), ordered.item(ceil(position))
    return low + position % 1 * (high - low)


def _quartile_of(ordered: Floats, quart: float) -> float | None:
    return _percentile_of(ordered, quart // 1 / 4)


@builtin("SMALL", quick=partial(_quickly, small_of))
def small(array: BatchedRange, k: Nums) -> Cells:
    return _kth(_sorted([array]), k, k - 1)


@builtin("LARGE", quick=partial(_quickly, large_of))
def large(array: BatchedRange, k: Nums) -> Cells:
    """A fractional k is rounded up, where SMALL rounds it down."""
    data = _sorted([array])
    return _kth(data, k, data.count - k)


@builtin(
    "MEDIAN",
    floats=lambda *numbers: _median_of(sorted(numbers)),
    quick=lambda array, *others: None if others else _quickly(_median_of, array),
)
def median(*numbers: BatchedRange) -> Cells:
    data = _sorted(numbers)
    middle = data.at((data.count - 1) // 2) / 2 + data.at(data.count // 2) / 2
    return data.result(middle, data.count == 0, NUM, "there are no numbers")


def _percentile(data: _Sorted, positions: Floats, unusable: Any) -> Array:
    why = "there are no numbers, or the fraction is out of range"
    return data.result(data.between(positions), unusable | (data.count == 0), NUM, why)


@builtin("PERCENTILE", quick=partial(_quickly, _percentile_of))
@builtin("PERCENTILE.INC", XLFN, quick=partial(_quickly, _percentile_of))
def percentile_inc(array: BatchedRange, k: Nums) -> Cells:
    data = _sorted([array])
    return _percentile(data, k * (data.count - 1), (k < 0) | (k > 1))


@builtin("PERCENTILE.EXC", XLFN)
def percentile_exc(array: BatchedRange, k: Nums) -> Cells:
    data = _sorted([array])
    rank = k * (data.count + 1)
    unusable = (floor15(rank) < 1) | (floor15(-rank) < -data.count)
    return _percentile(data, np.minimum(rank, data.count) - 1, unusable)


def _fraction_of(quart: Floats) -> Floats:
    return np.where(quart < 0, -1.0, np.trunc(quart) / 4)


@builtin("QUARTILE", quick=partial(_quickly, _quartile_of))
@builtin("QUARTILE.INC", XLFN, quick=partial(_quickly, _quartile_of))
def quartile_inc(array: BatchedRange, quart: Nums) -> Cells:
    return percentile_inc(array, _fraction_of(quart))


@builtin("QUARTILE.EXC", XLFN)
def quartile_exc(array: BatchedRange, quart: Nums) -> Cells:
    return percentile_exc(array, _fraction_of(quart))


@builtin("TRIMMEAN")
def trimmean(array: BatchedRange, percent: Nums) -> Cells:
    data = _sorted([array])
    trimmed = floor15(data.count * percent / 2)
    trimmed = np.minimum(trimmed, (data.count - 1) // 2)[..., None]
    values, positions = data.values[..., None, None, :], np.arange(data.values.shape[-1])
    *lanes, rows, columns, size = common_shape([values.shape, trimmed.shape])
    reserve((*lanes, rows, columns * size))
    kept = (positions >= trimmed) & (positions < data.count[..., None] - trimmed)
    mean = add_up(np.where(kept, values, 0.0)) / add_up(kept)
    unusable = (percent < 0) | (percent >= 1) | (data.count == 0)
    return data.result(mean, unusable, NUM, "there are no numbers, or the share is out of range")


def _percent_rank(array: Value, x: Floats, significance: Floats, margin: int) -> Array:
    """`margin` is how many places lie beyond each end of the data."""
    data = _sorted([array])
    below = data.count_below(x).astype(np.float64)
    low, high = data.at(below - 1), data.at(below)
    place = np.where(high == x, below, below - 1 + (x - low) / (high - low))
    span = data.count - 1 + 2 * margin
    scale = 10.0 ** np.minimum(np.trunc(significance), 20)
    rank = floor15(np.where(span == 0, 1.0, (place + margin) / span) * scale) / scale
    outside = (below == data.count) | ((below == 0) & (high != x))
    ranks = fail_where(outside, rank, NA, "the number is outside the data")
    why = "there are no numbers, or the significance is below 1"
    return data.result(ranks, (significance < 1) | (data.count == 0), NUM, why)


@builtin("PERCENTRANK", empty_is_default=True)
@builtin("PERCENTRANK.INC", XLFN)
def percentrank_inc(array: BatchedRange, x: Nums, significance: Nums = _THREE_DIGITS) -> Cells:
    return _percent_rank(array, x, significance, margin=0)


@builtin("PERCENTRANK.EXC", XLFN)
def percentrank_exc(array: BatchedRange, x: Nums, significance: Nums = _THREE_DIGITS) -> Cells:
    return _percent_rank(array, x, significance, margin=1)


# A cell will do where its bare number will not.
_OnlyRange = Annotated[
    Value, Kind("range", Mode.STACK, lambda value: value, Sees.ADDRESS, keeps_errors=True)
]


def _rank(number: Floats, ref: Value, ascending: Mask, share_of_ties: float) -> Array:
    if is_direct(ref) if type(ref) is Array else not isinstance(ref, Ref | Areas):
        outcome = Outcome()
        if is_single(ref):
            outcome.fail_on_errors(as_array(ref))
        outcome.abandon(VALUE, "only a range will do here, not a computed value")
    data = _sorted([ref])
    below, through = data.count_below(number), data.count_below(np.nextafter(number, np.inf))
    ahead = np.where(ascending, below, data.count - through)
    ranks = ahead + 1 + (through - below - 1) * share_of_ties
    return data.result(ranks, below == through, NA, "the number is not in the list")


def _rank_of(is_ascending: bool, ordered: Floats, number: float) -> float | None:
    below, through = bisect_left(ordered.data, number), bisect_right(ordered.data, number)
    return None if below == through else (below if is_ascending else len(ordered) - through) + 1.0


def _rank_quickly(number: Value, ref: Value, order: Value = 0.0) -> float | None:
    if type(ref) is not Ref or type(order) is not float:
        return None
    if type(number) is Ref and number.is_cell:
        number = number.value()
    return _quickly(partial(_rank_of, order != 0), ref, number)


@builtin("RANK", quick=_rank_quickly)
@builtin("RANK.EQ", XLFN, quick=_rank_quickly)
def rank_eq(number: Nums, ref: _OnlyRange, order: Flags = NO) -> Cells:
    return _rank(number, ref, order, 0.0)


@builtin("RANK.AVG", XLFN)
def rank_avg(number: Nums, ref: _OnlyRange, order: Flags = NO) -> Cells:
    return _rank(number, ref, order, 0.5)
