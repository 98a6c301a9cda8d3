"""The annuity functions for plain numbers, as a loan that is recast each period calls them.

They take the same steps as `annuities`, and defer its special cases, such as a rate of 0.
"""

from math import exp, expm1, log, log1p, nan
from math import pow as power


def future_value(rate: float, nper: float, pmt: float, pv: float = 0.0, type: float = 0.0) -> float:
    growth = power(1.0 + rate, nper)
    return 0.0 - (pv * growth + (pmt * (1.0 + rate) if type else pmt) * ((growth - 1.0) / rate))


def present_value(
    rate: float, nper: float, pmt: float, fv: float = 0.0, type: float = 0.0
) -> float:
    owed = future_value(rate, nper, pmt, 0.0, type) - fv
    return owed / power(1.0 + rate, nper) if rate != -1.0 else nan


def payment(rate: float, nper: float, pv: float, fv: float = 0.0, type: float = 0.0) -> float:
    exponent = -nper * log1p(rate)
    owed = pv + fv * exp(exponent)
    return 0.0 - owed / (-expm1(exponent) / rate) / (1.0 + rate if type else 1.0)


def _is_usual_period(per: float, nper: float, type: float) -> bool:
    """Within the term, and not a first payment that is made before any interest is due."""
    return 1.0 <= per < nper + 1.0 and not (type and per == 1.0)


def interest_payment(
    rate: float, per: float, nper: float, pv: float, fv: float = 0.0, type: float = 0.0
) -> float:
    if not _is_usual_period(per, nper, type):
        return nan
    force = -log1p(rate)
    left, whole = expm1((nper - per + 1.0) * force) / rate, expm1(nper * force) / rate
    return 0.0 - rate * ((pv + fv) * left / whole - fv) / (1.0 + rate if type else 1.0)


def principal_payment(
    rate: float, per: float, nper: float, pv: float, fv: float = 0.0, type: float = 0.0
) -> float:
    if not _is_usual_period(per, nper, type):
        return nan
    force = -log1p(rate)
    share = exp((nper - per) * force) * (expm1(force) / rate)
    return 0.0 - (pv + fv) * share / (expm1(nper * force) / rate) / (1.0 + rate if type else 1.0)


def number_of_periods(
    rate: float, pmt: float, pv: float, fv: float = 0.0, type: float = 0.0
) -> float:
    paid = pmt * (1.0 + rate) if type else pmt
    return log((paid - fv * rate) / (paid + pv * rate)) / log1p(rate)
