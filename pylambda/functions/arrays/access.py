"""Taking cells out of arrays and references, batched or not. References stay references."""

from typing import Annotated, Final

import numpy as np

from pylambda.functions.kinds import Kind, Mode, Sees
from pylambda.values.arrays import Array, Indexes, Plane
from pylambda.values.batches import Value
from pylambda.values.coercion import as_array, dereference
from pylambda.values.errors import ExcelError, Fault
from pylambda.values.limits import reserve
from pylambda.values.references import ROW_STRIDE, Areas, Origin, Ref, batch_of_references
from pylambda.values.shapes import common_shape

type Grid = Array | Ref

ROWS: Final = -2
COLUMNS: Final = -1


def as_grid(value: Value) -> Grid:
    """An array or a reference as it is, and a scalar as 1x1. An error is raised."""
    if type(value) is Array or type(value) is Ref:
        return value
    if type(value) is ExcelError or type(value) is Areas:
        raise Fault(dereference(value))  # type: ignore[arg-type]
    return as_array(value)


# `Stack`, with a reference left unread: for its address, or to read only the part that is used.
Addressed = Annotated[Grid, Kind("array", Mode.STACK, as_grid, Sees.ADDRESS)]
Unread = Annotated[Grid, Kind("array", Mode.STACK, as_grid)]
# `Stack`, where an error is a cell like any other.
RawStack = Annotated[Array, Kind("array", Mode.STACK, as_array, keeps_errors=True)]


def used_cells(grid: Grid) -> Array:
    """The cells, without the blank rows and columns of a reference that lie past the data."""
    return grid.used().read() if isinstance(grid, Ref) else grid


def unflagged(array: Array) -> Array:
    """A batch as arrays of values, whatever it stood for."""
    return array.flagged(False) if array.scalar or array.origin else array


def block(grid: Grid, row: int, column: int, rows: int, columns: int) -> Grid:
    """The part of this size that begins `row` down and `column` across."""
    if isinstance(grid, Ref):
        return grid.part(row, column, rows, columns)
    part = grid[..., row : row + rows, column : column + columns]
    if grid.origin is None:
        return part
    return _moved(part, grid.origin, row * ROW_STRIDE + column)


def blocks(grid: Grid, row: Indexes, column: Indexes, rows: int, columns: int) -> Array:
    """`block` with a start for each lane, given as planes of shape (*lanes, 1, 1)."""
    if isinstance(grid, Ref):
        tops, lefts = grid.top + row[..., 0, 0], grid.left + column[..., 0, 0]
        return batch_of_references(grid.sheet, tops, lefts, rows, columns)
    down = row + np.arange(rows)[:, None] if rows > 1 else row
    part = cells_at(grid, down, column + np.arange(columns) if columns > 1 else column)
    if grid.origin is None:
        return part
    return _moved(part, grid.origin, (row * ROW_STRIDE + column)[..., 0, 0])


def _moved(part: Array, origin: Origin, step: Indexes | int) -> Array:
    addresses = np.where(origin.addresses, origin.addresses + step, 0)
    return part.flagged(part.shape[-2:] == (1, 1), Origin(origin.sheet, addresses))


def cells_at(grid: Grid, rows: Indexes, columns: Indexes) -> Array:
    """The cell at each row and column, counted from 0. All three broadcast."""
    if isinstance(grid, Ref):
        reserve(common_shape([rows.shape, columns.shape]))
        return grid.sheet.gather(rows + grid.top, columns + grid.left)
    reserve(common_shape([(*grid.lanes, 1, 1), rows.shape, columns.shape]))
    if not grid.lanes and columns.shape == (1, 1):
        return grid.rearranged(lambda plane: _taken(plane[:, columns.item()], rows))
    lanes = [axis[..., None, None] for axis in np.indices(grid.lanes, sparse=True)]
    return grid[(*lanes, rows, columns)]


def _taken(plane: Plane, positions: Indexes) -> Plane:
    # `take` is the quicker, but first copies a plane that is not contiguous.
    return plane.take(positions, 0) if plane.flags.c_contiguous else plane[positions]


def lines_at(array: Array, positions: Indexes, axis: int = ROWS) -> Array:
    """Whole rows or columns. `positions` count from 0 and have the shape (*lanes, count)."""
    if axis == COLUMNS:
        return lines_at(array.transposed(), positions).transposed()
    lanes = common_shape([array.lanes, positions.shape[:-1]]) if positions.ndim > 1 else array.lanes
    reserve((*lanes, positions.shape[-1], array.columns))
    if not array.lanes:
        return array.rearranged(lambda plane: _taken(plane, positions))
    if positions.ndim == 1:
        return array[..., positions, :]
    return array[(*[axis[..., None] for axis in np.indices(array.lanes, sparse=True)], positions)]
