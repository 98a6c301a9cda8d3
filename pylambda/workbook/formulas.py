"""The formulas in cells. One object serves every cell that it was filled or shared into."""

from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING

from pylambda.syntax import shift, transform
from pylambda.syntax.nodes import Call, Corner, Name, Node, Reference
from pylambda.syntax.walk import walk
from pylambda.workbook.areas import Area
from pylambda.workbook.formula_bar import as_shown
from pylambda.workbook.intersection import shown_intersections, with_intersections
from pylambda.workbook.stencils import Stencil, may_be_copies

if TYPE_CHECKING:
    from pylambda.engine.formula import Formula
    from pylambda.workbook.precedents import Precedents
    from pylambda.workbook.worksheet import Worksheet


class Entry(Enum):
    """How a formula was entered, which decides what it does with arrays."""

    ORDINARY = auto()  # as before dynamic arrays: ranges meet the formula's row or column
    ARRAY = auto()  # with Ctrl+Shift+Enter, into a fixed area
    DYNAMIC = auto()  # it spills
    DATA_TABLE = auto()  # a what-if table, whose saved values stand


class CellFormula:
    """`text` and `node` are as written in the anchor, the cell at `row` and `column`."""

    def __init__(
        self,
        sheet: Worksheet,
        number: int,
        row: int,
        column: int,
        text: str,
        entry: Entry,
        node: Node | None,
    ) -> None:
        self.sheet = sheet
        self.number = number
        self.row = row
        self.column = column
        self.text = text
        self.entry = entry
        self.node = node
        self.fault = ""  # why there is no node
        self.from_file = False
        self.may_call_macros = True
        self.count = 0  # of its cells
        self._top, self._left, self._bottom, self._right = row, column, row, column
        # Worked out on first use, and forgotten when names, tables or sheets change.
        self.compiled: Formula | None = None
        self.precedents: Precedents | None = None
        # For one that computes its references: what it has read on each sheet.
        self.observed: dict[Worksheet, Area] = {}

    @property
    def bounds(self) -> Area:
        """An area that holds all its cells."""
        return Area(self._top, self._left, self._bottom, self._right)

    def reach(self, row: int, column: int) -> None:
        """Widen `bounds` to this cell."""
        if row > self._bottom:
            self._bottom = row
        elif row < self._top:
            self._top = row
        if column > self._right:
            self._right = column
        elif column < self._left:
            self._left = column

    @cached_property
    def _stencil(self) -> Stencil:
        return Stencil(self.text, self.row, self.column)

    @cached_property
    def called(self) -> frozenset[str]:
        """The names that it calls, in capitals."""
        calls = [node for node in walk(self.node) if type(node) is Call] if self.node else []
        return frozenset(call.callee.name.upper() for call in calls if type(call.callee) is Name)

    def is_filled_to(self, row: int, column: int, text: str, entry: Entry, from_file: bool) -> bool:
        """Whether `text` is what filling this formula to that cell would give."""
        if entry is not self.entry or from_file != self.from_file or not (self.node and self.count):
            return False
        if entry is Entry.ARRAY and not self.sheet.saved_area(self.row, self.column).is_cell:
            return False
        if self.count == 1 and not may_be_copies(text, self.text):
            return False  # most formulas that stand alone are spared a stencil
        return self._stencil.at(row, column) == text

    def node_at(self, row: int, column: int) -> Node | None:
        return self.node and shift(self.node, row - self.row, column - self.column)

    def dynamic_node(self) -> Node | None:
        """The tree that means the same as a dynamic-array formula."""
        if self.node is None or self.entry is not Entry.ORDINARY:
            return self.node
        return with_intersections(self.node, self.sheet.host, self.sheet)

    def computed_node(self) -> Node:
        """The tree for the engine. In an array formula, ROW() and COLUMN() are the whole area's."""
        node = self.dynamic_node()
        assert node is not None
        top, left, bottom, right = area = self.sheet.result_area(self.row, self.column)
        if self.entry is not Entry.ARRAY or area.is_cell:
            return node
        whole = Reference(Corner(top, left, True, True), Corner(bottom, right, True, True))

        def widened(part: Node) -> Node:
            match part:
                case Call(Name(name), ()) if name.upper() in ("ROW", "COLUMN"):
                    return Call(part.callee, (whole,), span=part.span)
            return part

        return transform(node, widened)

    def typed_at(self, row: int, column: int) -> str:
        """As Excel's formula bar shows it in that cell."""
        node = self.node_at(row, column)
        if node is None or (node is self.node and not self.from_file):
            return f"={self.text}"
        if self.entry is Entry.ORDINARY:
            node = shown_intersections(node, self.sheet.host, self.sheet)
        return f"={as_shown(node, self.text, self.sheet.host.table_at(self.sheet, row, column))}"
