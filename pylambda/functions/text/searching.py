"""Finding, comparing and substituting text."""

from contextlib import suppress

import numpy as np

from pylambda.functions import wildcards
from pylambda.functions.kinds import ONE, Cells, Num, Nums, Text, Texts
from pylambda.functions.text.characters import (
    WIDEST_CUT,
    change_points,
    characters_of,
    count_units,
    cut,
    end_to_end,
    find_in,
    index_of_unit,
    instance_in,
    strings_of,
)
from pylambda.functions.text.cleaning import lower, lowers
from pylambda.functions.text.fitting import folded, locate_in_all
from pylambda.functions.text.forms import (
    Declined,
    change_joined,
    check_length,
    only,
    text_function,
)
from pylambda.functions.text.slicing import as_counts
from pylambda.values.arrays import Array, Floats, Mask, fail_where
from pylambda.values.coercion import pool_and_codes
from pylambda.values.errors import VALUE, Fault
from pylambda.values.limits import MAX_TEXT
from pylambda.values.pool import Pool
from pylambda.values.scalars import TEXT

_NOT_FOUND = "the text was not found"
_replace = np.frompyfunc(str.replace, 3, 1)


def _start_index(within_text: str, start_num: float) -> int:
    if not 1 <= start_num < count_units(within_text) + 2:
        raise Fault(VALUE, "the start is outside the text")
    return index_of_unit(within_text, int(start_num) - 1)


def _position(within_text: str, index: int) -> float:
    if index < 0:
        raise Fault(VALUE, _NOT_FOUND)
    return 1.0 + (index if within_text.isascii() else count_units(within_text[:index]))


def _finds(find_text: Texts, within_text: Texts, start_num: Nums = ONE) -> Cells:
    characters = characters_of(within_text, reusable=False)  # declines if units are not indexes
    skipped = as_counts(start_num - 1)
    if find_text.data.size == 1:
        found = find_in(characters, only(find_text), skipped)
    else:
        found = np.strings.find(strings_of(within_text), strings_of(find_text), skipped)
    return fail_where((found < 0) | (start_num < 1), found + 1.0, VALUE, _NOT_FOUND)


@text_function("FIND", "FINDB", on_arrays=_finds)
def find(find_text: Text, within_text: Text, start_num: Num = 1.0) -> float:
    if start_num == 1 and within_text.isascii():
        if (index := within_text.find(find_text)) < 0:
            raise Fault(VALUE, _NOT_FOUND)
        return index + 1.0
    return _position(within_text, within_text.find(find_text, _start_index(within_text, start_num)))


def _searches(find_text: Texts, within_text: Texts, start_num: Nums = ONE) -> Cells:
    if find_text.data.size == 1:
        with suppress(Declined):
            texts = folded(characters_of(within_text, reusable=False))
            found = locate_in_all(only(find_text), texts, as_counts(start_num - 1))
            return fail_where((found < 0) | (start_num < 1), found + 1.0, VALUE, _NOT_FOUND)
    patterns = lowers(find_text)
    if wildcards.has_wildcards("".join(patterns.cells())):
        raise Declined
    return _finds(patterns, lowers(within_text), start_num)


@text_function("SEARCH", "SEARCHB", on_arrays=_searches)
def search(find_text: Text, within_text: Text, start_num: Num = 1.0) -> float:
    start = _start_index(within_text, start_num)
    if wildcards.has_wildcards(find_text):
        return _position(within_text, wildcards.locate(find_text, within_text, start))
    return _position(within_text, lower(within_text).find(lower(find_text), start))


def _exacts(text1: Texts, text2: Texts) -> Mask:
    fixed = all(each.pool and each.pool.stored.dtype.kind == "U" for each in (text1, text2))
    cells = strings_of if fixed else Array.objects
    same: Mask = cells(text1) == cells(text2)
    return same


@text_function("EXACT", on_arrays=_exacts)
def exact(text1: Text, text2: Text) -> bool:
    return text1 == text2


def _substitutes_once(text: Array, old: str, new_text: Array, instance_num: Floats) -> Array:
    if instance_num.min() < 1:
        raise Declined
    if old and instance_num.shape == new_text.shape == (1, 1) and instance_num.item() < 2:
        pool, codes = pool_and_codes(text)
        texts, first = pool.texts(), only(new_text)
        if max(map(len, texts)) + len(first) <= WIDEST_CUT:  # longer ones must be counted
            changed = [each.replace(old, first, 1) for each in texts]
            return Array(codes, TEXT, Pool.of_texts(changed))
    points, starts, lengths = characters = characters_of(text, reusable=False)
    start, end, missing = instance_in(characters, [old], as_counts(instance_num))
    before, after = cut(points, starts, start), cut(points, starts + end, lengths - end)
    new = np.where(missing, "", strings_of(new_text))
    return Array.of_texts(end_to_end([strings_of(before), new, strings_of(after)]))


def _substitutes_each(text: Array, old_text: Array, new: str) -> Array:
    texts, olds = text.objects(), old_text.objects()
    longest, shortest = max(map(len, texts.ravel().tolist())), min(map(len, olds.ravel().tolist()))
    if not shortest or longest * max(len(new), shortest) > WIDEST_CUT * shortest:
        raise Declined  # longer results must be counted
    return Array.of_texts(_replace(texts, olds, np.array(new, object)))


def _substitutes(
    text: Texts, old_text: Texts, new_text: Texts, instance_num: Nums | None = None
) -> Cells:
    if instance_num is not None:
        return _substitutes_once(text, only(old_text), new_text, instance_num)
    if old_text.data.size > 1:
        return _substitutes_each(text, old_text, only(new_text))
    old, new = only(old_text), only(new_text)
    if not old or "\0" in old + new:
        raise Declined
    if len(old) == 1 and len(new) <= 1 and (old + new).isascii():
        difference = np.uint8(ord(old) ^ ord(new or "\0"))
        with suppress(Declined):
            return change_points(text, lambda points: points ^ (points == ord(old)) * difference)
    if len(new) > len(old):
        longest = max(map(len, pool_and_codes(text)[0].texts()))
        if longest * len(new) > MAX_TEXT * len(old):
            raise Declined
    return change_joined(text, lambda joined: joined.replace(old, new))


@text_function("SUBSTITUTE", on_arrays=_substitutes, settings=(1, 2))
def substitute(text: Text, old_text: Text, new_text: Text, instance_num: Num | None = None) -> str:
    if instance_num is not None and instance_num < 1:
        raise Fault(VALUE, "the instance is less than 1")
    if not old_text:
        return text
    growth = len(new_text) - len(old_text)
    if instance_num is None:
        if growth > 0:
            check_length(len(text) + growth * text.count(old_text))
        return text.replace(old_text, new_text)
    *before, after = text.split(old_text, int(min(instance_num, MAX_TEXT + 1)))
    if len(before) < int(instance_num):
        return text
    check_length(len(text) + growth)
    return old_text.join(before) + new_text + after
