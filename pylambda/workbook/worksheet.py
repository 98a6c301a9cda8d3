"""One sheet: its constants, formulas and spills."""

import copy
from collections.abc import Iterator, Sequence
from itertools import count
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pylambda.exceptions import FormulaSyntaxError, PylambdaError
from pylambda.syntax import parse, to_typed
from pylambda.syntax.addresses import cell_name, quote_sheet
from pylambda.syntax.nodes import Node
from pylambda.values.arrays import Array, Indexes
from pylambda.values.errors import SPILL, ExcelError
from pylambda.values.limits import MAX_CELLS
from pylambda.values.references import Ref, Sheet
from pylambda.values.scalars import Scalar
from pylambda.workbook.areas import WHOLE_SHEET, Area, AreaIndex, overlap
from pylambda.workbook.formulas import CellFormula, Entry
from pylambda.workbook.grid import Grid, StaleCell
from pylambda.workbook.reads import Reads
from pylambda.workbook.stencils import without_digits

if TYPE_CHECKING:
    from pylambda.workbook.model import Model


class Cell(NamedTuple):
    sheet: Worksheet
    row: int
    column: int

    @property
    def is_stale(self) -> bool:
        return self.sheet.grid.is_stale(self.row, self.column)

    def __str__(self) -> str:
        return f"{quote_sheet(self.sheet.name)}!{cell_name(self.row, self.column)}"


class Waiting(Exception):
    """Ends an evaluation that has read stale cells. `needs` are the cells of their formulas."""

    def __init__(self, needs: Iterator[Cell]) -> None:
        self.needs = needs


class Listing(NamedTuple):
    """Cells as parallel lists, row by row."""

    rows: list[int]
    columns: list[int]
    values: list[Scalar]


class Worksheet(Sheet):
    def __init__(self, host: Model, name: str) -> None:
        self.host = host
        self.name = name
        self.grid = Grid()
        self.hidden_rows: set[int] = set()
        self.merged: list[Area] = []
        self.numbered: dict[int, CellFormula] = {}
        # What spills would fill if nothing stood in their way.
        self.blocked: AreaIndex[Area] = AreaIndex()
        self.reads = Reads()
        self._calculator = host.calculator
        self._changes = host.changes
        self._numbers = count(1)
        # Candidates for what a new formula is a filled copy of: by column, and by its letters too.
        self._latest: dict[int, CellFormula] = {}
        self._lookalikes: dict[tuple[int, str], CellFormula] = {}
        self._spills: dict[int, Area] = {}
        self._spill_at: dict[tuple[int, int], int] = {}
        self._saved = Grid()
        self._saved_areas: dict[tuple[int, int], Area] = {}

    # What formulas ask for

    def cell(self, row: int, column: int) -> Scalar:
        if self._calculator.observing:
            self._calculator.observe(self, (row, column, row, column))
        while True:
            try:
                return self.grid.get(row, column)
            except StaleCell:
                self._calculator.need(self, iter([(row, column)]))

    def read(self, top: int, left: int, bottom: int, right: int) -> Array:
        if top == bottom and left == right:
            return Array.of_scalar(self.cell(top, left))
        area = top, left, bottom, right
        if self._calculator.observing:
            self._calculator.observe(self, area)
        if (array := self.reads.find(area)) is not None:
            return array
        while array is None:
            try:
                array = self.grid.read(area)
            except StaleCell:
                self._calculator.need(self, self.grid.stale_cells(area))
        self.reads.keep(area, array)
        return array

    def gather(self, rows: Indexes, columns: Indexes) -> Array:
        area = int(rows.min()), int(columns.min()), int(rows.max()), int(columns.max())
        if self._calculator.observing:
            self._calculator.observe(self, area)
        rows, columns = np.broadcast_arrays(rows, columns)
        block = self.reads.find(area)
        if block is None and (area[2] - area[0] + 1) * (area[3] - area[1] + 1) <= 8 * rows.size:
            try:
                block = self.grid.read(area)
            except StaleCell:
                block = None  # perhaps only between the wanted cells
        if block is not None:
            return block[rows - area[0], columns - area[1]]
        while True:
            try:
                return self.grid.gather(rows, columns)
            except StaleCell:
                cells = zip(rows.ravel().tolist(), columns.ravel().tolist())
                self._calculator.need(self, (at for at in cells if self.grid.is_stale(*at)))

    def extent(self, area: Ref) -> tuple[int, int]:
        if self._calculator.observing:
            self._calculator.observe(self, Area.of_ref(area))
        return self.grid.extent(area.left, area.right)

    def spill(self, row: int, column: int) -> Ref | None:
        value = self.cell(row, column)
        formula = self.formula_at(row, column)
        if formula is None or (type(value) is ExcelError and value.code == SPILL):
            return None
        return Ref(self, *self.result_area(row, column))

    def formula_text(self, row: int, column: int) -> str | None:
        top, left = self.anchor_of(row, column)
        formula = self.formula_at(top, left)
        if formula is not None and formula.entry is Entry.ARRAY:
            return f"{{{formula.typed_at(top, left)}}}"
        return formula.typed_at(row, column) if formula and (top, left) == (row, column) else None

    def cells_calling(self, names: frozenset[str], area: Ref) -> list[tuple[int, int]]:
        bounds = Area.of_ref(area)
        return [
            cell
            for owner in self.grid.owners_in(bounds)
            if owner > 0 and not names.isdisjoint(self.numbered[owner].called)
            for cell in self.grid.cells_of(owner, bounds)
        ]

    # Loading

    def load_values(
        self, rows: Sequence[int], columns: Sequence[int], values: Sequence[Scalar]
    ) -> None:
        """Constants, and the saved values of formulas and their spills."""
        if len(values):
            at = np.asarray(rows, np.intp), np.asarray(columns, np.intp)
            (top, bottom), (left, right) = [(int(each.min()), int(each.max())) for each in at]
            if not WHOLE_SHEET.holds((top, left, bottom, right)):
                raise PylambdaError(f"sheet {self.name!r} has a cell outside A1:XFD1048576")
            self.grid.scatter(*at, values)

    def load_formula(
        self, row: int, column: int, text: str, entry: Entry, area: Area | None = None
    ) -> CellFormula:
        """`area` is the fixed area of an array formula, or the saved one of a spill."""
        formula = self._formula_for(row, column, text.removeprefix("="), entry, from_file=True)
        self.load_shared(row, column, formula)
        if entry is Entry.DYNAMIC and self.grid.get(row, column) == ExcelError(SPILL):
            self._changes.try_again(Cell(self, row, column))  # to learn what stands in its way
        if area is not None and not area.is_cell:
            if area[:2] != (row, column) or not WHOLE_SHEET.holds(area) or min(area.shape) < 1:
                raise PylambdaError(f"the array in {Cell(self, row, column)} cannot fill {area}")
            self._saved_areas[row, column] = area
        return formula

    def load_shared(self, row: int, column: int, formula: CellFormula) -> None:
        """Put a formula that another cell has into this one too."""
        formula.reach(row, column)
        formula.count += 1
        if (previous := self.grid.claim(row, column, formula.number)) > 0:
            self._unuse(previous, 1)

    def finish_loading(self) -> None:
        cells = sum(prod(area.shape) for area in self._saved_areas.values())
        if cells > MAX_CELLS:
            raise PylambdaError(
                f"the arrays of sheet {self.name!r} have more than the limit of {MAX_CELLS:,} cells"
            )
        for anchor, area in list(self._saved_areas.items()):
            if sum(self.grid.owners_in(area).values()) == 1:
                self.grid.claim_free(area, self._add_spill(area))
            elif self.numbered[self.grid.owner(*anchor)].entry is Entry.DYNAMIC:
                del self._saved_areas[anchor]
                self._changes.try_again(Cell(self, *anchor))
            else:
                where = Cell(self, *anchor)
                raise PylambdaError(f"the array in {where} covers another formula, within {area}")
        self._saved = self.grid.copy()

    def take_over(self, other: Worksheet) -> None:
        """Become a copy of a sheet of another workbook."""
        self.grid = other.grid.copy()
        self.hidden_rows, self.merged = set(other.hidden_rows), list(other.merged)
        self._saved, self._saved_areas = other._saved, other._saved_areas
        self._spills, self._spill_at = dict(other._spills), dict(other._spill_at)
        self._numbers = count(next(other._numbers))
        for wanted in other.blocked.overlapping(WHOLE_SHEET):
            self.blocked.add(wanted, wanted)
        for number, formula in other.numbered.items():
            twin = self.numbered[number] = copy.copy(formula)
            twin.sheet, twin.compiled, twin.precedents, twin.observed = self, None, None, {}
            self._changes.dependants.note(twin)

    def _formula_for(
        self, row: int, column: int, text: str, entry: Entry, from_file: bool, typed: str = ""
    ) -> CellFormula:
        """The formula that this text is a filled copy of, or else a new one."""
        known = self._latest.get(column)
        if known is not None and known.is_filled_to(row, column, text, entry, from_file):
            return known
        key = column, without_digits(text)
        # Not to the right if it was typed: `[@Price]` may mean another table there.
        for known in self._lookalikes.get(key), self._latest.get(column - 1) if from_file else None:
            if known is not None and known.is_filled_to(row, column, text, entry, from_file):
                self._latest[column] = self._lookalikes[key] = known
                return known
        node: Node | None = None
        fault = "it is a data table"
        try:
            node = None if entry is Entry.DATA_TABLE else parse(typed or text)
        except FormulaSyntaxError as error:
            if not from_file:
                error.path = str(Cell(self, row, column))
                raise
            fault = f"its text was not understood ({error.message})"
        formula = self._new_formula(row, column, text, entry, node)
        self._latest[column] = self._lookalikes[key] = formula
        formula.from_file, formula.fault = from_file, "" if node else fault
        return formula

    def _new_formula(
        self, row: int, column: int, text: str, entry: Entry, node: Node | None
    ) -> CellFormula:
        formula = CellFormula(self, next(self._numbers), row, column, text, entry, node)
        self.numbered[formula.number] = formula
        self._changes.dependants.note(formula)
        return formula

    # Editing

    def set_values(self, area: Area, values: Scalar | Array) -> None:
        self._vacate(area)
        if isinstance(values, Array):
            self.grid.write(area, values, owner=0)
        else:
            self.grid.claim(area.top, area.left, 0)
            self.grid.put(area.top, area.left, values)

    def set_formula(self, area: Area, text: str) -> None:
        """Enter `text` at the top left and fill the area with it."""
        top, left = area[:2]
        self._check_arrays(area)
        body = text.strip().removeprefix("=")
        formula = self._formula_for(top, left, body, Entry.DYNAMIC, from_file=False, typed=text)
        self._enter(area, formula)

    def fill(self, area: Area, node: Node, entry: Entry) -> CellFormula:
        """Fill the area from the top left. As array formulas, the cells are one each."""
        self._check_arrays(area)
        formula = self._new_formula(area.top, area.left, to_typed(node), entry, node)
        self._enter(area, formula)
        return formula

    def _enter(self, area: Area, formula: CellFormula) -> None:
        formula.count += area.shape[0] * area.shape[1]
        self._vacate(area)
        if area.is_cell:
            self.grid.claim(area.top, area.left, formula.number)
        else:
            self.grid.write(area, Array.filled(None, area.shape), formula.number)
        self.grid.mark(area, formula.number)
        formula.reach(area.top, area.left)
        formula.reach(area.bottom, area.right)
        self._changes.dependants.note(formula)

    def _owners_in(self, area: Area) -> dict[int, int]:
        if area.is_cell:
            owner = self.grid.owner(area.top, area.left)
            return {owner: 1} if owner else {}
        return self.grid.owners_in(area)

    def _check_arrays(self, area: Area) -> None:
        for owner in self._owners_in(area):
            spill = self._spills.get(owner)
            if spill and not overlap(area, Area.at(*spill[:2])):
                formula = self.formula_at(*spill[:2])
                if formula and formula.entry is not Entry.DYNAMIC:
                    raise PylambdaError(
                        f"{quote_sheet(self.name)}!{area} is part of the array formula in {spill}; "
                        "set its first cell to replace all of it"
                    )

    def _vacate(self, area: Area) -> None:
        """Take away the formulas that are about to be written over, and the spills in the way."""
        if owners := self._owners_in(area):
            self._check_arrays(area)
            spills = [self._spills[owner] for owner in owners if owner < 0]
            if area.is_cell:
                spills.append(self.result_area(area.top, area.left))
            else:
                spills += [spill for spill in self._spills.values() if overlap(spill, area)]
            for top, left, *_ in spills:
                if removed := self.remove_spill(top, left):
                    self._changes.edited(self, removed)
                    self._changes.try_again(Cell(self, top, left))
            for owner, cells in owners.items():
                if owner > 0:
                    self._unuse(owner, cells)
        self._changes.edited(self, area)

    def _unuse(self, number: int, cells: int) -> None:
        formula = self.numbered[number]
        formula.count -= cells
        if not formula.count:
            del self.numbered[number]
            self._changes.dependants.remove(formula)

    # Spills

    def _add_spill(self, area: Area) -> int:
        owner = self._spill_at[area.top, area.left] = -next(self._numbers)
        self._spills[owner] = area
        return owner

    def has_room(self, area: Area) -> bool:
        """Whether only the formula at the top left, and what it spilled before, are in the area."""
        own = self._spill_at.get((area.top, area.left))
        return self.grid.count_taken(area, besides=own) == 1

    def put_spill(self, area: Area, array: Array) -> None:
        """Write the result of the formula at the top left, whose spill is this area or none."""
        top, left = area[:2]
        number = self.grid.owner(top, left)
        self.grid.write(area, array, self._spill_at.get((top, left)) or self._add_spill(area))
        self.grid.claim(top, left, number)
        self.reads.forget(area)

    def remove_spill(self, row: int, column: int) -> Area | None:
        """Empty the cells that this formula spilled into, and say where they were."""
        owner = self._spill_at.pop((row, column), None)
        if owner is None:
            return None
        area = self._spills.pop(owner)
        self.grid.release(area, owner)
        self.reads.forget(area)
        return area

    def spill_of(self, row: int, column: int) -> tuple[Area, int] | None:
        """The area and the owner's number of this formula's spill."""
        owner = self._spill_at.get((row, column))
        return None if owner is None else (self._spills[owner], owner)

    def anchors_in(self, run: Area) -> list[int]:
        """The rows of this stretch of a column in which a formula spills."""
        spills, column = self._spill_at, run.left
        if run.bottom - run.top < len(spills):
            return [row for row in range(run.top, run.bottom + 1) if (row, column) in spills]
        return [row for row, left in spills if left == column and run.top <= row <= run.bottom]

    def anchor_of(self, row: int, column: int) -> tuple[int, int]:
        """The cell whose formula spills into this one, or else this one."""
        owner = self.grid.owner(row, column)
        return self._spills[owner][:2] if owner < 0 else (row, column)

    # Reading the model

    def formula_at(self, row: int, column: int) -> CellFormula | None:
        return self.numbered.get(self.grid.owner(row, column))

    def is_computed(self, row: int, column: int) -> bool:
        return self.grid.owner(row, column) != 0

    def formulas(self) -> Iterator[tuple[int, int, CellFormula]]:
        for row, column in zip(*(axis.tolist() for axis in self.grid.formula_cells())):
            yield row, column, self.numbered[self.grid.owner(row, column)]

    def result_area(self, row: int, column: int) -> Area:
        spill = self.spill_of(row, column)
        return spill[0] if spill else Area(row, column, row, column)

    def used(self, area: Area) -> Area:
        """Without the rows and columns past the last cells."""
        return Area.of_ref(Ref(self, *area).used())

    def bounds(self) -> Area | None:
        rows, columns = self.grid.filled()
        if not len(rows):
            return None
        return Area(int(rows[0]), int(columns.min()), int(rows[-1]), int(columns.max()))

    def cells(self) -> Listing:
        rows, columns = self.grid.filled()
        return Listing(rows.tolist(), columns.tolist(), self.grid.gather(rows, columns).cells())

    def changed_cells(self) -> Listing:
        """The cells whose values are not the ones that were loaded."""
        rows, columns = self.grid.differences(self._saved)
        return Listing(rows.tolist(), columns.tolist(), self.grid.gather(rows, columns).cells())

    def saved_value(self, row: int, column: int) -> Scalar:
        return self._saved.get(row, column)

    def saved_area(self, row: int, column: int) -> Area:
        return self._saved_areas.get((row, column)) or Area(row, column, row, column)

    def saved_result(self, row: int, column: int) -> Scalar | Array:
        """What the file held for the formula in this cell."""
        area = self.saved_area(row, column)
        return self._saved.get(row, column) if area.is_cell else self._saved.read(area)
