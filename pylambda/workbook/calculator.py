"""Computing every stale formula.

Formulas are computed in a planned order, but nothing depends on the plan being right. Reading a
stale cell puts the reader aside, on a stack of our own, until that cell has been computed. A cell
that is needed while it is on that stack is in a circle.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Final, Literal, NamedTuple

import numpy as np

from pylambda.engine.formula import Formula
from pylambda.engine.running import running
from pylambda.engine.scope import Scope
from pylambda.exceptions import TimeLimitError
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.context import Context
from pylambda.values.errors import NAME, REF, SPILL, ExcelError
from pylambda.values.scalars import Scalar
from pylambda.workbook import results
from pylambda.workbook.areas import Area, Bounds
from pylambda.workbook.batching import compute_down, sweeping
from pylambda.workbook.formulas import CellFormula, Entry
from pylambda.workbook.ordering import Run, Step, bands, plan, runs_downwards
from pylambda.workbook.precedents import Precedents
from pylambda.workbook.recurrence import compute_along
from pylambda.workbook.worksheet import Cell, Waiting, Worksheet

if TYPE_CHECKING:
    from pylambda.workbook.model import Model

# A formula that was put aside this often has the cells that it needs computed while it runs, so
# that finding them one at a time is not quadratic. That takes Python's stack, hence the limit.
_MOST_RETRIES: Final = 3
_MOST_NESTING: Final = 20
_MOST_RESIZES: Final = 100  # of one spill in one calculation
_RECURRENCE_ROWS: Final = 4  # times the smallest batch, to repay its setting up
_MOST_PASSES: Final = 32_767  # of iteration, as in Excel
_CELLS_NAMED: Final = 12  # in the message about a circle


class Iteration(NamedTuple):
    """Excel's iterative calculation: circles run this often, or until they move less than this."""

    passes: int = 100
    delta: float = 0.001


class Problem(NamedTuple):
    kind: Literal["unsupported", "circular"]
    cell: str
    message: str

    def __str__(self) -> str:
        return f"{self.cell}: {self.message}"


class Calculator:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.scope = Scope(model)
        self.changes = model.changes
        self.tracer = self.changes.dependants.tracer
        self.problems: dict[Cell, tuple[CellFormula, Problem]] = {}
        # The formula being computed, if it computes its references.
        self.observing: CellFormula | None = None
        # The state of one calculation.
        self._deadline: float | None = None
        self._waiting: dict[Cell, int] = {}  # in the order of the stack, with how often each waited
        self._nesting = 0
        self._computes_needs = False
        self._resizes: Counter[Cell] = Counter()
        self._retracted: set[Cell] = set()
        self._iterated: dict[Cell, Scalar] = {}
        # Of the names that are the same in every cell, until a computed cell becomes stale again.
        self._name_values: dict[object, Value] = {}

    # Calculation

    def settle(self) -> None:
        limit = self._model.time_limit
        self._deadline = None if limit is None else time.monotonic() + limit
        try:
            with running():
                self._compute_stale()
                self._iterate()
        except KeyboardInterrupt, MemoryError:  # which may strike between a write and its effects
            running().abandon()
            self.changes.invalidate_all()
            raise
        finally:
            self.observing, self._deadline = None, None
            self._nesting, self._computes_needs = 0, False
            for state in self._waiting, self._resizes, self._retracted, self._iterated:
                state.clear()
            self._name_values.clear()
        self.changes.pending = False

    def _compute_stale(self) -> None:
        """A spill that grows or shrinks makes other cells stale, so this may take some passes."""
        while True:
            self.changes.take_in()
            self._name_values.clear()
            runs = [
                Run(sheet.numbered[number], area)
                for sheet in self._model.sheets()
                for area, number in sheet.grid.stale_runs()
            ]
            self.problems = {
                cell: found
                for cell, found in self.problems.items()
                if cell.sheet.formula_at(*cell[1:]) is found[0] and not cell.is_stale
            }
            if not runs:
                return
            for step in plan(runs, self.tracer):
                self._take(step)

    def _iterate(self) -> None:
        iteration = self._model.iteration
        if iteration is None:
            return
        for _ in range(min(iteration.passes, _MOST_PASSES) - 1):
            before, self._iterated = self._iterated, {}
            moves = [_distance(old, cell.sheet.cell(*cell[1:])) for cell, old in before.items()]
            if not moves or max(moves) < iteration.delta:
                return
            for cell in before:
                self.changes.try_again(cell)
            self._compute_stale()

    def _take(self, step: Step) -> None:
        fewest = self.scope.fewest_lanes(scalars=True)
        if step.feeds_itself:
            downwards = runs_downwards(step.runs, self.tracer)
            for runs in bands(step.runs, self.tracer, downwards):
                self._compute_band(runs, downwards, fewest)
            return
        formula, area = run = step.runs[0]
        cells = ((formula, row, area.left) for row in range(area.top, area.bottom + 1))
        if area.bottom - area.top + 1 < fewest:
            self._compute_each(cells)
            return
        with sweeping(self, run):
            if not self._compute_batch(run):
                self._compute_each(cells)

    def _compute_batch(self, run: Run) -> bool:
        formula, area = run
        sheet = formula.sheet
        if formula.node is None or sheet.anchors_in(area) or self.precedents(formula).volatile:
            return False
        if not sheet.grid.is_all_stale(area) or (found := compute_down(self, run)) is None:
            return False
        sheet.grid.write(area, results.shown_down(found, Cell(sheet, area.top, area.left)))
        return True

    def _compute_band(self, runs: list[Run], downwards: bool, fewest: int) -> None:
        """Runs over the same rows that feed each other. After a setback, they try again later."""
        rows = range(runs[0].area.top, runs[0].area.bottom + 1)[:: 1 if downwards else -1]
        slowly = 1  # the first row often starts from a heading
        while rows:
            self._compute_each((f, row, area.left) for row in rows[:slowly] for f, area in runs)
            rows, slowly = rows[slowly:], slowly * 8
            if len(rows) >= _RECURRENCE_ROWS * fewest:
                top, bottom = sorted((rows[0], rows[-1]))
                rest = [Run(f, area._replace(top=top, bottom=bottom)) for f, area in runs]
                if all(map(self._may_recur, rest)):
                    rows = rows[compute_along(self, rest, downwards) :]

    def _may_recur(self, run: Run) -> bool:
        formula, area = run
        if formula.node is None or self.precedents(formula).opaque:
            return False
        return formula.sheet.grid.is_all_stale(area) and not formula.sheet.anchors_in(area)

    def _compute_each(self, cells: Iterable[tuple[CellFormula, int, int]]) -> None:
        for formula, row, column in cells:
            if formula.sheet.grid.is_stale(row, column):
                try:
                    self._compute(formula, row, column)
                except Waiting as waiting:
                    self._work_off(Cell(formula.sheet, row, column), waiting.needs)

    def need(self, sheet: Worksheet, cells: Iterator[tuple[int, int]]) -> None:
        """Called when the formula being computed reads these stale cells."""
        needs = (Cell(sheet, *sheet.anchor_of(*cell)) for cell in cells)
        if not self._computes_needs:
            raise Waiting(needs)
        observing = self.observing
        self._nesting += 1
        self._work_off(None, needs)
        self._nesting -= 1
        self.observing, self._computes_needs = observing, True

    def _work_off(self, first: Cell | None, needs: Iterator[Cell]) -> None:
        """Compute `needs`, whatever they turn out to need, and then `first`."""
        stack, waiting = [(first, needs)], self._waiting
        if first is not None:
            waiting[first] = 1
        while stack:
            cell, needs = stack[-1]
            if cell is None or cell.is_stale or cell in self._iterated:
                needed = next(needs, None)
                if needed is not None:
                    if not needed.is_stale:
                        continue
                    if needed in waiting:
                        self._break_circle(needed)
                    else:
                        stack.append((needed, iter(())))
                        waiting[needed] = 0
                    continue
                if cell is not None and (more := self._retry(cell)) is not None:
                    stack[-1] = cell, more
                    continue
            stack.pop()
            if cell is not None:
                del waiting[cell]
        self._computes_needs = False

    def _retry(self, cell: Cell) -> Iterator[Cell] | None:
        """Compute the cell, or give what it needs first."""
        sheet, row, column = cell
        self._computes_needs = self._waiting[cell] > _MOST_RETRIES and self._nesting < _MOST_NESTING
        self._waiting[cell] += 1
        try:
            self._compute(sheet.numbered[sheet.grid.owner(row, column)], row, column)
        except Waiting as waiting:
            return waiting.needs
        if cell in self._iterated:  # its old value was read meanwhile
            sheet.reads.forget(sheet.result_area(row, column))
        return None

    def _break_circle(self, start: Cell) -> None:
        sheet, row, column = start
        if self._model.iteration is not None:
            self._iterated[start] = sheet.grid.get(row, column, old=True)
            sheet.grid.unmark(sheet.result_area(row, column))
            return
        circle = [start, *reversed(list(takewhile(start.__ne__, reversed(self._waiting))))]
        path = " -> ".join(map(str, circle[:_CELLS_NAMED]))
        if len(circle) > _CELLS_NAMED:
            path += f" -> ({len(circle) - _CELLS_NAMED:,} more)"
        message = f"a circular reference: {path} -> {start}"
        # The circle may only pass through cells that an out-of-date spill no longer fills.
        spills = {cell for cell in circle if cell.sheet.spill_of(*cell[1:])} - self._retracted
        self._retracted |= spills
        for cell in circle:
            formula = cell.sheet.numbered[cell.sheet.grid.owner(*cell[1:])]
            self.problems[cell] = formula, Problem("circular", str(cell), message)
            self._place(formula, cell, ExcelError(REF, message))
            if spills:
                self.changes.try_again(cell)

    # One cell

    def compiled(self, formula: CellFormula) -> Formula:
        if formula.compiled is None:
            anchor = formula.row, formula.column
            formula.compiled = self.scope.compile(formula.computed_node(), formula.sheet, anchor)
        return formula.compiled

    def precedents(self, formula: CellFormula) -> Precedents:
        return formula.precedents or self.tracer.precedents(formula)

    def context(self, formula: CellFormula, row: int, column: int) -> Context:
        """For computing the formula in this cell, which begins now."""
        precedents = self.precedents(formula)
        self.observing = formula if precedents.opaque else None
        context = Context(self.scope, formula.sheet, row, column)
        if precedents.shares_names and not (self._iterated or self._nesting or self.scope.plain):
            context.name_values = self._name_values
        context.macros = formula.may_call_macros
        if self._deadline is not None:
            context.deadline = self._deadline
            if time.monotonic() > self._deadline:
                where = Cell(formula.sheet, row, column)
                raise TimeLimitError(f"the calculation ran past its time limit, at {where}")
        return context

    def observe(self, sheet: Worksheet, area: Bounds) -> None:
        formula = self.observing
        assert formula is not None
        known = formula.observed.get(sheet)
        if known is None or not known.holds(area):
            formula.observed[sheet] = known.joined(area) if known else Area(*area)
            self.changes.dependants.note(formula)

    def _compute(self, formula: CellFormula, row: int, column: int) -> None:
        sheet = formula.sheet
        value: Scalar | Array
        if formula.node is None:
            value, fault = ExcelError(NAME, formula.fault), formula.fault
        else:
            context = self.context(formula, row, column)
            value = (formula.compiled or self.compiled(formula)).evaluate(context)
            fault = context.unsupported or ""
            if self._computes_needs and not (self._iterated or sheet.grid.is_stale(row, column)):
                return  # it was found to be in a circle while it ran
        if type(value) is float and not fault and not sheet.spill_of(row, column):
            sheet.grid.put(row, column, value)
            return
        cell = Cell(sheet, row, column)
        if fault:
            if formula.from_file and sheet.saved_value(row, column) is not None:
                value, fault = sheet.saved_result(row, column), f"{fault}; its saved value stands"
            self.problems[cell] = formula, Problem("unsupported", str(cell), fault)
        self._place(formula, cell, value)

    def _place(self, formula: CellFormula, cell: Cell, value: Scalar | Array) -> None:
        sheet, row, column = cell
        before = area = sheet.result_area(row, column)
        if formula.entry is not Entry.DYNAMIC:
            value = results.fitted(value, area) if not area.is_cell else _first(value)
        elif type(value) is Array and value.data.size > 1:
            area = Area.at(row, column, value.rows, value.columns)
            if area != before and (error := self._refusal(cell, area)):
                value, area = error, Area.at(row, column)
        else:
            value, area = _first(value), Area.at(row, column)
        if area != before:
            self._name_values.clear()
        if area != before and not before.is_cell:
            sheet.remove_spill(row, column)
            if not area.holds(before):
                self.changes.freed(sheet, before, by=cell)
        value = results.shown(value, cell)
        if isinstance(value, Array):
            sheet.put_spill(area, value)
        else:
            sheet.grid.put(row, column, value)
        if not before.holds(area):
            self.changes.dependants.spread([(sheet, area)])
            if self._nesting:  # a formula that is still running may have read these as blanks
                self.changes.changed(sheet, area)

    def _refusal(self, cell: Cell, area: Area) -> ExcelError | None:
        self._resizes[cell] += 1
        if self._resizes[cell] > _MOST_RESIZES:
            return ExcelError(SPILL, "the size of the result does not settle")
        error = results.obstacle(cell, area)
        if error is not None:
            cell.sheet.blocked.add(area, area)
        return error


def _first(value: Scalar | Array) -> Scalar:
    return value.cell(0) if isinstance(value, Array) else value


def _distance(old: Scalar, new: Scalar) -> float:
    if isinstance(new, float) and isinstance(old or 0.0, float):
        return abs(new - (old or 0.0))  # type: ignore[operator]
    return 0.0 if old == new else np.inf
