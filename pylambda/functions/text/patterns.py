"""The REGEX functions, whose patterns are PCRE2's."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from math import prod
from typing import Any

import numpy as np
lazy import regex

from pylambda.functions.kinds import Cells, Int, Text, Texts
from pylambda.functions.registry import XLFN, builtin, unlisted
from pylambda.functions.text.characters import characters_of
from pylambda.functions.text.forms import Declined, Switch, check_length, only, text_function
from pylambda.functions.text.replacements import expanded, simple_replacement
from pylambda.functions.text.simple_patterns import simple_pattern
from pylambda.values.arrays import Array, Mask, fail_where
from pylambda.values.batches import Value
from pylambda.values.coercion import pool_and_codes
from pylambda.values.context import here
from pylambda.values.errors import NA, VALUE, ExcelError, Fault
from pylambda.values.limits import MAX_CHARACTERS, MAX_TEXT, reserve
from pylambda.values.memory import Exhausted
from pylambda.values.pool import Pool
from pylambda.values.references import Ref
from pylambda.values.scalars import OMITTED, TEXT
from pylambda.values.strands import by_lane

_NO_MATCH = "the pattern does not match"
_MATCHES_AT_A_TIME = 128  # between looks at the clock
_USUAL_MATCH = 4  # characters, to size a batch before it is matched
_SECONDS_TO_MATCH = 1.0
_MOST_SLOW_MATCHES = 2  # in one formula
_LONGEST_UNROLLED = 200_000  # compiling writes counted repeats out in full

_PCRE_ONLY = r"""(?sx)\\(?: Q(?P<quoted>.*?)(?:\\E|\Z) | x\{(?P<point>[0-9a-fA-F]{1,6})\}
    | (?:k[<{']|g\{)(?P<group>\w+)[>}'] | g(?P<number>\d+) | . )"""
_RESPELLED = {r"\Z": r"(?=\n?\Z)", r"\z": r"\Z", r"\e": r"\x1b", r"\E": "", r"\H": r"[^\h]"}


def _respelled(found: re.Match[str]) -> str:
    """PCRE2's escapes as the `regex` package writes them."""
    if found.lastgroup == "quoted":
        return re.escape(found["quoted"])
    if found.lastgroup == "point":
        return rf"\U{found['point']:0>8}"
    if found.lastgroup:
        return rf"\g<{found[found.lastgroup]}>"
    return _RESPELLED.get(found[0], found[0])


@lru_cache(maxsize=256)
def _compiled(pattern: str, ignore_case: bool) -> Any:
    counts = [(closer, int(n)) for closer, n in re.findall(r"(\)?)\s*\{(\d{1,12})", pattern)]
    of_groups = prod(max(count, 1) for closer, count in counts if closer)
    if of_groups * (1 + sum(count for closer, count in counts if not closer)) > _LONGEST_UNROLLED:
        raise Fault(VALUE, "the pattern repeats too much")
    try:
        return regex.compile(re.sub(_PCRE_ONLY, _respelled, pattern), regex.I * ignore_case)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise Fault(VALUE, f"the pattern is not valid: {error}") from None


def _matches(text: str, pattern: str, ignore_case: bool, every: bool) -> list[Any]:
    simple, context = simple_pattern(pattern, ignore_case), here()
    context.check_time()
    if simple is not None and simple.suits(text):
        if every:
            return [*simple.compiled.finditer(text)]
        return [first] if (first := simple.compiled.search(text)) else []
    compiled = _compiled(pattern, ignore_case)
    try:
        if every:
            return [*compiled.finditer(text, timeout=_SECONDS_TO_MATCH)]
        return [first] if (first := compiled.search(text, timeout=_SECONDS_TO_MATCH)) else []
    except TimeoutError, MemoryError:
        context.slow_matches += 1
        if context.slow_matches > _MOST_SLOW_MATCHES:
            raise Exhausted("a pattern takes too long to match, again and again") from None
        raise Fault(VALUE, "the pattern takes too long to match") from None


def _extent(pool: Pool) -> tuple[int, bool]:
    """The length of the longest text, and whether all are ASCII."""
    points, _, lengths = characters_of(Array(np.arange(pool.size), TEXT, pool))
    return int(lengths.max()), bool(points.max(initial=0) < 128)


def _for_all(pool: Pool, pattern: str, ignore_case: bool) -> re.Pattern[str]:
    """The pattern for `re`, if that may match all these texts."""
    if (simple := simple_pattern(pattern, ignore_case)) is None:
        raise Declined
    longest, is_ascii = pool.cached(_extent)
    if longest > simple.longest_text or not is_ascii:
        raise Declined
    return simple.compiled


def _mapped[T](work: Callable[[str], T], texts: list[str]) -> list[T]:
    results: list[T] = []
    for start in range(0, len(texts), _MATCHES_AT_A_TIME):
        here().check_time()
        results += map(work, texts[start : start + _MATCHES_AT_A_TIME])
    return results


def _tests(text: Texts, pattern: Texts, case_sensitivity: Switch = False) -> Mask:
    pool, codes = pool_and_codes(text)
    search = _for_all(pool, only(pattern), case_sensitivity).search
    return np.fromiter(map(bool, _mapped(search, pool.texts())), np.bool_).take(codes)


@text_function("REGEXTEST", prefix=XLFN, on_arrays=_tests, settings=(1,))
def regex_test(text: Text, pattern: Text, case_sensitivity: Switch = False) -> bool:
    return bool(_matches(text, pattern, case_sensitivity, every=False))


def _extracted(text: str, pattern: str, mode: int, ignore_case: bool) -> list[str]:
    if mode not in (0, 1, 2):
        raise Fault(VALUE, "the return mode is not 0, 1 or 2")
    found = _matches(text, pattern, ignore_case, every=mode == 1)
    if not found:
        raise Fault(NA, _NO_MATCH)
    if mode == 2 and not found[0].re.groups:
        raise Fault(VALUE, "the pattern has no groups")
    return [*found[0].groups("")] if mode == 2 else [match[0] for match in found]


def _first_match(text: Text, pattern: Text) -> str:
    return _extracted(text, pattern, 0, False)[0]


def _first_matches(text: Texts, pattern: Texts, case_sensitivity: Switch = False) -> Cells:
    pool, codes = pool_and_codes(text)
    matches = _mapped(_for_all(pool, only(pattern), case_sensitivity).search, pool.texts())
    found = Array(codes, TEXT, Pool.of_texts([match[0] if match else "" for match in matches]))
    if None not in matches:
        return found
    return fail_where(~np.fromiter(map(bool, matches), np.bool_).take(codes), found, NA, _NO_MATCH)


def _all_matches(batch: Array, pattern: str, groups: bool, ignore_case: bool) -> Value | None:
    """A row in each lane: the groups of the first match, or else every match."""
    texts = batch.cells()
    compiled = _for_all(pool_and_codes(batch)[0], pattern, ignore_case)
    if groups and not compiled.groups:
        raise Declined
    reserve((*batch.lanes, 1, 1 + sum(map(len, texts)) // len(texts) // _USUAL_MATCH))
    rows: list[Any]
    if groups:
        rows = [match.groups("") if match else () for match in _mapped(compiled.search, texts)]
    elif compiled.groups:
        rows = _mapped(lambda text: [match[0] for match in compiled.finditer(text)], texts)
    else:
        rows = _mapped(compiled.findall, texts)
    counts = np.fromiter(map(len, rows), np.intp, len(rows))
    cells = Array(np.arange(counts.sum()), TEXT, Pool.of_texts([*chain.from_iterable(rows)]))
    return by_lane(cells, np.ones(batch.lanes, np.intp), counts, ExcelError(NA, _NO_MATCH))


def _extract_quickly(arguments: list[Value]) -> Value | None:
    text, pattern, mode, case = [*arguments, OMITTED, OMITTED][:4]
    mode, case = [0.0 if each is OMITTED else each for each in (mode, case)]
    text = text.value() if type(text) is Ref else text
    if type(text) is Array and type(mode) is type(case) is float and case in (0, 1):
        with suppress(Declined):
            if mode == 0:
                return unlisted(_first_matches).call([text, pattern, case])
            if mode in (1, 2) and text.scalar and text.kind == TEXT and type(pattern) is str:
                return _all_matches(text, pattern, mode == 2, case == 1)
    # Without a return mode the result is no array, which lifts far more quickly.
    return unlisted(_first_match).call(arguments) if len(arguments) == 2 else None


@builtin("REGEXEXTRACT", XLFN, shortcut=_extract_quickly)
def regex_extract(
    text: Text, pattern: Text, return_mode: Int = 0, case_sensitivity: Switch = False
) -> Value:
    texts = _extracted(text, pattern, return_mode, case_sensitivity)
    return Array.of_cells(texts, (1, len(texts))) if return_mode else texts[0]


def _replacements(
    text: Texts,
    pattern: Texts,
    replacement: Texts,
    occurrence: Int = 0,
    case_sensitivity: Switch = False,
) -> Cells:
    pool, codes = pool_and_codes(text)
    compiled = _for_all(pool, only(pattern), case_sensitivity)
    new = simple_replacement(only(replacement), compiled.groups)
    growth = 1 + 3 * len(only(replacement))  # a text has at most two matches for each character
    longest = growth * (pool.cached(_extent)[0] + 1)
    if new is None or occurrence or longest > min(MAX_TEXT, MAX_CHARACTERS // pool.size):
        raise Declined
    return Array(codes, TEXT, Pool.of_texts(_mapped(partial(compiled.sub, new), pool.texts())))


@text_function("REGEXREPLACE", prefix=XLFN, on_arrays=_replacements, settings=(1, 2))
def regex_replace(
    text: Text,
    pattern: Text,
    replacement: Text,
    occurrence: Int = 0,
    case_sensitivity: Switch = False,
) -> str:
    """A negative occurrence counts from the end."""
    matches = _matches(text, pattern, case_sensitivity, every=True)
    if occurrence:
        matches = matches[occurrence - (occurrence > 0) :][: abs(occurrence) <= len(matches)]
    result, done = "", 0
    for match in matches:
        result += text[done : match.start()]
        result += expanded(replacement, match)
        check_length(len(result))
        done = match.end()
    check_length(len(result) + len(text) - done)
    return result + text[done:]
