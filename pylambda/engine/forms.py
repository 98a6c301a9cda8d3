"""The forms in which a compiled loop holds small arrays, and the way into and out of them."""

import ast
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import numpy as np

from pylambda.engine import python_tree as py
from pylambda.functions.arrays.access import COLUMNS, ROWS
from pylambda.values.arrays import Array, Plane, Shape
from pylambda.values.batches import Value
from pylambda.values.memory import LARGE_ARRAY
from pylambda.values.scalars import LOGICAL, NUMBER, TYPE_OF_KIND

MOST_CELLS: Final = 32
_LONGEST_LISTED: Final = 200_000  # cells, which take four times the memory in a list
# NumPy is the quicker with more cells than these: to copy, to go through, and to compute with.
LONGEST_COPIED: Final = 3000
LONGEST_SCANNED: Final = 400
_SHORT_OF_NUMBERS: Final = 40


class NotUnrollable(Exception):
    pass


class Cells:
    """An array of a known, tiny shape, as a variable or literal for each cell."""

    __slots__ = ("plane", "whole")

    def __init__(self, plane: Plane, whole: ast.expr | None = None) -> None:
        """`whole` is the array itself, if that is at hand."""
        if plane.size > MOST_CELLS:
            raise NotUnrollable
        self.plane = plane
        self.whole = whole

    @staticmethod
    def of(cells: Sequence[ast.expr], shape: Shape, whole: ast.expr | None = None) -> Cells:
        return Cells(np.fromiter(cells, object, len(cells)).reshape(shape), whole)

    def along(self, axis: int = ROWS) -> list[ast.expr]:
        """Row after row, or column after column."""
        cells: list[ast.expr] = (self.plane if axis == ROWS else self.plane.T).ravel().tolist()
        return cells


type Kinds = tuple[type | None, ...]  # a type wherever that is known


class Listing(NamedTuple):
    """An array of any length along `axis`, as a Python list of its cells, line after line."""

    items: ast.expr
    axis: int
    kinds: Kinds  # of the cells in each line
    appended: tuple[ast.expr, ...] = ()  # cells after `items`, which has not been copied for them
    length: int | None = None  # how many lines it should have, once it is full

    @property
    def breadth(self) -> int:
        return len(self.kinds)

    @property
    def is_numeric(self) -> bool:
        return {*self.kinds} == {float}


class Bare(NamedTuple):
    """A small array of numbers or of logicals, as its plane."""

    plane: ast.expr
    kind: int = NUMBER
    whole: ast.expr | None = None  # the array itself, if that is at hand


class Layout(NamedTuple):
    """How a loop holds a value: whole, `Bare`, as `Cells` of `shape`, or listed along `axis`."""

    types: Kinds  # of each variable or, in a listing, of the cells in each line
    shape: Shape = ()
    axis: int = 0
    short: int = 0  # a listing of up to so many cells is worth going through one by one
    bare: int | None = None  # the kind of its cells

    def form(self, names: Sequence[str], whole: ast.expr | None = None) -> Any:
        values = [py.name(name) for name in names]
        if self.bare is not None:
            return Bare(values[0], self.bare, whole)
        if self.axis:
            return Listing(values[0], self.axis, self.types)
        return Cells.of(values, self.shape, whole) if self.shape else values[0]

    def parts(self, value: Any) -> list[Any]:
        """What the variables are to hold."""
        if self.bare is not None:
            return [value.data]
        if self.axis:
            return [(value if self.axis == ROWS else value.transposed()).cells()]
        return value.cells() if self.shape else [value]

    def joined(self, parts: list[Any]) -> Value:
        if self.bare is not None:
            return Array(parts[0], self.bare)
        if self.axis:
            lines = Array.of_cells(parts[0], (-1, len(self.types)))
            return lines if self.axis == ROWS else lines.transposed()
        return Array.of_cells(parts, self.shape) if self.shape else parts[0]


ANYTHING: Final = Layout((None,))


def _types_down(array: Array, breadth: int) -> Kinds:
    """The types in each column, were the cells laid out in rows of `breadth`."""
    if array.mixture is None:
        return (TYPE_OF_KIND.get(array.kind),) * breadth
    kinds = array.mixture.reshape(-1, breadth)
    ranges = zip(kinds.min(0).tolist(), kinds.max(0).tolist())
    return tuple([TYPE_OF_KIND.get(low) if low == high else None for low, high in ranges])


def cell_layout(array: Array) -> Layout | None:
    """For a tiny array, or for a batch of them."""
    shape, count = array.shape[-2:], array.rows * array.columns
    return Layout(_types_down(array, count), shape) if count <= MOST_CELLS else None


def bare_layout(array: Array) -> Layout | None:
    """For a small array, or for a batch of them."""
    is_small = array.rows * array.columns < LARGE_ARRAY
    return (
        Layout((None,), bare=array.kind) if is_small and array.kind in (NUMBER, LOGICAL) else None
    )


def input_listing(array: Array, axis: int) -> Layout | None:
    """For a short array, or a batch of them, that goes with a listing along `axis`."""
    lines = array if axis == ROWS else array.transposed()
    if lines.rows * lines.columns > LONGEST_SCANNED or lines.columns > MOST_CELLS:
        return None
    return Layout(_types_down(lines, lines.columns), axis=axis)


def listing_layouts(array: Array) -> list[Layout]:
    if array.data.size > _LONGEST_LISTED:
        return []
    short = _SHORT_OF_NUMBERS if array.kind == NUMBER else LONGEST_SCANNED
    return [
        Layout(types, axis=axis, short=short * (array.data.size <= short))
        for axis, lines in ((ROWS, array), (COLUMNS, array.transposed()))
        if lines.columns <= MOST_CELLS
        for types in (_types_down(lines, lines.columns), (None,) * lines.columns)
    ]
