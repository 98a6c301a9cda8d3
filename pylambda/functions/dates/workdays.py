"""Counting and stepping over working days."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from pylambda.functions.closed_forms import Body, Result, refuse_empty
from pylambda.functions.dates import plain
from pylambda.functions.dates.serials import (
    OUT_OF_RANGE,
    day_from,
    outside,
    refuse,
    serial_from,
    truncated,
)
from pylambda.functions.kinds import Range, Single, StrictNums
from pylambda.functions.registry import builtin
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.coercion import as_array, to_numbers
from pylambda.values.dates import LAST_DAY, Whole, epoch, weekday
from pylambda.values.errors import NUM, VALUE, Fault
from pylambda.values.references import Ref
from pylambda.values.scalars import BLANK, LOGICAL, OMITTED

_SATURDAY_AND_SUNDAY = 1.0
_A_MONDAY = 2
_NO_DAYS: frozenset[float] = frozenset()


def _count_below(ordered: list[int], limits: Whole) -> Whole:
    return np.searchsorted(ordered, limits) if ordered else 0


class _Calendar:
    """Numbers the working days in turn, so that counting and stepping are sums."""

    def __init__(self, week: list[bool], days_off: frozenset[int]) -> None:
        self.weekdays = [day for day in range(7) if week[day]]
        self._earlier_in_week = [0, *accumulate(week)]
        self._holidays: list[int] = []
        holidays = sorted(day for day in days_off if week[weekday(day)])
        self._skipped = [self.before(day) - number for number, day in enumerate(holidays)]
        self._holidays = holidays

    def before(self, day: Whole) -> Whole:
        """The number of the first working day from this one on."""
        weeks, rest = divmod(day - _A_MONDAY, 7)
        usual = weeks * len(self.weekdays)
        if type(day) is int:
            return usual + self._earlier_in_week[rest] - bisect_left(self._holidays, day)
        return usual + np.take(self._earlier_in_week, rest) - _count_below(self._holidays, day)

    def between(self, start: Whole, end: Whole) -> Whole:
        """How many working days there are from one day to the other, with both."""
        return self.before(end + (start <= end)) - self.before(start + (start > end))

    def after(self, start: Whole, steps: Whole) -> Whole:
        """From a day off, the first step lands on the nearest working day in that direction."""
        if not self.weekdays:
            raise Fault(VALUE, "the week has no working day")
        number = self.before(start + (steps > 0)) + steps - (steps > 0)
        if type(number) is int:
            weeks, rest = divmod(number + bisect_right(self._skipped, number), len(self.weekdays))
            return 7 * weeks + self.weekdays[rest] + _A_MONDAY if steps else start
        weeks, rest = divmod(number + _count_below(self._skipped, number + 1), len(self.weekdays))
        return np.where(steps, 7 * weeks + np.take(self.weekdays, rest) + _A_MONDAY, start)


def _working_week(weekend: float | str | bool | None) -> list[bool]:
    """From Monday."""
    if type(weekend) is str:
        if len(weekend) != 7 or weekend.strip("01"):
            raise Fault(VALUE, "a weekend given as text is seven 0s and 1s")
        return [mark == "0" for mark in weekend]
    code = int(weekend or 0)
    if not (1 <= code <= 7 or 11 <= code <= 17):
        raise Fault(NUM, "the weekend is not 1 to 7 or 11 to 17")
    days_off = {(code + 4) % 7, (code + 5) % 7} if code <= 7 else {(code + 2) % 7}
    return [day not in days_off for day in range(7)]


def _serials_in(cells: Array) -> frozenset[float]:
    if cells.has(LOGICAL):
        raise Fault(VALUE, "a holiday is TRUE or FALSE")
    numbers = to_numbers(cells)
    if (error := numbers.first_error()) is not None:
        raise Fault(error)
    return frozenset(numbers.floats()[~cells.where(BLANK)].tolist())


@lru_cache(maxsize=16)
def _calendar_of(weekend: Any, holidays: frozenset[float], first_day: int) -> _Calendar:
    if any(map(outside, holidays)):
        raise Fault(NUM, OUT_OF_RANGE)
    return _Calendar(_working_week(weekend), frozenset(int(each) + first_day for each in holidays))


def _calendar(weekend: Any, holidays: Value) -> _Calendar:
    calendar = _calendar_of(weekend, _NO_DAYS, 0)  # a fault in the weekend comes first
    if holidays is OMITTED:
        return calendar
    cells = as_array(holidays.used() if type(holidays) is Ref else holidays)
    return _calendar_of(weekend, cells.cached(_serials_in), epoch())


def _plain_calendar(weekend: Value, holidays: Value, first_day: int) -> _Calendar | None:
    if type(weekend) is not float and type(weekend) is not str:
        return None
    if type(holidays) is Array and holidays.data.ndim == 2:
        return _calendar_of(weekend, holidays.cached(_serials_in), first_day)
    if holidays is OMITTED:
        return _calendar_of(weekend, _NO_DAYS, 0)
    return _calendar(weekend, holidays) if type(holidays) in (float, Ref) else None


def _count_quickly(
    start: Value, end: Value, weekend: Value = _SATURDAY_AND_SUNDAY, holidays: Value = OMITTED
) -> float | None:
    if type(start) is not float or type(end) is not float:
        return None
    shift = epoch()
    try:
        if 0.0 <= start <= LAST_DAY - shift >= end >= 0.0 and (
            calendar := _plain_calendar(weekend, holidays, shift)
        ):
            return float(calendar.between(int(start) + shift, int(end) + shift))
    except Fault:
        pass
    return None


def _add_quickly(
    start: Value, days: Value, weekend: Value = _SATURDAY_AND_SUNDAY, holidays: Value = OMITTED
) -> float | None:
    if type(start) is not float or type(days) is not float:
        return None
    shift = epoch()
    try:
        if 0.0 <= start <= LAST_DAY - shift and (
            calendar := _plain_calendar(weekend, holidays, shift)
        ):
            end = calendar.after(int(start) + shift, int(days))
            return float(end - shift) if shift <= end <= LAST_DAY else None
    except Fault:
        pass
    return None


def _declared(
    name: str, quickly: Callable[..., float | None], usual: Callable[[float, float], float]
) -> Callable[[Body], Body]:
    """A ToolPak function of two numbers and a calendar.

    quickly: the same with a weekend, for plain arguments; None defers.
    usual: the same without a calendar, for plain floats; NaN defers.
    """

    def without_weekend(start: Value, other: Value, holidays: Value = OMITTED) -> float | None:
        plainly = holidays is OMITTED and type(start) is float and type(other) is float
        if plainly and (result := usual(start, other)) == result:  # type: ignore[arg-type]
            return result
        return quickly(start, other, _SATURDAY_AND_SUNDAY, holidays)

    def check(arguments: list[Value]) -> Value | None:
        return refuse_empty(arguments[:2])

    quick = quickly if name.endswith(".INTL") else without_weekend
    return builtin(name, empty_is_default=True, quick=quick, shortcut=check)


@_declared("NETWORKDAYS.INTL", _count_quickly, plain.workdays)
def count_workdays(
    start_date: StrictNums,
    end_date: StrictNums,
    weekend: Single = _SATURDAY_AND_SUNDAY,
    holidays: Range = OMITTED,
) -> Result:
    count = _calendar(weekend, holidays).between(day_from(start_date), day_from(end_date))
    return refuse(outside(start_date) | outside(end_date), count)


@_declared("NETWORKDAYS", _count_quickly, plain.workdays)
def count_weekdays(
    start_date: StrictNums, end_date: StrictNums, holidays: Range = OMITTED
) -> Result:
    return count_workdays(start_date, end_date, holidays=holidays)


@_declared("WORKDAY.INTL", _add_quickly, plain.workday)
def add_workdays(
    start_date: StrictNums,
    days: StrictNums,
    weekend: Single = _SATURDAY_AND_SUNDAY,
    holidays: Range = OMITTED,
) -> Result:
    end = _calendar(weekend, holidays).after(day_from(start_date), truncated(days))
    return serial_from(end, outside(start_date))


@_declared("WORKDAY", _add_quickly, plain.workday)
def add_weekdays(start_date: StrictNums, days: StrictNums, holidays: Range = OMITTED) -> Result:
    return add_workdays(start_date, days, holidays=holidays)
