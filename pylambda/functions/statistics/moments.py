"""Means, spreads and shapes of a sample."""

from collections.abc import Callable
from functools import reduce
from math import isfinite, sqrt
from operator import add
from typing import Any, Final

import numpy as np

from pylambda.functions.aggregates import mean_of
from pylambda.functions.gathering import (
    ALL_VALUES,
    NUMBERS,
    Numbers,
    Part,
    PerLane,
    Rules,
    add_up,
    per_cell,
)
from pylambda.functions.kinds import BatchedRange, Cells, Nums
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Floats, fail_where
from pylambda.values.batches import Value
from pylambda.values.errors import DIV0, NA, NUM
from pylambda.values.small import small_numbers

_FEW_CELLS: Final = 60  # up to here, Python is quicker than NumPy


def deviations_of(numbers: Numbers) -> Floats:
    """Each number's distance from its lane's mean, and 0 in the gaps."""
    mean = mean_of(numbers)
    values, present = numbers.joined()
    return Part(values - per_cell(mean), present).filled(0.0)


def variance_of(numbers: Numbers, lost_freedom: int = 1) -> Any:
    count = numbers.count
    numbers.fail(count <= lost_freedom, DIV0, "there are too few numbers")
    return add_up(np.square(deviations_of(numbers))) / (count - lost_freedom)


def _declare_spread(variance: str, deviation: str, lost: int, rules: Rules = NUMBERS) -> None:
    prefix = XLFN if "." in variance else ""

    def variance_of_floats(*numbers: float) -> float:
        """Not with `sum`, which compensates for rounding."""
        mean, squares = reduce(add, numbers) / len(numbers), 0.0
        for number in numbers:
            squares += (number - mean) * (number - mean)
        return squares / (len(numbers) - lost)

    def forms(finish: Callable[[float], float]) -> Any:
        def quick(array: Value, *others: Value) -> float | None:
            plane = None if others else small_numbers(array)
            if plane is None or plane.size <= lost:
                return None
            if (plane := plane.ravel()).size <= _FEW_CELLS:
                result = finish(variance_of_floats(*plane.tolist()))
            else:
                squares = np.square(plane - add_up(plane) / plane.size)
                result = finish(float(add_up(squares)) / (plane.size - lost))
            return result if isfinite(result) else None

        return {"floats": lambda *numbers: finish(variance_of_floats(*numbers)), "quick": quick}

    @builtin(variance, prefix, **forms(float))
    def var(*numbers: BatchedRange) -> PerLane:
        found = Numbers(numbers, rules)
        return found.result(variance_of(found, lost))

    @builtin(deviation, prefix, **forms(sqrt))
    def stdev(*numbers: BatchedRange) -> PerLane:
        found = Numbers(numbers, rules)
        return found.result(np.sqrt(variance_of(found, lost)))


_declare_spread("VAR.S", "STDEV.S", 1)
_declare_spread("VAR.P", "STDEV.P", 0)
_declare_spread("VAR", "STDEV", 1)
_declare_spread("VARP", "STDEVP", 0)
_declare_spread("VARA", "STDEVA", 1, ALL_VALUES)
_declare_spread("VARPA", "STDEVPA", 0, ALL_VALUES)


def some_numbers(arguments: tuple[Value, ...], code: str = NUM) -> Numbers:
    """The numbers in the arguments; a lane without any fails."""
    found = Numbers(arguments)
    found.fail(found.count == 0, code, "there are no numbers")
    return found


@builtin("DEVSQ")
def devsq(*numbers: BatchedRange) -> PerLane:
    found = some_numbers(numbers)
    return found.result(add_up(np.square(deviations_of(found))))


@builtin("AVEDEV")
def avedev(*numbers: BatchedRange) -> PerLane:
    found = some_numbers(numbers)
    return found.result(add_up(np.abs(deviations_of(found))) / found.count)


def _mean_of_positive(found: Numbers, transform: np.ufunc) -> Any:
    part = found.joined()
    found.fail((part.filled(1.0) <= 0).any(-1), NUM, "a number is not positive")
    return add_up(Part(transform(part.values), part.present).filled(0.0)) / found.count


@builtin("GEOMEAN")
def geomean(*numbers: BatchedRange) -> PerLane:
    found = some_numbers(numbers)
    return found.result(np.exp(_mean_of_positive(found, np.log)))


@builtin("HARMEAN")
def harmean(*numbers: BatchedRange) -> PerLane:
    found = some_numbers(numbers, NA)
    return found.result(1 / _mean_of_positive(found, np.reciprocal))


def _scores(found: Numbers, fewest: int, lost_freedom: int = 1) -> Floats:
    """The numbers, standardised."""
    found.fail(found.count < fewest, DIV0, f"there are fewer than {fewest} numbers")
    deviation = np.sqrt(variance_of(found, lost_freedom))
    found.fail(deviation == 0, DIV0, "the numbers are all equal")
    scores: Floats = deviations_of(found) / per_cell(deviation)
    return scores


@builtin("SKEW")
def skew(*numbers: BatchedRange) -> PerLane:
    found = Numbers(numbers)
    scores, n = _scores(found, 3), found.count
    return found.result(add_up(scores * scores * scores) * n / ((n - 1) * (n - 2)))


@builtin("SKEW.P", XLFN)
def skew_p(*numbers: BatchedRange) -> PerLane:
    found = Numbers(numbers)
    scores = _scores(found, 3, lost_freedom=0)
    return found.result(add_up(scores * scores * scores) / found.count)


@builtin("KURT")
def kurt(*numbers: BatchedRange) -> PerLane:
    found = Numbers(numbers)
    fourth_powers, n = add_up(np.square(np.square(_scores(found, 4)))), found.count
    excess = fourth_powers * n * (n + 1) / (n - 1) - 3 * (n - 1) * (n - 1)
    return found.result(excess / ((n - 2) * (n - 3)))


@builtin("STANDARDIZE")
def standardize(x: Nums, mean: Nums, standard_dev: Nums) -> Cells:
    why = "the standard deviation is not positive"
    return fail_where(standard_dev <= 0, (x - mean) / standard_dev, NUM, why)


@builtin("FISHER")
def fisher(x: Nums) -> Nums:
    return np.arctanh(x)


@builtin("FISHERINV")
def fisherinv(y: Nums) -> Nums:
    return np.tanh(y)
