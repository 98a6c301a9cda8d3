"""Parts of a text, by position. In en-US the byte forms (LEFTB) are the plain ones."""

import numpy as np

from pylambda.functions.kinds import ONE, Cells, Num, Nums, Text, Texts
from pylambda.functions.text.characters import (
    characters_of,
    count_units,
    cut,
    end_to_end,
    index_of_unit,
    strings_of,
)
from pylambda.functions.text.forms import Declined, check_length, only, text_function
from pylambda.values.arrays import Array, Floats, Indexes, fail_where
from pylambda.values.errors import VALUE, Fault
from pylambda.values.limits import MAX_TEXT
from pylambda.values.memory import characters_in
from pylambda.values.pool import Pool
from pylambda.values.scalars import TEXT

_LONG = 100  # characters, which take longer to lay in a buffer than a call for their text does
_NEGATIVE = "the number of characters is negative"
_OUTSIDE = "the start is before 1, or the number of characters is negative"


def as_counts(numbers: Floats) -> Indexes:
    return np.maximum(np.minimum(numbers, 2 * MAX_TEXT), 0).astype(np.intp)


def _lengths(text: Texts) -> Floats:
    assert text.pool is not None
    if (
        text.pool.stored.dtype.kind == "O"
        and characters_in(text.pool.stored) > _LONG * text.pool.size
    ):
        raise Declined
    return characters_of(text).lengths.astype(np.float64)


@text_function("LEN", "LENB", on_arrays=_lengths)
def length(text: Text) -> float:
    return float(len(text) if text.isascii() else count_units(text))


def _lefts(text: Texts, num_chars: Nums = ONE) -> Cells:
    points, starts, lengths = characters_of(text)
    pieces = cut(points, starts, np.minimum(lengths, as_counts(num_chars)))
    return fail_where(num_chars < 0, pieces, VALUE, _NEGATIVE)


@text_function("LEFT", "LEFTB", on_arrays=_lefts)
def left(text: Text, num_chars: Num = 1.0) -> str:
    if num_chars < 0:
        raise Fault(VALUE, _NEGATIVE)
    return text[: int(num_chars)]


def _rights(text: Texts, num_chars: Nums = ONE) -> Cells:
    points, starts, lengths = characters_of(text)
    kept = np.minimum(lengths, as_counts(num_chars))
    return fail_where(num_chars < 0, cut(points, starts + lengths - kept, kept), VALUE, _NEGATIVE)


@text_function("RIGHT", "RIGHTB", on_arrays=_rights)
def right(text: Text, num_chars: Num = 1.0) -> str:
    if num_chars < 0:
        raise Fault(VALUE, _NEGATIVE)
    return text[-int(num_chars) :] if num_chars >= 1 else ""


def _mids(text: Texts, start_num: Nums, num_chars: Nums) -> Cells:
    points, starts, lengths = characters_of(text)
    skipped = np.minimum(lengths, as_counts(start_num - 1))
    pieces = cut(points, starts + skipped, np.minimum(lengths - skipped, as_counts(num_chars)))
    return fail_where((start_num < 1) | (num_chars < 0), pieces, VALUE, _OUTSIDE)


def _span(text: str, start_num: float, num_chars: float) -> tuple[int, int]:
    if start_num < 1 or num_chars < 0:
        raise Fault(VALUE, _OUTSIDE)
    start = int(start_num) - 1
    end = start + int(num_chars)
    return (
        (start, end) if text.isascii() else (index_of_unit(text, start), index_of_unit(text, end))
    )


@text_function("MID", "MIDB", on_arrays=_mids)
def mid(text: Text, start_num: Num, num_chars: Num) -> str:
    start, end = _span(text, start_num, num_chars)
    return text[start:end]


def _replacements(old_text: Texts, start_num: Nums, num_chars: Nums, new_text: Texts) -> Cells:
    points, starts, lengths = characters_of(old_text)
    kept = np.minimum(lengths, as_counts(start_num - 1))
    resumed = np.minimum(lengths, kept + as_counts(num_chars))
    before, after = cut(points, starts, kept), cut(points, starts + resumed, lengths - resumed)
    replaced = end_to_end([strings_of(each) for each in (before, new_text, after)])
    return fail_where((start_num < 1) | (num_chars < 0), replaced, VALUE, _OUTSIDE)


@text_function("REPLACE", "REPLACEB", on_arrays=_replacements)
def replace(old_text: Text, start_num: Num, num_chars: Num, new_text: Text) -> str:
    start, end = _span(old_text, start_num, num_chars)
    before, after = old_text[:start], old_text[end:]
    check_length(len(before) + len(new_text) + len(after))
    return before + new_text + after


def _repeats(text: Texts, number_times: Nums) -> Cells:
    unit, counts = only(text), as_counts(number_times)
    most = int(counts.max())
    if number_times.min() < 0 or most > counts.size or most * len(unit) > MAX_TEXT:
        raise Declined
    return Array(counts, TEXT, Pool([unit * count for count in range(most + 1)]))


@text_function("REPT", on_arrays=_repeats)
def repeat(text: Text, number_times: Num) -> str:
    if number_times < 0:
        raise Fault(VALUE, "the number of times is negative")
    check_length(len(text) * int(number_times))
    return text and text * int(number_times)
