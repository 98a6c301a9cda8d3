"""Step functions, and the error function, which is a smooth one."""

import math

lazy from scipy import special

from pylambda.functions.closed_forms import Number, Result, toolpak_form
from pylambda.functions.kinds import StrictNums
from pylambda.functions.registry import XLFN


@toolpak_form("DELTA")
def delta(number1: StrictNums, number2: StrictNums | float = 0.0) -> Result:
    return 1.0 * (number1 == number2)


@toolpak_form("GESTEP")
def reaches_step(number: StrictNums, step: StrictNums | float = 0.0) -> Result:
    return 1.0 * (number >= step)


@toolpak_form("ERF.PRECISE", XLFN)
def error_function(x: StrictNums) -> Result:
    number: Number = x
    return math.erf(number) if type(number) is float else special.erf(number)


@toolpak_form("ERF")
def error_integral(lower_limit: StrictNums, upper_limit: StrictNums | None = None) -> Result:
    lower = error_function(lower_limit)
    return lower if upper_limit is None else error_function(upper_limit) - lower


@toolpak_form("ERFC")
@toolpak_form("ERFC.PRECISE", XLFN)
def complementary_error_function(x: StrictNums) -> Result:
    number: Number = x
    return math.erfc(number) if type(number) is float else special.erfc(number)
