"""The p-values of the z, t, F and chi-squared tests."""

from typing import Any

import numpy as np
lazy from scipy import special

from pylambda.functions.aggregates import mean_of
from pylambda.functions.gathering import Numbers, Outcome, Pairs, Part, PerLane
from pylambda.functions.kinds import BatchedRange, Cells, Int, Nums
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.statistics.moments import some_numbers, variance_of
from pylambda.values.arrays import Array, fail_where
from pylambda.values.batches import Value
from pylambda.values.errors import DIV0, NA, NUM, Fault
from pylambda.values.references import Ref

_PAIRED, _EQUAL_VARIANCES, _UNEQUAL_VARIANCES = 1, 2, 3
_NO_SPREAD = "the numbers do not vary"


def _ratio(outcome: Outcome, numerator: Any, spread: Any) -> Any:
    outcome.fail(spread == 0, DIV0, _NO_SPREAD)
    return numerator / spread


@builtin("ZTEST", empty_is_default=True)
@builtin("Z.TEST", XLFN)
def z_test(array: BatchedRange, x: Nums, sigma: Nums | None = None) -> Cells:
    sample = some_numbers((array,), NA)
    deviation = np.sqrt(variance_of(sample))[..., None, None] if sigma is None else sigma
    error = deviation / np.sqrt(sample.count)[..., None, None]
    chances = special.ndtr((x - mean_of(sample)[..., None, None]) / error)
    result = fail_where(error == 0, chances, DIV0, _NO_SPREAD)
    if sigma is not None:
        result = fail_where(sigma <= 0, result, NUM, "sigma is not positive")
    return sample.spoil(result)


def _paired_difference(array1: Value, array2: Value) -> tuple[Outcome, Any, Any, Any]:
    """The mean difference, its variance, and the degrees of freedom."""
    pairs = Pairs(array1, array2)
    sample = Numbers([], after=pairs)
    sample.parts.append(Part(pairs.first - pairs.second, pairs.present))
    return sample, mean_of(sample), variance_of(sample) / sample.count, sample.count - 1


def _unpaired_difference(
    array1: Value, array2: Value, pooled: bool
) -> tuple[Outcome, Any, Any, Any]:
    first = Numbers([array1])
    second = Numbers([array2], after=first)
    difference = mean_of(first) - mean_of(second)
    m, n = np.float64(first.count), np.float64(second.count)
    if pooled:
        squares = variance_of(first, 0) * m + variance_of(second, 0) * n
        return first, difference, _ratio(first, squares, m + n - 2) * (1 / m + 1 / n), m + n - 2
    a, b = variance_of(first) / m, variance_of(second) / n
    return first, difference, a + b, _ratio(first, (a + b) ** 2, a * a / (m - 1) + b * b / (n - 1))


@builtin("TTEST")
@builtin("T.TEST", XLFN)
def t_test(array1: BatchedRange, array2: BatchedRange, tails: Int, test_type: Int) -> PerLane:
    if tails not in (1, 2) or test_type not in (_PAIRED, _EQUAL_VARIANCES, _UNEQUAL_VARIANCES):
        raise Fault(NUM, "the tails must be 1 or 2, and the type 1, 2 or 3")
    outcome, difference, variance, freedom = (
        _paired_difference(array1, array2)
        if test_type == _PAIRED
        else _unpaired_difference(array1, array2, test_type == _EQUAL_VARIANCES)
    )
    statistic = _ratio(outcome, difference, np.sqrt(variance))
    return outcome.result(tails * special.stdtr(freedom, -abs(statistic)))


@builtin("FTEST")
@builtin("F.TEST", XLFN)
def f_test(array1: BatchedRange, array2: BatchedRange) -> PerLane:
    first = Numbers([array1])
    second = Numbers([array2], after=first)
    a, b, m, n = variance_of(first), variance_of(second), first.count - 1, second.count - 1
    tails = special.fdtrc(m, n, _ratio(first, a, b)), special.fdtrc(n, m, _ratio(first, b, a))
    return first.result(2 * np.minimum(*tails))


@builtin("CHITEST")
@builtin("CHISQ.TEST", XLFN)
def chisq_test(actual_range: BatchedRange, expected_range: BatchedRange) -> PerLane:
    pairs = Pairs(actual_range, expected_range)
    if not isinstance(actual_range, Array | Ref) or actual_range.rows * actual_range.columns < 2:
        pairs.abandon(NA, "one cell has no degrees of freedom")
    unusable = (pairs.count == 0) | (pairs.total(pairs.second == 0) > 0)
    pairs.fail(unusable, DIV0, "an expected count is 0, or there are no pairs of numbers")
    statistic = pairs.total(np.square(pairs.first - pairs.second) / pairs.second)
    pairs.fail(statistic < 0, NUM, "an expected count is negative")
    freedom = max(actual_range.rows - 1, 1) * max(actual_range.columns - 1, 1)
    return pairs.result(special.chdtrc(freedom, statistic))
