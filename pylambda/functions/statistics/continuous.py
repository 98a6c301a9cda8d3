"""The normal, gamma and beta distributions, and their simple relatives."""

import math
from typing import Any

import numpy as np
lazy from scipy import special

from pylambda.functions.kinds import ONE, YES, ZERO, Cells, Flags, Nums
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.statistics.special import (
    either,
    is_inner_chance,
    log_poisson,
    on_plain_too,
    within,
)
from pylambda.values.arrays import Array, Floats, Mask


@on_plain_too("PHI", XLFN)
def phi(x: Nums) -> Nums:
    return np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


@builtin("GAUSS", XLFN)
def gauss(z: Nums) -> Cells:
    return Array(special.erf(z / math.sqrt(2)) / 2)


def _normal(z: Floats, scale: Any, cumulative: Mask | bool) -> Any:
    return either(cumulative, lambda: special.ndtr(z), lambda: phi(z) / scale)


@on_plain_too("NORMDIST")
@on_plain_too("NORM.DIST", XLFN)
def norm_dist(x: Nums, mean: Nums, standard_dev: Nums, cumulative: Flags) -> Cells:
    return within(standard_dev > 0, _normal((x - mean) / standard_dev, standard_dev, cumulative))


@on_plain_too("NORM.S.DIST", XLFN)
def norm_s_dist(z: Nums, cumulative: Flags) -> Nums:
    result: Floats = _normal(z, 1.0, cumulative)
    return result


@on_plain_too("NORMSDIST")
def normsdist(z: Nums) -> Nums:
    result: Floats = special.ndtr(z)
    return result


@on_plain_too("NORMINV")
@on_plain_too("NORM.INV", XLFN)
def norm_inv(probability: Nums, mean: Nums, standard_dev: Nums) -> Cells:
    quantile = mean + standard_dev * special.ndtri(probability)
    return within(is_inner_chance(probability) & (standard_dev > 0), quantile)


@on_plain_too("NORMSINV")
@on_plain_too("NORM.S.INV", XLFN)
def norm_s_inv(probability: Nums) -> Cells:
    return within(is_inner_chance(probability), special.ndtri(probability))


@on_plain_too("LOGNORM.DIST", XLFN)
def lognorm_dist(x: Nums, mean: Nums, standard_dev: Nums, cumulative: Flags) -> Cells:
    result = _normal((np.log(x) - mean) / standard_dev, x * standard_dev, cumulative)
    return within((x > 0) & (standard_dev > 0), result)


@builtin("LOGNORMDIST")
def lognormdist(x: Nums, mean: Nums, standard_dev: Nums) -> Cells:
    return lognorm_dist(x, mean, standard_dev, YES)


@on_plain_too("LOGINV")
@on_plain_too("LOGNORM.INV", XLFN)
def lognorm_inv(probability: Nums, mean: Nums, standard_dev: Nums) -> Cells:
    quantile = np.exp(mean + standard_dev * special.ndtri(probability))
    return within(is_inner_chance(probability) & (standard_dev > 0), quantile)


@on_plain_too("EXPONDIST")
@on_plain_too("EXPON.DIST", XLFN)
def expon_dist(x: Nums, rate: Nums, cumulative: Flags) -> Cells:
    result = either(cumulative, lambda: 0.0 - np.expm1(-rate * x), lambda: rate * np.exp(-rate * x))
    return within((x >= 0) & (rate > 0), result)


@on_plain_too("WEIBULL")
@on_plain_too("WEIBULL.DIST", XLFN)
def weibull_dist(x: Nums, alpha: Nums, beta: Nums, cumulative: Flags) -> Cells:
    """The density at 0 is 0, whatever the shape."""
    hazard = np.exp(alpha * np.log(x / beta))
    result = either(
        cumulative,
        lambda: 0.0 - np.expm1(-hazard),
        lambda: np.where((x == 0) | np.isinf(hazard), 0.0, hazard * np.exp(-hazard) * alpha / x),
    )
    return within((x >= 0) & (alpha > 0) & (beta > 0), result)


@builtin("GAMMA", XLFN)
def gamma(number: Nums) -> Cells:
    return Array(special.gamma(number))


@on_plain_too("GAMMALN")
@on_plain_too("GAMMALN.PRECISE", XLFN)
def gammaln(x: Nums) -> Cells:
    return within(x > 0, special.gammaln(x))


@on_plain_too("GAMMADIST")
@on_plain_too("GAMMA.DIST", XLFN)
def gamma_dist(x: Nums, alpha: Nums, beta: Nums, cumulative: Flags) -> Cells:
    result = either(
        cumulative,
        lambda: special.gammainc(alpha, x / beta),
        lambda: np.exp(log_poisson(alpha - 1, x / beta)) / beta,
    )
    return within((x >= 0) & (alpha > 0) & (beta > 0), result)


@on_plain_too("GAMMAINV")
@on_plain_too("GAMMA.INV", XLFN)
def gamma_inv(probability: Nums, alpha: Nums, beta: Nums) -> Cells:
    domain = (probability >= 0) & (probability < 1) & (alpha > 0) & (beta > 0)
    return within(domain, special.gammaincinv(alpha, probability) * beta)


@builtin("BETA.DIST", XLFN)
def beta_dist(
    x: Nums, alpha: Nums, beta: Nums, cumulative: Flags, lower: Nums = ZERO, upper: Nums = ONE
) -> Cells:
    width = upper - lower
    share = (x - lower) / width

    def density() -> Any:
        powers = special.xlogy(alpha - 1, share) + special.xlog1py(beta - 1, -share)
        return np.exp(powers - special.betaln(alpha, beta)) / width

    result = either(cumulative, lambda: special.betainc(alpha, beta, share), density)
    return within((alpha > 0) & (beta > 0) & (x >= lower) & (x <= upper) & (width > 0), result)


@builtin("BETADIST", empty_is_default=True)
def betadist(x: Nums, alpha: Nums, beta: Nums, lower: Nums = ZERO, upper: Nums = ONE) -> Cells:
    return beta_dist(x, alpha, beta, YES, lower, upper)


@builtin("BETAINV", empty_is_default=True)
@builtin("BETA.INV", XLFN)
def beta_inv(
    probability: Nums, alpha: Nums, beta: Nums, lower: Nums = ZERO, upper: Nums = ONE
) -> Cells:
    quantile = lower + (upper - lower) * special.betaincinv(alpha, beta, probability)
    domain = is_inner_chance(probability) & (alpha > 0) & (beta > 0) & (upper > lower)
    return within(domain, quantile)
