"""Loans and savings with equal payments."""

from math import nan
from typing import Final

from pylambda.functions.closed_forms import (
    Number,
    Result,
    ceil,
    closed_form,
    exp,
    expm1,
    log,
    log1p,
    power,
    refuse,
    toolpak_form,
    trunc,
)
from pylambda.functions.finance import plain
from pylambda.functions.finance.solving import NO_RATE, secant
from pylambda.functions.kinds import Nums, StrictNums
from pylambda.values.dates import either
from pylambda.values.errors import DIV0

_ALL_LOST: Final = "the rate is -100%"
_NO_SUCH_PERIOD: Final = "the rate is -100% or less, or the loan has no such period"
_SAME_ROOT: Final = 1e-6
_NEAR_ALL_LOST: Final = -1 + 1e-7


def _over_rate(amount: Number, rate: Number, limit: Number) -> Number:
    """`amount / rate`, or its limit where the rate is 0."""
    is_zero = rate == 0
    return either(is_zero, limit, amount / (rate + is_zero))


def annuity(rate: Number, periods: Number) -> Number:
    """What 1 at the end of each period is worth now."""
    return _over_rate(-expm1(-periods * log1p(rate)), rate, periods)


def discounted(rate: Number, periods: Number) -> Number:
    """What 1 is worth now, if it is paid after this many periods."""
    return exp(-periods * log1p(rate))


def _head_start(rate: Number, type: Number) -> Number:
    """How much more a payment is worth if it is made when the period begins."""
    return 1 + rate * (type != 0)


def _final_balance(rate: Number, nper: Number, pmt: Number, pv: Number, type: Number) -> Number:
    growth = power(1 + rate, nper)
    return pv * growth + pmt * _head_start(rate, type) * _over_rate(growth - 1, rate, nper)


@closed_form("FV", floats=plain.future_value)
def future_value(
    rate: Nums, nper: Nums, pmt: Nums, pv: Nums | float = 0.0, type: Nums | float = 0.0
) -> Result:
    value = 0.0 - _final_balance(rate, nper, pmt, pv, type)
    return refuse((rate == -1) & (nper < 0), value, _ALL_LOST, DIV0)


@closed_form("PV", floats=plain.present_value)
def present_value(
    rate: Nums, nper: Nums, pmt: Nums, fv: Nums | float = 0.0, type: Nums | float = 0.0
) -> Result:
    value = (0.0 - fv - _final_balance(rate, nper, pmt, 0.0, type)) / power(1 + rate, nper)
    return refuse(rate == -1, value, _ALL_LOST, DIV0)


def _payment(rate: Number, nper: Number, pv: Number, fv: Number, type: Number) -> Number:
    owed = pv + fv * discounted(rate, nper)
    return 0.0 - owed / annuity(rate, nper) / _head_start(rate, type)


@closed_form("PMT", floats=plain.payment)
def payment(
    rate: Nums, nper: Nums, pv: Nums, fv: Nums | float = 0.0, type: Nums | float = 0.0
) -> Result:
    why = "the rate is -100% or less, or there are no periods"
    return refuse((rate <= -1) | (nper == 0), _payment(rate, nper, pv, fv, type), why)


def _lacks_period(rate: Number, per: Number, nper: Number) -> Number:
    return (rate <= -1) | (per < 1) | (per >= nper + 1)


@closed_form("IPMT", floats=plain.interest_payment)
def interest_payment(
    rate: Nums, per: Nums, nper: Nums, pv: Nums, fv: Nums | float = 0.0, type: Nums | float = 0.0
) -> Result:
    balance = (pv + fv) * annuity(rate, nper - per + 1) / annuity(rate, nper) - fv
    interest = either((per == 1) & (type != 0), 0.0, 0.0 - rate * balance / _head_start(rate, type))
    return refuse(_lacks_period(rate, per, nper), interest, _NO_SUCH_PERIOD)


def _principal(
    rate: Number, nper: Number, pv: Number, fv: Number, first: Number, last: Number, type: Number
) -> Number:
    """What the payments from `first` to `last` repay. One made at once bears no interest."""
    at_once = (first == 1) & (type != 0)
    share = discounted(rate, nper - last) * annuity(rate, last - first + 1 - at_once)
    repaid = 0.0 - (pv + fv) * share / annuity(rate, nper) / _head_start(rate, type)
    return repaid if at_once is False else repaid + at_once * _payment(rate, nper, pv, fv, type)


@closed_form("PPMT", floats=plain.principal_payment)
def principal_payment(
    rate: Nums, per: Nums, nper: Nums, pv: Nums, fv: Nums | float = 0.0, type: Nums | float = 0.0
) -> Result:
    repaid = _principal(rate, nper, pv, fv, per, per, type)
    return refuse(_lacks_period(rate, per, nper), repaid, _NO_SUCH_PERIOD)


def _declare_cumulative(name: str, is_interest: bool) -> None:
    @toolpak_form(name)
    def body(
        rate: StrictNums,
        nper: StrictNums,
        pv: StrictNums,
        start_period: StrictNums,
        end_period: StrictNums,
        type: StrictNums,
    ) -> Result:
        first, last = ceil(start_period), trunc(end_period)
        total = _principal(rate, nper, pv, 0.0, first, last, type)
        if is_interest:
            total = (last - first + 1) * _payment(rate, nper, pv, 0.0, type) - total
        invalid = (start_period < 1) | (start_period > end_period) | (end_period > nper)
        invalid = invalid | (rate <= 0) | (pv <= 0) | ((type != 0) & (type != 1))
        why = "the rate or loan is not positive, the periods are not its own, or type is not 0 or 1"
        return refuse(invalid, total, why)


_declare_cumulative("CUMIPMT", is_interest=True)
_declare_cumulative("CUMPRINC", is_interest=False)


@closed_form("NPER", floats=plain.number_of_periods)
def number_of_periods(
    rate: Nums, pmt: Nums, pv: Nums, fv: Nums | float = 0.0, type: Nums | float = 0.0
) -> Result:
    paid, is_free = pmt * _head_start(rate, type), rate == 0
    growth = log((paid - fv * rate) / (paid + pv * rate))
    periods = either(is_free, 0.0 - pv - fv, growth) / either(is_free, pmt, log1p(rate))
    periods = either(rate > -1, periods, nan)
    return refuse(is_free & (pmt == 0), periods, "there is no interest and no payment", DIV0)


@closed_form("RATE")
def interest_rate(
    nper: Nums,
    pmt: Nums,
    pv: Nums,
    fv: Nums | float = 0.0,
    type: Nums | float = 0.0,
    guess: Nums | float = 0.1,
) -> Result:
    """The search from the guess picks the root; a second one, exact near 0, refines it."""
    rough = secant(lambda rate: fv + _final_balance(rate, nper, pmt, pv, type), guess)
    fine = secant(lambda rate: pmt - _payment(rate, nper, pv, fv, type), rough)
    rate = either(abs(fine - rough) < _SAME_ROOT, fine, rough)
    found = (rate > _NEAR_ALL_LOST) & (nper > 0) & (guess > -1)
    return refuse(found == 0, rate, NO_RATE)


@closed_form("ISPMT")
def even_principal_interest(rate: Nums, per: Nums, nper: Nums, pv: Nums) -> Result:
    return refuse(nper == 0, pv * rate * (per / nper - 1), "there are no periods", DIV0)
