"""How often numbers occur: modes, FREQUENCY and PROB."""

import numpy as np

from pylambda.functions.gathering import (
    Numbers,
    Outcome,
    Pairs,
    PerLane,
    add_up,
)
from pylambda.functions.kinds import BatchedRange, Num, Range
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Array, Floats, Indexes
from pylambda.values.batches import Unbatchable, Value
from pylambda.values.coercion import as_array, is_single
from pylambda.values.errors import DIV0, NA, NUM, VALUE, ExcelError, Fault
from pylambda.values.limits import reserve
from pylambda.values.references import Areas
from pylambda.values.scalars import NUMBER
from pylambda.values.shapes import common_shape
from pylambda.values.strands import by_lane

_NO_MODE = "no number occurs twice"
_SHORT_LANE = 12  # up to here, comparing all pairs beats sorting
_MOST_COMPARED = 20_000  # in each lane; beyond that, sorting lane by lane is quicker


def _occurrences(values: Floats) -> Indexes:
    """At the first place of each number in its lane, how often it occurs; elsewhere less."""
    if values.ndim > 1 and values.shape[-1] <= _SHORT_LANE:
        columns = np.ascontiguousarray(np.moveaxis(values, -1, 0))
        later = [(columns[at:] == column).sum(0) for at, column in enumerate(columns)]
        return np.stack(later, -1)
    order = np.argsort(values, kind="stable")
    ordered = np.take_along_axis(values, order, -1)
    begins = np.ones(values.shape, np.bool_)
    begins[..., 1:] = ordered[..., 1:] != ordered[..., :-1]  # a gap is NaN, and so a run of one
    runs = np.zeros(values.shape, np.intp)
    runs[begins] = np.diff(np.flatnonzero(begins), append=values.size)
    counts = np.empty_like(runs)
    np.put_along_axis(counts, order, runs, -1)
    return counts


def _counted(arguments: tuple[Value, ...]) -> tuple[Numbers, Floats, Indexes]:
    """Unlike SUM, the modes do not coerce a single value."""
    singles = Outcome()
    for array in [
        as_array(each) for each in arguments if is_single(each) and type(each) is not Areas
    ]:
        singles.fail_on_errors(array)
        singles.fail(~array.where(NUMBER)[..., 0, 0], VALUE, "a single value is not a number")
    found = Numbers(arguments, after=singles)
    values = found.joined().filled(np.nan)
    if not values.size:
        found.abandon(NA, "there are no numbers")
    counts = _occurrences(values)
    found.fail(counts.max(-1) < 2, NA, _NO_MODE)
    return found, values, counts


@builtin("MODE")
@builtin("MODE.SNGL", XLFN)
def mode_sngl(*numbers: BatchedRange) -> PerLane:
    """Of equally frequent numbers, the one that comes first."""
    found, values, counts = _counted(numbers)
    return found.result(np.take_along_axis(values, counts.argmax(-1, keepdims=True), -1)[..., 0])


@builtin("MODE.MULT", XLFN)
def mode_mult(*numbers: BatchedRange) -> Value:
    found, values, counts = _counted(numbers)
    most = counts.max(-1, keepdims=True)
    modes = (counts == most) & (most > 1)
    if values.ndim == 1:
        return Array(values[modes, None])
    sizes = modes.sum(-1)
    if len(found.failures) == (sizes.min() == 0):  # no lane has another error
        none = ExcelError(NA, _NO_MODE)
        return by_lane(Array(values[modes]), sizes, np.ones_like(sizes), none)
    raise Unbatchable


@builtin("FREQUENCY")
def frequency(data_array: BatchedRange, bins_array: BatchedRange) -> Value:
    """The bins may be in any order. Of equal bins, the first gets the count."""
    data = Numbers([data_array])
    given = Numbers([bins_array], after=data).joined()
    data.set_aside()
    values, bins = data.joined().filled(np.nan), given.filled(np.nan)
    lanes, size = common_shape([values.shape[:-1], bins.shape[:-1]]), bins.shape[-1]
    order = np.argsort(bins, kind="stable")
    limits = np.take_along_axis(bins, order, -1)
    if not lanes:
        up_to = np.searchsorted(np.sort(values), limits, "right")
    elif size * values.shape[-1] > _MOST_COMPARED:
        raise Unbatchable
    else:
        reserve((*lanes, size, values.shape[-1]))
        up_to = add_up(values[..., None, :] <= limits[..., None])
    counts = np.empty((*lanes, size + 1))
    np.put_along_axis(counts, np.broadcast_to(order, up_to.shape), np.diff(up_to, prepend=0), -1)
    counts[..., -1] = data.count - up_to.max(-1, initial=0)
    if given.present is None:
        return Array(counts[..., None])
    kept = np.ones(counts.shape, np.bool_)
    kept[..., :-1] = given.present
    sizes = np.asarray(kept.sum(-1))
    return by_lane(Array(counts[kept]), sizes, np.ones_like(sizes), None)


@builtin("PROB", empty_is_default=True)
def prob(
    x_range: Range, prob_range: Range, lower_limit: Num, upper_limit: Num | None = None
) -> float:
    pairs = Pairs(x_range, prob_range)
    pairs.fail(pairs.count == 0, DIV0, "there are no pairs of numbers")
    values, chances = pairs.first, pairs.second
    if pairs.total((chances < 0) | (chances > 1)) or abs(pairs.total(chances) - 1) > 1e-7:
        raise Fault(NUM, "the probabilities must be from 0 to 1, and add up to 1")
    upper = lower_limit if upper_limit is None else upper_limit
    return float(pairs.total(chances * ((values >= lower_limit) & (values <= upper))))
