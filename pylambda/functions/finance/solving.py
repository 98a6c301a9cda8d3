"""Finding rates. Where there are several, or none is near, the method decides the answer.

The steps and tolerances are those that reproduce Excel's saved results.
"""

from collections.abc import Callable, Iterator
from math import inf, nan, nextafter
from typing import Any, Final

import numpy as np

from pylambda.functions.closed_forms import Number, larger
from pylambda.values.dates import either

NO_RATE: Final = "no rate was found; try another guess"

_FIRST_STEP: Final = 1e-3
_LAST_STEP: Final = 1e-7
_MOST_STEPS: Final = 100
_NARROW: Final = 7e-9
_SMALL_SHARE: Final = 2e-8
_LARGEST_RATE: Final = 1e15


def secant(function: Callable[[Number], Number], start: Number) -> Number:
    """A root of the function, or NaN. On planes each element stops as it would alone."""
    previous, before = start, function(start)
    point = start + either(before > 0, _FIRST_STEP, -_FIRST_STEP)
    root: Number = nan
    for _ in range(_MOST_STEPS):
        value = function(point)
        step = value * (point - previous) / (value - before)
        # A slope taken from far away can make a step tiny with no root near, so take it again.
        is_tiny, is_local = abs(step) < _LAST_STEP, abs(point - previous) < 2 * _FIRST_STEP
        found = is_tiny & is_local
        previous, before, point = point, value, point - step + (is_tiny > is_local) * _FIRST_STEP
        if found is True:
            return point
        if found is not False:
            root = np.where(found, point, root)
            point = np.where(found, nan, point)
            if np.isnan(point).all():
                break
    return root


def _brackets(guess: float) -> Iterator[tuple[float, float]]:
    """Each begins with the end that is nearer the guess."""
    yield guess, 0.0
    rate = guess
    while 0 < rate < _LARGEST_RATE:
        yield rate, 2 * rate
        rate *= 2
    turn = -abs(guess) if abs(guess) < 1 else 0.0
    yield 0.0, turn
    yield turn, -1.0


def _bracket(worth: Callable[[Number], Number], guess: float) -> tuple[Number, Number, Any]:
    """The first over which the sign changes, or NaN, and whether it begins with a gain."""
    nears, fars, gains = nan, nan, False
    for near, far in _brackets(guess):
        is_gain = worth(near) > 0
        is_first = (nears != nears) & ((worth(max(far, nextafter(-1, inf))) > 0) != is_gain)
        nears, fars = either(is_first, near, nears), either(is_first, far, fars)
        gains = either(is_first, is_gain, gains)
        if not np.isnan(nears).any():
            break
    return nears, fars, gains


def bisect(worth: Callable[[Number], Number], guess: float, scale: Number) -> Number:
    """The rate at which cash flows of about this scale are worth nothing, or NaN.

    On planes each element stops as it would alone.
    """
    near, far, is_gain = _bracket(worth, guess)
    is_done = near != near
    for _ in range(_MOST_STEPS):
        middle = (near + far) / 2
        value = worth(middle)
        is_narrow = abs(far - middle) < _NARROW * larger(1.0, 1 + middle)
        is_done = is_done | (is_narrow & (abs(value) < _SMALL_SHARE * scale))
        if is_done is True or (is_done is not False and is_done.all()):
            break
        is_near = (value > 0) == is_gain
        near, far = either(is_near | is_done, middle, near), either(is_near > is_done, far, middle)
    # Over a long time the flows grow so much that rounding alone is more than the scale.
    return either(is_done | (middle > _NARROW - 1), middle, nan)
