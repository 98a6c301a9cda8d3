"""Rectangles of cells, and an index that finds the ones that overlap another."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from pylambda.syntax.addresses import cell_name
from pylambda.syntax.nodes import Reference
from pylambda.values.context import TableArea
from pylambda.values.limits import MAX_COLUMNS, MAX_ROWS
from pylambda.values.references import Ref

type Bounds = tuple[int, int, int, int]  # an `Area`, or a plain tuple where speed matters


class Area(NamedTuple):
    """Rows and columns count from 1, and ends are included."""

    top: int
    left: int
    bottom: int
    right: int

    @staticmethod
    def at(row: int, column: int, rows: int = 1, columns: int = 1) -> Area:
        return Area(row, column, row + rows - 1, column + columns - 1)

    @staticmethod
    def of(reference: Reference) -> Area:
        first, last = reference.first, reference.last or reference.first
        top, bottom = sorted((first.row or 1, last.row or MAX_ROWS))
        left, right = sorted((first.column or 1, last.column or MAX_COLUMNS))
        return Area(top, left, bottom, right)

    @staticmethod
    def of_ref(ref: Ref) -> Area:
        return Area(ref.top, ref.left, ref.bottom, ref.right)

    @staticmethod
    def of_table(table: TableArea) -> Area:
        return Area(table.top, table.left, table.bottom, table.left + len(table.columns) - 1)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top + 1, self.right - self.left + 1

    @property
    def is_cell(self) -> bool:
        return self.top == self.bottom and self.left == self.right

    def holds(self, other: Bounds) -> bool:
        top, left, bottom, right = self
        return top <= other[0] and left <= other[1] and other[2] <= bottom and other[3] <= right

    def joined(self, other: Bounds) -> Area:
        """The smallest area that holds both."""
        top, left, bottom, right = other
        return Area(
            min(self[0], top), min(self[1], left), max(self[2], bottom), max(self[3], right)
        )

    def __str__(self) -> str:
        first = cell_name(self.top, self.left)
        return first if self.is_cell else f"{first}:{cell_name(self.bottom, self.right)}"


WHOLE_SHEET = Area(1, 1, MAX_ROWS, MAX_COLUMNS)


def overlap(one: Bounds, other: Bounds) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]


def buckets_in[Item: Hashable](
    buckets: dict[tuple[int, int], Item], area: Bounds, row_bits: int, column_bits: int
) -> Iterable[tuple[int, int]]:
    """The keys that `area` touches, of buckets 2**row_bits high and 2**column_bits wide."""
    rows = range(area[0] >> row_bits, (area[2] >> row_bits) + 1)
    columns = range(area[1] >> column_bits, (area[3] >> column_bits) + 1)
    if len(rows) * len(columns) <= len(buckets):
        return filter(buckets.__contains__, product(rows, columns))
    return sorted(key for key in buckets if key[0] in rows and key[1] in columns)


class AreaIndex[Item: Hashable]:
    """Items by area. Each goes in buckets of about its own size, so in at most four."""

    def __init__(self) -> None:
        self._levels: dict[tuple[int, int], dict[tuple[int, int], dict[Item, Bounds]]] = {}

    def add(self, item: Item, area: Bounds) -> None:
        for bucket in self._buckets_for(area):
            bucket[item] = area

    def remove(self, item: Item, area: Bounds) -> None:
        for bucket in self._buckets_for(area):
            bucket.pop(item, None)

    def overlapping(self, area: Bounds) -> dict[Item, Bounds]:
        top, left, bottom, right = area
        return {
            item: held
            for bits, buckets in self._levels.items()
            for key in buckets_in(buckets, area, *bits)  # type: ignore[type-var]
            for item, held in buckets[key].items()
            if held[0] <= bottom and top <= held[2] and held[1] <= right and left <= held[3]
        }

    def _buckets_for(self, area: Bounds) -> Iterator[dict[Item, Bounds]]:
        top, left, bottom, right = area
        row_bits, column_bits = _bits_for(bottom - top), _bits_for(right - left)
        buckets = self._levels.setdefault((row_bits, column_bits), {})
        for row in {top >> row_bits, bottom >> row_bits}:
            for column in {left >> column_bits, right >> column_bits}:
                yield buckets.setdefault((row, column), {})


def _bits_for(span: int) -> int:
    """Rounded up to a multiple of 4, which keeps the levels few."""
    return (span.bit_length() + 3) & ~3
