"""Random numbers."""

import math
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from pylambda.functions.kinds import Cells, Flag, Int, Num, StrictNums
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Array, Floats, Shape, fail_where
from pylambda.values.batches import Value
from pylambda.values.errors import CALC, NUM, VALUE, Fault
from pylambda.values.limits import MAX_ROWS, reserve

if TYPE_CHECKING:
    from numpy.random import Generator


@cache
def _generator() -> Generator:
    return np.random.default_rng()


def _whole_between(low: Floats | float, high: Floats | float, shape: Shape) -> Floats:
    return np.minimum(low + np.floor(_generator().random(shape) * (high - low + 1)), high)


@builtin("RAND", volatile=True)
def rand() -> float:
    return _generator().random()


def _between_scalars(arguments: list[Value]) -> float | None:
    bottom, top = arguments
    if type(bottom) is not float or type(top) is not float or not 1 <= top - bottom < 2**53:
        return None
    low, high = math.ceil(bottom), math.floor(top)
    return float(low + int(rand() * (high - low + 1)))


@builtin("RANDBETWEEN", volatile=True, shortcut=_between_scalars)
def randbetween(bottom: StrictNums, top: StrictNums) -> Cells:
    low = np.ceil(bottom) + 0.0
    high = np.maximum(np.floor(top), low)
    drawn = _whole_between(low, high, high.shape)
    return fail_where(bottom > top, drawn, NUM, "the bottom is above the top")


@builtin("RANDARRAY", XLFN, volatile=True)
def randarray(
    rows: Int = 1, columns: Int = 1, min: Num = 0.0, max: Num = 1.0, whole_number: Flag = False
) -> Array:
    if not (0 <= rows <= MAX_ROWS and 0 <= columns <= MAX_ROWS):
        raise Fault(VALUE, "the size is out of range")
    if rows == 0 or columns == 0:
        raise Fault(CALC, "the array would be empty")
    if min > max or not np.isfinite(max - min):
        raise Fault(VALUE, "the bounds are out of order or too far apart")
    shape = (rows, columns)
    reserve(shape)
    if not whole_number:
        return Array(min + _generator().random(shape) * (max - min))
    if not (min.is_integer() and max.is_integer()):
        raise Fault(VALUE, "the bounds must be whole numbers")
    return Array(_whole_between(min, max, shape))
