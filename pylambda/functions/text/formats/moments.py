"""Sections that show a number as a date, a time or an elapsed time."""

from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from pylambda.functions.text.characters import end_to_end
from pylambda.functions.text.formats.numbers import Writer
from pylambda.functions.text.formats.tokens import (
    DATE,
    DIGIT,
    LITERAL,
    SYMBOL,
    Token,
    invalid_format,
)
from pylambda.functions.text.forms import Declined
from pylambda.values.arrays import Floats, Indexes, Mask, Plane
from pylambda.values.dates import LAST_DAY, MONTH_NAMES, SECONDS_A_DAY, Whole, civil, epoch, weekday
from pylambda.values.errors import VALUE, Fault

_DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_BUDDHIST_ERA = 543
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_MOST_PLACES = 3
_MOST_SPELLINGS = 60
_ZERO, _POINT = Token(DIGIT, "0"), Token(SYMBOL, ".")


class _Moment(NamedTuple):
    year: Whole
    month: Whole
    date: Whole
    day: Whole
    seconds: Whole  # since serial 0
    thousandths: Whole


class _Field(NamedTuple):
    count: Callable[[_Moment], Whole]
    spell: Callable[[int], str]

    def spell_all(self, moments: _Moment) -> Plane:
        counts: Indexes = self.count(moments)
        low, high = int(counts.min()), int(counts.max())
        if high - low > max(len(counts), _MOST_SPELLINGS):
            return np.array([*map(self.spell, counts.tolist())])
        spelled: Plane = np.array([*map(self.spell, range(low, high + 1))]).take(counts - low)
        return spelled


def _padded(width: int) -> Callable[[int], str]:
    return f"%0{width}d".__mod__


def _clock_field(code: str, twelve_hours: bool) -> _Field:
    letters = code.strip("[]")
    unit = _SECONDS_IN[letters[0]]
    if code != letters:
        return _Field(lambda moment: moment.seconds // unit, _padded(len(letters)))
    spell = _padded(min(len(letters), 2))
    if letters[0] == "h" and twelve_hours:
        return _Field(lambda moment: (moment.seconds // unit + 11) % 12 + 1, spell)
    limit = 24 if letters[0] == "h" else 60
    return _Field(lambda moment: moment.seconds // unit % limit, spell)


def _date_field(code: str) -> _Field:
    letter, size = code[0], len(code)
    if letter == "g":  # en-US has no eras
        return _Field(attrgetter("year"), lambda year: "")
    if letter in "yeb":
        shift, start = _BUDDHIST_ERA * (letter == "b"), -2 * (size <= 2 and letter != "e")
        return _Field(attrgetter("year"), lambda year: str(year + shift)[start:])
    if size <= 2:
        return _Field(attrgetter("month" if letter == "m" else "date"), _padded(size))
    end = 3 if size == 3 else 1 if code == "mmmmm" else None
    if letter == "m":
        return _Field(attrgetter("month"), lambda month: MONTH_NAMES[month - 1][:end])
    return _Field(lambda moment: weekday(moment.day), lambda day: _DAY_NAMES[day][:end])


def _is_clock(codes: Sequence[str], index: int) -> bool:
    """`m` and `mm` are minutes after hours, or next to seconds."""
    code = codes[index]
    if code not in ("m", "mm"):
        return code[0] in "[hs"
    before, after = (
        "".join(near).lstrip("[")[:1] for near in (codes[:index][-1:], codes[index + 1 :])
    )
    first = not any(each in ("m", "mm") for each in codes[:index])
    return before == "h" or after == "s" or (before == "s" and first)


def _code_field(codes: Sequence[str], index: int) -> _Field:
    code = codes[index]
    if "/" in code:
        halves = code.upper().split("/") if code == "am/pm" else code.split("/")
        return _Field(lambda moment: 2 * moment.seconds // SECONDS_A_DAY % 2, halves.__getitem__)
    if _is_clock(codes, index):
        return _clock_field(code, any("/" in each for each in codes))
    return _date_field(code)


def _decimal_field(place: int) -> _Field:
    return _Field(attrgetter("thousandths"), lambda thousandths: f"{thousandths:03}"[place])


def _parts(tokens: Sequence[Token]) -> tuple[list[_Field | str], int]:
    """The fields and the literal text, and the number of decimals of a second."""
    codes = [text for role, text in tokens if role == DATE]
    code_fields = (_code_field(codes, index) for index in range(len(codes)))
    parts: list[_Field | str] = []
    places, has_seconds = 0, any("s" in code for code in codes)
    for previous, token in zip([None, *tokens], tokens):
        if token.role in (LITERAL, SYMBOL):
            parts.append(token.text)
        elif token.role == DATE:
            parts.append(next(code_fields))
        elif token != _ZERO or not any(isinstance(part, _Field) for part in parts):
            raise invalid_format("mixes a date with digits or text")
        elif not has_seconds or not (previous == _POINT or (places and previous == _ZERO)):
            parts.append(token.text)
        elif places < _MOST_PLACES:
            parts.append(_decimal_field(places))
            places += 1
        else:
            raise invalid_format(f"has more than {_MOST_PLACES} decimals of a second")
    return parts, places


def _followed(field: _Field, literal: str) -> _Field:
    return field._replace(spell=lambda count: field.spell(count) + literal)


def _merged(parts: list[_Field | str]) -> list[_Field | str]:
    """Literal text as part of the field before it, so that there are fewer planes to join."""
    merged = parts[:1]
    for is_literal, run in groupby(parts[1:], lambda part: isinstance(part, str)):
        if not is_literal:
            merged += run
        elif isinstance(last := merged[-1], str):
            merged[-1] = last + "".join(map(str, run))
        else:
            merged[-1] = _followed(last, "".join(map(str, run)))
    return merged


def moment_writer(tokens: Sequence[Token]) -> Writer:
    parts, places = _parts(tokens)
    merged = _merged(parts)
    ticks_a_second = 10**places
    ticks_a_day = SECONDS_A_DAY * ticks_a_second

    def moment_at(ticks: Whole) -> _Moment:
        seconds, rest = divmod(ticks, ticks_a_second)
        day = seconds // SECONDS_A_DAY + epoch()
        return _Moment(*civil(day), day, seconds, rest * 1000 // ticks_a_second)

    def write(number: float) -> tuple[str, bool]:
        if number + epoch() >= LAST_DAY + 1:
            raise Fault(VALUE, "the number is too large for a date")
        moment = moment_at(int(number * ticks_a_day + 0.5))
        return "".join([p if isinstance(p, str) else p.spell(p.count(moment)) for p in parts]), True

    def write_all(numbers: Floats) -> tuple[Plane, Mask]:
        if numbers.max() + epoch() >= LAST_DAY + 1:
            raise Declined
        moments = moment_at((numbers * ticks_a_day + 0.5).astype(np.int64))
        strings = [np.array(p) if isinstance(p, str) else p.spell_all(moments) for p in merged]
        return end_to_end(strings), np.full(len(numbers), True)

    return Writer(write, write_all)
