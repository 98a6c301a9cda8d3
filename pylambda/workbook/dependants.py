"""Finding the formulas that a change reaches, and making them stale."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Final

from pylambda.workbook.areas import Area, AreaIndex
from pylambda.workbook.formulas import CellFormula
from pylambda.workbook.precedents import ANY_NAME, Footprint, Reach, Tracer

if TYPE_CHECKING:
    from pylambda.workbook.model import Model
    from pylambda.workbook.worksheet import Worksheet

# A change that comes back to a filled formula this often is creeping along it, as in a running
# total. Marking the rest at once is far quicker than following it, even if that is too many.
_CREEPING: Final = 24


class Dependants:
    """An index from cells to the formulas that read them. It is brought up to date on use."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.tracer = Tracer(model)
        self._indexes: defaultdict[Worksheet, AreaIndex[tuple[CellFormula, Footprint]]]
        self._indexes = defaultdict(AreaIndex)
        self._entries: dict[CellFormula, list[tuple[Footprint, Area]]] = {}
        self._noted: dict[CellFormula, None] = {}
        self._volatile: set[CellFormula] = set()

    def note(self, formula: CellFormula) -> None:
        """The formula is new, is in more cells, or reads others than before."""
        self._noted[formula] = None

    def remove(self, formula: CellFormula) -> None:
        self._noted.pop(formula, None)
        self._volatile.discard(formula)
        for footprint, area in self._entries.pop(formula, ()):
            self._indexes[footprint.sheet].remove((formula, footprint), area)

    def rename(self, names: set[str]) -> list[CellFormula]:
        """These names, tables or sheets have changed. Gives the formulas that may use them."""
        self.tracer.forget()
        users = []
        for sheet in self._model.sheets():
            for formula in sheet.numbered.values():
                formula.compiled = None
                known = self.tracer.precedents(formula).names
                if ANY_NAME in known or not known.isdisjoint(names):
                    formula.precedents = None
                    self.note(formula)
                    users.append(formula)
        return users

    def volatile(self) -> list[CellFormula]:
        self._catch_up()
        return list(self._volatile)

    def invalidate(self, formula: CellFormula, cells: Area) -> list[Area]:
        """Make the formula stale in these cells. Gives what has become stale, spills included."""
        sheet = formula.sheet
        marked = sheet.grid.mark(cells, formula.number)
        for run in marked[:]:
            for column in range(run.left, run.right + 1):
                for row in sheet.anchors_in(Area(run.top, column, run.bottom, column)):
                    if spill := sheet.spill_of(row, column):
                        sheet.grid.mark(*spill)
                        marked.append(spill[0])
        for area in marked:
            sheet.reads.forget(area)
        return marked

    def spread(self, changes: Iterable[tuple[Worksheet, Area]]) -> None:
        """Make stale whatever depends on these cells, however indirectly."""
        self._catch_up()
        pending = list(changes)
        visits: Counter[CellFormula] = Counter()
        latest: dict[CellFormula, Area] = {}
        while pending:
            sheet, changed = pending.pop()
            for formula, footprint in self._indexes[sheet].overlapping(changed):
                cells = footprint.readers(changed, formula.bounds)
                if cells is None:
                    continue
                if visits[formula] > _CREEPING:
                    cells = _onwards(latest[formula], cells, formula.bounds)
                if marked := self.invalidate(formula, cells):
                    visits[formula] += 1
                    latest[formula] = cells
                    pending += [(formula.sheet, area) for area in marked]

    def _catch_up(self) -> None:
        while self._noted:
            formula, _ = self._noted.popitem()
            self.remove(formula)
            precedents = self.tracer.precedents(formula)
            footprints = dict.fromkeys(precedents.footprints)
            for sheet, (top, left, bottom, right) in formula.observed.items():
                footprints[Footprint(sheet, Reach((top, bottom), ()), Reach((left, right), ()))] = (
                    None
                )
            entries = self._entries[formula] = [(f, f.swept(formula.bounds)) for f in footprints]
            for footprint, area in entries:
                self._indexes[footprint.sheet].add((formula, footprint), area)
            if precedents.volatile:
                self._volatile.add(formula)


def _onwards(before: Area, now: Area, bounds: Area) -> Area:
    """`now`, carried on to the edge of `bounds` in the direction that it has moved."""
    return (
        now._replace(bottom=bounds.bottom)
        if now.top > before.top
        else (now._replace(top=bounds.top) if now.top < before.top else now)
    )
