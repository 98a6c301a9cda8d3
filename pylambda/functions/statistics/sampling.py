"""The chi-squared, t and F distributions, and confidence intervals."""

import math
from typing import Annotated, Any, Final

import numpy as np
lazy from scipy import special

from pylambda.functions.kinds import Cells, Flags, Nums, constant, numbers
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.statistics.continuous import gamma_dist, gamma_inv
from pylambda.functions.statistics.special import either, is_inner_chance, within
from pylambda.values.arrays import Array, Floats, fail_where
from pylambda.values.coercion import to_number
from pylambda.values.errors import DIV0

_MOST_FREEDOM: Final = 1e10
_TWO: Final = constant(2)


def _whole_freedom(array: Array) -> Floats:
    freedom = np.trunc(array.floats())
    return np.where((freedom >= 1) & (freedom <= _MOST_FREEDOM), freedom, np.nan)


# Degrees of freedom are truncated. Out of range they are NaN, which makes the result #NUM!.
Freedom = Annotated[Floats, numbers(to_number)._replace(unwrap=_whole_freedom)]


def _is_tail(probability: Floats) -> Any:
    return (probability > 0) & (probability <= 1)


@builtin("CHISQ.DIST", XLFN)
def chisq_dist(x: Nums, deg_freedom: Freedom, cumulative: Flags) -> Cells:
    return gamma_dist(x, deg_freedom / 2, _TWO, cumulative)


@builtin("CHIDIST")
@builtin("CHISQ.DIST.RT", XLFN)
def chisq_dist_rt(x: Nums, deg_freedom: Freedom) -> Cells:
    return within((x >= 0) & (deg_freedom > 0), special.chdtrc(deg_freedom, x))


@builtin("CHISQ.INV", XLFN)
def chisq_inv(probability: Nums, deg_freedom: Freedom) -> Cells:
    return gamma_inv(probability, deg_freedom / 2, _TWO)


@builtin("CHIINV")
@builtin("CHISQ.INV.RT", XLFN)
def chisq_inv_rt(probability: Nums, deg_freedom: Freedom) -> Cells:
    return within(_is_tail(probability), 2 * special.gammainccinv(deg_freedom / 2, probability))


@builtin("T.DIST", XLFN)
def t_dist(x: Nums, deg_freedom: Freedom, cumulative: Flags) -> Cells:
    def density() -> Any:
        peak = special.poch(deg_freedom / 2, 0.5) / np.sqrt(deg_freedom * math.pi)
        return peak * np.exp(-(deg_freedom + 1) / 2 * np.log1p(x * x / deg_freedom))

    return Array(either(cumulative, lambda: special.stdtr(deg_freedom, x), density))


@builtin("T.DIST.RT", XLFN)
def t_dist_rt(x: Nums, deg_freedom: Freedom) -> Cells:
    return Array(special.stdtr(deg_freedom, -x))


@builtin("TDIST")
def tdist(x: Nums, deg_freedom: Freedom, tails: Nums) -> Cells:
    result = np.trunc(tails) * special.stdtr(deg_freedom, -x)
    return within((x >= 0) & (tails >= 1) & (tails < 3), result)


@builtin("T.DIST.2T", XLFN)
def t_dist_2t(x: Nums, deg_freedom: Freedom) -> Cells:
    return tdist(x, deg_freedom, _TWO)


def _f_beyond(tail: Floats, numerator: Any, denominator: Floats) -> Any:
    """The F value with this right tail. Both parts of the odds are found directly, not by 1 - x."""
    share = special.betainccinv(numerator / 2, denominator / 2, tail)
    rest = special.betaincinv(denominator / 2, numerator / 2, tail)
    return share / rest * denominator / numerator


def _t_beyond(both_tails: Floats, freedom: Floats) -> Any:
    return np.sqrt(_f_beyond(both_tails, 1.0, freedom))


@builtin("T.INV", XLFN)
def t_inv(probability: Nums, deg_freedom: Freedom) -> Cells:
    size = _t_beyond(2 * np.minimum(probability, 1 - probability), deg_freedom)
    return within(is_inner_chance(probability), np.copysign(size, probability - 0.5))


@builtin("TINV")
@builtin("T.INV.2T", XLFN)
def t_inv_2t(probability: Nums, deg_freedom: Freedom) -> Cells:
    return within(_is_tail(probability), _t_beyond(probability, deg_freedom))


@builtin("F.DIST", XLFN)
def f_dist(x: Nums, deg_freedom1: Freedom, deg_freedom2: Freedom, cumulative: Flags) -> Cells:
    def density() -> Any:
        first, second, ratio = deg_freedom1 / 2, deg_freedom2 / 2, deg_freedom1 / deg_freedom2
        powers = special.xlogy(first - 1, ratio * x) - (first + second) * np.log1p(ratio * x)
        return ratio * np.exp(powers - special.betaln(first, second))

    result = either(cumulative, lambda: special.fdtr(deg_freedom1, deg_freedom2, x), density)
    return within(x >= 0, result)


@builtin("FDIST")
@builtin("F.DIST.RT", XLFN)
def f_dist_rt(x: Nums, deg_freedom1: Freedom, deg_freedom2: Freedom) -> Cells:
    return within(x >= 0, special.fdtrc(deg_freedom1, deg_freedom2, x))


@builtin("F.INV", XLFN)
def f_inv(probability: Nums, deg_freedom1: Freedom, deg_freedom2: Freedom) -> Cells:
    quantile = 1 / _f_beyond(probability, deg_freedom2, deg_freedom1)
    return within((probability >= 0) & (probability < 1), quantile)


@builtin("FINV")
@builtin("F.INV.RT", XLFN)
def f_inv_rt(probability: Nums, deg_freedom1: Freedom, deg_freedom2: Freedom) -> Cells:
    return within(_is_tail(probability), _f_beyond(probability, deg_freedom1, deg_freedom2))


def _margin(critical: Any, alpha: Floats, standard_dev: Floats, size: Floats) -> Array:
    domain = is_inner_chance(alpha) & (standard_dev > 0) & (size >= 1)
    return within(domain, critical * standard_dev / np.sqrt(np.trunc(size)))


@builtin("CONFIDENCE")
@builtin("CONFIDENCE.NORM", XLFN)
def confidence_norm(alpha: Nums, standard_dev: Nums, size: Nums) -> Cells:
    return _margin(-special.ndtri(alpha / 2), alpha, standard_dev, size)


@builtin("CONFIDENCE.T", XLFN)
def confidence_t(alpha: Nums, standard_dev: Nums, size: Nums) -> Cells:
    margin = _margin(_t_beyond(alpha, np.trunc(size) - 1), alpha, standard_dev, size)
    alone = (np.trunc(size) == 1) & is_inner_chance(alpha) & (standard_dev > 0)
    return fail_where(alone, margin, DIV0, "a sample of one has no degrees of freedom")
