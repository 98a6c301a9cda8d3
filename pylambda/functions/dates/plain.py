"""The commonest date functions for plain numbers, from a table of when the months begin.

A schedule calls them one date at a time. Outside the table they give NaN, and so defer.
"""

from math import floor, nan, trunc
from typing import Any, Final

import numpy as np

from pylambda.functions.dates.serials import HALF_A_SECOND
from pylambda.values.dates import SHORTEST_MONTH, day_of, epoch, weekday
from pylambda.values.day_counts import year_fraction

_FIRST_YEAR: Final = 1905  # inside both date systems
_MONTHS: Final = 12 * 300
_STARTS: Final[list[int]] = day_of(_FIRST_YEAR, np.arange(1, _MONTHS + 2), 1).tolist()
_FIRST, _END = _STARTS[0], _STARTS[-1]
# For each day in the table, the place of its month.
_MONTH_OF: Final = np.arange(-1, _MONTHS, dtype=np.int16).repeat(np.diff([0, *_STARTS])).data
_MOST_DAYS: Final = 300  # that may be taken off a day in the table, and leave a date
_UNITS: Final = ("Y", "y", "M", "m", "D", "d")


def year(serial: float) -> float:
    day = floor(serial + HALF_A_SECOND) + epoch()
    return float(_MONTH_OF[day] // 12 + _FIRST_YEAR) if _FIRST <= day < _END else nan


def month(serial: float) -> float:
    day = floor(serial + HALF_A_SECOND) + epoch()
    return _MONTH_OF[day] % 12 + 1.0 if _FIRST <= day < _END else nan


def day_of_month(serial: float) -> float:
    day = floor(serial + HALF_A_SECOND) + epoch()
    return day - _STARTS[_MONTH_OF[day]] + 1.0 if _FIRST <= day < _END else nan


def date(year: float, month: float, day: float) -> float:
    at, days = (floor(year) - _FIRST_YEAR) * 12 + floor(month) - 1, floor(day)
    if 1900.0 <= year <= 3000.0 and 0 <= at < _MONTHS and -_MOST_DAYS < days < 50 * _MOST_DAYS:
        return _STARTS[at] + days - epoch() - 1.0
    return nan


def eomonth(start: float, months: float) -> float:
    day = floor(start) + (shift := epoch())
    if _FIRST <= day < _END and 0 <= (at := _MONTH_OF[day] + trunc(months)) < _MONTHS:
        return _STARTS[at + 1] - shift - 1.0
    return nan


def edate(start: float, months: float) -> float:
    day = floor(start) + (shift := epoch())
    if _FIRST <= day < _END and 0 <= (at := (now := _MONTH_OF[day]) + trunc(months)) < _MONTHS:
        same, last = _STARTS[at] + day - _STARTS[now], _STARTS[at + 1] - 1
        return float((same if same < last else last) - shift)
    return nan


def day_of_week(serial: float, return_type: float = 1.0) -> float:
    day = floor(serial + HALF_A_SECOND) + epoch()
    if _FIRST <= day < _END and return_type in (1.0, 2.0):
        return float(weekday(day + (return_type == 1.0)) + 1)
    return nan


def week_number(serial: float, return_type: float = 1.0) -> float:
    day = floor(serial) + epoch()
    if not _FIRST <= day < _END or return_type not in (1.0, 2.0):
        return nan
    new_year = _STARTS[_MONTH_OF[day] // 12 * 12]
    return float((day - new_year + weekday(new_year + (return_type == 1.0))) // 7 + 1)


def years_between(start: float, end: float, basis: float = 0.0) -> float:
    first, last = floor(start) + (shift := epoch()), floor(end) + shift
    if not _FIRST <= first <= last < _END or not 0.0 <= basis < 5.0:
        return nan
    if basis == 0.0:
        month1, month2 = _MONTH_OF[first], _MONTH_OF[last]
        date1, date2 = first - _STARTS[month1] + 1, last - _STARTS[month2] + 1
        if date1 < SHORTEST_MONTH:  # only a start near a month's end moves either date
            return (30 * (month2 - month1) + date2 - date1) / 360
    return float(year_fraction(first, last, floor(basis)))


def difference(start: Any, end: Any, unit: Any) -> float | None:
    """DATEDIF's quick form, for whole days, months and years."""
    if type(start) is not float or type(end) is not float or unit not in _UNITS:
        return None
    shift = epoch()
    if not _FIRST <= (start := floor(start) + shift) <= (end := floor(end) + shift) < _END:
        return None
    if unit in "Dd":
        return float(end - start)
    first, last = _MONTH_OF[start], _MONTH_OF[end]
    months = last - first - (end - _STARTS[last] < start - _STARTS[first])
    return float(months if unit in "Mm" else months // 12)
