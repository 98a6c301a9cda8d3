"""Where a reference is, how large it is, and references at a distance from it."""

from functools import cache, partial
from typing import Any

import numpy as np

from pylambda.functions.arrays.access import COLUMNS, ROWS, Unread
from pylambda.functions.kinds import Batched, Cells, Int, Plain, RawCells, Reference, Texts
from pylambda.functions.lookup.reference_arrays import references_for
from pylambda.functions.registry import XLFN, builtin, declared
from pylambda.values.arrays import Array, Floats
from pylambda.values.batches import Unbatchable, Value, common_lanes, each_group, lane_numbers
from pylambda.values.context import here
from pylambda.values.errors import NA, REF, VALUE, ExcelError, Fault
from pylambda.values.limits import MAX_COLUMNS, MAX_ROWS
from pylambda.values.references import Areas, Ref, Sheet
from pylambda.values.scalars import OMITTED, Scalar
from pylambda.values.shapes import padded
from pylambda.values.windows import area_between

_OFF_THE_SHEET = "the area is empty or off the sheet"


def corner_of(reference: Value) -> tuple[Sheet, Any, Any]:
    """A reference's sheet, top and left; for a batch, each lane's top and left."""
    if type(reference) is Ref:
        return reference.sheet, reference.top, reference.left
    if type(reference) is Array and reference.lanes:
        if reference.origin is None or not reference.origin.addresses.all():
            raise Unbatchable
        return reference.origin.sheet, reference.origin.tops, reference.origin.lefts
    if type(reference) is ExcelError:
        raise Fault(reference)
    if type(reference) is Areas:
        raise Fault(VALUE if reference.across_sheets else REF, "only one area will do here")
    raise Fault(VALUE, "only a range will do here, not a computed value")


@cache
def _all_rows() -> Floats:
    """`INDEX(ROW(A:A), n)` and the like want only a few, but may ask often."""
    return np.arange(1.0, MAX_ROWS + 1)[:, None]


@builtin("ROW")
def row(reference: Batched = OMITTED) -> Value:
    """Even for one cell the result is an array, unless the cell is left out."""
    if reference is OMITTED:
        return float(here().row)
    if type(reference) is Ref and reference.rows > MAX_ROWS // 2:
        return Array(_all_rows()[reference.top - 1 : reference.bottom])
    top = corner_of(reference)[1]
    return Array(np.add.outer(top, np.arange(reference.rows, dtype=float))[..., None])  # type: ignore[union-attr]


@builtin("COLUMN")
def column(reference: Batched = OMITTED) -> Value:
    if reference is OMITTED:
        return float(here().column)
    left = corner_of(reference)[2]
    return Array(np.add.outer(left, np.arange(reference.columns, dtype=float))[..., None, :])  # type: ignore[union-attr]


def _size_quickly(axis: int, grid: Any) -> float | None:
    if type(grid) is Array:
        return None if grid.scalar else float(grid.data.shape[axis])
    if type(grid) is Ref:
        return float(grid.rows if axis == ROWS else grid.columns)
    return 1.0 if type(grid) is float or type(grid) is str else None


@builtin("ROWS", quick=partial(_size_quickly, ROWS))
def rows(array: Unread) -> int:
    return array.rows


@builtin("COLUMNS", quick=partial(_size_quickly, COLUMNS))
def columns(array: Unread) -> int:
    return array.columns


@builtin("AREAS")
def areas(reference: Plain) -> int:
    if type(reference) is Areas and not reference.across_sheets:
        return len(reference.refs)
    corner_of(reference)
    return 1


def _edges(start: Any, shift: Any, size: Any) -> tuple[Any, Any]:
    """The first and last row or column. A negative size reaches back from the start."""
    start = start + shift
    return start + (size + 1) * (size < 0), start + (size - 1) * (size > 0)


def _moved(reference: Any, down: Any, across: Any, height: Any, width: Any) -> tuple[Any, ...]:
    """The sheet, whether the area lies on it, and the area's four edges."""
    sheet, top, left = corner_of(reference)
    height = reference.rows if height is None else height
    width = reference.columns if width is None else width
    (top, bottom), (left, right) = _edges(top, down, height), _edges(left, across, width)
    inside = (top >= 1) & (left >= 1) & (bottom <= MAX_ROWS) & (right <= MAX_COLUMNS)
    return sheet, inside & (height != 0) & (width != 0), top, left, bottom, right


def _offset_in_lanes(arguments: list[Value]) -> Value | None:
    if (lifted := references_for("OFFSET", arguments)) is not None:
        return lifted
    if not common_lanes(arguments):
        return None
    numbers: list[Any] = []
    for argument, usual in zip([*arguments[1:], OMITTED, OMITTED], (0, 0, None, None)):
        if argument is OMITTED:
            numbers.append(usual)
        elif (plane := lane_numbers(argument)) is not None:
            numbers.append(plane.clip(-2 * MAX_ROWS, 2 * MAX_ROWS).astype(np.intp))
        else:
            raise Unbatchable
    sheet, inside, *edges = _moved(arguments[0], *numbers)
    if inside.all():
        return area_between(sheet, *edges)
    if inside.any():
        return each_group(declared("OFFSET").call, arguments, [inside])
    return ExcelError(REF, _OFF_THE_SHEET)


@builtin("OFFSET", empty_is_default=True, shortcut=_offset_in_lanes)
def offset(
    reference: Batched, rows: Int, columns: Int, height: Int | None = None, width: Int | None = None
) -> Ref:
    if type(reference) is Areas:
        raise Fault(VALUE, "only one area will do here")
    sheet, inside, *edges = _moved(reference, rows, columns, height, width)
    if not inside:
        raise Fault(REF, _OFF_THE_SHEET)
    return Ref(sheet, *edges)


@builtin("FORMULATEXT", XLFN)
def formula_text(reference: Reference) -> Value:
    def text_at(row: int, column: int) -> Scalar:
        text = reference.sheet.formula_text(reference.top + row, reference.left + column)
        return text or ExcelError(NA, "the cell holds no formula")

    if reference.is_cell:
        return text_at(0, 0)
    used = reference.used()
    texts = [[text_at(row, column) for column in range(used.columns)] for row in range(used.rows)]
    return padded(Array.of_rows(texts), reference.rows, reference.columns, ExcelError(NA))


@builtin("HYPERLINK")
def hyperlink(link_location: Texts, friendly_name: RawCells | None = None) -> Cells:
    """Only what the cell shows. The link is never followed."""
    return link_location if friendly_name is None else friendly_name
