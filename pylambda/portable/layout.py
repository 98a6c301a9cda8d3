"""Puts blocks on the calculation sheets, and writes terms as formulas that point at them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import count
from typing import Final, NamedTuple

import numpy as np

from pylambda.portable.algebra import flat_row, last_of, linear
from pylambda.portable.plan import NotPortableError, needs_array_entry
from pylambda.portable.terms import ONE, Block, Label, Listing, Source, Store, Term, cell, constant
from pylambda.syntax import nodes, shift
from pylambda.syntax.nodes import Binary, Call, Corner, Name, Node, Reference, Sheets
from pylambda.syntax.operators import BINARY
from pylambda.values.arrays import Array
from pylambda.values.errors import ERROR_NUMBERS, NA, VALUE, ExcelError
from pylambda.values.limits import MAX_COLUMNS, MAX_ROWS
from pylambda.values.scalars import Scalar
from pylambda.workbook.areas import Area
from pylambda.workbook.formulas import Entry
from pylambda.workbook.model import Model
from pylambda.workbook.worksheet import Worksheet
from pylambda.xlsx.look import Look

# A row of the file then fits in the window of its compression, which halves its size.
_BAND_WIDTH: Final = 60


class Spot(NamedTuple):
    """The top left cell of a store."""

    sheet: Worksheet
    row: int
    column: int


class Within(NamedTuple):
    """A result on one of the user's sheets, and the axes of its rows and columns."""

    result: str
    room: Area
    down: Term
    across: Term


@dataclass
class _Band:
    """Rows of the sheet for blocks of one height, beside the numbers of their axes."""

    top: int
    next_column: int


class Layout:
    def __init__(self, book: Model) -> None:
        self.book = book
        self.results = self.add_sheet("Calc results")
        self.values = self.add_sheet("Calc values")
        self.tables = self.add_sheet("Calc tables")
        self._spots: dict[Store, Spot] = {}
        self._bands: dict[tuple[str, tuple[int, ...]], _Band] = {}
        self._titles: list[tuple[int, int]] = []
        self._used_rows: Counter[Worksheet] = Counter()
        self._next_band = 1
        self._add_row(self.values, "For", "Step", "Value")
        self._add_row(self.results, "Result", "Stands for", "Room", "Why it cannot be shown")

    def add_sheet(self, name: str) -> Worksheet:
        names = (name if number == 1 else f"{name} {number}" for number in count(1))
        return self.book.add_sheet(next(each for each in names if not self.book.sheet(each)))

    def looks(self) -> dict[str, Look]:
        heading = [(1, column) for column in range(1, 5)]
        return {
            self.results.name: Look(widths={1: 24, 2: 90, 3: 14, 4: 70}, bold=heading),
            self.values.name: Look(widths={1: 24, 2: 60, 3: 22}, bold=heading[:3]),
            self.tables.name: Look(widths={}, bold=self._titles),
        }

    def list_result(self, result: str, formula: str, room: Area, status: Term) -> None:
        row = self._add_row(self.results, result, " ".join(formula.split()), str(room))
        if not status.is_constant:
            self.write(self.results, Area.at(row, 4), status)

    def area(self, store: Store) -> tuple[Worksheet, Area]:
        self._place([store])
        sheet, row, column = self.spot(store)
        return sheet, Area.at(row, column, store.rows, store.columns)

    def spot(self, store: Store) -> Spot:
        if isinstance(store, Source):
            return Spot(self.book.worksheet(store.area.sheet.name), store.area.top, store.area.left)
        return self._spots[store]

    def write(self, sheet: Worksheet, area: Area, term: Term, within: Within | None = None) -> None:
        """Fill an area with a term, whose axes are those of the result that it is `within`."""
        result, room, down, across = within or Within("", area, ONE, ONE)
        axes: dict[Term, Node] = {}
        printer = _Printer(self, Spot(sheet, *room[:2]), down, across, axes)
        self._place(_stores_in([term]))
        for each in (each for each in (down, across) if each in term.axes):
            numbers = [constant(n + 1) for n in range(each.capacity)]
            rows = [[n] for n in numbers] if each is down else [numbers]
            self._place([counter := Listing(rows, Label(result, "position"))])
            axes[each] = printer.node(cell(counter, down, across))
        _fill(sheet, area, term, printer)

    def _place(self, stores: Iterable[Store]) -> None:
        """Each after those that it reads. A chain may be too long to follow by recursion."""
        pending = [(store, False) for store in stores][::-1]
        while pending:
            store, is_ready = pending.pop()
            if store in self._spots or not isinstance(store, Block | Listing):
                continue
            if not is_ready:
                pending += [
                    (store, True),
                    *[(s, False) for s in _stores_in(_terms_of(store))][::-1],
                ]
            elif isinstance(store, Block):
                self._write_block(store)
            else:
                self._write_listing(store)

    def _write_block(self, block: Block) -> None:
        heights = tuple(each.capacity for each in block.down)
        spot = self._spots[block] = self._allot(block, block.label, heights)
        axes: dict[Term, Node] = {
            each: Reference(Corner(spot.row, n, False, True))
            for n, each in enumerate(block.down, 1)
        }
        axes[block.across] = Reference(Corner(spot.row - 1, spot.column, True, False))
        term = block.term
        for guard in reversed(_guards_of(block)):
            term = Term("IF", (guard, term, block.idle), term.traits)
        printer = _Printer(self, spot, flat_row(block), block.across, axes)
        _fill(spot.sheet, Area.at(spot.row, spot.column, block.rows, block.columns), term, printer)

    def _write_listing(self, listing: Listing) -> None:
        sheet, top, left = self._spots[listing] = self._allot(
            listing, listing.label, (listing.rows,)
        )
        plain = [[_value(t) if t.is_constant else None for t in row] for row in listing.terms]
        sheet.set_values(Area.at(top, left, listing.rows, listing.columns), Array.of_rows(plain))
        for i, row in enumerate(listing.terms):
            for j, term in enumerate(row):
                if not term.is_constant or term.data == "":
                    self.write(sheet, Area.at(top + i, left + j), term)

    def _allot(self, store: Store, label: Label, heights: tuple[int, ...]) -> Spot:
        if store.rows == store.columns == 1:
            return Spot(self.values, self._add_row(self.values, *label), 3)
        sheet, band = self.tables, self._bands.get((label.result, heights))
        if band is None or band.next_column + store.columns > _BAND_WIDTH:
            band = self._bands[label.result, heights] = self._add_band(label.result, heights)
        spot = Spot(sheet, band.top, band.next_column)
        # LibreOffice computes touching columns of one height together, and then sees false circles.
        band.next_column += store.columns + 1
        sheet.set_values(Area.at(spot.row - 2, spot.column), label.step or "part")
        if store.columns > 1:
            numbers = Array(np.arange(1.0, store.columns + 1)[None])
            sheet.set_values(Area.at(spot.row - 1, spot.column, 1, store.columns), numbers)
        return spot

    def _add_band(self, result: str, heights: tuple[int, ...]) -> _Band:
        numbers = np.indices(heights).reshape(len(heights), -1).T + 1.0
        title, top = self._next_band, self._next_band + 3
        self._next_band = top + len(numbers) + 1
        if self._next_band > MAX_ROWS:
            raise NotPortableError(
                f"{result} cannot be made portable: the calculation sheet is full"
            )
        self.tables.set_values(Area.at(title, 1), f"For {result}")
        self._titles.append((title, 1))
        self.tables.set_values(Area.at(top, 1, *numbers.shape), Array(numbers))
        return _Band(top, len(heights) + 1)

    def _add_row(self, sheet: Worksheet, *texts: str) -> int:
        row = self._used_rows[sheet] = self._used_rows[sheet] + 1
        sheet.set_values(
            Area.at(row, 1, 1, len(texts)), Array.of_rows([[t or None for t in texts]])
        )
        return row


def _guards_of(block: Block) -> list[Term]:
    """Outermost first, since an inner one may be an error where an outer one is false."""
    axes = frozenset(block.axes)
    live = [
        Term("<=", (each, each.size), each.traits)
        for each in block.axes
        if not each.size.is_constant and each.size.axes <= axes
    ]

    def level(guard: Term) -> tuple[int, bool]:
        return max((each.data[0] for each in guard.axes), default=0), guard not in live

    return sorted([*live, *block.guards], key=level)


def _terms_of(store: Block | Listing) -> list[Term]:
    if isinstance(store, Block):
        return [*_guards_of(store), store.term]
    return [term for row in store.terms for term in row]


def _stores_in(terms: Iterable[Term]) -> Iterator[Store]:
    return (each.data for term in terms for each in term.walk() if isinstance(each.data, Store))


def _fill(sheet: Worksheet, area: Area, term: Term, printer: _Printer) -> None:
    node = shift(
        printer.node(term), area.top - printer.origin.row, area.left - printer.origin.column
    )
    if isinstance(node, Binary) and node.operator in "+-":
        node = nodes.Group(node)  # or a difference that nearly cancels would snap to 0
    sheet.fill(area, node, Entry.ARRAY if needs_array_entry(term) else Entry.ORDINARY)


def _value(term: Term) -> Scalar:
    value: Scalar = term.data
    if isinstance(value, ExcelError) and ERROR_NUMBERS[value.code] > ERROR_NUMBERS[NA]:
        return ExcelError(VALUE)
    return 0.0 if value is None else value


class _Printer(NamedTuple):
    """Spells terms as seen from `origin`, whose row and column are `down` and `across`."""

    layout: Layout
    origin: Spot
    down: Term
    across: Term
    axes: dict[Term, Node]

    def node(self, term: Term) -> Node:
        match term.head:
            case "constant":
                return _literal(_value(term))
            case "verbatim":
                node: Node = term.data
                return node
            case "axis":
                return self.axes[term]
            case "previous":
                sideways = self.across == term.args[0]
                return Reference(
                    Corner(self.origin.row - (not sideways), self.origin.column - sideways)
                )
            case "within":
                return self.node(term.args[0])
            case "cell":
                return self._cell(term.data, *term.args)
            case "range":
                return self._range(term.data, *term.args)
        args = [self.node(arg) for arg in term.args]
        if term.head == "linear":
            return _sum(term.data[0], list(zip(term.data[1:], args)))
        if term.head == "-" and args[0] == nodes.Number(0.0):
            return nodes.Unary("-", args[1])
        if term.head in BINARY:
            return Binary(term.head, *args)
        return Call(Name(term.head), tuple(args))

    def _line(self, index: Term, own: Term, first: int, extent: int) -> tuple[int, bool] | None:
        """The sheet's row or column for a position, and whether it is fixed; None if computed."""
        if index.traits.low < 1 or index.traits.high > extent:
            return None
        if index.is_constant:
            return first + index.capacity - 1, True
        if own != ONE and index.is_count and (gap := linear((1, index), (-1, own))).is_constant:
            return first + gap.capacity, False
        return None

    def _lines(self, store: Store, row: Term, column: Term) -> list[tuple[int, bool] | None]:
        _, top, left = self.layout.spot(store)
        return [
            self._line(row, self.down, top, store.rows),
            self._line(column, self.across, left, store.columns),
        ]

    def _reference(
        self, store: Store, *corners: tuple[tuple[int, bool], tuple[int, bool]]
    ) -> Reference:
        sheet = self.layout.spot(store).sheet
        first, last = (Corner(r[0], c[0], r[1], c[1]) for r, c in (corners[0], corners[-1]))
        if (first.row, last.row) == (1, MAX_ROWS):
            first, last = first._replace(row=None), last._replace(row=None)
        elif (first.column, last.column) == (1, MAX_COLUMNS):
            first, last = first._replace(column=None), last._replace(column=None)
        sheets = None if sheet is self.origin.sheet else Sheets(sheet.name)
        return Reference(
            first, None if first == last and first.row and first.column else last, sheets
        )

    def _cell(self, store: Store, row: Term, column: Term) -> Node:
        down, across = self._lines(store, row, column)
        if down and across:
            return self._reference(store, (down, across))
        _, top, left = self.layout.spot(store)
        first = (down or (top, True), across or (left, True))
        last = (down or (top + store.rows - 1, True), across or (left + store.columns - 1, True))
        position = [self.node(ONE if line else at) for line, at in ((down, row), (across, column))]
        return Call(Name("INDEX"), (self._reference(store, first, last), *position))

    def _range(self, store: Store, row: Term, column: Term, height: Term, width: Term) -> Node:
        bottom, right = last_of(row, height), last_of(column, width)
        (top_line, left_line), (bottom_line, right_line) = (
            self._lines(store, row, column),
            self._lines(store, bottom, right),
        )
        if top_line and left_line and bottom_line and right_line:
            return self._reference(store, (top_line, left_line), (bottom_line, right_line))
        if height == width == ONE:
            return self._cell(store, row, column)
        if height == ONE and left_line and width == constant(store.columns) and not top_line:
            return self._whole_line(store, row, constant(0))
        if width == ONE and top_line and height == constant(store.rows) and not left_line:
            return self._whole_line(store, constant(0), column)
        return Binary(":", self._cell(store, row, column), self._cell(store, bottom, right))

    def _whole_line(self, store: Store, row: Term, column: Term) -> Node:
        whole = self._range(store, ONE, ONE, constant(store.rows), constant(store.columns))
        return Call(Name("INDEX"), (whole, self.node(row), self.node(column)))


def _literal(value: Scalar) -> Node:
    if isinstance(value, bool):
        return nodes.Logical(value)
    if isinstance(value, float):
        return nodes.Number(value)
    return nodes.Error(value.code) if isinstance(value, ExcelError) else nodes.Text(str(value))


def _sum(offset: float, parts: list[tuple[float, Node]]) -> Node:
    signed = [
        (f, node if abs(f) == 1 else Binary("*", nodes.Number(abs(f)), node)) for f, node in parts
    ]
    signed += [(offset, nodes.Number(abs(offset)))] if offset else []
    signed.sort(key=lambda pair: pair[0] < 0)
    first = signed[0][1] if signed[0][0] > 0 else nodes.Unary("-", signed[0][1])
    return reduce(
        lambda total, pair: Binary("+" if pair[0] > 0 else "-", total, pair[1]), signed[1:], first
    )
