"""What has happened to a workbook since it was last computed, and what that makes stale.

Edits are only noted. Their dependants are found together, when a value is next wanted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from pylambda.workbook.areas import Area
from pylambda.workbook.dependants import Dependants
from pylambda.workbook.formulas import CellFormula
from pylambda.workbook.worksheet import Cell, Worksheet

if TYPE_CHECKING:
    from pylambda.workbook.model import Model


class Changes:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.dependants = Dependants(model)
        self.pending = False
        self._all_stale = True
        self._was_edited = False
        self._areas: list[tuple[Worksheet, Area]] = []
        self._names: set[str] = set()
        self._second_tries: list[Cell] = []
        # Formulas with saved values. Those that compute references have not shown what they read.
        self._untried: list[CellFormula] = []

    def edited(self, sheet: Worksheet, area: Area) -> None:
        self._was_edited = True
        self.changed(sheet, area)
        self.freed(sheet, area)

    def changed(self, sheet: Worksheet, area: Area) -> None:
        self.pending = True
        sheet.reads.forget(area)
        if not self._all_stale:
            self._areas.append((sheet, area))

    def freed(self, sheet: Worksheet, area: Area, by: Cell | None = None) -> None:
        """Let the spills that found something in this area try again."""
        for wanted in sheet.blocked.overlapping(area):
            if (cell := Cell(sheet, wanted.top, wanted.left)) != by:
                sheet.blocked.remove(wanted, wanted)
                self.try_again(cell)

    def renamed(self, name: str) -> None:
        """A name, table or sheet is new, different or gone."""
        self.pending = True
        self._names.add(name.lower())

    def try_again(self, cell: Cell) -> None:
        """Compute this cell's formula in the next pass, even if it is being computed now."""
        self.pending = True
        self._second_tries.append(cell)

    def invalidate_all(self) -> None:
        self.pending = self._all_stale = True
        self._areas.clear()
        self._untried.clear()
        for sheet in self._model.sheets():
            sheet.grid.mark_computed()
            sheet.reads.forget()

    def trust_saved_values(self) -> None:
        """Let the loaded results stand, and compute only the formulas that came without one."""
        self._all_stale = False
        self._names.clear()
        for sheet in self._model.sheets():
            self._untried += sheet.numbered.values()
            sheet.grid.mark_computed(only_blank=True)
            for area, number in sheet.grid.stale_runs():
                sheet.grid.unmark(area)
                self._invalidate(sheet.numbered[number], area)

    def take_in(self) -> None:
        """Make stale everything that the changes reach."""
        if self._names:
            self._model.calculator.scope.forget()
            self._invalidate_whole(self.dependants.rename(self._names))
            self._names.clear()
        for sheet, row, column in self._second_tries:
            if formula := sheet.formula_at(row, column):
                self._invalidate(formula, Area.at(row, column))
        self._second_tries.clear()
        if self._areas:
            traced = self.dependants.tracer.precedents
            self._invalidate_whole(f for f in self._untried if f.count and traced(f).opaque)
            self._untried.clear()
            if self._was_edited:
                self._invalidate_whole(self.dependants.volatile())
            self.dependants.spread(_merged(self._areas))
            self._areas.clear()
        self._all_stale = self._was_edited = False

    def _invalidate_whole(self, formulas: Iterable[CellFormula]) -> None:
        for formula in formulas:
            self._invalidate(formula, formula.bounds)

    def _invalidate(self, formula: CellFormula, cells: Area) -> None:
        for area in self.dependants.invalidate(formula, cells):
            self.changed(formula.sheet, area)


def _merged(areas: Iterable[tuple[Worksheet, Area]]) -> Iterator[tuple[Worksheet, Area]]:
    """Cells that were set one by one, as stretches of their columns."""
    columns: defaultdict[tuple[Worksheet, int, int], list[Area]] = defaultdict(list)
    for sheet, area in areas:
        columns[sheet, area.left, area.right].append(area)
    for (sheet, left, right), stack in columns.items():
        stack.sort()
        top, bottom = stack[0].top, stack[0].bottom
        for area in stack:
            if area.top > bottom + 1:
                yield sheet, Area(top, left, bottom, right)
                top = area.top
            bottom = max(bottom, area.bottom)
        yield sheet, Area(top, left, bottom, right)
