"""The fixed blocks in which a sheet's cells are stored, and positions within them."""

from collections.abc import Iterator
from typing import Any, Final

import numpy as np

from pylambda.values.arrays import Indexes, Plane
from pylambda.values.limits import MAX_COLUMNS
from pylambda.values.scalars import BLANK
from pylambda.workbook.areas import Area

ROW_BITS: Final = 11
COLUMN_BITS: Final = 4
HEIGHT: Final = 1 << ROW_BITS
WIDTH: Final = 1 << COLUMN_BITS
IN_ROWS: Final = HEIGHT - 1
IN_COLUMNS: Final = WIDTH - 1

type Key = tuple[int, int]
type Window = tuple[slice, slice]
type Positions = tuple[Indexes, Indexes]


class Tile:
    """`data` and `kinds` are as in an `Array`. `owners` is 0 for a constant, the number of the
    formula in a formula's cell, and minus the number of the spill in a cell spilled into."""

    __slots__ = ("data", "flat_data", "flat_kinds", "flat_owners", "kinds", "owners")

    def __init__(self) -> None:
        # Column by column, so that the memory of unused columns is never touched.
        size = HEIGHT * WIDTH
        flat: list[Plane] = [
            np.zeros(size),
            np.full(size, BLANK, np.uint8),
            np.zeros(size, np.int32),
        ]
        self.data, self.kinds, self.owners = (plane.reshape(WIDTH, HEIGHT).T for plane in flat)
        # One cell is several times quicker to reach through a memoryview.
        views: list[Any] = [plane.data for plane in flat]
        self.flat_data, self.flat_kinds, self.flat_owners = views


def by_tile(rows: Indexes, columns: Indexes) -> Iterator[tuple[Key, Indexes, Positions]]:
    """For each tile, which of the positions lie in it, and where in it they are."""
    numbers = (rows >> ROW_BITS) * MAX_COLUMNS + (columns >> COLUMN_BITS)
    order = np.argsort(numbers, kind="stable")
    for which in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        if len(which):
            key = divmod(int(numbers[which[0]]), MAX_COLUMNS)
            yield key, which, (rows[which] & IN_ROWS, columns[which] & IN_COLUMNS)


def unflattened(key: Key, at: Indexes) -> Positions:
    return (at & IN_ROWS) + (key[0] << ROW_BITS), (at >> ROW_BITS) + (key[1] << COLUMN_BITS)


def positions_of(key: Key, mask: Plane) -> Positions:
    return unflattened(key, np.flatnonzero(mask.T))


def in_row_order(parts: list[Positions]) -> Positions:
    rows, columns = map(np.concatenate, zip(*parts, (np.zeros(0, np.intp),) * 2))
    order = np.lexsort((columns, rows))
    return rows[order], columns[order]


def runs_of(rows: Indexes, columns: Indexes, labels: Plane) -> list[tuple[Area, int]]:
    """Positions in column order, as unbroken stretches of a column that have one label."""
    starts = np.ones(len(rows) + 1, np.bool_)
    starts[1:-1] = (
        (rows[1:] != rows[:-1] + 1) | (columns[1:] != columns[:-1]) | (labels[1:] != labels[:-1])
    )
    first, last = starts[:-1], starts[1:]
    parts = rows[first], columns[first], rows[last], labels[first]
    return [
        (Area(top, column, bottom, column), label)
        for top, column, bottom, label in zip(*(part.tolist() for part in parts))
    ]
