"""Distributions of counts. Every count is truncated."""

import math
from typing import Any, Final

import numpy as np

from pylambda.functions.kinds import NO, Cells, Flag, Flags, Num, Nums
from pylambda.functions.maths.distinct import once_each
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.statistics.special import (
    either,
    is_chance,
    is_inner_chance,
    log_binomial,
    log_poisson,
    special,
    within,
)
from pylambda.values.arrays import Floats
from pylambda.values.errors import NUM, Fault
from pylambda.values.limits import reserve

_MOST_TRIALS: Final = 2.0**53
_VANISHING: Final = 40  # standard deviations from the mean, past which a probability underflows


def _at_most(successes: Floats, trials: Floats, chance: Floats) -> Any:
    inside = special().betaincc(successes + 1, trials - successes, chance)
    return np.where(successes >= trials, 1.0, np.where(successes < 0, 0.0, inside))


def _at_least(successes: Floats, trials: Floats, chance: Floats) -> Any:
    inside = special().betainc(successes, trials - successes + 1, chance)
    return np.where(successes <= 0, 1.0, np.where(successes > trials, 0.0, inside))


@builtin("BINOMDIST", shortcut=once_each("BINOMDIST"))
@builtin("BINOM.DIST", XLFN, shortcut=once_each("BINOM.DIST"))
def binom_dist(number_s: Nums, trials: Nums, probability_s: Nums, cumulative: Flags) -> Cells:
    k, n = np.floor(number_s), np.floor(trials)
    result = either(
        cumulative,
        lambda: _at_most(k, n, probability_s),
        lambda: np.exp(log_binomial(k, n, probability_s)),
    )
    return within((k >= 0) & (k <= n) & is_chance(probability_s), result)


@builtin("BINOM.DIST.RANGE", XLFN)
def binom_dist_range(
    trials: Nums, probability_s: Nums, number_s: Nums, number_s2: Nums | None = None
) -> Cells:
    if number_s2 is None:
        return binom_dist(number_s, trials, probability_s, NO)
    low, high, n, p = np.floor(number_s), np.floor(number_s2), np.floor(trials), probability_s
    # Subtracting within the nearer tail keeps small results accurate.
    from_above = _at_least(low, n, p) - _at_least(high + 1, n, p)
    from_below = _at_most(high, n, p) - _at_most(low - 1, n, p)
    domain = (low >= 0) & (low <= high) & (high <= n) & is_chance(p)
    return within(domain, np.where(low > n * p, from_above, from_below))


@builtin("CRITBINOM")
@builtin("BINOM.INV", XLFN)
def binom_inv(trials: Nums, probability_s: Nums, alpha: Nums) -> Cells:
    """The fewest successes whose cumulative probability reaches `alpha`, found by bisection."""
    domain = (trials >= 0) & (trials < _MOST_TRIALS)
    domain = domain & is_inner_chance(probability_s) & is_inner_chance(alpha)
    n = np.where(domain, np.floor(trials), 0.0)
    too_few, enough = np.full(n.shape, -1.0), n
    while (enough - too_few > 1).any():
        middle = too_few + np.ceil((enough - too_few) / 2)
        reached = _at_most(middle, n, probability_s) >= alpha * (1 - 1e-15)
        reached |= middle == enough
        too_few, enough = np.where(reached, too_few, middle), np.where(reached, middle, enough)
    return within(domain, enough)


@builtin("NEGBINOM.DIST", XLFN)
def negbinom_dist(number_f: Nums, number_s: Nums, probability_s: Nums, cumulative: Flags) -> Cells:
    successes = np.floor(number_s)
    trials = successes + np.floor(number_f)
    result = either(
        cumulative,
        lambda: _at_least(successes, trials, probability_s),
        lambda: np.exp(log_binomial(successes, trials, probability_s)) * successes / trials,
    )
    return within((number_f >= 0) & (successes >= 1) & is_inner_chance(probability_s), result)


@builtin("NEGBINOMDIST")
def negbinomdist(number_f: Nums, number_s: Nums, probability_s: Nums) -> Cells:
    return negbinom_dist(number_f, number_s, probability_s, NO)


@builtin("POISSON")
@builtin("POISSON.DIST", XLFN)
def poisson_dist(x: Nums, mean: Nums, cumulative: Flags) -> Cells:
    count = np.floor(x)
    result = either(
        cumulative,
        lambda: special().gammaincc(count + 1, mean),
        lambda: np.exp(log_poisson(count, mean)),
    )
    return within((x >= 0) & (mean >= 0), result)


@builtin("HYPGEOM.DIST", XLFN)
def hypgeom_dist(
    sample_s: Num, number_sample: Num, population_s: Num, number_pop: Num, cumulative: Flag
) -> float:
    k, drawn, marked, size = (
        count // 1 for count in (sample_s, number_sample, population_s, number_pop)
    )
    if min(k, drawn, marked) < 0 or max(drawn, marked) > size or size < 1:
        raise Fault(NUM, "a count is negative or larger than the population")
    fewest, most, share = max(drawn + marked - size, 0), min(drawn, marked), drawn / size
    reach = _VANISHING * math.sqrt(most) // 1
    if cumulative and k >= min(most, marked * share + reach):
        return 1.0
    if not fewest <= k <= most:
        return 0.0
    terms = int(min(k - fewest, 2 * reach)) + 1 if cumulative else 1
    reserve((terms, 1))
    counts = k - np.arange(terms)
    ways = log_binomial(counts, marked, share) + log_binomial(drawn - counts, size - marked, share)
    return min(float(np.exp(ways - log_binomial(drawn, size, share)).sum()), 1.0)


@builtin("HYPGEOMDIST")
def hypgeomdist(sample_s: Num, number_sample: Num, population_s: Num, number_pop: Num) -> float:
    return hypgeom_dist(sample_s, number_sample, population_s, number_pop, False)
