"""What the distributions share: SciPy's special functions, domains, and accurate densities."""

import math
from collections.abc import Callable
from typing import Any, Final

import numpy as np
lazy from scipy import special

from pylambda.functions.kinds import Flags
from pylambda.functions.registry import builtin
from pylambda.values.arrays import Array, Mask, fail_where
from pylambda.values.errors import NUM

_STIRLING_FROM: Final = 30
_STIRLING_SERIES: Final = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


def on_plain_too[Body: Callable[..., Any]](
    name: str, prefix: str = "", **forms: Any
) -> Callable[[Body], Body]:
    """Declare a function whose body takes plain numbers and logicals as readily as planes."""

    def declare(body: Body) -> Body:
        types = [bool if kind is Flags else float for kind in body.__annotations__.values()]

        def of_plain(*arguments: Any) -> float | None:
            for argument, wanted in zip(arguments, types):
                if type(argument) is not float and type(argument) is not wanted:
                    return None
            try:
                result = body(*arguments)
            except ArithmeticError:
                return None
            return float(result) if isinstance(result, float) and math.isfinite(result) else None

        return builtin(name, prefix, quick=of_plain, **forms)(body)

    return declare


def within(domain: Mask | bool, result: Any) -> Array:
    """`result` where `domain` holds, and #NUM! elsewhere. For plain numbers that is NaN."""
    if isinstance(domain, bool):
        return result if domain else math.nan  # type: ignore[return-value]
    return fail_where(~domain, result, NUM, "an argument is outside the function's domain")


def either(cumulative: Any, distribution: Callable[[], Any], density: Callable[[], Any]) -> Any:
    """Only what `cumulative` asks for is computed."""
    if type(cumulative) is not np.ndarray:
        return distribution() if cumulative else density()
    if cumulative.all():
        return distribution()
    return np.where(cumulative, distribution(), density()) if cumulative.any() else density()


def is_chance(probability: Any) -> Any:
    return (probability >= 0.0) & (probability <= 1.0)


def is_inner_chance(probability: Any) -> Any:
    return (probability > 0.0) & (probability < 1.0)


def log_poisson(count: Any, mean: Any) -> Any:
    """ln(mean^count / (e^mean count!)), for any real count above -1.

    For large counts the terms nearly cancel, so Stirling's series cancels them by hand.
    """
    direct = special.xlogy(count, mean) - mean - special.gammaln(count + 1)
    if (is_small := count < _STIRLING_FROM) is True or np.all(is_small):
        return direct
    count = np.asarray(count, np.float64)
    excess = (mean - count) / count
    log_ratio = np.where(excess > -0.5, np.log1p(excess), np.log(mean / count))
    correction = np.polyval(_STIRLING_SERIES, 1 / (count * count)) / count
    saddle = count * (log_ratio - excess) - correction - np.log(2 * math.pi * count) / 2
    return np.where(is_small, direct, saddle)[()]


def log_binomial(successes: Any, trials: Any, chance: Any) -> Any:
    """The logarithm of a binomial probability, which is a ratio of Poisson ones."""
    failures = log_poisson(trials - successes, trials * (1 - chance))
    return log_poisson(successes, trials * chance) + failures - log_poisson(trials, trials)
