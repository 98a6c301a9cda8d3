"""Counting and stepping over working days."""

from bisect import bisect_left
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
from pylambda.values.batches import Value, lanes_of
from pylambda.values.coercion import as_array, to_numbers
from pylambda.values.dates import Whole, either, epoch, weekday
from pylambda.values.errors import NUM, VALUE, Fault
from pylambda.values.references import Ref
from pylambda.values.scalars import BLANK, LOGICAL, OMITTED

_SATURDAY_AND_SUNDAY = 1.0
_A_MONDAY = 2
_PLAIN_OPTIONS = frozenset({float, str, Ref, Array})


def _item(table: list[int], index: Whole) -> Whole:
    return table[index] if type(index) is int else np.take(table, index)


def _count_below(ordered: list[int], limit: Whole) -> Whole:
    if not ordered:
        return 0
    return bisect_left(ordered, limit) if type(limit) is int else np.searchsorted(ordered, limit)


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
        usual = weeks * len(self.weekdays) + _item(self._earlier_in_week, rest)
        return usual - _count_below(self._holidays, day)

    def day_at(self, number: Whole) -> Whole:
        weeks, rest = divmod(number + _count_below(self._skipped, number + 1), len(self.weekdays))
        return 7 * weeks + _item(self.weekdays, rest) + _A_MONDAY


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
    calendar = _calendar_of(weekend, frozenset(), 0)  # a fault in the weekend comes first
    if holidays is OMITTED:
        return calendar
    cells = as_array(holidays.used() if type(holidays) is Ref else holidays)
    return _calendar_of(weekend, cells.cached(_serials_in), epoch())


def _declared(name: str, usual: Callable[[float, float], float]) -> Callable[[Body], Body]:
    """A ToolPak function of two numbers and a calendar, whose body also runs on plain floats.

    usual: the same without a calendar, for plain floats; NaN defers.
    """
    has_weekend = name.endswith(".INTL")

    def declare(body: Body) -> Body:
        def quick(start: Value, other: Value, *options: Value) -> float | None:
            if type(start) is not float or type(other) is not float:
                return None
            if not options and (result := usual(start, other)) == result:
                return result
            if has_weekend and options and type(options[0]) not in (float, str):
                return None
            if any(type(each) not in _PLAIN_OPTIONS or lanes_of(each) for each in options):
                return None
            try:
                result = float(body(start, other, *options))
            except (Fault, OverflowError):
                return None
            return result if result == result else None

        def check(arguments: list[Value]) -> Value | None:
            return refuse_empty(arguments[:2])

        return builtin(name, empty_is_default=True, quick=quick, shortcut=check)(body)

    return declare


@_declared("NETWORKDAYS.INTL", plain.workdays)
def count_workdays(
    start_date: StrictNums,
    end_date: StrictNums,
    weekend: Single = _SATURDAY_AND_SUNDAY,
    holidays: Range = OMITTED,
) -> Result:
    calendar, start, end = _calendar(weekend, holidays), day_from(start_date), day_from(end_date)
    count = calendar.before(end + (start <= end)) - calendar.before(start + (start > end))
    return refuse(outside(start_date) | outside(end_date), count)


@_declared("NETWORKDAYS", plain.workdays)
def count_weekdays(
    start_date: StrictNums, end_date: StrictNums, holidays: Range = OMITTED
) -> Result:
    return count_workdays(start_date, end_date, holidays=holidays)


@_declared("WORKDAY.INTL", plain.workday)
def add_workdays(
    start_date: StrictNums,
    days: StrictNums,
    weekend: Single = _SATURDAY_AND_SUNDAY,
    holidays: Range = OMITTED,
) -> Result:
    calendar, start, steps = _calendar(weekend, holidays), day_from(start_date), truncated(days)
    if not calendar.weekdays:
        raise Fault(VALUE, "the week has no working day")
    # From a day off, the first step lands on the nearest working day in that direction.
    end = calendar.day_at(calendar.before(start + (steps > 0)) + steps - (steps > 0))
    return serial_from(either(steps == 0, start, end), outside(start_date))


@_declared("WORKDAY", plain.workday)
def add_weekdays(start_date: StrictNums, days: StrictNums, holidays: Range = OMITTED) -> Result:
    return add_workdays(start_date, days, holidays=holidays)
