"""Serial numbers and the calendar.

A *day* is a whole serial of the 1900 system, whichever system the workbook uses: day 1 is
1 January 1900, day 0 is "0 January", and day 60 is the 29 February that 1900 never had. Add
`epoch()` to a workbook's serial to get its day.

Every function here takes Python integers or NumPy integer arrays.
"""

from typing import Any, Final

import numpy as np

from pylambda.values.context import active

type Whole = Any  # an int, or an array of them

LAST_DAY: Final = 2_958_465  # 31 December 9999
SHORTEST_MONTH: Final = 28
SECONDS_A_DAY: Final = 86_400
MONTH_NAMES: Final = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip

_EPOCH_1904: Final = 1462
_FALSE_LEAP_DAY: Final = 60
_DAYS_SINCE_YEAR_0: Final = 693_899  # from 1 March of year 0 to 30 December 1899
_DAYS_IN_400_YEARS: Final = 146_097
_DAYS_IN_4_YEARS: Final = 1461


def epoch() -> int:
    """The day that serial 0 stands for in the running calculation."""
    context = active.context
    return _EPOCH_1904 if context is not None and context.host.date1904 else 0


def either(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`np.where` that leaves Python numbers as they are."""
    if type(condition) is bool:
        return if_true if condition else if_false
    return np.where(condition, if_true, if_false)


def civil(day: Whole) -> tuple[Whole, Whole, Whole]:
    """The year, month and day of the month."""
    early = day <= _FALSE_LEAP_DAY
    # Years are counted from March, so that a leap day comes last.
    quarters = 4 * (day + (day < _FALSE_LEAP_DAY) + _DAYS_SINCE_YEAR_0) + 3
    century = quarters // _DAYS_IN_400_YEARS
    quarters = (quarters - century * _DAYS_IN_400_YEARS) | 3
    year = quarters // _DAYS_IN_4_YEARS
    fifths = 5 * ((quarters - year * _DAYS_IN_4_YEARS) >> 2) + 2
    month = fifths // 153
    date = (fifths - month * 153) // 5 + 1
    next_year = month // 10
    year, month = 100 * century + year + next_year, month + 3 - 12 * next_year
    if early is False or (early is not True and not early.any()):
        return year, month, date
    zeroth = day == 0
    return year + zeroth, month - 11 * zeroth, date - 31 * zeroth + (day == _FALSE_LEAP_DAY)


def day_of(year: Whole, month: Whole, date: Whole) -> Whole:
    """The inverse of `civil`. Months and dates out of range carry over, as they do in DATE."""
    carried = (month - 3) // 12
    year, month = year + carried, month - 3 - 12 * carried
    century = year // 100
    first = (_DAYS_IN_4_YEARS * year >> 2) - century + (century >> 2) + (153 * month + 2) // 5
    first = first - _DAYS_SINCE_YEAR_0
    return first - (first < _FALSE_LEAP_DAY) + date - 1


def days_in_month(year: Whole, month: Whole) -> Whole:
    return day_of(year, month + 1, 1) - day_of(year, month, 1)


def add_months(day: Whole, months: Whole) -> Whole:
    """The same date that many months on, or that month's last day if it is shorter."""
    year, month, date = civil(day)
    same = day_of(year, month + months, date)
    if (date <= SHORTEST_MONTH) is True:
        return same
    last = day_of(year, month + months + 1, 0)
    return either(same < last, same, last)


def end_of_month(day: Whole, months: Whole = 0) -> Whole:
    year, month, _ = civil(day)
    return day_of(year, month + months + 1, 0)


def weekday(day: Whole) -> Whole:
    """0 for Monday to 6 for Sunday."""
    return (day + 5) % 7
