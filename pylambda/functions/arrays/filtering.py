"""FILTER and UNIQUE. In a batch, each lane may keep a different number of rows."""

from math import prod
from typing import Any

import numpy as np

from pylambda.functions.arrays.access import COLUMNS, ROWS, Unread, block, lines_at, unflagged
from pylambda.functions.gathering import Outcome
from pylambda.functions.kinds import Batched, Flag, Stack
from pylambda.functions.registry import XLFN, XLWS, builtin
from pylambda.values.arrays import Array, Indexes, Mask
from pylambda.values.batches import Value, common_lanes, each_group
from pylambda.values.coercion import as_array, dereference, to_logicals
from pylambda.values.errors import CALC, VALUE, ExcelError, Fault
from pylambda.values.ranking import first_positions, joined
from pylambda.values.references import Ref
from pylambda.values.scalars import LOGICAL, NUMBER, OMITTED
from pylambda.values.scale import first_of_each, scale_of
from pylambda.values.small import is_small
from pylambda.values.strands import Division, Strands, strands_alike

_FEW_CELLS = 100  # up to here, Python is quicker than NumPy


def kept_lines(array: Array, keep: Mask, by_column: bool, if_empty: Value) -> Value:
    """The rows or columns where `keep`, of shape (*lanes, length), holds."""
    axis = COLUMNS if by_column else ROWS
    if keep.ndim == 1:
        positions = keep.nonzero()[0]
        return lines_at(array, positions, axis) if len(positions) else if_empty

    def equally_many(values: list[Any]) -> Value:
        cells, flags, otherwise = values
        mask = flags.data[..., 0]
        positions = mask.ravel().nonzero()[0]
        if not len(positions):
            result: Value = otherwise
            return result
        if mask.ndim > 1:
            starts = np.arange(0, mask.size, mask.shape[-1]).reshape(*mask.shape[:-1], 1)
            positions = positions.reshape(*mask.shape[:-1], -1) - starts
        return lines_at(cells, positions, axis)

    values = [unflagged(array), Array.of_logicals(keep[..., None]), if_empty]
    counts = true_counts(keep)
    if counts.min() != counts.max():
        return each_group(equally_many, values, [counts])
    return equally_many(values)


def true_counts(mask: Mask) -> Indexes:
    """Along the last axis."""
    if mask.size == mask.shape[-1]:
        return np.full(mask.shape[:-1], np.count_nonzero(mask))
    if mask.shape[-1] > 1000:  # counting without an axis is many times quicker
        rows = mask.reshape(-1, mask.shape[-1])
        return np.array([np.count_nonzero(row) for row in rows]).reshape(mask.shape[:-1])
    counts: Indexes = np.einsum("...i->...", mask.view(np.uint8), dtype=np.uint16)
    return counts


def _filter_quickly(array: Any, include: Any, if_empty: Any = OMITTED) -> Array | None:
    if type(array) is not Array or type(include) is not Array or not is_small(array):
        return None
    shapes = (len(array.data), 1), (1, array.columns)
    if include.kind not in (LOGICAL, NUMBER) or include.data.shape not in shapes:
        return None
    axis = shapes.index(include.data.shape)
    lines = include.data.nonzero()[axis]
    return array.rearranged(lambda plane: plane.take(lines, axis)) if len(lines) else None


def _filter_strands(arguments: list[Value]) -> Value | None:
    """A column whose length varies from lane to lane, and of which each lane keeps something."""
    alike = strands_alike(arguments[:2], common_lanes(arguments))
    if alike is None or alike[1].cells.kind != LOGICAL:
        return None
    (strands, flags), division = alike, alike[0].division
    rows = np.add.reduceat(flags.cells.data, division.starts, dtype=np.intp)
    if division.columns.max() > 1 or division.scalar.any() or not rows.all():
        return None
    kept = Division(division.lanes, rows, division.columns, division.scalar)
    return Strands(strands.cells[flags.cells.data], kept).as_ragged()


@builtin("FILTER", XLWS, quick=_filter_quickly, ragged=_filter_strands)
def filter_(array: Unread, include: Stack, if_empty: Batched = OMITTED) -> Value:
    by_column = include.shape[-2:] != (array.rows, 1)
    if by_column and include.shape[-2:] != (1, array.columns):
        if include.shape[-2:] != (1, 1):
            raise Fault(VALUE, "the condition must be as tall or as wide as the array")
        include = include.broadcast((*include.lanes, 1, array.columns))
    truth = to_logicals(include)
    outcome = Outcome()
    outcome.fail_on_errors(truth)
    outcome.set_aside()
    keep = truth.data[..., 0, :] if by_column else truth.data[..., 0]
    if isinstance(array, Ref) and not by_column:
        rows = array.used().rows
        if rows < array.rows and not keep[..., rows:].any():
            array, keep = block(array, 0, 0, rows, array.columns), keep[..., :rows]
    return kept_lines(as_array(array), keep, by_column, _fallback(if_empty))


def _fallback(if_empty: Value) -> Value:
    if if_empty is OMITTED:
        return ExcelError(CALC, "nothing meets the condition")
    if type(if_empty) is Array:
        return if_empty.flagged(if_empty.scalar)
    return dereference(if_empty)


def row_codes(array: Array, ordered: bool = False) -> tuple[Indexes, int]:
    """A number for each row, equal for equal rows, and how many numbers there may be."""
    scale = scale_of(array, ordered)
    return joined([(scale.codes[..., at], scale.count) for at in range(array.columns)])


@builtin("UNIQUE", XLFN)
def unique(array: Unread, by_column: Flag = False, exactly_once: Flag = False) -> Value:
    if isinstance(array, Ref) and not by_column:  # two of the blank rows stand for them all
        rows = array.used().rows + 2
        array = block(array, 0, 0, rows, array.columns) if rows < array.rows else array
    cells = as_array(array)
    length = cells.columns if by_column else cells.rows
    if not exactly_once and cells.data.size == length <= _FEW_CELLS and not cells.lanes:
        at = np.array(sorted(first_of_each(cells).values()))
        return lines_at(cells, at, COLUMNS if by_column else ROWS)
    # The blank rows past the used ones tell no columns apart.
    compared = cells[: array.used().rows + 1] if isinstance(array, Ref) and by_column else cells
    codes, count = row_codes(compared.transposed() if by_column else compared)
    if cells.lanes:
        lanes = np.arange(prod(cells.lanes)).reshape(*cells.lanes, 1)
        codes, count = joined([(lanes, lanes.size), (codes, count)])
    if exactly_once:
        keep = np.bincount(codes.ravel())[codes] == 1
    else:
        firsts = np.zeros(codes.size + 1, np.bool_)
        firsts[first_positions(codes.ravel(), count)] = True
        keep = firsts[:-1].reshape(codes.shape)
    return kept_lines(cells, keep, by_column, ExcelError(CALC, "nothing occurs exactly once"))
