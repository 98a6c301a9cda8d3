"""Statistics of pairs of numbers: covariance, correlation and the straight line."""

from typing import Any

import numpy as np

from pylambda.functions.gathering import Pairs, PerLane, per_cell
from pylambda.functions.kinds import BatchedRange, Cells, Nums
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.batches import Value
from pylambda.values.errors import DIV0


class _Centred(Pairs):
    """Pairs (y, x), as distances from their means."""

    __slots__ = ("mean_x", "mean_y", "x", "y")

    def __init__(self, known_y: Value, known_x: Value, fewest: int = 1) -> None:
        super().__init__(known_y, known_x)
        self.fail(self.count < fewest, DIV0, "there are too few pairs of numbers")
        self.mean_y = self.total(self.first) / self.count
        self.mean_x = self.total(self.second) / self.count
        self.y = self.first - per_cell(self.mean_y)
        self.x = self.second - per_cell(self.mean_x)

    def cross_product(self) -> Any:
        return self.total(self.x * self.y)

    def spread(self, distances: Any) -> Any:
        """A sum of squares that is to be divided by."""
        squares = self.total(distances * distances)
        self.fail(squares == 0, DIV0, "the numbers of one array are all equal")
        return squares

    def slope(self) -> Any:
        return self.cross_product() / self.spread(self.x)

    def correlation(self) -> Any:
        return self.cross_product() / (np.sqrt(self.spread(self.x)) * np.sqrt(self.spread(self.y)))


@builtin("COVAR")
@builtin("COVARIANCE.P", XLFN)
def covariance_p(array1: BatchedRange, array2: BatchedRange) -> PerLane:
    pairs = _Centred(array1, array2)
    return pairs.result(pairs.cross_product() / pairs.count)


@builtin("COVARIANCE.S", XLFN)
def covariance_s(array1: BatchedRange, array2: BatchedRange) -> PerLane:
    pairs = _Centred(array1, array2, fewest=2)
    return pairs.result(pairs.cross_product() / (pairs.count - 1))


@builtin("PEARSON")
@builtin("CORREL")
def correl(array1: BatchedRange, array2: BatchedRange) -> PerLane:
    pairs = _Centred(array1, array2)
    return pairs.result(pairs.correlation())


@builtin("RSQ")
def rsq(known_y: BatchedRange, known_x: BatchedRange) -> PerLane:
    pairs = _Centred(known_y, known_x)
    return pairs.result(np.square(pairs.correlation()))


@builtin("SLOPE")
def slope(known_y: BatchedRange, known_x: BatchedRange) -> PerLane:
    pairs = _Centred(known_y, known_x)
    return pairs.result(pairs.slope())


@builtin("INTERCEPT")
def intercept(known_y: BatchedRange, known_x: BatchedRange) -> PerLane:
    pairs = _Centred(known_y, known_x)
    return pairs.result(pairs.mean_y - pairs.slope() * pairs.mean_x)


@builtin("STEYX")
def steyx(known_y: BatchedRange, known_x: BatchedRange) -> PerLane:
    pairs = _Centred(known_y, known_x, fewest=3)
    residuals = pairs.y - per_cell(pairs.slope()) * pairs.x
    return pairs.result(np.sqrt(pairs.total(np.square(residuals)) / (pairs.count - 2)))


@builtin("FORECAST")
@builtin("FORECAST.LINEAR", XLFN)
def forecast(x: Nums, known_y: BatchedRange, known_x: BatchedRange) -> Cells:
    pairs = _Centred(known_y, known_x)
    gradient = pairs.slope()
    start = pairs.mean_y - gradient * pairs.mean_x
    return pairs.spoil(start[..., None, None] + gradient[..., None, None] * x)
