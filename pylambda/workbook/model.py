"""A workbook in memory: sheets, names and tables, whose values are always up to date."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from pylambda.exceptions import PylambdaError
from pylambda.library.conversion import from_python, to_python
from pylambda.syntax import parse
from pylambda.syntax.addresses import name_problem
from pylambda.syntax.nodes import Call, Name, Node, Span, TableReference, Unary
from pylambda.values.arrays import Array
from pylambda.values.context import Host, TableArea
from pylambda.values.errors import REF, ExcelError
from pylambda.values.limits import MAX_COLUMNS, MAX_ROWS, MAX_TEXT, checked_time_limit
from pylambda.values.references import Ref, Sheet
from pylambda.values.scalars import FUNCTION, Function, Scalar
from pylambda.workbook.addressing import Addresses, parse_target, suggestion, within_limit
from pylambda.workbook.areas import WHOLE_SHEET, Area
from pylambda.workbook.calculator import Calculator, Iteration, Problem
from pylambda.workbook.changes import Changes
from pylambda.workbook.worksheet import Worksheet
lazy from pylambda.workbook.calling import Caller

if TYPE_CHECKING:
    from pylambda.library.library import Library
    from pylambda.syntax import Definition

_SHEET_NAME: Final = re.compile(r"(?!')[^\\/?*\[\]:\x00-\x1f]{1,31}(?<!')")


class DefinedName(NamedTuple):
    name: str
    node: Node | None  # None if `text` was not understood
    sheet: Worksheet | None = None  # the only sheet that sees it
    comment: str | None = None
    hidden: bool = False
    span: Span | None = None
    text: str | None = None


class Model(Host):
    """Addresses are as in a formula: `B2`, `Data!A1:C9`, `'My model'!A1`. Without a sheet, they
    are on the first one. `time_limit` is the most seconds that one calculation may take."""

    def __init__(
        self, sheets: Iterable[str] = ("Sheet1",), *, time_limit: float | None = None
    ) -> None:
        if isinstance(sheets, str) or not isinstance(sheets, Iterable):
            raise PylambdaError("give the sheets as a list of names; Workbook.open reads a file")
        self.time_limit = checked_time_limit(time_limit)
        self.iteration: Iteration | None = None
        self.changes = Changes(self)
        self.calculator = Calculator(self)
        self._sheets: dict[str, Worksheet] = {}
        self._addresses = Addresses(self)
        self._names: dict[tuple[str, Sheet | None], DefinedName] = {}
        self._edited_names: dict[tuple[str, Sheet | None], DefinedName] = {}
        self._tables: dict[str, TableArea] = {}
        for name in sheets:
            self.add_sheet(name)

    # Cells

    def value(self, address: str) -> Any:
        """A cell's value, or the array of a range, a spill (`A1#`), a name or a table."""
        if self.changes.pending:
            self.calculator.settle()
        if cell := self._addresses.known_cell(address):
            value = cell[0].grid.get(cell[1], cell[2])
            return value + 0.0 if type(value) is float else value
        node = parse_target(address)
        if isinstance(node, Name | TableReference):
            return self._value_of_name(node)
        name, area = self._addresses.place_of(
            node.operand if isinstance(node, Unary) else node, address
        )
        sheet = self.worksheet(name)
        if isinstance(node, Unary):
            if not area.is_cell or not sheet.formula_at(area.top, area.left):
                return ExcelError(REF, f"{area} has no formula to spill")
            area = sheet.result_area(area.top, area.left)
        return to_python(_read(sheet, area))

    def _value_of_name(self, node: Name | TableReference) -> Any:
        self._addresses.definition(node)
        sheet = self.worksheet(self._addresses.sheet_name(node))
        caller = Caller(self, sheet)
        found = caller.look_up(node)
        if isinstance(found, Ref):
            return to_python(_read(self.worksheet(found.sheet.name), Area.of_ref(found)))
        return caller.present(node, found)

    def formula(self, address: str) -> str | None:
        """A cell's formula as Excel shows it, or None if it has none."""
        name, area = self._addresses.locate(address)
        if not area.is_cell:
            raise PylambdaError(f"{address} is more than one cell")
        return self.worksheet(name).formula_text(area.top, area.left)

    def set_value(self, address: str, value: object) -> None:
        """Write a table from this cell on, or one value to all of a range. None clears."""
        values = _storable(from_python(value, self.date1904))
        name, area = self._addresses.locate(address)
        sheet = self.sheet(name)
        if isinstance(values, Array):
            if not area.is_cell and area.shape != values.shape:
                rows, columns = values.shape
                raise PylambdaError(f"{rows} x {columns} values do not match the size of {address}")
            area = Area.at(area.top, area.left, *values.shape)
            if not WHOLE_SHEET.holds(area):
                raise PylambdaError(f"the values would run off the sheet from {address}")
        elif not area.is_cell:
            if values is None:
                area = sheet.used(area) if sheet else Area.at(area.top, area.left)
            values = Array.filled(values, within_limit(area).shape)
        (sheet or self.add_sheet(name)).set_values(area, values)

    def set_formula(self, address: str, formula: str) -> None:
        """Enter a formula, which may spill. In a range it is filled from the top left."""
        _check_text(formula)
        name, area = self._addresses.locate(address)
        within_limit(area)
        sheet = self.sheet(name)
        if sheet is None:
            parse(formula, address)  # so that a faulty formula leaves no new sheet behind
        (sheet or self.add_sheet(name)).set_formula(area, formula)

    def recalculate(self) -> None:
        """Compute every formula, whatever results were saved."""
        self.changes.invalidate_all()
        self.settle()

    def settle(self) -> None:
        """Compute what is out of date. Reading a value does this by itself."""
        if self.changes.pending:
            self.calculator.settle()

    def problems(self) -> list[Problem]:
        """The circles, and the formulas that could not be computed, among those that were tried."""
        self.settle()
        found, sheets = self.calculator.problems, self.sheets()
        cells = sorted(found, key=lambda cell: (sheets.index(cell.sheet), *cell[1:]))
        return [found[cell][1] for cell in cells]

    def precedents(self, sheet: Worksheet, row: int, column: int) -> list[Ref]:
        """The areas that the formula in this cell, or spilling into it, may read."""
        self.settle()
        row, column = sheet.anchor_of(row, column)
        formula = sheet.formula_at(row, column)
        if formula is None:
            return []
        footprints = self.calculator.tracer.precedents(formula).footprints
        areas = [(each.sheet, each.swept(Area.at(row, column))) for each in footprints]
        areas += formula.observed.items()
        return [Ref(on, *area) for on, area in areas if min(area.shape) > 0]

    # Names and tables

    def define(
        self,
        name: str,
        formula: str,
        *,
        sheet: str | None = None,
        comment: str | None = None,
        hidden: bool = False,
    ) -> None:
        """Name a formula, for the whole workbook or for one `sheet`."""
        _check_text(formula)
        if fault := self._name_fault(name):
            raise PylambdaError(fault)
        node = parse(formula, name)
        owner = None if sheet is None else self.worksheet(sheet)
        self._define([DefinedName(name, node, owner, comment, hidden, node.span)])

    def add_library(self, library: Library, only: Iterable[str] | None = None) -> None:
        """Define a library's names, or `only` these, together with whatever they call."""
        if not hasattr(type(library), "required"):
            raise PylambdaError("add_library takes what pylambda.load or pylambda.loads gives")

        def home(definition: Definition) -> Worksheet | None:
            name = definition.doc.sheet
            return self.sheet(name) or self.add_sheet(name) if name else None

        definitions = library.required(only)
        for definition in definitions:
            if fault := self._name_fault(definition.name):
                raise definition.span.error(fault)
        self._define(
            [
                DefinedName(d.name, d.formula, home(d), d.doc.summary or None, d.hidden, d.span)
                for d in definitions
            ]
        )

    def _name_fault(self, name: object) -> str | None:
        if not isinstance(name, str):
            return f"{name!r} cannot be a name: it is not text"
        problem = "a table has that name" if self.table(name) else name_problem(name)
        return problem and f"{name!r} cannot be a name: {problem}"

    def _define(self, names: Sequence[DefinedName]) -> None:
        for defined in names:
            self.add_name(defined)
            self._edited_names[defined.name.lower(), defined.sheet] = defined

    def add_name(self, defined: DefinedName) -> None:
        self._names[defined.name.lower(), defined.sheet] = defined
        self.changes.renamed(defined.name)

    def remove_name(self, name: str, sheet: str | None = None) -> None:
        key = name.lower(), None if sheet is None else self.worksheet(sheet)
        if self._names.pop(key, None) is None:
            raise PylambdaError(f"there is no name {name!r}")
        self._edited_names.pop(key, None)
        self.changes.renamed(name)

    def defined_names(self) -> list[DefinedName]:
        return list(self._names.values())

    @property
    def edited_names(self) -> list[DefinedName]:
        """Those that were defined since loading."""
        return list(self._edited_names.values())

    def definition(self, name: str, sheet: Sheet | None) -> Node | None:
        defined = self._names.get((name.lower(), sheet))
        # One that was not understood counts as a function that we lack.
        return defined and (defined.node or Call(Name(f"the name {name}", role="foreign"), ()))

    def add_table(self, table: TableArea) -> None:
        self._tables[table.name.lower()] = table
        self.changes.renamed(table.name)

    def tables(self) -> list[TableArea]:
        return list(self._tables.values())

    def table(self, name: str) -> TableArea | None:
        return self._tables.get(name.lower())

    def table_at(self, sheet: Sheet, row: int, column: int) -> TableArea | None:
        for table in self._tables.values():
            if table.sheet is sheet and Area.of_table(table).holds((row, column, row, column)):
                return table
        return None

    # Sheets

    @property
    def sheet_names(self) -> list[str]:
        return [sheet.name for sheet in self._sheets.values()]

    def sheets(self) -> list[Worksheet]:
        return list(self._sheets.values())

    def sheet(self, name: str) -> Worksheet | None:
        return self._sheets.get(name.lower())

    def worksheet(self, name: str) -> Worksheet:
        """As `sheet`, but it must exist."""
        if sheet := self.sheet(name):
            return sheet
        raise PylambdaError(f"there is no sheet {name!r}{suggestion(name, self.sheet_names)}")

    def add_sheet(self, name: str, *, check: bool = True) -> Worksheet:
        """A new last sheet. `check` holds its name to Excel's rules."""
        if check and not (isinstance(name, str) and _SHEET_NAME.fullmatch(name)):
            raise PylambdaError(
                f"{name!r} cannot name a sheet: it takes 1 to 31 characters, none of "
                "\\ / ? * [ ] : and no ' at either end"
            )
        if self.sheet(name):
            raise PylambdaError(f"there is a sheet {name!r} already")
        sheet = self._sheets[name.lower()] = Worksheet(self, name)
        self.changes.renamed(name)
        return sheet

    def finish_loading(self, stale: bool = False) -> None:
        """Saved results stand until an edit reaches them, unless they are `stale` already."""
        for sheet in self.sheets():
            sheet.finish_loading()
        if stale:
            self.changes.invalidate_all()
        else:
            self.changes.trust_saved_values()

    def take_over(self, other: Model) -> None:
        """Make this workbook, which has no sheets yet, a copy of another."""
        other.settle()
        self.date1904, self.iteration = other.date1904, other.iteration
        for sheet in other.sheets():
            self.add_sheet(sheet.name, check=False).take_over(sheet)
        for key, defined in other._names.items():
            twin = defined._replace(sheet=defined.sheet and self.worksheet(defined.sheet.name))
            self.add_name(twin)
            if key in other._edited_names:
                self._edited_names[key[0], twin.sheet] = twin
        for table in other.tables():
            self.add_table(table._replace(sheet=self.worksheet(table.sheet.name)))
        self.changes.trust_saved_values()


def _read(sheet: Worksheet, area: Area) -> Array:
    """Whole columns and rows end where the sheet's cells do."""
    rows, columns = area.shape
    used = sheet.used(area)
    bottom = used.bottom if rows == MAX_ROWS else area.bottom
    right = used.right if columns == MAX_COLUMNS else area.right
    return sheet.read(*within_limit(area._replace(bottom=bottom, right=right)))


def _storable(values: Scalar | Array) -> Scalar | Array:
    if isinstance(values, Array):
        functions = values.has(FUNCTION)
        texts = values.pool.texts() if values.pool else []
    else:
        functions, texts = isinstance(values, Function), [values] if type(values) is str else []
    if functions:
        raise PylambdaError("a cell cannot hold a LAMBDA; give it a name with define")
    if texts and max(map(len, texts)) > MAX_TEXT:
        raise PylambdaError(f"a cell holds at most {MAX_TEXT:,} characters")
    return values


def _check_text(formula: object) -> None:
    if not isinstance(formula, str):
        raise PylambdaError(f"a formula is text such as '=1+1', not {type(formula).__name__}")
