"""The commonest date functions for plain numbers, from a table of when the months begin.

A schedule calls them one date at a time. Outside the table they give NaN or raise, and so defer.
"""

from bisect import bisect_right
from math import nan
from typing import Any, Final

import numpy as np

from pylambda.functions.dates.serials import HALF_A_SECOND
from pylambda.values.dates import day_of, epoch, weekday

_FIRST_YEAR: Final = 1905  # inside both date systems
_MONTHS: Final = 12 * 300
_STARTS: Final[list[float]] = day_of(_FIRST_YEAR, np.arange(1, _MONTHS + 2), 1.0).tolist()
_FIRST, _END = _STARTS[0], _STARTS[-1]
_MOST_DAYS: Final = 300  # that may be taken off a day in the table, and leave a date


def _month(day: float) -> int:
    """The place in the table of the month that has this day."""
    if not _FIRST <= day < _END:
        raise ValueError("the day is outside the table")
    return bisect_right(_STARTS, day) - 1


def year(serial: float) -> float:
    return float(_month((serial + HALF_A_SECOND) // 1 + epoch()) // 12 + _FIRST_YEAR)


def month(serial: float) -> float:
    return _month((serial + HALF_A_SECOND) // 1 + epoch()) % 12 + 1.0


def day_of_month(serial: float) -> float:
    day = (serial + HALF_A_SECOND) // 1 + epoch()
    return day - _STARTS[_month(day)] + 1


def date(year: float, month: float, day: float) -> float:
    at = (year // 1 - _FIRST_YEAR) * 12 + month // 1 - 1
    if 1900 <= year <= 3000 and 0 <= at < _MONTHS and -_MOST_DAYS < day < 50 * _MOST_DAYS:
        return _STARTS[int(at)] + day // 1 - 1 - epoch()
    return nan


def eomonth(start: float, months: float) -> float:
    shift = epoch()
    at = _month(start // 1 + shift) + int(months)
    return _STARTS[at + 1] - 1 - shift if 0 <= at < _MONTHS else nan


def edate(start: float, months: float) -> float:
    shift = epoch()
    now = _month(day := start // 1 + shift)
    if not 0 <= (at := now + int(months)) < _MONTHS:
        return nan
    return min(_STARTS[at] + day - _STARTS[now], _STARTS[at + 1] - 1) - shift


def day_of_week(serial: float, return_type: float = 1.0) -> float:
    day = (serial + HALF_A_SECOND) // 1 + epoch()
    if _FIRST <= day < _END and return_type in (1, 2):
        return float(weekday(day + (return_type == 1)) + 1)
    return nan


def difference(start: Any, end: Any, unit: Any) -> float | None:
    """DATEDIF's quick form, for whole months and years."""
    if type(start) is not float or type(end) is not float or unit not in ("M", "m", "Y", "y"):
        return None
    shift = epoch()
    if not _FIRST <= (start := start // 1 + shift) <= (end := end // 1 + shift) < _END:
        return None
    first, last = _month(start), _month(end)
    months = last - first - (end - _STARTS[last] < start - _STARTS[first])
    return float(months if unit in "Mm" else months // 12)


def workday(start: float, days: float) -> float:
    """Without holidays, and with the usual weekend."""
    if not _FIRST <= (day := start // 1 + epoch()) < _END or not 1 <= abs(days) < _MOST_DAYS:
        return nan
    steps, within = int(days), weekday(day)
    from_day = within if within < 5 else 4 if steps > 0 else 7
    weeks, rest = divmod(from_day % 7 + steps, 5)
    return float(start // 1 - within + 7 * (weeks + from_day // 7) + rest)


def workdays(start: float, end: float) -> float:
    """Without holidays, and with the usual weekend."""
    shift = epoch()
    if not _FIRST <= (first := start // 1 + shift) <= (last := end // 1 + shift) < _END:
        return nan
    before = weekday(first)
    weeks, rest = divmod(before + last + 1 - first, 7)
    return float(5 * weeks + min(rest, 5) - min(before, 5))
