"""INDEX."""

from typing import Annotated, Any

import numpy as np

from pylambda.functions.arrays.access import Grid, as_grid, block, blocks, cells_at
from pylambda.functions.arrays.slicing import column_of
from pylambda.functions.kinds import Batched, Int, each
from pylambda.functions.lookup.reference_arrays import with_single_cells
from pylambda.functions.registry import builtin, declared
from pylambda.values.arrays import Array, Indexes, Mask, choose, fail_where
from pylambda.values.batches import FEW_LANES, Ragged, Unbatchable, Value, each_group, lanes_of
from pylambda.values.coercion import as_array, dereference, errors_of, to_number, to_numbers
from pylambda.values.errors import REF, VALUE, ExcelError, Fault
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import ERROR, NUMBER, OMITTED
from pylambda.values.shapes import align

Area = Annotated[int, each("number", lambda v: 1 if v is None else int(to_number(v)))]

_LONG_LINE = 3000  # cells, which take longer to copy than a call for that line alone does
_START = np.zeros((1, 1), np.intp)
_NEGATIVE = "a position is negative"
_OUTSIDE = "a position is beyond the array"


def part_at(grid: Grid, row: int, column: int) -> Value:
    """The cell at a row and a column counted from 1, where 0 means all of them."""
    if type(grid) is Array and grid.origin is None:
        shape = grid.data.shape
        if len(shape) == 2 and (row or shape[0] == 1) and (column or shape[1] == 1):
            return grid.cell(row and row - 1, column and column - 1)
        if column and not row and grid.rows > 1:
            return column_of(grid, column - 1)
    rows, columns = 1 if row else grid.rows, 1 if column else grid.columns
    return _settled(block(grid, max(row - 1, 0), max(column - 1, 0), rows, columns))


def parts_at(grid: Grid, row: Indexes | None, column: Indexes | None) -> Value:
    """`part_at` with positions for each lane, counted from 0, where None means all of them."""
    if (row is None or row.ndim <= 2) and (
        column is None or column.ndim <= 2
    ):  # the same in all lanes
        return part_at(grid, *[0 if at is None else at.item() + 1 for at in (row, column)])
    rows, columns = grid.rows if row is None else 1, grid.columns if column is None else 1
    if rows * columns >= _LONG_LINE and not lanes_of(grid) and (row is None) != (column is None):
        places, owner = np.unique((column if row is None else row)[..., 0, 0], return_inverse=True)  # type: ignore[index]
        if len(places) * FEW_LANES <= owner.size:  # each line is then worked on once, in place
            ends = [(0, at) if row is None else (at, 0) for at in (places + 1).tolist()]
            return Ragged([part_at(grid, *end) for end in ends], owner, np.zeros_like(owner))
    row, column = _START if row is None else row, _START if column is None else column
    return _settled(blocks(grid, row, column, rows, columns))


def _settled(part: Grid) -> Value:
    """One cell of an array is a scalar."""
    if type(part) is Array and part.origin is None and part.data.shape[-2:] == (1, 1):
        return part.as_scalar()
    return part


def cell_at(any_kind: bool, grid: Any, row: Any, column: Any = OMITTED) -> Value | None:
    """INDEX for one cell of a plain array or range, read at once if a number or of `any_kind`."""
    if type(grid) is Array and grid.data.ndim == 2:
        rows, columns = grid.data.shape
    elif type(grid) is Ref:
        rows, columns = grid.bottom - grid.top + 1, grid.right - grid.left + 1
    else:
        return None
    if column is OMITTED and (rows == 1 or columns == 1):
        row, column = (1.0, row) if rows == 1 else (row, 1.0)
    if type(row) is float and type(column) is float and 1 <= row <= rows and 1 <= column <= columns:
        if type(grid) is Array:
            if grid.kind == NUMBER:
                return grid.data.item(int(row) - 1, int(column) - 1)  # type: ignore[no-any-return]
            return grid.cell(int(row) - 1, int(column) - 1)
        cell = grid.sheet.cell(grid.top + int(row) - 1, grid.left + int(column) - 1)
        return cell if any_kind or type(cell) is float else None
    return None


def _index_quickly(grid: Any, row: Any, column: Any = OMITTED, *area: Any) -> Value | None:
    """One cell of an array, or a whole row or column of a table."""
    if area or not (type(grid) is Ref or (type(grid) is Array and grid.data.ndim == 2)):
        return None
    if type(grid) is Array and (cell := cell_at(True, grid, row, column)) is not None:
        return cell
    if type(row) is float and type(column) is float and not column and 1 <= row <= grid.rows:
        return part_at(grid, int(row), 0)
    if type(column) is float and (row is OMITTED or row == 0.0) and 1 <= column <= grid.columns:
        return part_at(grid, 0, int(column))
    return None


def _at_numbers(arguments: list[Any]) -> Value | None:
    grid, row = arguments[0], arguments[1]
    if (type(grid) is not Array and type(grid) is not Ref) or len(arguments) > 3:
        return None
    if type(row) is float and type(arguments[-1]) is float:
        return index(grid, int(row), int(arguments[2]) if len(arguments) > 2 else None)
    positions = [dereference(position) for position in arguments[1:]]
    if Array not in map(type, positions):
        return None
    if type(grid) is Ref and (singles := with_single_cells(positions)):
        return _index_in_full([grid, *singles])
    return _gathered(grid, [as_array(p) for p in positions], _are_single(positions))


def _are_single(positions: list[Any]) -> bool:
    return all([type(position) is not Array or position.scalar for position in positions])


def _index_in_full(arguments: list[Value]) -> Value:
    return declared("INDEX").call(arguments)


def _gathered(grid: Grid, positions: list[Array], single: bool) -> Value:
    """Many positions at once: an array of them, or one for each lane."""
    if type(grid) is Array and grid.scalar and grid.has(ERROR):
        raise Unbatchable
    if len(positions) > 1 and not single:
        positions = [*align(positions)[0]]
    given = [*map(to_numbers, positions)]
    numbers = [np.minimum(position.data, 2**31).astype(np.intp) for position in given]
    if len(numbers) == 1:
        numbers.insert(0 if grid.rows == 1 else 1, _START)
    row, column = numbers
    lowest = row.item(row.argmin()), column.item(column.argmin())
    highest = row.item(row.argmax()), column.item(column.argmax())
    no_column = len(given) == 1 and _needs_column(grid)
    clean = not no_column and all([position.pool is None for position in given])
    if not (clean and min(lowest) >= 0 and highest[0] <= grid.rows and highest[1] <= grid.columns):
        return _gathered_with_errors(grid, given, row, column, single)
    if not single:  # of a whole row or column, each element keeps the first cell
        return cells_at(grid, np.maximum(row - 1, 0), np.maximum(column - 1, 0))
    if (lowest[0] == 0 < highest[0]) or (lowest[1] == 0 < highest[1]):
        return _in_groups(grid, given, [row == 0, column == 0])
    return parts_at(grid, row - 1 if lowest[0] else None, column - 1 if lowest[1] else None)


def _gathered_with_errors(
    grid: Grid, given: list[Array], row: Indexes, column: Indexes, single: bool
) -> Value:
    if len(given) == 1 and _needs_column(grid):
        if single:
            raise Unbatchable
        column = (row > 0) * (grid.columns + 1)
    negative, outside = (row < 0) | (column < 0), (row > grid.rows) | (column > grid.columns)
    failed = negative | outside
    errors = [(mask, each) for each in given if (mask := errors_of(each)) is not None]
    for mask, _ in errors:
        failed = failed | mask
    if single and not failed.all():
        if failed.any():
            return _in_groups(grid, given, [failed])
        return _gathered(grid, [Array(each.floats()) for each in given], single)
    cells = cells_at(grid, (row - 1).clip(0, grid.rows - 1), (column - 1).clip(0, grid.columns - 1))
    cells = fail_where(negative, fail_where(outside, cells, REF, _OUTSIDE), VALUE, _NEGATIVE)
    for mask, position in reversed(errors):
        cells = choose(mask, position, cells)
    return cells.as_scalar() if single else cells


def _in_groups(grid: Grid, given: list[Array], keys: list[Mask]) -> Value:
    values = [grid, *[position.as_scalar() for position in given]]
    return each_group(_index_in_full, values, [key[..., 0, 0] for key in keys])


def _needs_column(grid: Grid) -> bool:
    """One position picks a whole row of an array, but is not enough for a range."""
    return grid.rows > 1 and grid.columns > 1 and (type(grid) is Ref or grid.origin is not None)  # type: ignore[union-attr]


@builtin("INDEX", quick=_index_quickly, shortcut=_at_numbers)
def index(array: Batched, row: Int, column: Int | None = None, area: Area = 1) -> Value:
    if type(array) is Areas and not array.across_sheets and 1 <= area <= len(array.refs):
        array = array.refs[area - 1]
    elif area != 1 and type(array) is not ExcelError:
        raise Fault(VALUE if area < 1 else REF, f"there is no area {area}")
    grid = as_grid(array)
    if type(grid) is Array and grid.scalar and grid.has(ERROR):
        raise Unbatchable
    if column is None:
        if row > 0 and _needs_column(grid):
            raise Fault(REF, "a range of several rows and columns needs a column too")
        row, column = (0, row) if grid.rows == 1 else (row, 0)
    if row < 0 or column < 0:
        raise Fault(VALUE, _NEGATIVE)
    if row > grid.rows or column > grid.columns:
        raise Fault(REF, _OUTSIDE)
    return part_at(grid, row, column)
