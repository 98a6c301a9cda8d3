"""Between serial numbers and days, for floats and planes alike."""

from math import floor
from typing import Any, Final

import numpy as np

from pylambda.functions import closed_forms
from pylambda.functions.closed_forms import Result
from pylambda.values.dates import LAST_DAY, SECONDS_A_DAY, Whole, epoch

HALF_A_SECOND: Final = 0.5 / SECONDS_A_DAY
OUT_OF_RANGE: Final = "a date is outside the calendar"

_FAR = 4_000_000  # past any day, yet small enough for the calendar's arithmetic in 32 bits


def floored(number: Any) -> Whole:
    if type(number) is float:
        return floor(number)
    bounded = np.maximum(number, -_FAR)  # nested, these calls take mypy ten seconds
    bounded = np.minimum(bounded, _FAR)
    return np.floor(bounded).astype(np.int32)


def truncated(number: Any) -> Whole:
    return int(number) if type(number) is float else floored(np.trunc(number))


def day_from(serial: Any) -> Whole:
    return floored(serial) + epoch()


def outside(serial: Any) -> Any:
    return (serial < 0.0) | (serial >= LAST_DAY + 1.0 - epoch())


def refuse(mask: Any, result: Any, why: str = OUT_OF_RANGE) -> Result:
    return closed_forms.refuse(mask, result, why)


def serial_from(day: Whole, invalid: Any) -> Result:
    serial = day - epoch()
    return refuse(invalid | outside(serial), serial)
