"""The time between two dates."""

from collections.abc import Callable

from pylambda.functions.closed_forms import Result, closed_form, toolpak_form
from pylambda.functions.dates import plain
from pylambda.functions.dates.serials import day_from, floored, outside, refuse, truncated
from pylambda.functions.kinds import Flags, Nums, StrictNums, Text
from pylambda.functions.registry import XLFN
from pylambda.values.dates import Whole, civil, day_of, either
from pylambda.values.day_counts import days_360_european, days_360_nasd, year_fraction
from pylambda.values.errors import NUM, Fault


@closed_form("DAYS", XLFN)
def days(end_date: Nums, start_date: Nums) -> Result:
    return refuse(outside(end_date) | outside(start_date), floored(end_date) - floored(start_date))


@closed_form("DAYS360")
def days_360(start_date: Nums, end_date: Nums, method: Flags | bool = False) -> Result:
    start, end = day_from(start_date), day_from(end_date)
    counted = days_360_nasd(start, end)
    if method is not False:
        counted = either(method != 0, days_360_european(start, end), counted)
    return refuse(outside(start_date) | outside(end_date), counted)


@toolpak_form("YEARFRAC", floats=plain.years_between)
def years_between(
    start_date: StrictNums, end_date: StrictNums, basis: StrictNums | float = 0.0
) -> Result:
    first, second, bases = day_from(start_date), day_from(end_date), truncated(basis)
    start, end = either(first < second, first, second), either(first < second, second, first)
    years = year_fraction(start, end, bases)
    invalid = outside(start_date) | outside(end_date) | (basis < 0) | (basis >= 5)
    return refuse(invalid, years, "a date is outside the calendar, or the basis is not 0 to 4")


def _whole_months(start: Whole, end: Whole) -> Whole:
    (year1, month1, date1), (year2, month2, date2) = civil(start), civil(end)
    return 12 * (year2 - year1) + month2 - month1 - (date2 < date1)


def _days_past_months(start: Whole, end: Whole) -> Whole:
    """Negative after some short months, as in Excel."""
    date1, (year2, month2, date2) = civil(start)[2], civil(end)
    return end - day_of(year2, month2 - (date2 < date1), date1)


def _days_past_years(start: Whole, end: Whole) -> Whole:
    """Both dates move back until the start is the 1st, and are then counted in its year."""
    year, month1, date1 = civil(start)
    _, month2, date2 = civil(end - date1 + 1)
    return day_of(year + (month2 < month1), month2, date2) - day_of(year, month1, 1)


_UNITS: dict[str, Callable[[Whole, Whole], Whole]] = {
    "D": lambda start, end: end - start,
    "M": _whole_months,
    "Y": lambda start, end: _whole_months(start, end) // 12,
    "MD": _days_past_months,
    "YM": lambda start, end: _whole_months(start, end) % 12,
    "YD": _days_past_years,
}


@closed_form("DATEDIF", quick=plain.difference)
def date_difference(start_date: Nums, end_date: Nums, unit: Text) -> Result:
    count = _UNITS.get(unit.upper())
    if count is None:
        raise Fault(NUM, f"the unit is not one of {', '.join(_UNITS)}")
    start, end = day_from(start_date), day_from(end_date)
    invalid = outside(start_date) | outside(end_date) | (start > end)
    return refuse(invalid, count(start, end), "a date is outside the calendar, or the end is first")
