"""Many texts into one."""

from contextlib import suppress
from functools import partial
from itertools import chain, cycle, repeat
from math import prod
from typing import Annotated, Any

import numpy as np

from pylambda.functions.kinds import Cells, Kind, Mode, Range, Text, Texts
from pylambda.functions.registry import XLFN, builtin, declared
from pylambda.functions.repeats import for_each_setting
from pylambda.functions.text.characters import (
    WIDEST_CUT,
    characters_of,
    closed_up,
    cut,
    end_to_end,
    padded,
    points_of,
    strings_of,
)
from pylambda.functions.text.forms import Declined, check_length, text_function
from pylambda.values.arrays import Array, Shape, choose, combine
from pylambda.values.batches import Ragged, Unbatchable, Value, common_lanes
from pylambda.values.coercion import (
    as_array,
    dereference,
    errors_of,
    number_to_text,
    pool_and_codes,
    to_logical,
    to_text,
    to_texts,
)
from pylambda.values.errors import Fault
from pylambda.values.limits import MAX_TEXT, reserve
from pylambda.values.pool import Pool
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import ERROR, OMITTED, TEXT
from pylambda.values.small import is_small
from pylambda.values.strands import strands_of

_MOST_POINTS = 1 << 26

# Unlike SUM, these treat a cell as they would its value.
Pieces = Annotated[Value, Kind("range", Mode.STACK, lambda v: v, keeps_errors=True)]


def _arrays(values: tuple[Value, ...], skip_empty: bool) -> list[Array]:
    """Each argument's cells as texts and errors."""
    areas = chain.from_iterable(v.refs if type(v) is Areas else (v,) for v in values)
    return [to_texts(as_array(_without_empty_end(a) if skip_empty else a)) for a in areas]


def _without_empty_end(value: Value) -> Value:
    if type(value) is Array and value.tail and not set(value[value.tail].cells()) - {"", None}:
        return value[: value.tail]
    return value.used() if type(value) is Ref else value


def texts_in(values: tuple[Value, ...], skip_empty: bool = False) -> list[str]:
    pieces: list[str] = []
    for value in values:
        if type(value) is str:
            pieces.append(value)
        elif type(value) is Array or type(value) is Areas or type(value) is Ref:
            for array in _arrays((value,), skip_empty):
                if array.kind != TEXT and (error := array.first_error()) is not None:
                    raise Fault(error)
                pieces += array.cells()
        else:
            pieces.append(to_text(dereference(value)))  # type: ignore[arg-type]
    return [*filter(None, pieces)] if skip_empty else pieces


def _join(delimiters: list[str], pieces: list[str]) -> str:
    """The delimiters take turns."""
    if len(delimiters) == 1:
        check_length(sum(map(len, pieces)) + len(delimiters[0]) * (len(pieces) - 1))
        return delimiters[0].join(pieces)
    return _join([""], [*chain.from_iterable(zip(pieces, cycle(delimiters)))][:-1])


def _side_by_side(arrays: list[Array], lanes: Shape) -> Array:
    """A row for each lane, with all of that lane's cells."""
    reserve((*lanes, 1, sum(array.rows * array.columns for array in arrays)))
    rows = [
        array.broadcast((*lanes, array.rows, array.columns)).rearranged(
            lambda plane: plane.reshape(prod(lanes), -1)
        )
        for array in arrays
    ]
    return rows[0] if len(rows) == 1 else combine(rows, np.hstack)


def _join_points(delimiter: str, skip_empty: bool, arrays: list[Array], lanes: Shape) -> Array:
    """Lay every piece out behind a delimiter, close the gaps, and cut off the first delimiter."""
    if "\0" in delimiter or len(delimiter) > WIDEST_CUT:
        raise Declined
    reserve((*lanes, 1, sum(array.rows * array.columns for array in arrays)))
    between, blocks, lengths = points_of(delimiter), [], np.zeros(lanes, np.intp)
    for array in arrays:
        pieces = characters_of(array)
        block, sizes = padded(*pieces), pieces.lengths
        if delimiter:
            shown = (sizes > 0) | (not skip_empty)
            block, bare = (
                np.empty(
                    (*sizes.shape, len(between) + block.shape[-1]), np.result_type(between, block)
                ),
                block,
            )
            block[..., len(between) :] = bare
            for column, point in enumerate(between):
                block[..., column] = shown * point
            sizes = sizes + shown * len(between)
        block = block.reshape(*array.lanes, -1)
        blocks.append(np.broadcast_to(block, (*lanes, block.shape[-1])))
        lengths += np.einsum("...ij->...", sizes)
    if lengths.max() > MAX_TEXT or prod(lanes) * sum(b.shape[-1] for b in blocks) > _MOST_POINTS:
        raise Declined
    points, starts, lengths = closed_up(np.concatenate(blocks, -1), lengths[..., None, None])
    skipped = np.minimum(lengths, len(between))
    return cut(points, starts + skipped, lengths - skipped)


def _join_lanes(delimiter: str, skip_empty: bool, values: tuple[Value, ...], lanes: Shape) -> Array:
    arrays = _arrays(values, skip_empty)
    if all(each.kind == TEXT for each in arrays):
        with suppress(Declined):
            return _join_points(delimiter, skip_empty, arrays, lanes).flagged(True)
    table = _side_by_side(arrays, lanes)
    if (errors := errors_of(table)) is None:
        joined = _join_rows(delimiter, skip_empty, table)
    else:
        firsts = table[np.arange(table.rows), errors.argmax(axis=1)]
        texts = _join_rows(delimiter, skip_empty, choose(errors, Array.of_scalar(""), table))
        joined = choose(firsts.where(ERROR), firsts, texts)
    return joined.rearranged(lambda plane: plane.reshape(*lanes, 1, 1)).flagged(True)


def _join_rows(delimiter: str, skip_empty: bool, table: Array) -> Array:
    if not _surely_fits(delimiter, table, table.columns):
        raise Unbatchable
    return _join_each(delimiter, skip_empty, zip(*table.transposed().objects().tolist()))


def _surely_fits(delimiter: str, texts: Array, count: int) -> bool:
    widest = max(map(len, pool_and_codes(texts)[0].texts()))
    return (widest + len(delimiter)) * count <= MAX_TEXT


def _join_each(delimiter: str, skip_empty: bool, rows: Any) -> Array:
    if skip_empty and delimiter:
        rows = map(filter, repeat(None), rows)
    texts = [*map(delimiter.join, rows)]
    return Array(np.arange(len(texts)), TEXT, Pool(texts))


def _join_strands(arguments: list[Value]) -> Value | None:
    """One array, whose size varies from lane to lane."""
    delimiter, ignore_empty, ragged, *others = arguments
    if others or type(delimiter) is not str or ignore_empty not in (OMITTED, True, False):
        return None
    if type(ragged) is not Ragged or (strands := strands_of(ragged)) is None:
        return None
    texts = to_texts(strands.as_batch(True))
    starts, sizes = strands.division.starts, strands.division.sizes
    if texts.kind != TEXT or not _surely_fits(delimiter, texts, int(sizes.max())):
        return None
    rows = map(texts.cells().__getitem__, map(slice, starts.tolist(), (starts + sizes).tolist()))
    joined = _join_each(delimiter, bool(ignore_empty) or ignore_empty is OMITTED, rows)
    return joined.rearranged(lambda plane: plane.reshape(*ragged.lanes, 1, 1)).flagged(True)


def _plain_texts(values: tuple[Value, ...]) -> list[str] | None:
    """The texts of values that are all text, numbers or small arrays of text."""
    texts: list[str] = []
    for value in values:
        if type(value) is Ref and value.is_cell:
            value = value.value()
        if type(value) is str:
            texts.append(value)
        elif type(value) is float:
            texts.append(number_to_text(value))
        elif type(value) is Array and value.kind == TEXT and is_small(value):
            texts += value.cells()
        else:
            return None
    return texts


def _join_quickly(delimiter: Value, ignore_empty: Value, *text: Value) -> str | None:
    if type(delimiter) is not str or (
        type(ignore_empty) is not bool and ignore_empty is not OMITTED
    ):
        return None
    if (pieces := _plain_texts(text)) is None:
        return None
    if sum(map(len, pieces)) + len(delimiter) * len(pieces) > MAX_TEXT:
        return None
    return delimiter.join(pieces if ignore_empty is False else filter(None, pieces))


@builtin(
    "CONCAT",
    XLFN,
    quick=partial(_join_quickly, "", False),
    ragged=lambda text: _join_strands(["", False, *text]),
)
def concat(*text: Pieces) -> Value:
    if lanes := common_lanes(text):
        return _join_lanes("", True, text, lanes)
    return _join([""], texts_in(text, True))


def _for_each_delimiter(arguments: list[Value]) -> Value | None:
    return for_each_setting(declared("TEXTJOIN").call, arguments, (0,))


@builtin("TEXTJOIN", XLFN, quick=_join_quickly, shortcut=_for_each_delimiter, ragged=_join_strands)
def text_join(delimiter: Range, ignore_empty: Range, *text: Pieces) -> Value:
    """An empty `ignore_empty` is TRUE."""
    delimiters = texts_in((delimiter,))
    skip_empty = ignore_empty is OMITTED or to_logical(as_array(ignore_empty).cell(0))
    if not (lanes := common_lanes(text)):
        return _join(delimiters, texts_in(text, skip_empty))
    if len(delimiters) > 1:
        raise Unbatchable
    return _join_lanes(delimiters[0], skip_empty, text, lanes)


def _concatenations(*text: Texts) -> Cells:
    return Array.of_texts(end_to_end([*map(strings_of, text)]))


def _concatenate_quickly(*text: Value) -> str | None:
    return None if Array in map(type, text) else _join_quickly("", False, *text)


@text_function("CONCATENATE", on_arrays=_concatenations, quick=_concatenate_quickly)
def concatenate(*text: Text) -> str:
    return _join([""], [*text])
