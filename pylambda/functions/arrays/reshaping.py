"""Making arrays, and laying their cells out anew."""

from typing import Annotated, Any, Final

import numpy as np

from pylambda.functions.arrays.access import ROWS, Grid, RawStack, as_grid, unflagged, used_cells
from pylambda.functions.arrays.filtering import kept_lines
from pylambda.functions.arrays.stacking import stack
from pylambda.functions.kinds import Flag, Int, Kind, Mode, Num, Plain, Stack, each
from pylambda.functions.lifting import checked
from pylambda.functions.registry import XLFN, builtin, declared
from pylambda.values.arrays import Array, Plane, choose
from pylambda.values.batches import Value, each_distinct, lane_numbers
from pylambda.values.coercion import as_array, dereference, to_number
from pylambda.values.errors import CALC, NA, NUM, VALUE, ExcelError, Fault
from pylambda.values.limits import BATCH_CELLS, MAX_ROWS, reserve
from pylambda.values.memory import LARGE_ARRAY
from pylambda.values.references import Areas
from pylambda.values.scalars import BLANK, ERROR, OMITTED, Scalar
from pylambda.values.shapes import common_shape, padded
from pylambda.values.windows import first_rows

_JUST_SHORT: Final = 2**-22  # SEQUENCE takes a number so near below a whole one as that one


def _size(value: Scalar) -> int:
    number = to_number(value)
    return int(number + _JUST_SHORT if number > 0 else number)


Size = Annotated[int, each("number", _size)]


def _sequences(rows: int, columns: int, start: Any, step: Any, lanes: tuple[int, ...]) -> Array:
    if not (0 <= rows <= MAX_ROWS and 0 <= columns <= MAX_ROWS):
        raise Fault(VALUE, f"a size must be from 1 to {MAX_ROWS:,}")
    if not rows or not columns:
        raise Fault(CALC, "a size of 0 makes an empty array")
    shape = (*lanes, rows, columns)
    reserve(shape)
    count = rows * columns
    if not lanes and step == 1 and start % 1 == 0 and abs(start) < 1e15:
        return Array(np.arange(start, start + count).reshape(shape))
    steps = np.empty((*lanes, count))
    steps[..., 0], steps[..., 1:] = start, step
    return checked(steps.cumsum(-1).reshape(shape))  # Excel adds the step again and again


def _sequence_in_lanes(arguments: list[Value]) -> Value | None:
    """With a length for each lane, a growing window; with a start or a step, a moving one."""
    given = [1.0 if each is OMITTED else each for each in [*arguments, *[OMITTED] * 3][:4]]
    rows, columns, start, step = map(lane_numbers, given)
    if rows is None or columns is None or start is None or step is None:
        return None
    if not (lanes := common_shape([start.shape, step.shape])):
        if columns.ndim or not rows.ndim or rows.min() < 1 or rows.max() * columns > BATCH_CELLS:
            return None
        longest = declared("SEQUENCE").call([float(rows.max()), *arguments[1:]])
        heights = (rows + _JUST_SHORT).astype(np.intp)
        return first_rows(longest, heights) if type(longest) is Array and not longest.pool else None
    if sizes := [at for at, size in enumerate((rows, columns)) if size.ndim]:
        return each_distinct(declared("SEQUENCE").call, arguments, sizes)
    return _sequences(_size(rows.item()), _size(columns.item()), start, step[..., None], lanes)


def _sequence_quickly(
    rows: Any = 1.0, columns: Any = 1.0, start: Any = 1.0, step: Any = 1.0
) -> Array | None:
    """Whole numbers, of which adding the step again and again rounds none."""
    if rows is OMITTED or columns is OMITTED or start is OMITTED or step is OMITTED:
        given = rows, columns, start, step
        rows, columns, start, step = [1.0 if each is OMITTED else each for each in given]
    if not type(rows) is type(columns) is type(start) is type(step) is float:
        return None
    if rows % 1 or columns % 1 or start % 1 or step % 1 or abs(start) + abs(step) > 1e9:
        return None
    if rows < 1 or columns < 1 or (count := int(rows) * int(columns)) >= LARGE_ARRAY:
        return None
    numbers = (
        np.arange(start, start + count * step, step) if step else np.array([start]).repeat(count)
    )
    return Array(numbers.reshape(int(rows), -1))


@builtin("SEQUENCE", XLFN, quick=_sequence_quickly, shortcut=_sequence_in_lanes)
def sequence(rows: Size = 1, columns: Size = 1, start: Num = 1.0, step: Num = 1.0) -> Array:
    return _sequences(rows, columns, start, step, ())


@builtin("TRANSPOSE", quick=lambda a: a.transposed() if type(a) is Array and not a.lanes else None)
def transpose(array: Stack) -> Array:
    return array.transposed()


def _grown(array: Array, rows: int, columns: int, pad: Array | None) -> Array:
    """`array` padded with the first cell of `pad`, or with #N/A."""
    if pad is None:
        return padded(array, rows, columns, ExcelError(NA, "this cell is padding"))
    if not pad.lanes:
        return padded(array, rows, columns, pad.cell(0))
    reserve(common_shape([(*array.lanes, rows, columns), (*pad.lanes, 1, 1)]))
    inside = (np.arange(rows) < array.rows)[:, None] & (np.arange(columns) < array.columns)
    return choose(inside, padded(array, rows, columns, 0.0), pad[..., :1, :1])


def _new_size(size: Value, old: int) -> int:
    if size is OMITTED:
        return old
    value = dereference(size)
    new = int(to_number(value.cell(0) if isinstance(value, Array) else value))
    if new < old:
        raise Fault(VALUE, "EXPAND cannot make an array smaller")
    if new > MAX_ROWS:
        raise Fault(NUM, f"a size must be at most {MAX_ROWS:,}")
    return new


def _for_each_size(arguments: list[Value]) -> Value | None:
    sizes = [at for at, size in enumerate(arguments[1:3], 1) if np.ndim(lane_numbers(size))]  # type: ignore[arg-type]
    return each_distinct(declared("EXPAND").call, arguments, sizes) if sizes else None


@builtin("EXPAND", XLFN, empty_is_default=False, shortcut=_for_each_size)
def expand(
    array: Stack, rows: Plain, columns: Plain = OMITTED, pad_with: RawStack | None = None
) -> Array:
    """An empty size keeps that size, but an empty `pad_with` pads with blanks."""
    size = _new_size(rows, array.rows), _new_size(columns, array.columns)
    return _grown(unflagged(array), *size, pad_with)


def _as_column(plane: Plane) -> Plane:
    return plane.reshape(*plane.shape[:-2], -1, 1)


def _sheet_under_sheet(value: Value) -> Grid:
    if type(value) is Areas and value.across_sheets:
        return stack([ref.read() for ref in value.refs], ROWS)
    return as_grid(value)


# `Unread`, or a 3-D reference.
_Sheets = Annotated[Grid, Kind("array", Mode.STACK, _sheet_under_sheet)]


def _flattened(source: Grid, ignore: int, by_column: bool, as_row: bool) -> Value:
    if not 0 <= ignore <= 3:
        raise Fault(VALUE, "ignore is 0, 1 (blanks), 2 (errors) or 3 (both)")
    array = used_cells(source) if ignore & 1 else as_array(source)
    line = (array.transposed() if by_column else array).rearranged(_as_column)
    unwanted = [kind for bit, kind in ((1, BLANK), (2, ERROR)) if ignore & bit and line.has(kind)]
    if not unwanted:
        return line.transposed() if as_row else line
    kinds = line.kinds[..., 0]
    keep = (kinds != unwanted[0]) & (kinds != unwanted[-1])
    nothing = ExcelError(CALC, "every cell is ignored")
    return kept_lines(line.transposed() if as_row else line, keep, as_row, nothing)


@builtin("TOCOL", XLFN)
def to_column(array: _Sheets, ignore: Int = 0, scan_by_column: Flag = False) -> Value:
    return _flattened(array, ignore, scan_by_column, False)


@builtin("TOROW", XLFN)
def to_row(array: _Sheets, ignore: Int = 0, scan_by_column: Flag = False) -> Value:
    return _flattened(array, ignore, scan_by_column, True)


@builtin("WRAPROWS", XLFN)
def wrap_rows(vector: Stack, wrap_count: Int, pad_with: RawStack | None = None) -> Array:
    if vector.rows > 1 and vector.columns > 1:
        raise Fault(VALUE, "only one row or one column can be wrapped")
    if not 1 <= wrap_count <= MAX_ROWS:
        raise Fault(NUM, f"the wrap count must be from 1 to {MAX_ROWS:,}")
    line = vector.rearranged(_as_column)
    rows = -(-line.rows // wrap_count)
    whole = _grown(line, rows * wrap_count, 1, pad_with)
    return whole.rearranged(lambda plane: plane.reshape(*whole.lanes, rows, wrap_count))


@builtin("WRAPCOLS", XLFN)
def wrap_columns(vector: Stack, wrap_count: Int, pad_with: RawStack | None = None) -> Array:
    return wrap_rows(vector, wrap_count, pad_with).transposed()
