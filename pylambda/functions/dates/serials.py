"""Between serial numbers and days, for floats and planes alike."""

from datetime import date
from math import floor
from typing import Any, Final

import numpy as np

from pylambda.functions import closed_forms
from pylambda.functions.closed_forms import Result
from pylambda.values.dates import LAST_DAY, SECONDS_A_DAY, Whole, epoch

HALF_A_SECOND: Final = 0.5 / SECONDS_A_DAY
OUT_OF_RANGE: Final = "a date is outside the calendar"

_FAR = 4_000_000  # past any day, yet small enough for the calendar's arithmetic in 32 bits
_ORDINAL_OF_DAY_0: Final = date(1899, 12, 30).toordinal()
# Well inside the calendar, in either date system.
_FIRST_TRUE_DAY: Final = 61
_LAST_COMMON_SERIAL: Final = 2_900_000
_FIRST_COMMON_YEAR: Final = 1910
_LAST_COMMON_YEAR: Final = 9990
_MOST_DAYS: Final = 1000


def date_at(serial: Any) -> date | None:
    """A plain number's date, where Python's calendar is Excel's and far quicker than `civil`."""
    if type(serial) is float and _FIRST_TRUE_DAY <= serial < _LAST_COMMON_SERIAL:
        return date.fromordinal(int(serial) + _ORDINAL_OF_DAY_0 + epoch())
    return None


def serial_at(year: int, month: int, day: int) -> int | None:
    """The inverse of `date_at`. Months and days carry over."""
    carried, month = divmod(month - 1, 12)
    if (
        not _FIRST_COMMON_YEAR <= (year := year + carried) < _LAST_COMMON_YEAR
        or not -_MOST_DAYS < day < _MOST_DAYS
    ):
        return None
    return date(year, month + 1, 1).toordinal() + day - 1 - _ORDINAL_OF_DAY_0 - epoch()


def floored(number: Any) -> Whole:
    if type(number) is float:
        return floor(number)
    return np.floor(np.minimum(np.maximum(number, -_FAR), _FAR)).astype(np.int32)


def truncated(number: Any) -> Whole:
    return int(number) if type(number) is float else floored(np.trunc(number))


def day_from(serial: Any) -> Whole:
    return floored(serial) + epoch()


def outside(serial: Any) -> Any:
    return (serial < 0) | (serial >= LAST_DAY + 1 - epoch())


def refuse(mask: Any, result: Any, why: str = OUT_OF_RANGE) -> Result:
    return closed_forms.refuse(mask, result, why)


def serial_from(day: Whole, invalid: Any) -> Result:
    serial = day - epoch()
    return refuse(invalid | outside(serial), serial)
