"""The addresses that users give: `B2`, `'My data'!A1:C9`, `A1#`, a name or a table."""

import difflib
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Final

from pylambda.exceptions import FormulaSyntaxError, PylambdaError
from pylambda.syntax import parse
from pylambda.syntax.addresses import column_number
from pylambda.syntax.nodes import Name, Node, Reference, TableReference, Unary
from pylambda.values.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from pylambda.workbook.areas import Area
from pylambda.workbook.intersection import definition_of
from pylambda.workbook.worksheet import Worksheet

if TYPE_CHECKING:
    from pylambda.workbook.model import Model

_ONE_CELL: Final = re.compile(r"\$?([A-Za-z]{1,3})\$?([1-9][0-9]{0,6})")


class Addresses:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._by_prefix: dict[str, Worksheet] = {}

    def known_cell(self, address: str) -> tuple[Worksheet, int, int] | None:
        """The quick way for one cell, on a sheet that has been spelled like this before."""
        if not isinstance(address, str):
            raise PylambdaError(f"an address is text such as 'Sheet1!A1', not {address!r}")
        cut = address.rfind("!") + 1
        sheet, found = self._by_prefix.get(address[:cut]), _ONE_CELL.fullmatch(address, cut)
        if sheet is None or found is None:
            return None
        row, column = int(found[2]), column_number(found[1])
        return (sheet, row, column) if row <= MAX_ROWS and column <= MAX_COLUMNS else None

    def locate(self, address: str) -> tuple[str, Area]:
        """The name of the sheet, which need not exist yet, and the cells."""
        if cell := self.known_cell(address):
            sheet, row, column = cell
            return sheet.name, Area(row, column, row, column)
        return self.place_of(parse_target(address), address)

    def place_of(self, node: Node | None, address: str) -> tuple[str, Area]:
        """Where a reference, or a name for one, points."""
        reference = self.definition(node) if isinstance(node, Name) else node
        if not isinstance(reference, Reference) or any((reference.sheets or ())[1:]):
            raise PylambdaError(f"{address!r} is not an address such as A1, A1:B2 or 'My data'!A1")
        name = self.sheet_name(reference)
        if reference is node and (sheet := self._model.sheet(name)):
            self._by_prefix[address[: address.rfind("!") + 1]] = sheet
        return name, Area.of(reference)

    def sheet_name(self, node: Reference | Name | TableReference) -> str:
        if not isinstance(node, TableReference) and node.sheets:
            return node.sheets.first
        return next(iter(self._model.sheet_names), "Sheet1")

    def definition(self, name: Name | TableReference) -> Node:
        """What a name or table stands for. It must exist."""
        model = self._model
        if isinstance(name, TableReference):
            if model.table(name.table or "") is None:
                raise PylambdaError(f"there is no table {name.table or ''!r}")
            return name
        if node := definition_of(name, model, model.sheet(self.sheet_name(name))):
            return node
        if model.table(name.name):
            return TableReference(name.name)
        hint = suggestion(name.name, [each.name for each in model.defined_names() + model.tables()])
        raise PylambdaError(f"{name.name!r} is neither a cell address nor a defined name{hint}")


def parse_target(address: str) -> Node | None:
    """The address's tree, if it is one. A sheet may lack the quotes that a formula would need."""
    prefix, _, rest = address.rpartition("!")
    quoted = prefix.replace("'", "''")
    for text in address, f"'{quoted}'!{rest}":
        try:
            node = parse(text)
        except FormulaSyntaxError:
            continue
        inner = node.operand if isinstance(node, Unary) and node.operator == "#" else node
        if isinstance(inner, Reference | Name | TableReference):
            return node
    return None


def within_limit(area: Area) -> Area:
    if (area.bottom - area.top + 1) * (area.right - area.left + 1) > MAX_CELLS:
        raise PylambdaError(f"{area} has more than the limit of {MAX_CELLS:,} cells")
    return area


def suggestion(name: str, known: Iterable[str]) -> str:
    spellings = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name.lower(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""
