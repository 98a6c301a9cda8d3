"""Bessel functions, by the approximations that give Excel's values, good to 5 places or more.

Orders 0 and 1 are the classic fits: Hart's for J and Y, and Abramowitz and Stegun's (9.8) for I
and K. Higher orders follow by recurrence, downwards where upwards would be unstable. That
recurrence starts where Excel's does, so from order 2 up, I loses digits once x is past about 40.
"""

import math
from collections.abc import Callable, Sequence
from typing import Final

lazy from scipy import special

from pylambda.functions.closed_forms import toolpak
from pylambda.functions.kinds import StrictNum
from pylambda.values.errors import NUM, Fault

_TWO_OVER_PI: Final = 0.636619772
_WAVES_FROM: Final = 8.0
_HIGHEST_RECURRENCE: Final = 1000
_RESCALE_AT: Final = 1e10

# Each table has the coefficients for order 0, then those for order 1, lowest power first.
# fmt: off
_J_ABOVE: Final = (
    (57568490574.0, -13362590354.0, 651619640.7, -11214424.18, 77392.33017, -184.9052456),
    (72362614232.0, -7895059235.0, 242396853.1, -2972611.439, 15704.48260, -30.16036606),
)
_J_BELOW: Final = (
    (57568490411.0, 1029532985.0, 9494680.718, 59272.64853, 267.8532712, 1.0),
    (144725228442.0, 2300535178.0, 18583304.74, 99447.43394, 376.9991397, 1.0),
)
_Y_ABOVE: Final = (
    (-2957821389.0, 7062834065.0, -512359803.6, 10879881.29, -86327.92757, 228.4622733),
    (-4.900604943e12, 1.275274390e12, -5.153438139e10, 7.349264551e8, -4.237922726e6, 8511.937935),
)
_Y_BELOW: Final = (
    (40076544269.0, 745249964.8, 7189466.438, 47447.26470, 226.1030244, 1.0),
    (2.499580570e13, 4.244419664e11, 3.733650367e9, 2.245904002e7, 102042.605, 354.9632885, 1.0),
)
_PHASE: Final = (0.785398164, 2.356194491)
_IN_PHASE: Final = (
    (1.0, -1.098628627e-3, 2.734510407e-5, -2.073370639e-6, 2.093887211e-7),
    (1.0, 1.83105e-3, -3.516396496e-5, 2.457520174e-6, -2.40337019e-7),
)
# Excel's saved values of J1 show that it has the third coefficient twice.
_J_IN_PHASE: Final = (_IN_PHASE[0], (*_IN_PHASE[1][:3], *_IN_PHASE[1][2:]))
_OUT_OF_PHASE: Final = (
    (-1.562499995e-2, 1.430488765e-4, -6.911147651e-6, 7.621095161e-7, -9.34935152e-8),
    (0.04687499995, -2.002690873e-4, 8.449199096e-6, -8.8228987e-7, 1.05787412e-7),
)
_I_NEAR: Final = (
    (1.0, 3.5156229, 3.0899424, 1.2067492, 0.2659732, 0.0360768, 0.0045813),
    (0.5, 0.87890594, 0.51498869, 0.15084934, 0.02658733, 0.00301532, 0.00032411),
)
_I_FAR: Final = (
    (0.39894228, 0.01328592, 0.00225319, -0.00157565, 0.00916281, -0.02057706, 0.02635537,
     -0.01647633, 0.00392377),
    (0.39894228, -0.03988024, -0.00362018, 0.00163801, -0.01031555, 0.02282967, -0.02895312,
     0.01787654, -0.00420059),
)
_K_NEAR: Final = (
    (-0.57721566, 0.42278420, 0.23069756, 0.03488590, 0.00262698, 0.00010750, 0.0000074),
    (1.0, 0.15443144, -0.67278579, -0.18156897, -0.01919402, -0.00110404, -0.00004686),
)
_K_FAR: Final = (
    (1.25331414, -0.07832358, 0.02189568, -0.01062446, 0.00587872, -0.00251540, 0.00053208),
    (1.25331414, 0.23498619, -0.03655620, 0.01504268, -0.00780353, 0.00325614, -0.00068245),
)
# fmt: on


def _polynomial(coefficients: Sequence[float], x: float) -> float:
    value = 0.0
    for coefficient in reversed(coefficients):
        value = value * x + coefficient
    return value


def _wave(x: float, order: int, in_phase: Sequence[float]) -> complex:
    """J + iY, far from the origin."""
    z = _WAVES_FROM / x
    size = complex(_polynomial(in_phase, z * z), z * _polynomial(_OUT_OF_PHASE[order], z * z))
    angle = x - _PHASE[order]
    return math.sqrt(_TWO_OVER_PI / x) * size * complex(math.cos(angle), math.sin(angle))


def _low_j(x: float, order: int) -> float:
    if x >= _WAVES_FROM:
        return _wave(x, order, _J_IN_PHASE[order]).real
    return x**order * _polynomial(_J_ABOVE[order], x * x) / _polynomial(_J_BELOW[order], x * x)


def _low_y(x: float, order: int) -> float:
    if x >= _WAVES_FROM:
        return _wave(x, order, _IN_PHASE[order]).imag
    ratio = _polynomial(_Y_ABOVE[order], x * x) / _polynomial(_Y_BELOW[order], x * x)
    return x**order * ratio + _TWO_OVER_PI * (_low_j(x, order) * math.log(x) - order / x)


def _low_i(x: float, order: int) -> float:
    if x < 3.75:
        return x**order * _polynomial(_I_NEAR[order], (x / 3.75) ** 2)
    return math.exp(x) / math.sqrt(x) * _polynomial(_I_FAR[order], 3.75 / x)


def _low_k(x: float, order: int) -> float:
    if x > 2:
        return math.exp(-x) / math.sqrt(x) * _polynomial(_K_FAR[order], 2 / x)
    logarithmic = (2 * order - 1) * (math.log(x) - math.log(2)) * _low_i(x, order)
    return logarithmic + _polynomial(_K_NEAR[order], x * x / 4) / x**order


def _upwards(low: Callable[[float, int], float], sign: int, x: float, order: int) -> float:
    if order < 2:
        return low(x, order)
    before, value = low(x, 0), low(x, 1)
    for step in range(1, order):
        before, value = value, 2 * step / x * value + sign * before
    return value


def _downwards(sign: int, x: float, start: int) -> list[float]:
    """Miller's method: the orders from 0 up, all too large by one unknown factor."""
    values = [0.0, 1.0]
    for step in range(start, 0, -1):
        values.append(2 * step / x * values[-1] + sign * values[-2])
        if abs(values[-1]) > _RESCALE_AT:
            values = [value / abs(values[-1]) for value in values]
    return values[::-1]


def _j(x: float, order: int) -> float:
    if order < 2 or x > order:
        return _upwards(_low_j, -1, x, order)
    values = _downwards(-1, x, (order + math.isqrt(40 * order)) // 2 * 2)
    return values[order] / (values[0] + 2 * sum(values[2:-2:2]))


def _i(x: float, order: int) -> float:
    if order < 2:
        return _low_i(x, order)
    values = _downwards(1, x, 2 * (order + math.isqrt(40 * order)))
    return values[order] / values[0] * _low_i(x, 0)


def _declare(name: str, method: Callable[[float, int], float], has_pole: bool) -> None:
    @toolpak(name)
    def body(x: StrictNum, n: StrictNum) -> float:
        if n < 0 or (has_pole and x <= 0):
            raise Fault(NUM, "the order is negative, or x is outside the function's domain")
        order = int(n)
        if x == 0 and order:
            return 0.0
        if order > _HIGHEST_RECURRENCE:
            return float(getattr(special, f"{name[-1].lower()}v")(float(order), x))
        return method(abs(x), order) * (-1 if x < 0 and order % 2 else 1)


_declare("BESSELJ", _j, has_pole=False)
_declare("BESSELI", _i, has_pole=False)
_declare("BESSELY", lambda x, order: _upwards(_low_y, -1, x, order), has_pole=True)
_declare("BESSELK", lambda x, order: _upwards(_low_k, 1, x, order), has_pole=True)
