"""What a formula may read, as far as its text and the names that it uses tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product, starmap
from typing import TYPE_CHECKING, Final, NamedTuple

from pylambda.functions.registry import find
from pylambda.syntax import children
from pylambda.syntax.nodes import Binary, Call, Name, Node, Reference, Sheets, TableReference, Unary
from pylambda.values.context import TableArea
from pylambda.values.limits import MAX_COLUMNS, MAX_ROWS
from pylambda.workbook.areas import Area, Bounds
from pylambda.workbook.formulas import CellFormula
from pylambda.workbook.intersection import definition_of

if TYPE_CHECKING:
    from pylambda.workbook.model import Model
    from pylambda.workbook.worksheet import Worksheet

ANY_NAME: Final = "*"  # among the names of a formula that calls INDIRECT

_COMPUTE_REFERENCES: Final = ("INDIRECT", "OFFSET")
_RESIZE_THIRD: Final = ("AVERAGEIF", "LOOKUP", "SUMIF")  # to the size of an earlier argument
_ASK_WHERE: Final = ("CELL", "COLUMN", "ROW", "SHEET")  # about the calling cell, given no other
_READ_NO_CELLS: Final = ("AREAS", "COLUMN", "COLUMNS", "ISREF", "ROW", "ROWS", "SHEET", "SHEETS")

type _Ends = Sequence[tuple[int | None, bool]]  # each a position, and whether it is fixed


class Reach(NamedTuple):
    """A reference along one axis: its ends that are fixed, and the offsets of those that move."""

    fixed: tuple[int, ...]
    offsets: tuple[int, ...]

    def swept(self, first: int, last: int, size: int) -> tuple[int, int]:
        """What the formulas from `first` to `last` reach between them."""
        fixed, offsets = self
        if not offsets:
            return fixed[0], fixed[-1]
        low, high = max(first + offsets[0], 1), min(last + offsets[-1], size)
        return (min(low, fixed[0]), max(high, fixed[0])) if fixed else (low, high)

    def readers(self, low: int, high: int, first: int, last: int) -> tuple[int, int]:
        """Which of the formulas from `first` to `last` reach `low` to `high`, if any of them do."""
        fixed, offsets = self
        if offsets and not (fixed and fixed[0] >= low):
            first = max(first, low - offsets[-1])
        if offsets and not (fixed and fixed[0] <= high):
            last = min(last, high - offsets[0])
        return first, last


class Footprint(NamedTuple):
    """A reference, for every cell that shares the formula."""

    sheet: Worksheet
    rows: Reach
    columns: Reach

    def swept(self, cells: Bounds) -> Area:
        top, bottom = self.rows.swept(cells[0], cells[2], MAX_ROWS)
        left, right = self.columns.swept(cells[1], cells[3], MAX_COLUMNS)
        return Area(top, left, bottom, right)

    def readers(self, changed: Bounds, cells: Bounds) -> Area | None:
        top, bottom = self.rows.readers(changed[0], changed[2], cells[0], cells[2])
        left, right = self.columns.readers(changed[1], changed[3], cells[1], cells[3])
        return Area(top, left, bottom, right) if top <= bottom and left <= right else None


@dataclass(slots=True)
class Mentions:
    """What one tree holds, or what a name's does with all the names that it leads to."""

    references: list[Reference | TableReference] = field(default_factory=list)
    names: set[Name] = field(default_factory=set)
    volatile: bool = False
    opaque: bool = False  # it computes references, so it may read cells that it does not mention
    placed: bool = False  # it may depend on which cell computes it


class Precedents(NamedTuple):
    footprints: tuple[Footprint, ...]
    names: frozenset[str]  # of every name, table and sheet that it reaches, in lower case
    volatile: bool
    opaque: bool
    shares_names: bool  # its names have the same values in every cell


def mentions_in(node: Node) -> Mentions:
    found = Mentions()
    pending = [node]
    while pending:
        node = pending.pop()
        if type(node) is Reference or type(node) is TableReference:
            found.references.append(node)
            found.placed |= not _is_fixed(node)
        elif type(node) is Name:
            if node.role != "local":
                found.names.add(node)
        elif type(node) is Call and type(node.callee) is Name and node.callee.role != "local":
            pending += _arguments_read(node.callee, node.arguments, found)
        else:
            found.opaque |= type(node) is Binary and node.operator == ":"
            found.placed |= type(node) is Unary and node.operator == "@"
            pending += children(node)
    return found


def _arguments_read(callee: Name, arguments: tuple[Node, ...], found: Mentions) -> tuple[Node, ...]:
    function = find(callee.name)
    if function is None or callee.sheets is not None:
        return (callee, *arguments)
    found.placed |= function.name in _ASK_WHERE and not _names_cells(function.name, arguments)
    if function.name in _COMPUTE_REFERENCES:
        found.opaque = True
        if function.name == "INDIRECT":
            found.names.add(Name(ANY_NAME))
    elif function.name in _RESIZE_THIRD and len(arguments) == 3:
        found.opaque |= not _same_size(arguments[function.name == "LOOKUP"], arguments[2])
    elif function.name in _READ_NO_CELLS and arguments and type(arguments[0]) is Reference:
        found.placed |= not _is_fixed(arguments[0])
        return arguments[1:]
    else:
        found.volatile |= function.volatile
    return arguments


def _names_cells(function: str, arguments: tuple[Node, ...]) -> bool:
    """Whether ROW or the like is about cells that are the same wherever it is called from."""
    return function != "CELL" and len(arguments) == 1 and _is_fixed(arguments[0])


def _is_fixed(node: Node) -> bool:
    if type(node) is TableReference:
        return node.table is not None and "#This Row" not in node.parts
    if type(node) is not Reference or node.sheets is None:
        return False
    return all(
        (end.row_fixed or end.row is None) and (end.column_fixed or end.column is None)
        for end in (node.first, node.last or node.first)
    )


def _same_size(one: Node, other: Node) -> bool:
    if type(one) is Reference and type(other) is Reference:
        return Area.of(one).shape == Area.of(other).shape
    return (
        type(one) is TableReference and type(other) is TableReference and one.table == other.table
    )


class Tracer:
    """Follows names. What it has learned holds until a name, table or sheet changes."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._direct: dict[int, tuple[Node, Mentions]] = {}  # by the identity of a definition
        self._through: dict[tuple[Name, Worksheet], Mentions] = {}

    def forget(self) -> None:
        self._direct.clear()
        self._through.clear()

    def precedents(self, formula: CellFormula) -> Precedents:
        if formula.precedents is None:
            formula.precedents = self._trace(formula)
        return formula.precedents

    def _trace(self, formula: CellFormula) -> Precedents:
        own = mentions_in(formula.node) if formula.node else Mentions()
        parts = [(own, False)]
        parts += [(self._follow(name, formula.sheet), True) for name in own.names]
        footprints: dict[Footprint, None] = {}
        names: set[str] = set()
        for part, in_name in parts:
            names.update(*map(_words, part.names), *map(_words, part.references))
            for reference in part.references:
                footprints.update(dict.fromkeys(self.footprints(reference, formula, in_name)))
        volatile, opaque = any(p.volatile for p, _ in parts), any(p.opaque for p, _ in parts)
        shares_names = not (volatile or opaque or any(part.placed for part, _ in parts[1:]))
        return Precedents(tuple(footprints), frozenset(names), volatile, opaque, shares_names)

    def _follow(self, start: Name, sheet: Worksheet) -> Mentions:
        found = self._through.get((start, sheet))
        if found is not None:
            return found
        found = self._through[start, sheet] = Mentions(names={start})
        pending = [start]
        while pending:
            for part in self._meanings(pending.pop(), sheet):
                found.references += part.references
                found.volatile |= part.volatile
                found.opaque |= part.opaque
                found.placed |= part.placed
                pending += part.names - found.names
                found.names |= part.names
        return found

    def _meanings(self, name: Name, sheet: Worksheet) -> Iterator[Mentions]:
        """Inside another name, a name may be the sheet's or the workbook's; both are followed."""
        model = self._model
        for node in definition_of(name, model, sheet), model.definition(name.name, None):
            if node is not None:
                if id(node) not in self._direct:
                    self._direct[id(node)] = node, mentions_in(node)
                yield self._direct[id(node)][1]
        if model.table(name.name):
            yield Mentions([TableReference(name.name)])
        elif function := find(name.name):
            opaque, placed = function.name in _COMPUTE_REFERENCES, function.name in _ASK_WHERE
            yield Mentions(volatile=function.volatile, opaque=opaque, placed=placed)

    def footprints(
        self, reference: Reference | TableReference, formula: CellFormula, in_name: bool = False
    ) -> list[Footprint]:
        """One for each sheet that the reference is to."""
        if isinstance(reference, TableReference):
            table = self._table(reference, formula)
            return [self._of_table(reference, table)] if table else []
        first, last = reference.first, reference.last or reference.first
        row_ends = (first.row, first.row_fixed), (last.row, last.row_fixed)
        column_ends = (first.column, first.column_fixed), (last.column, last.column_fixed)
        sheets = self._sheets(reference.sheets) if reference.sheets else [formula.sheet]
        if not in_name:
            rows = _reach(row_ends, MAX_ROWS, formula.row)
            columns = _reach(column_ends, MAX_COLUMNS, formula.column)
            return [Footprint(sheet, rows, columns) for sheet in sheets]
        downs = _wrapping(row_ends, MAX_ROWS, formula.row)
        acrosses = _wrapping(column_ends, MAX_COLUMNS, formula.column)
        return list(starmap(Footprint, product(sheets, downs, acrosses)))

    def _sheets(self, names: Sheets) -> list[Worksheet]:
        first, last = self._model.sheet(names.first), self._model.sheet(names.last or names.first)
        if first is None or last is None or names.book is not None:
            return []
        if first is last:
            return [first]
        sheets = list(self._model.sheets())
        start, end = sorted((sheets.index(first), sheets.index(last)))
        return sheets[start : end + 1]

    def _table(self, reference: TableReference, formula: CellFormula) -> TableArea | None:
        if reference.table is None:
            return self._model.table_at(formula.sheet, formula.row, formula.column)
        return self._model.table(reference.table)

    def _of_table(self, reference: TableReference, table: TableArea) -> Footprint:
        headings = [heading.lower() for heading in table.columns]
        names = [name.lower() for name in (reference.first_column, reference.last_column) if name]
        places = [headings.index(name) for name in names if name in headings]
        places = sorted(places or [0, len(headings) - 1])
        columns = Reach((table.left + places[0], table.left + places[-1]), ())
        data = table.top + table.has_header, table.bottom - table.has_totals
        spans = {"#Headers": (table.top,), "#Totals": (table.bottom,), "#Data": data}
        ends = [
            end
            for part in reference.parts or ["#Data"]
            for end in spans.get(part, (table.top, table.bottom))
        ]
        rows = (
            Reach((), (0, 0))
            if "#This Row" in reference.parts
            else Reach((min(ends), max(ends)), ())
        )
        return Footprint(self._model.worksheet(table.sheet.name), rows, columns)


def _words(node: Name | Reference | TableReference) -> list[str]:
    """The names, tables and sheets on which the node's meaning depends."""
    if isinstance(node, TableReference):
        return [(node.table or ANY_NAME).lower()]
    words = [*(node.sheets or ())[:2], node.name if isinstance(node, Name) else None]
    return [word.lower() for word in words if word]


def _reach(ends: _Ends, size: int, anchor: int) -> Reach:
    fixed, offsets = [], []
    for index, is_fixed in ends:
        if index is None:
            return Reach((1, size), ())
        if is_fixed:
            fixed.append(index)
        else:
            offsets.append(index - anchor)
    return Reach(tuple(sorted(fixed)), tuple(sorted(offsets)))


def _wrapping(ends: _Ends, size: int, home: int) -> set[Reach]:
    """A name's reference counts from A1, and comes round again where it passes the sheet's edge.

    So a far offset is a near one backwards, except in a cell as near the edge as `home` may be.
    """
    fixed, offsets = _reach(ends, size, 1)
    return {
        Reach(fixed, tuple(sorted((start + offset - 1) % size + 1 - start for offset in offsets)))
        for start in (home, size // 2)
    }
