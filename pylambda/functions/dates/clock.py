"""Times of day."""

import datetime

from pylambda.functions.closed_forms import Result, closed_form, trunc
from pylambda.functions.dates.calendar import serial_of
from pylambda.functions.dates.serials import floored, outside, refuse
from pylambda.functions.kinds import Nums, Single
from pylambda.functions.registry import builtin
from pylambda.functions.repeats import once_each
from pylambda.values.dates import SECONDS_A_DAY, Whole
from pylambda.values.errors import VALUE, Fault
from pylambda.values.scalars import describe
from pylambda.values.text_to_date import parse_moment

_TOO_LARGE = 32_768


@closed_form("TIME")
def time(hour: Nums, minute: Nums, second: Nums) -> Result:
    total = trunc(hour) * 3600.0 + trunc(minute) * 60.0 + trunc(second)
    invalid = (total < 0) | (hour >= _TOO_LARGE) | (minute >= _TOO_LARGE) | (second >= _TOO_LARGE)
    why = "the time is negative, or a part of it is over 32,767"
    return refuse(invalid, total % SECONDS_A_DAY / SECONDS_A_DAY, why)


def _seconds(serial_number: Nums) -> Whole:
    """Since midnight, to the nearest."""
    return floored((serial_number - floored(serial_number)) * SECONDS_A_DAY + 0.5)


@closed_form("HOUR")
def hour_of(serial_number: Nums) -> Result:
    return refuse(outside(serial_number), _seconds(serial_number) // 3600 % 24)


@closed_form("MINUTE")
def minute_of(serial_number: Nums) -> Result:
    return refuse(outside(serial_number), _seconds(serial_number) // 60 % 60)


@closed_form("SECOND")
def second_of(serial_number: Nums) -> Result:
    return refuse(outside(serial_number), _seconds(serial_number) % 60)


@builtin("TIMEVALUE", exact=(str,), shortcut=once_each("TIMEVALUE"))
def time_value(time_text: Single) -> float:
    moment = parse_moment(time_text) if type(time_text) is str else None
    if moment is None:
        raise Fault(VALUE, f"{describe(time_text)} is not the text of a time")
    return moment.time % 1.0


@builtin("NOW", volatile=True)
def now() -> float:
    moment = datetime.datetime.now()
    midnight = datetime.datetime.combine(moment, datetime.time())
    return serial_of(moment) + round((moment - midnight).total_seconds(), 2) / SECONDS_A_DAY
