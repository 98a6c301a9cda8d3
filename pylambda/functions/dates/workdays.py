"""Counting and stepping over working days."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from math import floor, trunc
from typing import Any

import numpy as np

from pylambda.functions.closed_forms import Result, refuse_empty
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
_PLAIN = frozenset({type(OMITTED), float, Ref})
_NO_DAYS: frozenset[float] = frozenset()


def _count_below(ordered: list[int], limits: Whole) -> Whole:
    return np.searchsorted(ordered, limits) if ordered else 0


class _Calendar:
    """Numbers the working days in turn, so that counting and stepping are sums."""

    def __init__(self, week: list[bool], days_off: frozenset[int]) -> None:
        self._weekdays = [day + _A_MONDAY for day in range(7) if week[day]]
        self._size = sum(week)
        self._earlier_in_week = [0, *accumulate(week)]
        self._holidays: list[int] = []
        holidays = sorted(day for day in days_off if week[weekday(day)])
        self._skipped = [self.before(day) - number for number, day in enumerate(holidays)]
        self._holidays = holidays

    def before(self, day: Whole) -> Whole:
        """The number of the first working day from this one on."""
        usual, rest = (day - _A_MONDAY) // 7 * self._size, (day - _A_MONDAY) % 7
        if type(day) is int:
            usual += self._earlier_in_week[rest]
            return usual - bisect_left(self._holidays, day) if self._holidays else usual
        return usual + np.take(self._earlier_in_week, rest) - _count_below(self._holidays, day)

    def between(self, start: Whole, end: Whole) -> Whole:
        """How many working days there are from one day to the other, with both."""
        return self.before(end + (start <= end)) - self.before(start + (start > end))

    def after(self, start: Whole, steps: Whole) -> Whole:
        """From a day off, the first step lands on the nearest working day in that direction."""
        if not (size := self._size):
            raise Fault(VALUE, "the week has no working day")
        forward = steps > 0
        number = self.before(start + forward) + steps - forward
        if type(number) is int:
            if self._skipped:
                number += bisect_right(self._skipped, number)
            return number // size * 7 + self._weekdays[number % size] if steps else start
        weeks, rest = divmod(number + _count_below(self._skipped, number + 1), size)
        return np.where(steps, 7 * weeks + np.take(self._weekdays, rest), start)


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
    week = _working_week(weekend)
    if any(map(outside, holidays)):
        raise Fault(NUM, OUT_OF_RANGE)
    return _Calendar(week, frozenset(int(each) + first_day for each in holidays))


_USUAL = _calendar_of(_SATURDAY_AND_SUNDAY, _NO_DAYS, 0)


def _calendar(weekend: Any, holidays: Value, first_day: int) -> _Calendar:
    if holidays is OMITTED:
        return _calendar_of(weekend, _NO_DAYS, 0)
    if type(holidays) is not Array:
        holidays = as_array(holidays.used() if type(holidays) is Ref else holidays)
    try:
        return _calendar_of(weekend, holidays.cached(_serials_in), first_day)
    except Fault:
        _working_week(weekend)  # a fault in the weekend comes first
        raise


def _declared[Body: Callable[..., Any]](name: str) -> Callable[[Body], Body]:
    """A ToolPak function of two numbers and a calendar."""
    counts = name.startswith("NETWORKDAYS")

    def quickly(
        start: Value, other: Value, holidays: Value = OMITTED, weekend: Value = _SATURDAY_AND_SUNDAY
    ) -> float | None:
        if type(start) is not float or type(other) is not float:
            return None
        shift = epoch()
        if start < 0.0 or (first := floor(start) + shift) > LAST_DAY:
            return None
        try:
            if holidays is OMITTED and weekend is _SATURDAY_AND_SUNDAY:
                calendar = _USUAL
            elif (type(weekend) is float or type(weekend) is str) and (
                holidays.data.ndim == 2 if type(holidays) is Array else type(holidays) in _PLAIN
            ):
                calendar = _calendar(weekend, holidays, shift)
            else:
                return None
            last = floor(other) + shift if counts else calendar.after(first, trunc(other))
        except Fault:
            return None
        if not shift <= last <= LAST_DAY:
            return None
        return float(calendar.between(first, last) if counts else last - shift)

    def with_weekend(
        start: Value, other: Value, weekend: Value = _SATURDAY_AND_SUNDAY, holidays: Value = OMITTED
    ) -> float | None:
        return quickly(start, other, holidays, weekend)

    def check(arguments: list[Value]) -> Value | None:
        return refuse_empty(arguments[:2])

    quick = with_weekend if name.endswith(".INTL") else quickly
    return builtin(name, empty_is_default=True, quick=quick, shortcut=check)


@_declared("NETWORKDAYS.INTL")
def count_workdays(
    start_date: StrictNums,
    end_date: StrictNums,
    weekend: Single = _SATURDAY_AND_SUNDAY,
    holidays: Range = OMITTED,
) -> Result:
    count = _calendar(weekend, holidays, epoch()).between(day_from(start_date), day_from(end_date))
    return refuse(outside(start_date) | outside(end_date), count)


@_declared("NETWORKDAYS")
def count_weekdays(
    start_date: StrictNums, end_date: StrictNums, holidays: Range = OMITTED
) -> Result:
    return count_workdays(start_date, end_date, holidays=holidays)


@_declared("WORKDAY.INTL")
def add_workdays(
    start_date: StrictNums,
    days: StrictNums,
    weekend: Single = _SATURDAY_AND_SUNDAY,
    holidays: Range = OMITTED,
) -> Result:
    end = _calendar(weekend, holidays, epoch()).after(day_from(start_date), truncated(days))
    return serial_from(end, outside(start_date))


@_declared("WORKDAY")
def add_weekdays(start_date: StrictNums, days: StrictNums, holidays: Range = OMITTED) -> Result:
    return add_workdays(start_date, days, holidays=holidays)
