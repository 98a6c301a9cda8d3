"""A sheet's cells, held as NumPy planes in tiles that exist only where there are cells."""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pylambda.values.arrays import Array, Indexes, Plane
from pylambda.values.limits import MAX_COLUMNS
from pylambda.values.pool import Pool
from pylambda.values.scalars import BLANK, LOGICAL, NUMBER, Scalar, kind_of
from pylambda.workbook.areas import WHOLE_SHEET, Area, Bounds, buckets_in
from pylambda.workbook.tiles import (
    COLUMN_BITS,
    HEIGHT,
    IN_COLUMNS,
    IN_ROWS,
    ROW_BITS,
    WIDTH,
    Key,
    Positions,
    Tile,
    Window,
    by_tile,
    in_row_order,
    positions_of,
    runs_of,
    unflattened,
)

# Added to the kind of a cell that must be computed again. Its old value stays readable.
STALE: Final = 8
_KIND: Final = STALE - 1


class StaleCell(Exception):
    """A cell was read before it was computed."""


class Grid:
    def __init__(self) -> None:
        self._tiles: dict[Key, Tile] = {}
        self._maybe_stale: set[Key] = set()
        self._last_rows = np.zeros(MAX_COLUMNS + 1, np.int32)
        self._last_column = 0
        # The text and errors that cells point to. Items are only ever appended, or all replaced.
        self._items: NDArray[np.object_] = np.empty(64, object)
        self._item_count = 0

    def copy(self) -> Grid:
        other = Grid()
        for key, tile in self._tiles.items():
            twin = other._tiles[key] = Tile()
            used = np.s_[:, : self._last_column - (key[1] << COLUMN_BITS) + 1]
            twin.data[used], twin.kinds[used] = tile.data[used], tile.kinds[used] & _KIND
            twin.owners[used] = tile.owners[used]
        other._last_rows, other._last_column = self._last_rows.copy(), self._last_column
        other._items, other._item_count = self._items.copy(), self._item_count
        return other

    # One cell

    def get(self, row: int, column: int, old: bool = False) -> Scalar:
        """Raises `StaleCell`, unless the `old` value will do."""
        tile = self._tiles.get((row >> ROW_BITS, column >> COLUMN_BITS))
        if tile is None:
            return None
        at = (column & IN_COLUMNS) << ROW_BITS | row & IN_ROWS
        kind = tile.flat_kinds[at]
        number: float = tile.flat_data[at]
        if kind == NUMBER:
            return number
        if kind >= STALE and not old:
            raise StaleCell
        kind &= _KIND
        if kind & 1:
            item: Scalar = self._items[int(number)]
            return item
        return None if kind == BLANK else number != 0 if kind == LOGICAL else number

    def put(self, row: int, column: int, value: Scalar) -> None:
        """Set the value of a cell that has been claimed."""
        tile = self._tiles[row >> ROW_BITS, column >> COLUMN_BITS]
        at = (column & IN_COLUMNS) << ROW_BITS | row & IN_ROWS
        if type(value) is float:
            tile.flat_data[at], tile.flat_kinds[at] = value, NUMBER
        else:
            kind = kind_of(value)
            tile.flat_data[at] = self._append([value]) if kind & 1 else value is True
            tile.flat_kinds[at] = kind

    def claim(self, row: int, column: int, owner: int) -> int:
        """Give the cell a new owner, and return its old one."""
        key = row >> ROW_BITS, column >> COLUMN_BITS
        owners = (self._tiles.get(key) or self._new_tile(key)).flat_owners
        at = (column & IN_COLUMNS) << ROW_BITS | row & IN_ROWS
        previous: int = owners[at]
        owners[at] = owner
        if row > self._last_rows.item(column):
            self._last_rows[column] = row
            self._last_column = max(self._last_column, column)
        return previous

    def owner(self, row: int, column: int) -> int:
        tile = self._tiles.get((row >> ROW_BITS, column >> COLUMN_BITS))
        return tile.flat_owners[(column & IN_COLUMNS) << ROW_BITS | row & IN_ROWS] if tile else 0

    def is_stale(self, row: int, column: int) -> bool:
        tile = self._tiles.get((row >> ROW_BITS, column >> COLUMN_BITS))
        at = (column & IN_COLUMNS) << ROW_BITS | row & IN_ROWS
        return tile is not None and tile.flat_kinds[at] >= STALE

    # Areas

    def extent(self, left: int, right: int) -> tuple[int, int]:
        """A row and a column past which these columns are blank."""
        last = self._last_rows
        row = last.item(left) if left == right else int(last[left : right + 1].max())
        return row, self._last_column

    def read(self, area: Bounds) -> Array:
        """A copy of the cells. Raises `StaleCell`."""
        shape = area[2] - area[0] + 1, area[3] - area[1] + 1
        data, kinds = np.zeros(shape), np.full(shape, BLANK, np.uint8)
        for _, tile, inside, outside in self._windows(area):
            data[outside], kinds[outside] = tile.data[inside], tile.kinds[inside]
        return self._array(data, kinds)

    def gather(self, rows: Indexes, columns: Indexes) -> Array:
        """The cells at positions of one shape. Raises `StaleCell`."""
        data, kinds = np.zeros(rows.size), np.full(rows.size, BLANK, np.uint8)
        for key, which, inside in by_tile(rows.ravel(), columns.ravel()):
            if tile := self._tiles.get(key):
                data[which], kinds[which] = tile.data[inside], tile.kinds[inside]
        return self._array(data.reshape(rows.shape), kinds.reshape(rows.shape))

    def write(self, area: Bounds, array: Array, owner: int | None = None) -> None:
        """Set the cells to an array of the same shape and, if given, their owner."""
        data = self._data_of(array)
        for _, tile, inside, outside in self._windows(area, create=True):
            tile.data[inside] = data[outside]
            tile.kinds[inside] = array.kind if array.mixture is None else array.mixture[outside]
            if owner is not None:
                tile.owners[inside] = owner

    def scatter(self, rows: Indexes, columns: Indexes, values: Sequence[Scalar]) -> None:
        array = Array.of_cells(values, (len(values),))
        data, kinds = self._data_of(array), array.kinds
        for key, which, inside in by_tile(rows, columns):
            tile = self._tiles.get(key) or self._new_tile(key)
            tile.data[inside], tile.kinds[inside] = data[which], kinds[which]
        np.maximum.at(self._last_rows, columns, rows.astype(np.int32))
        self._last_column = max(self._last_column, int(columns.max()))

    def claim_free(self, area: Bounds, owner: int) -> None:
        """Give an owner to the cells that have none."""
        for _, tile, inside, _ in self._windows(area, create=True):
            owners = tile.owners[inside]
            owners[owners == 0] = owner

    def release(self, area: Bounds, owner: int) -> None:
        """Empty the cells that have this owner."""
        for _, tile, inside, _ in self._windows(area):
            owned = tile.owners[inside] == owner
            tile.data[inside][owned] = tile.owners[inside][owned] = 0
            tile.kinds[inside][owned] = BLANK

    def owners_in(self, area: Bounds) -> dict[int, int]:
        """How many of the cells each formula and spill has."""
        counts: dict[int, int] = {}
        for _, tile, inside, _ in self._windows(area):
            owners = tile.owners[inside]
            if np.count_nonzero(owners):
                found, sizes = np.unique(owners[owners != 0], return_counts=True)
                for owner, size in zip(found.tolist(), sizes.tolist()):
                    counts[owner] = counts.get(owner, 0) + size
        return counts

    def cells_of(self, owner: int, area: Bounds) -> Iterator[tuple[int, int]]:
        for _, tile, inside, outside in self._windows(area):
            rows, columns = np.nonzero(tile.owners[inside] == owner)
            top, left = area[0] + outside[0].start, area[1] + outside[1].start
            yield from zip((rows + top).tolist(), (columns + left).tolist())

    def count_taken(self, area: Bounds, besides: int | None) -> int:
        """How many cells hold a value or a formula, leaving out those of one spill."""
        count = 0
        for _, tile, inside, _ in self._windows(area):
            taken = tile.kinds[inside] != BLANK
            count += int(np.count_nonzero(taken & (tile.owners[inside] != besides)))
        return count

    def filled(self) -> Positions:
        """Where the cells that hold a value or a formula are, row by row."""
        return in_row_order(
            [
                positions_of(key, (tile.kinds != BLANK) | (tile.owners > 0))
                for key, tile in self._tiles.items()
            ]
        )

    def formula_cells(self) -> Positions:
        tiles = self._tiles.items()
        return in_row_order([positions_of(key, tile.owners > 0) for key, tile in tiles])

    def differences(self, other: Grid) -> Positions:
        """Where the two grids hold different values, row by row."""
        found, nothing = [], Tile()
        for key in self._tiles.keys() | other._tiles.keys():
            ours, theirs = self._tiles.get(key, nothing), other._tiles.get(key, nothing)
            differs = ours.kinds != theirs.kinds
            pooled = (ours.kinds & 1).view(np.bool_) & ~differs
            differs |= ours.data != theirs.data
            our_items = self._items.take(ours.data[pooled].astype(np.intp))
            differs[pooled] = our_items != other._items.take(theirs.data[pooled].astype(np.intp))
            found.append(positions_of(key, differs))
        return in_row_order(found)

    # Staleness

    def mark(self, area: Bounds, owner: int) -> list[Area]:
        """Make this owner's cells in the area stale. Gives those that were not stale before."""
        top, left, bottom, right = area
        if top == bottom and left == right:
            if self.owner(top, left) != owner or self.is_stale(top, left):
                return []
            key = top >> ROW_BITS, left >> COLUMN_BITS
            self._tiles[key].flat_kinds[(left & IN_COLUMNS) << ROW_BITS | top & IN_ROWS] |= STALE
            self._maybe_stale.add(key)
            return [Area(*area)]
        marked: list[Area] = []
        for key, tile, inside, outside in self._windows(area):
            kinds = tile.kinds[inside]
            fresh = (tile.owners[inside] == owner) & (kinds < STALE)
            if count := np.count_nonzero(fresh):
                kinds[fresh] |= STALE
                self._maybe_stale.add(key)
                row, column = top + outside[0].start, left + outside[1].start
                if count == fresh.size:
                    marked.append(Area.at(row, column, *fresh.shape))
                else:
                    columns, rows = np.nonzero(fresh.T)
                    marked += [run for run, _ in runs_of(rows + row, columns + column, rows * 0)]
        return marked

    def mark_computed(self, only_blank: bool = False) -> None:
        """Make stale every formula and spilled cell, or only the formulas that have no value."""
        for key, tile in self._tiles.items():
            if np.count_nonzero(tile.flat_owners):
                chosen = (
                    (tile.owners > 0) & (tile.kinds == BLANK) if only_blank else tile.owners != 0
                )
                tile.kinds |= chosen.view(np.uint8) * np.uint8(STALE)
                self._maybe_stale.add(key)

    def unmark(self, area: Bounds) -> None:
        """Let the old values stand."""
        for _, tile, inside, _ in self._windows(area):
            tile.kinds[inside] &= _KIND

    def is_all_stale(self, area: Bounds) -> bool:
        return all(tile.kinds[inside].min() >= STALE for _, tile, inside, _ in self._windows(area))

    def stale_runs(self) -> list[tuple[Area, int]]:
        """Each stretch of a column in which one formula is stale, and that formula's number."""
        found = []
        for key in sorted(self._maybe_stale):
            tile = self._tiles[key]
            at = np.flatnonzero(np.asarray(tile.flat_kinds) >= STALE)
            if not len(at):
                self._maybe_stale.remove(key)
                continue
            owners = np.asarray(tile.flat_owners)[at]
            if owners.min() <= 0:
                at, owners = at[owners > 0], owners[owners > 0]
            found.append((*unflattened(key, at), owners))
        if not found:
            return []
        rows, columns, owners = map(np.concatenate, zip(*found))
        order = columns.astype(np.uint16).argsort(kind="stable") if len(found) > 1 else slice(None)
        return runs_of(rows[order], columns[order], owners[order])

    def stale_cells(self, area: Bounds) -> Iterator[tuple[int, int]]:
        """Row by row within each tile, which is looked at only when it is reached."""
        for _, tile, inside, outside in self._windows(area):
            stale = tile.kinds[inside] >= STALE
            row, column = area[0] + outside[0].start, area[1] + outside[1].start
            for at in np.flatnonzero(stale).data:
                down, across = divmod(at, stale.shape[1])
                if tile.kinds[inside][down, across] >= STALE:
                    yield row + down, column + across

    # Tiles and items

    def _new_tile(self, key: Key) -> Tile:
        tile = self._tiles[key] = Tile()
        return tile

    def _windows(
        self, area: Bounds, create: bool = False
    ) -> Iterator[tuple[Key, Tile, Window, Window]]:
        """Each tile in the area, with their common part in the tile's terms and in the area's."""
        top, left, bottom, right = area
        if create:
            self._extend_to(area)
        for key in buckets_in(self._tiles, area, ROW_BITS, COLUMN_BITS):
            row, column = key[0] << ROW_BITS, key[1] << COLUMN_BITS
            first_row, end_row = max(top, row), min(bottom + 1, row + HEIGHT)
            first_column, end_column = max(left, column), min(right + 1, column + WIDTH)
            yield (
                key,
                self._tiles[key],
                np.s_[first_row - row : end_row - row, first_column - column : end_column - column],
                np.s_[first_row - top : end_row - top, first_column - left : end_column - left],
            )

    def _extend_to(self, area: Bounds) -> None:
        top, left, bottom, right = area
        assert WHOLE_SHEET.holds(area)
        for row in range(top >> ROW_BITS, (bottom >> ROW_BITS) + 1):
            for column in range(left >> COLUMN_BITS, (right >> COLUMN_BITS) + 1):
                if (row, column) not in self._tiles:
                    self._new_tile((row, column))
        last = self._last_rows[left : right + 1]
        np.maximum(last, bottom, out=last)
        self._last_column = max(self._last_column, right)

    def _array(self, data: Plane, kinds: NDArray[np.uint8]) -> Array:
        if not np.count_nonzero(kinds):
            return Array(data)
        if kinds.max() >= STALE:
            raise StaleCell
        pooled = (kinds & 1).view(np.bool_)
        codes = data[pooled].astype(np.intp)
        if not len(codes):
            return Array.of_planes(data, kinds)
        first, last = int(codes.min()), int(codes.max())
        if last - first < len(codes):  # which keeps text that repeats as one item
            data[pooled], items = codes - first, self._items[first : last + 1].copy()
        else:
            data[pooled], items = np.arange(len(codes)), self._items.take(codes)
        return Array.of_planes(data, kinds, Pool(items))

    def _data_of(self, array: Array) -> Plane:
        """The array's data plane, pointing into our items."""
        array = array.compact()
        if array.pool is None:
            return array.data
        offset = self._append(array.pool.objects)
        return array.data + (
            offset if array.mixture is None else (array.mixture & 1) * float(offset)
        )

    def _append(self, items: Sequence[object] | NDArray[np.object_]) -> int:
        if self._item_count + len(items) > len(self._items):
            self._make_room(len(items))
        start = self._item_count
        self._item_count += len(items)
        self._items[start : self._item_count] = items
        return start

    def _make_room(self, wanted: int) -> None:
        """Drop the items that no cell points to, and leave room for as many again."""
        holders = [
            (tile.data.T, pooled)
            for tile in self._tiles.values()
            if np.count_nonzero(pooled := (tile.kinds.T & 1).view(np.bool_))
        ]
        live = np.zeros(self._item_count, np.bool_)
        for data, pooled in holders:
            live[data[pooled].astype(np.intp)] = True
        new_codes = np.cumsum(live) - 1
        for data, pooled in holders:
            data[pooled] = new_codes[data[pooled].astype(np.intp)]
        kept = self._items[: self._item_count][live]
        self._item_count = len(kept)
        self._items = np.empty(2 * (len(kept) + wanted) + 256 * len(self._tiles), object)
        self._items[: len(kept)] = kept
