"""The text before or after a delimiter."""

from math import floor
from typing import Any

import numpy as np

from pylambda.functions.kinds import ONE, Cells, Num, Nums, Range, RawCells, RawSingle, Text, Texts
from pylambda.functions.registry import XLFN, builtin, declared
from pylambda.functions.repeats import for_each_setting
from pylambda.functions.text.characters import characters_of, cut, instance_in
from pylambda.functions.text.fitting import folded
from pylambda.functions.text.forms import FEW_CELLS, Declined, Switch
from pylambda.functions.text.joining import texts_in
from pylambda.functions.text.slicing import as_counts
from pylambda.functions.text.splitting import any_of
from pylambda.values.arrays import Array, choose, fail_where
from pylambda.values.batches import Value, lanes_of
from pylambda.values.errors import NA, VALUE, ExcelError, Fault
from pylambda.values.references import Ref
from pylambda.values.scalars import BLANK, Scalar

_MISSING = "the delimiter was not found"
_NO_ROOM = "the text cannot hold that instance of the delimiter"
_NOT_FOUND = ExcelError(NA)  # as a default only: each result is a new error, with its own place
_SHORT_TEXT = 1000


def _find_delimiter(
    text: str, delimiter: Value, instance: int | None, ignore_case: bool, match_end: bool
) -> tuple[int, int] | None:
    """Where that instance begins and ends. A negative instance counts from the end."""
    delimiters = tuple(texts_in((delimiter,)))
    if instance is None:
        instance = 1
    elif instance == 0 or (text and max(abs(instance), min(map(len, delimiters))) > len(text)):
        raise Fault(VALUE, _NO_ROOM)
    edge = len(text) if instance < 0 else 0
    if "" in delimiters:
        return edge, edge
    spans = [found.span() for found in any_of(delimiters, ignore_case).finditer(text)]
    if instance < 0:
        spans.reverse()
    if match_end:
        spans.append((len(text) - edge, len(text) - edge))
    return spans[abs(instance) - 1] if abs(instance) <= len(spans) else None


@builtin("either side", empty_is_default=True)
def _sides(
    after: Switch,
    text: Texts,
    delimiter: Range,
    instance_num: Nums | None = None,
    match_mode: Switch = False,
    match_end: Switch = False,
    if_not_found: RawCells | None = None,
) -> Cells:
    delimiters = texts_in((delimiter,))
    points, starts, lengths = characters = characters_of(text, reusable=False)
    if match_mode:
        if not "".join(delimiters).isascii():
            raise Declined
        characters, delimiters = folded(characters), [*map(str.lower, delimiters)]
    wanted = ONE if instance_num is None else np.floor(instance_num)
    sign, count = np.where(wanted < 0, -1, 1), as_counts(abs(wanted))
    start, end, missing = instance_in(characters, delimiters, sign * np.maximum(count, 1))
    if match_end and missing.any():
        earlier = instance_in(characters, delimiters, sign * np.maximum(count - 1, 1))
        at_edge = missing & ((count == 1) | ~earlier.missing)
        edge = lengths * (at_edge & (sign > 0))
        start, end, missing = start + edge, end + edge, missing & ~at_edge
    pieces = cut(points, starts + end, lengths - end) if after else cut(points, starts, start)
    if if_not_found is None:
        pieces = fail_where(missing, pieces, NA, _MISSING)
    elif missing.any():
        if if_not_found.has(BLANK):
            if_not_found = choose(if_not_found.where(BLANK), Array.of_scalar(""), if_not_found)
        pieces = choose(missing, if_not_found, pieces)
    if instance_num is None:
        return pieces
    too_short = (lengths > 0) & (lengths < np.maximum(count, min(map(len, delimiters))))
    return fail_where(too_short | (count == 0), pieces, VALUE, _NO_ROOM)


def _declare_side(name: str, after: bool) -> None:
    def on_arrays(arguments: list[Value]) -> Value | None:
        text = arguments[0].value() if type(arguments[0]) is Ref else arguments[0]
        if type(text) is not Array:
            return quickly(*[a.value() if type(a) is Ref else a for a in arguments])
        if lanes_of(arguments[1]):
            return for_each_setting(declared(name).call, arguments, (1,))
        if text.data.size <= FEW_CELLS or any(
            type(mode) in (Array, Ref) for mode in arguments[3:5]
        ):
            return None
        try:
            return declared("either side").call([after, *arguments])
        except Declined:
            return None

    def quickly(text: Value, delimiter: Value, instance: Any = 1.0, *others: Value) -> str | None:
        """The usual call: an instance, which is there, of one delimiter."""
        if type(text) is not str or type(delimiter) is not str or type(instance) is not float:
            return None
        if others or not delimiter:
            return None
        if instance == 1.0:
            before, found, rest = text.partition(delimiter)
            return (rest if after else before) if found else None
        if len(text) > _SHORT_TEXT:
            return None
        pieces, count = text.split(delimiter), floor(instance)
        if not 0 < abs(count) < len(pieces):
            return None
        return delimiter.join(pieces[count:] if after else pieces[:count])

    @builtin(name, XLFN, quick=quickly, shortcut=on_arrays)
    def side(
        text: Text,
        delimiter: Range,
        instance_num: Num | None = None,
        match_mode: Switch = False,
        match_end: Switch = False,
        if_not_found: RawSingle = _NOT_FOUND,
    ) -> Scalar:
        instance = None if instance_num is None else floor(instance_num)
        span = _find_delimiter(text, delimiter, instance, match_mode, match_end)
        if span is not None:
            return text[span[1] :] if after else text[: span[0]]
        if if_not_found is _NOT_FOUND:
            return ExcelError(NA, _MISSING)
        return "" if if_not_found is None else if_not_found


_declare_side("TEXTBEFORE", after=False)
_declare_side("TEXTAFTER", after=True)
