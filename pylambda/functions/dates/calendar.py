"""Making dates, taking them apart, and moving them by months."""

import datetime
from contextlib import suppress

import numpy as np

from pylambda.functions.closed_forms import Result, closed_form, toolpak_form
from pylambda.functions.dates import plain
from pylambda.functions.dates.serials import (
    HALF_A_SECOND,
    day_from,
    floored,
    outside,
    refuse,
    serial_from,
    truncated,
)
from pylambda.functions.kinds import Nums, Single, StrictNums
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.repeats import once_each
from pylambda.functions.text.characters import characters_of, padded, points_of
from pylambda.functions.text.forms import Declined
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.coercion import dereference
from pylambda.values.dates import (
    Whole,
    add_months,
    civil,
    day_of,
    days_in_month,
    either,
    end_of_month,
    epoch,
    weekday,
)
from pylambda.values.errors import VALUE, Fault
from pylambda.values.scalars import TEXT, describe
from pylambda.values.text_to_date import parse_moment

_LARGEST_PART = 32_767  # Excel holds DATE's parts in 16 bits
_ISO_WEEKS = 21
_ISO_DATE = "0000-00-00"
_BAD_TYPE = "the date is outside the calendar, or the return type is unknown"


@closed_form("DATE", floats=plain.date)
def date(year: Nums, month: Nums, day: Nums) -> Result:
    """Years below 1900 count from 1900."""
    years, months, days = floored(year), floored(month), floored(day)
    invalid = (years < 0) | (years > 9999) | (years + (months - 1) // 12 > 9999)
    invalid = invalid | (abs(months) >= _LARGEST_PART)
    days = either(abs(days) > _LARGEST_PART, _LARGEST_PART, days)
    return serial_from(day_of(years + 1900 * (years < 1900), months, days), invalid)


def _part(serial_number: Nums, index: int) -> Result:
    return refuse(outside(serial_number), civil(day_from(serial_number + HALF_A_SECOND))[index])


@closed_form("YEAR", floats=plain.year)
def year_of(serial_number: Nums) -> Result:
    return _part(serial_number, 0)


@closed_form("MONTH", floats=plain.month)
def month_of(serial_number: Nums) -> Result:
    return _part(serial_number, 1)


@closed_form("DAY", floats=plain.day_of_month)
def day_of_month(serial_number: Nums) -> Result:
    return _part(serial_number, 2)


@toolpak_form("EDATE", floats=plain.edate)
def edate(start_date: StrictNums, months: StrictNums) -> Result:
    return serial_from(add_months(day_from(start_date), truncated(months)), outside(start_date))


@toolpak_form("EOMONTH", floats=plain.eomonth)
def eomonth(start_date: StrictNums, months: StrictNums) -> Result:
    day = end_of_month(day_from(start_date), truncated(months))
    return serial_from(day, outside(start_date) | (day == 0))


def _week_start(return_type: Whole) -> tuple[Whole, Whole]:
    """The weekday on which weeks begin, and whether the type is none of 1, 2 and 11 to 17."""
    by_day = (return_type >= 11) & (return_type <= 17)
    start = by_day * (return_type - 11) + 6 * (return_type == 1)
    return start, (by_day | (return_type == 1) | (return_type == 2)) == 0


@closed_form("WEEKDAY", floats=plain.day_of_week)
def day_of_week(serial_number: Nums, return_type: Nums | float = 1.0) -> Result:
    style = truncated(return_type)
    start, unknown = _week_start(style)
    number = (weekday(day_from(serial_number + HALF_A_SECOND)) - start) % 7 + (style != 3)
    return refuse(outside(serial_number) | (unknown & (style != 3)), number, _BAD_TYPE)


def _iso_week(day: Whole) -> Whole:
    thursday = day - weekday(day) + 3
    return either(thursday < 1, 52, (thursday - day_of(civil(thursday)[0], 1, 1)) // 7 + 1)


@toolpak_form("WEEKNUM", floats=plain.week_number)
def week_number(serial_number: StrictNums, return_type: StrictNums | float = 1.0) -> Result:
    day, style = day_from(serial_number), truncated(return_type)
    start, unknown = _week_start(style)
    new_year = day_of(civil(day)[0], 1, 1)
    week = (day - new_year + (weekday(new_year) - start) % 7) // 7 + 1
    invalid = outside(serial_number) | (unknown & (style != _ISO_WEEKS))
    if (is_iso := style == _ISO_WEEKS) is not False:
        week = either(is_iso, _iso_week(day), week)
    return refuse(invalid, week, _BAD_TYPE)


@closed_form("ISOWEEKNUM", XLFN)
def iso_week_number(date: Nums) -> Result:
    return refuse(outside(date), _iso_week(day_from(date)))


def _iso_dates(texts: Array) -> Array:
    """Declines unless all are valid dates written as yyyy-mm-dd."""
    characters = characters_of(texts)
    if np.count_nonzero(characters.lengths != len(_ISO_DATE)):
        raise Declined
    digits = padded(*characters) - points_of(_ISO_DATE)
    if np.count_nonzero(digits > 9) or np.count_nonzero(digits[..., 4::3]):
        raise Declined
    year, month, day = (
        digits[..., start:end] @ 10 ** np.arange(end - start)[::-1]
        for start, end in ((0, 4), (5, 7), (8, 10))
    )
    valid = (
        (year >= 1904)
        & (month >= 1)
        & (month <= 12)
        & (day >= 1)
        & (day <= days_in_month(year, month))
    )
    if not valid.all():
        raise Declined
    return Array(day_of(year, month, day) - float(epoch())).flagged(texts.scalar)


def _date_values(arguments: list[Value]) -> Value | None:
    texts = dereference(arguments[0])
    if type(texts) is Array and texts.kind == TEXT:
        with suppress(Declined):
            return _iso_dates(texts)
    return once_each("DATEVALUE")(arguments)


@builtin("DATEVALUE", exact=(str,), shortcut=_date_values)
def date_value(date_text: Single) -> float:
    moment = parse_moment(date_text) if type(date_text) is str else None
    if moment is None:
        raise Fault(VALUE, f"{describe(date_text)} is not the text of a date")
    return float((moment.serial or 0) + moment.time // 1)


@builtin("TODAY", volatile=True)
def today() -> float:
    return serial_of(datetime.date.today())


def serial_of(moment: datetime.date) -> float:
    return float(day_of(moment.year, moment.month, moment.day) - epoch())
