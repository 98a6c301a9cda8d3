"""TEXTSPLIT."""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from pylambda.functions.kinds import Flag, Plain, Range, Text
from pylambda.functions.registry import XLFN, builtin, declared
from pylambda.functions.repeats import for_each_setting
from pylambda.functions.text.characters import cut, pieces_of, points_of
from pylambda.functions.text.forms import Declined, Switch, as_switch, joined_texts
from pylambda.functions.text.joining import texts_in
from pylambda.values.arrays import Array, Indexes, Mask, choose
from pylambda.values.batches import Value, each_group, lanes_of
from pylambda.values.coercion import as_array, dereference, to_logical, to_texts
from pylambda.values.errors import CALC, NA, VALUE, ExcelError, Fault
from pylambda.values.limits import reserve
from pylambda.values.pool import Pool
from pylambda.values.scalars import ERROR, OMITTED, TEXT, Scalar
from pylambda.values.strands import by_lane

_USUAL_PIECE = 4  # characters, to size a batch before it is split
_SHORT_TEXT = 200  # whose pieces need not be counted towards the limit on memory
_LONGEST_DELIMITERS = 1_000_000
_NO_PIECES = "every piece is empty"
# The points that end a piece, while all the texts of a batch are one.
_END_OF_TEXT, _END_OF_ROW, _END_OF_CELL = range(3)


@lru_cache(maxsize=256)
def any_of(delimiters: tuple[str, ...], ignore_case: bool) -> re.Pattern[str]:
    distinct = dict.fromkeys(delimiters)
    if sum(map(len, distinct)) > _LONGEST_DELIMITERS:
        raise Fault(VALUE, f"the delimiters have over {_LONGEST_DELIMITERS:,} characters in all")
    return re.compile("|".join(map(re.escape, distinct)), re.IGNORECASE if ignore_case else 0)


def _split(
    text: str, delimiters: tuple[str, ...], ignore_case: bool, skip_empty: bool
) -> list[str]:
    if not delimiters:
        pieces = [text]
    elif len(delimiters) == 1 and not ignore_case:
        pieces = text.split(delimiters[0])
    else:
        pieces = any_of(delimiters, ignore_case).split(text)
    return [*filter(None, pieces)] if skip_empty else pieces


def _delimiters(given: Value) -> tuple[str, ...]:
    return () if given is OMITTED else tuple(texts_in((given,)))


def _padding(pad_with: Value) -> Scalar:
    return ExcelError(NA, "the row is short") if pad_with is OMITTED else as_array(pad_with).cell(0)


def _marked(joined: str, delimiters: tuple[str, ...], ignore_case: bool, mark: int) -> str:
    if any(not each or min(each) <= chr(_END_OF_CELL) for each in delimiters):
        raise Declined
    if delimiters and (ignore_case or (len(delimiters) > 1 and max(map(len, delimiters)) > 1)):
        return any_of(delimiters, ignore_case).sub(chr(mark), joined)
    for delimiter in dict.fromkeys(delimiters):
        joined = joined.replace(delimiter, chr(mark))
    return joined


def _numbered(ends: Mask) -> Indexes:
    """For each piece, how many stretches end before it."""
    counts: Indexes = ends.cumsum() - ends
    return counts


def _tables(pieces: Array, lane: Indexes, line: Indexes, batch: Array, pad: Scalar) -> Value | None:
    """Each lane's lines below one another. Lines that have no piece are not counted."""
    firsts = np.flatnonzero(np.diff(line, prepend=-1))
    widths, owners = np.diff(firsts, append=len(line)), lane.take(firsts)
    rows = np.bincount(owners, minlength=batch.data.size)
    columns = np.zeros_like(rows)
    np.maximum.at(columns, owners, widths)
    room = columns.take(owners)
    reserve((*batch.lanes, 1, -(-int(room.sum()) // batch.data.size)))
    places = np.full(room.sum(), -1)
    order = np.arange(len(line))
    places[order + (room.cumsum() - room - firsts).repeat(widths)] = order
    cells = pieces[places]
    if len(places) > len(line):
        cells = choose(places < 0, Array.of_scalar(pad)[0], cells)
    return by_lane(cells, rows.reshape(batch.lanes), columns, ExcelError(CALC, _NO_PIECES))


def _split_lanes(texts: Array, settings: list[Any]) -> Value | None:
    """Split every lane's text at once, and group the lanes by their number of pieces."""
    across, down, skip_empty, mode, pad_with = (settings + [OMITTED] * 4)[:5]
    across, down = _delimiters(across), _delimiters(down)
    flags: list[Any] = [dereference(skip_empty), dereference(mode)]
    if Array in map(type, flags) or not across + down:
        raise Declined
    skip_empty, ignore_case = to_logical(flags[0]), as_switch(flags[1])
    assert texts.pool is not None
    joined = joined_texts(texts.pool.take(texts.data.ravel()))
    if chr(_END_OF_ROW) in joined or chr(_END_OF_CELL) in joined:
        raise Declined
    reserve((*texts.lanes, 1, 1 + len(joined) // (_USUAL_PIECE * texts.data.size)))
    joined = _marked(joined, down, ignore_case, _END_OF_ROW)
    joined = _marked(joined, across, ignore_case, _END_OF_CELL)
    points, starts, lengths = pieces_of(points_of(joined + "\0"), _END_OF_CELL)
    marks = points.take(starts + lengths)
    kept = np.flatnonzero(lengths) if skip_empty else slice(None)
    lane = _numbered(marks == _END_OF_TEXT)[kept]
    if not len(lane):
        raise Declined
    try:
        pieces = cut(points, starts[kept], lengths[kept])
    except Declined:
        pieces = Array(np.arange(len(starts))[kept], TEXT, Pool(re.split("[\0-\2]", joined)))
    if across and down:
        line = _numbered(marks != _END_OF_CELL)[kept]
        return _tables(pieces, lane, line, texts, _padding(pad_with))
    counts = np.bincount(lane, minlength=texts.data.size)
    rows, columns = (np.ones_like(counts), counts)[:: 1 if across else -1]
    return by_lane(pieces, rows.reshape(texts.lanes), columns, ExcelError(CALC, _NO_PIECES))


def _shortcut(arguments: list[Value]) -> Value | None:
    text, *settings = arguments
    if type(text) is str:
        return _at_one_delimiter(*arguments)
    if type(text) is not Array or not text.scalar:
        return None
    if any(map(lanes_of, settings)):
        return for_each_setting(declared("TEXTSPLIT").call, arguments, (1, 2))
    texts = to_texts(text)
    if texts.pool is None or texts.kind == ERROR:
        return None
    stored = texts.pool.stored.take(texts.codes())
    unusable = texts.where(ERROR) | (stored == "")
    if unusable.all():
        return None
    if unusable.any():
        return each_group(declared("TEXTSPLIT").call, arguments, [unusable[..., 0, 0]])
    with suppress(Declined, Fault):
        return _split_lanes(texts, settings)
    return None


@lru_cache(maxsize=256)
def _in_turn(count: int, across: bool) -> Indexes:
    return np.arange(count).reshape((1, -1) if across else (-1, 1))


def _at_one_delimiter(
    text: Value, across: Value, down: Value = OMITTED, *others: Value
) -> Array | None:
    delimiter = across if down is OMITTED else down if across is OMITTED else None
    if type(text) is not str or type(delimiter) is not str or not delimiter or not text or others:
        return None
    pieces = text.split(delimiter)
    return Array(_in_turn(len(pieces), down is OMITTED), TEXT, Pool(pieces))


def _quickly(text: Value, *settings: Value) -> Array | None:
    short = type(text) is str and len(text) <= _SHORT_TEXT
    return _at_one_delimiter(text, *settings) if short else None


@builtin("TEXTSPLIT", XLFN, quick=_quickly, shortcut=_shortcut)
def text_split(
    text: Text,
    col_delimiter: Range,
    row_delimiter: Range = OMITTED,
    ignore_empty: Flag = False,
    match_mode: Switch = False,
    pad_with: Plain = OMITTED,
) -> Array:
    across, down = _delimiters(col_delimiter), _delimiters(row_delimiter)
    if not text or not across + down or "" in across + down:
        raise Fault(VALUE, "the text or a delimiter is empty")
    lines = _split(text, down, match_mode, ignore_empty)
    if lines and not across:
        return Array.of_cells(lines, (-1, 1))
    rows = [row for line in lines if (row := _split(line, across, match_mode, ignore_empty))]
    if not rows:
        raise Fault(CALC, _NO_PIECES)
    shape = len(rows), max(map(len, rows))
    reserve(shape)
    pad = _padding(pad_with)
    cells: list[Scalar] = []
    for row in rows:
        cells += [*row, *repeat(pad, shape[1] - len(row))]
    return Array.of_cells(cells, shape)
