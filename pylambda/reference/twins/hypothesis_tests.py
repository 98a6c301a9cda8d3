"""Twins of the t-tests and the z-test."""

import math

lazy from scipy.special import stdtr

from pylambda.reference.twins.common import Table, floats, table, twin


def _result(
    working: dict[str, float], less: float, greater: float, tail: int, details: bool
) -> float | Table:
    p = {-1: less, 0: 2 * min(less, greater), 1: greater}[tail]
    return table([*working.items(), ("p-value", p)]) if details else p


def _t_test(
    difference: float, error: float, freedom: float, tail: int, details: bool
) -> float | Table:
    t = difference / error
    working = {
        "Difference": difference,
        "Standard error": error,
        "t": t,
        "Degrees of freedom": freedom,
    }
    return _result(working, float(stdtr(freedom, t)), float(stdtr(freedom, -t)), tail, details)


def summarise(array: Table) -> tuple[float, float, int]:
    """A sample's mean, standard deviation and size."""
    return float(floats(array).mean()), float(floats(array).std(ddof=1)), array.size


@twin("dcrMean.One.TTest")
def one_sample(
    expected: float, mean: float, stdev: float, size: int, tail: int = 0, details: bool = False
) -> float | Table:
    return _t_test(mean - expected, stdev / math.sqrt(size), size - 1, tail, details)


@twin("dcrMean.One.TTest.Array")
def one_array(expected: float, array: Table, tail: int = 0, details: bool = False) -> float | Table:
    return one_sample(expected, *summarise(array), tail, details)


@twin("dcrMean.Two.TTest")
def two_samples(
    mean_1: float,
    stdev_1: float,
    size_1: int,
    mean_2: float,
    stdev_2: float,
    size_2: int,
    tail: int = 0,
    details: bool = False,
) -> float | Table:
    error = math.hypot(stdev_1 / math.sqrt(size_1), stdev_2 / math.sqrt(size_2))
    share = stdev_1**2 / size_1 / error**2
    freedom = 1 / (share**2 / (size_1 - 1) + (1 - share) ** 2 / (size_2 - 1))
    return _t_test(mean_1 - mean_2, error, freedom, tail, details)


@twin("dcrMean.Two.TTest.Array")
def two_arrays(first: Table, second: Table, tail: int = 0, details: bool = False) -> float | Table:
    return two_samples(*summarise(first), *summarise(second), tail, details)


@twin("dcrMean.Paired.TTest.Array")
def paired(first: Table, second: Table, tail: int = 0, details: bool = False) -> float | Table:
    return one_array(0, floats(first) - floats(second), tail, details)


@twin("dcrProportion.One.ZTest")
def proportion(
    expected: float, observed: int, size: int, tail: int = 0, details: bool = False
) -> float | Table:
    error = math.sqrt(expected * (1 - expected) / size)
    difference = observed / size - expected
    z = difference / error
    working = {
        "Proportion": observed / size,
        "Difference": difference,
        "Standard error": error,
        "z": z,
    }
    less, greater = (math.erfc(sign * z / math.sqrt(2)) / 2 for sign in (-1, 1))
    return _result(working, less, greater, tail, details)
