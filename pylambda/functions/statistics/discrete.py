"""Distributions of counts. Every count is truncated."""

from typing import Any, Final

import numpy as np
lazy from scipy import special

from pylambda.functions.closed_forms import floor
from pylambda.functions.kinds import NO, Cells, Flags, Nums
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.repeats import once_each
from pylambda.functions.statistics.special import (
    either,
    is_chance,
    is_inner_chance,
    log_binomial,
    log_poisson,
    on_plain_too,
    within,
)
from pylambda.values.arrays import Floats, Indexes, fail_where
from pylambda.values.context import active
from pylambda.values.dates import either as where
from pylambda.values.errors import NUM
from pylambda.values.limits import MAX_CELLS

_MOST_TRIALS: Final = 2.0**53
_TERMS_AT_A_TIME: Final = 1 << 16
_VANISHING: Final = 40  # standard deviations from the mean, past which a probability underflows


def _at_most(successes: Floats, trials: Floats, chance: Floats) -> Any:
    inside = special.betaincc(successes + 1, trials - successes, chance)
    return where(successes >= trials, 1.0, where(successes < 0, 0.0, inside))


def _at_least(successes: Floats, trials: Floats, chance: Floats) -> Any:
    inside = special.betainc(successes, trials - successes + 1, chance)
    return np.where(successes <= 0, 1.0, np.where(successes > trials, 0.0, inside))


@on_plain_too("BINOMDIST", shortcut=once_each("BINOMDIST"))
@on_plain_too("BINOM.DIST", XLFN, shortcut=once_each("BINOM.DIST"))
def binom_dist(number_s: Nums, trials: Nums, probability_s: Nums, cumulative: Flags) -> Cells:
    k, n = floor(number_s), floor(trials)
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


@on_plain_too("POISSON")
@on_plain_too("POISSON.DIST", XLFN)
def poisson_dist(x: Nums, mean: Nums, cumulative: Flags) -> Cells:
    count = floor(x)
    result = either(
        cumulative,
        lambda: special.gammaincc(count + 1, mean),
        lambda: np.exp(log_poisson(count, mean)),
    )
    return within((x >= 0) & (mean >= 0), result)


def _hypergeometric_sums(terms: Indexes, *counts: Floats) -> Floats:
    """For each of these flat cases, the chance of `k` and of the counts just below it."""
    if active.context is not None and active.context.deadline is not None:
        active.context.check_time()
    starts = terms.cumsum() - terms
    k, drawn, marked, size = (each.repeat(terms) for each in counts)
    k, share = k - (np.arange(len(k)) - starts.repeat(terms)), drawn / size
    ways = log_binomial(k, marked, share) + log_binomial(drawn - k, size - marked, share)
    all_ways = log_binomial(counts[1], counts[3], share[starts])
    # A zero in front of each stretch has it added up just as `sum` would.
    chances = np.insert(np.exp(ways - all_ways.repeat(terms)), starts, 0.0)
    return np.minimum(np.add.reduceat(chances, starts + np.arange(len(starts))), 1.0)


@builtin("HYPGEOM.DIST", XLFN)
def hypgeom_dist(
    sample_s: Nums, number_sample: Nums, population_s: Nums, number_pop: Nums, cumulative: Flags
) -> Cells:
    *counts, cumulative = np.broadcast_arrays(
        *map(np.floor, (sample_s, number_sample, population_s, number_pop)), cumulative
    )
    k, drawn, marked, size = counts
    fewest, most = np.maximum(drawn + marked - size, 0), np.minimum(drawn, marked)
    domain = (np.minimum(k, most) >= 0) & (np.maximum(drawn, marked) <= size) & (size >= 1)
    reach = np.floor(_VANISHING * np.sqrt(most))
    certain = cumulative & (k >= np.minimum(most, marked * (drawn / size) + reach))
    terms = np.where(cumulative, np.minimum(k - fewest, 2 * reach), 0) + 1
    summed = domain & ~certain & (fewest <= k) & (k <= most)
    chances = np.where(summed, np.nan, certain)  # NaN stays where there are too many terms
    cases = np.flatnonzero(summed & (terms <= MAX_CELLS))
    lengths = terms.take(cases).astype(np.intp)
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // _TERMS_AT_A_TIME)) + 1
    for some, sizes in zip(np.split(cases, cuts), np.split(lengths, cuts)):
        if len(some):
            chances.flat[some] = _hypergeometric_sums(sizes, *[each.flat[some] for each in counts])
    return fail_where(~domain, chances, NUM, "a count is negative or larger than the population")


@builtin("HYPGEOMDIST")
def hypgeomdist(sample_s: Nums, number_sample: Nums, population_s: Nums, number_pop: Nums) -> Cells:
    return hypgeom_dist(sample_s, number_sample, population_s, number_pop, NO)
