"""References to cells, and the sheets that they point into."""

from collections.abc import Set
from typing import Final, NamedTuple

import numpy as np

from pylambda.values.arrays import Array, Indexes
from pylambda.values.limits import reserve
from pylambda.values.scalars import Scalar
from pylambda.values.shapes import padded


class Sheet:
    """What a formula can ask of a sheet. Rows and columns count from 1, and ends are included."""

    __slots__ = ()

    name: str
    hidden_rows: Set[int] = frozenset()
    is_filtered = False  # while a filter is on, Excel takes every hidden row as filtered out

    def cell(self, row: int, column: int) -> Scalar:
        raise NotImplementedError

    def read(self, top: int, left: int, bottom: int, right: int) -> Array:
        """The area's cells. Giving the same object while they are unchanged keeps its indexes."""
        raise NotImplementedError

    def extent(self, area: Ref) -> tuple[int, int]:
        """A row and a column past which `area` is blank."""
        raise NotImplementedError

    def gather(self, rows: Indexes, columns: Indexes) -> Array:
        """The cells at these positions, which broadcast against each other."""
        top, left = rows.item(rows.argmin()), columns.item(columns.argmin())
        bottom, right = rows.item(rows.argmax()), columns.item(columns.argmax())
        block = Ref(self, top, left, bottom, right).read()
        if columns.shape == (1, 1):  # one index is three times as quick as two
            return block[:, 0][rows - top]
        return block[rows - top, columns - left]

    def spill(self, row: int, column: int) -> Ref | None:
        """The area that the formula in this cell fills, if it gave an array."""
        return None

    def formula_text(self, row: int, column: int) -> str | None:
        """The cell's formula as typed, with its `=`."""
        return None

    def cells_calling(self, names: frozenset[str], area: Ref) -> list[tuple[int, int]]:
        """The row and column of each cell whose formula calls one of these built-ins."""
        return []


class DataSheet(Sheet):
    """A sheet that holds one array at A1 and nothing else."""

    __slots__ = ("array", "name")

    def __init__(self, array: Array, name: str = "Data") -> None:
        self.array = array
        self.name = name

    def cell(self, row: int, column: int) -> Scalar:
        rows, columns = self.array.data.shape
        return self.array.cell(row - 1, column - 1) if row <= rows and column <= columns else None

    def read(self, top: int, left: int, bottom: int, right: int) -> Array:
        rows, columns = self.array.data.shape
        if (top, left, bottom, right) == (1, 1, rows, columns):
            return self.array
        height, width = bottom - top + 1, right - left + 1
        if top > rows or left > columns:
            return Array.filled(None, (height, width))
        return padded(self.array[top - 1 : bottom, left - 1 : right], height, width, None)

    def extent(self, area: Ref) -> tuple[int, int]:
        return self.array.rows, self.array.columns


class Ref:
    """A rectangle of cells. It remembers what it has read, so it lasts for one calculation."""

    __slots__ = ("_array", "_used", "bottom", "left", "right", "sheet", "top")

    def __init__(self, sheet: Sheet, top: int, left: int, bottom: int, right: int) -> None:
        self.sheet = sheet
        self.top = top
        self.left = left
        self.bottom = bottom
        self.right = right
        self._array: Array | None = None
        self._used: Ref | None = None

    @property
    def rows(self) -> int:
        return self.bottom - self.top + 1

    @property
    def columns(self) -> int:
        return self.right - self.left + 1

    @property
    def is_cell(self) -> bool:
        return self.top == self.bottom and self.left == self.right

    def read(self) -> Array:
        if self._array is None:
            reserve((self.rows, self.columns))
            self._array = self.sheet.read(self.top, self.left, self.bottom, self.right)
        return self._array

    def value(self) -> Scalar | Array:
        """A scalar for one cell, else an array."""
        if self.top == self.bottom and self.left == self.right:
            return self.sheet.cell(self.top, self.left)
        return self.read()

    def part(self, row: int, column: int, rows: int = 1, columns: int = 1) -> Ref:
        """The area of this size that begins `row` down and `column` across from the top left."""
        top, left = self.top + row, self.left + column
        return Ref(self.sheet, top, left, top + rows - 1, left + columns - 1)

    def used(self) -> Ref:
        """Without the blank rows and columns past the sheet's data, as in `A:A`. Never empty."""
        if self._used is None:
            row, column = self.sheet.extent(self)
            if row >= self.bottom and column >= self.right:
                return self
            bottom, right = min(row, self.bottom), min(column, self.right)
            self._used = Ref(
                self.sheet, self.top, self.left, max(bottom, self.top), max(right, self.left)
            )
        return self._used

    def __repr__(self) -> str:
        return f"Ref({self.sheet.name!r}, {self.top}, {self.left}, {self.bottom}, {self.right})"


class Areas:
    """Several rectangles: a union such as `(A1:A3,C1:C3)`, or a 3-D reference."""

    __slots__ = ("across_sheets", "refs")

    def __init__(self, refs: tuple[Ref, ...], across_sheets: bool = False) -> None:
        self.refs = refs
        self.across_sheets = across_sheets


ROW_STRIDE: Final = 1 << 15


class Origin(NamedTuple):
    """Where each lane of a batch of references begins."""

    sheet: Sheet
    # row * ROW_STRIDE + column, in the shape of the lanes; 0 where a lane is not a reference
    addresses: Indexes

    @property
    def tops(self) -> Indexes:
        return self.addresses // ROW_STRIDE

    @property
    def lefts(self) -> Indexes:
        return self.addresses % ROW_STRIDE


def batch_of_references(
    sheet: Sheet, tops: Indexes | int, lefts: Indexes | int, rows: int = 1, columns: int = 1
) -> Array:
    """In each lane, the area of one size that begins at that lane's top and left."""
    addresses = np.asarray(tops * ROW_STRIDE + lefts)
    reserve((*addresses.shape, rows, columns))
    down, across = np.asarray(tops)[..., None, None], np.asarray(lefts)[..., None, None]
    cells = sheet.gather(
        down + np.arange(rows)[:, None] if rows > 1 else down,
        across + np.arange(columns) if columns > 1 else across,
    )
    return cells.flagged(rows == columns == 1, Origin(sheet, addresses))


def range_of(array: Array, name: str = "Data") -> Ref:
    """`array` as a range at A1 of a sheet of its own."""
    return Ref(DataSheet(array, name), 1, 1, array.rows, array.columns)
