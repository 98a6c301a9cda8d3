"""Series of unequal payments."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf, isfinite, nan
from typing import Any, Final

import numpy as np

from pylambda.functions.closed_forms import Number, refuse, toolpak
from pylambda.functions.finance.solving import NO_RATE, bisect, secant
from pylambda.functions.gathering import (
    Numbers,
    Outcome,
    PerLane,
    add_up,
    flat,
    per_cell,
    side_by_side,
)
from pylambda.functions.kinds import (
    BatchedRange,
    Cells,
    Num,
    Nums,
    Stack,
    StrictNum,
    StrictNums,
)
from pylambda.functions.lifting import AwkwardLanes
from pylambda.functions.registry import builtin
from pylambda.values.arrays import Array, Floats
from pylambda.values.batches import Value
from pylambda.values.dates import LAST_DAY, either
from pylambda.values.errors import DIV0, NUM, VALUE, Fault
from pylambda.values.limits import reserve
from pylambda.values.scalars import BLANK, LOGICAL, NUMBER, TEXT
from pylambda.values.small import small_numbers

_ONE_SIGN: Final = "there must be both a positive and a negative cash flow"
_USUAL_GUESS: Final = 0.1


def _flows(arguments: Sequence[Value]) -> tuple[Numbers, Any, Floats]:
    """With their count. Cells that hold no number take no period; zeros pad the shorter lanes."""
    numbers = Numbers(arguments)
    part = numbers.joined()
    if part.present is None:
        return numbers, numbers.count, part.values
    order = np.argsort(~part.present, axis=-1, kind="stable")
    return numbers, numbers.count, np.take_along_axis(part.filled(0.0), order, -1)


def _has_both_signs(flows: Floats) -> Any:
    return (flows > 0).any(-1) & (flows < 0).any(-1)


def _worth(rate: Floats, flows: Floats, times: Floats) -> Floats:
    """The present value of each lane's flows, at each rate."""
    flows, times = flows[..., None, None, :], times[..., None, None, :]
    *lanes, rows, columns = np.broadcast_shapes(rate.shape, flows.shape[:-1], times.shape[:-1])
    reserve((*lanes, rows, columns * times.shape[-1]))
    worth: Floats = add_up(np.where(flows == 0, 0.0, flows / (1 + rate[..., None]) ** times))
    return worth


def _npv_quickly(rate: Value, *values: Any) -> float | None:
    if type(rate) is not float or rate == -1:
        return None
    if len(values) == 1 and (plane := small_numbers(values[0])) is not None:
        flows = plane.ravel()
    elif {*map(type, values)} == {float}:
        flows = np.array(values)
    else:
        return None
    worth = float(add_up(flows / np.power(1 + rate, np.arange(1.0, len(flows) + 1))))
    return worth if isfinite(worth) else None


@builtin("NPV", quick=_npv_quickly)
def net_present_value(rate: Nums, *values: BatchedRange) -> Cells:
    outcome, _, flows = _flows(values)
    worth = _worth(rate, flows, np.arange(1.0, flows.shape[-1] + 1))
    return outcome.spoil(refuse(rate == -1, worth, "the rate is -100%", DIV0))


@builtin("MIRR")
def modified_rate_of_return(values: BatchedRange, finance_rate: Nums, reinvest_rate: Nums) -> Cells:
    outcome, count, flows = _flows([values])
    outcome.fail(~_has_both_signs(flows), DIV0, _ONE_SIGN)
    times, span = np.arange(float(flows.shape[-1])), np.asarray(count)[..., None, None] - 1.0
    gains = _worth(reinvest_rate, np.maximum(flows, 0), times) * (1 + reinvest_rate) ** span
    rate = (gains / _worth(finance_rate, np.maximum(-flows, 0), times)) ** (1 / span) - 1
    all_lost = (finance_rate == -1) | (reinvest_rate == -1)
    return outcome.spoil(refuse(all_lost, rate, "a rate is -100%", DIV0))


def _polynomial(last_first: Sequence[Number], discount: Number) -> Number:
    worth = 0.0
    for flow in last_first:
        worth = worth * discount + flow
    return worth


def _rate_by_secant(last_first: Sequence[Number], guess: float) -> Number:
    return 1 / secant(lambda discount: _polynomial(last_first, discount), 1 / (1 + guess)) - 1


def _rate_of_return(flows: Floats, guess: float) -> float:
    last_first = flows[::-1].tolist()
    with suppress(ZeroDivisionError):
        if (rate := float(_rate_by_secant(last_first, guess))) > -1:
            return rate
    rough: float = bisect(
        lambda rate: _polynomial(last_first, 1 / (1 + rate) if rate != -1 else inf),
        _USUAL_GUESS,
        float(abs(flows).max()),
    )
    with suppress(ZeroDivisionError):
        return rate if (rate := float(_rate_by_secant(last_first, rough))) > -1 else rough
    return rough


@builtin("IRR", empty_is_default=True)
def internal_rate_of_return(values: BatchedRange, guess: Num = _USUAL_GUESS) -> PerLane:
    outcome, _, flows = _flows([values])
    outcome.fail(guess <= -1, VALUE, "the guess is -100% or less")
    has_rate = _has_both_signs(flows)
    outcome.fail(~has_rate, NUM, _ONE_SIGN)
    if flows.ndim == 1:
        rates: Any = _rate_of_return(flows, guess)
    elif guess <= -1 or not has_rate.any():
        rates = np.zeros(flows.shape[:-1])
    else:
        rates = _rate_by_secant(list(np.moveaxis(flows, -1, 0)[::-1]), guess)
        for lane in zip(*np.nonzero(has_rate & ~(rates > -1))):
            rates[lane] = _rate_of_return(flows[lane], guess)
    outcome.fail(np.isnan(rates), NUM, NO_RATE)
    return outcome.result(rates)


def _dated_flows(values: Value, dates: Value, strict: bool) -> tuple[Floats, Floats]:
    """The flows and their times in years. `strict` refuses blanks, and then with #NUM!."""
    arrays = side_by_side([values, dates])
    for array in arrays:
        if array.lanes and array.kind != NUMBER:
            raise AwkwardLanes(~flat(array.where(NUMBER)).all(-1))
    for array in arrays:
        if (error := array.first_error()) is not None:
            raise Fault(error)
    for array in arrays:
        if array.kind != NUMBER and (
            strict or not (array.where(NUMBER) | array.where(BLANK)).all()
        ):
            raise Fault(NUM if strict else VALUE, "a cash flow or a date is not a number")
    flows, days = flat(arrays[0].floats()), np.floor(flat(arrays[1].floats()))
    if flows.shape[-1] != days.shape[-1]:
        raise Fault(NUM, "there must be one date for each cash flow")
    if arrays[0].has(BLANK):  # an unused row
        days = np.where(flat(arrays[0].where(BLANK)) & (days == 0), days[..., :1], days)
    first = days[..., :1]
    if (misdated := ((first < 0) | (days < first) | (days > LAST_DAY)).any(-1)).any():
        if days.ndim > 1:
            raise AwkwardLanes(misdated)
        raise Fault(NUM, "a date is before the first one, or outside the calendar")
    return flows, (days - first) / 365


@toolpak("XNPV")
def dated_net_present_value(rate: StrictNums, values: BatchedRange, dates: BatchedRange) -> Cells:
    worth = _worth(rate, *_dated_flows(values, dates, strict=True))
    result: Array = refuse(rate <= 0, worth, "the rate is not positive")
    return result


@toolpak("XIRR")
def dated_rate_of_return(
    values: BatchedRange, dates: BatchedRange, guess: StrictNum = _USUAL_GUESS
) -> PerLane:
    flows, years = np.broadcast_arrays(*_dated_flows(values, dates, strict=False))
    outcome = Outcome()
    outcome.fail(~_has_both_signs(flows), NUM, _ONE_SIGN)
    outcome.set_aside()
    before = -years * (flows != 0)
    # Close to -100% the sum overflows, and the latest flows decide its sign.
    overflow = add_up(flows * (before == before.min(-1, keepdims=True))) * inf
    plain: Any = float if flows.ndim == 1 else np.asarray

    def worth(rate: Number) -> Number:
        value = plain(add_up(flows * per_cell(1 + rate) ** before))
        return plain(either(value == value, value, overflow))

    rates = bisect(worth, guess or _USUAL_GUESS, plain(abs(flows).max(-1))) if guess > -1 else nan
    outcome.fail(rates != rates, NUM, NO_RATE)
    return outcome.result(rates)


@toolpak("FVSCHEDULE")
def scheduled_future_value(principal: StrictNums, schedule: Stack) -> Cells:
    outcome = Outcome()
    outcome.fail_on_errors(schedule)
    unusable = flat(schedule.where(TEXT) | schedule.where(LOGICAL)).any(-1)
    outcome.fail(unusable, VALUE, "a rate is not a number")
    return outcome.spoil(principal * flat(1 + schedule.floats()).prod(-1)[..., None, None])
