"""Columns that feed themselves or each other row by row, as in a running total or a loan.

Each formula becomes a function of the cells of those columns that it reads, and runs over Python
lists. What it reads from elsewhere is computed beforehand, as batches. Meanwhile the cells stay
stale in the grid, so a formula that reaches them in any other way stops the loop, and nothing
is wrong but the speed.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from pylambda.engine.analysis import Demand, is_repeatable
from pylambda.engine.betting import Bettor
from pylambda.engine.compiler import Stage, as_rows, compile_stages
from pylambda.engine.formula import run as run_function
from pylambda.engine.references import NeedsOneRow
from pylambda.engine.writer import Writer
from pylambda.functions.running_totals import one_by_one
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.coercion import dereference
from pylambda.values.context import Context, active
from pylambda.values.limits import MAX_ROWS
from pylambda.values.scalars import ORDINARY, TYPE_OF_KIND, Function, Scalar
from pylambda.workbook import results
from pylambda.workbook.ordering import Run
from pylambda.workbook.splitting import Split
from pylambda.workbook.worksheet import Cell, Waiting

if TYPE_CHECKING:
    from pylambda.workbook.calculator import Calculator

_MOST_LOSSES: Final = 100


class _Stop(Exception):
    """A result needs the ordinary way."""


class _Column:
    """A run's values in the order of computing, after the earlier ones that it is asked for."""

    def __init__(self, run: Run, rows: range, before: int, context: Context) -> None:
        self.run = run
        self.rows = rows
        self.before = before
        self.context = context
        self.only_numbers = False  # whether a reader could tell any other value from its cell
        earlier = range(rows[0] - before * rows.step, rows[0], rows.step)
        if earlier and not 1 <= earlier[0] <= MAX_ROWS:
            raise _Stop
        self.values = [run.formula.sheet.cell(row, run.area.left) for row in earlier]
        context.many_rows = True  # so that whatever asks for the calling row stops

    def keep_to_numbers(self) -> None:
        self.only_numbers = True
        if any(type(value) is not float for value in self.values):
            raise _Stop

    def lagging(self, back: int) -> Iterator[Scalar]:
        """For each row, the value so many rows back. The list grows ahead of this iterator."""
        return islice(self.values, self.before - back, None)

    def totals(self, back: int, name: str, top: int) -> Iterator[Scalar]:
        """For each row, that function of the cells from `top` down to so many rows back."""
        sheet, column, bottom = self.run.formula.sheet, self.run.area.left, self.rows[0] - back - 1
        above = sheet.read(top, column, bottom, column).cells() if top <= bottom else []
        return islice(one_by_one(name, chain(above, self.lagging(back))), len(above), None)

    def prepare(self) -> None:
        active.context = self.context

    def settle(self, result: Value) -> Scalar | Array:
        if type(result) in ORDINARY and not self.only_numbers:
            return result  # type: ignore[return-value]
        value = dereference(result)
        if type(value) is Array or (self.only_numbers and type(value) is not float):
            raise _Stop
        row = self.rows[len(self.values) - self.before]
        return results.shown(value, Cell(self.run.formula.sheet, row, self.run.area.left))

    def write(self, count: int) -> None:
        top, bottom = sorted((self.rows[0], self.rows[count - 1]))
        values = self.values[self.before : self.before + count][:: self.rows.step]
        area = self.run.area._replace(top=top, bottom=bottom)
        self.run.formula.sheet.grid.write(area, Array.of_cells(values, (count, 1)))


class _Input(NamedTuple):
    """What the loop takes in each row."""

    values: Iterable[Any]
    type: type | None


def compute_along(calculator: Calculator, runs: Sequence[Run], downwards: bool) -> int:
    """Compute runs over the same rows, each row in the order given. Says how many rows it did."""
    step = 1 if downwards else -1
    rows = range(runs[0].area.top, runs[0].area.bottom + 1)[::step]
    splits = [Split(calculator, runs, run, step) for run in runs]
    backs = [0] * len(runs)
    for place, back, _ in (link for split in splits for link in split.links):
        backs[place] = max(backs[place], back)
    inputs = [_Input(map(float, rows), float)]
    try:
        columns = [
            _Column(run, rows, back, calculator.context(run.formula, rows[0], run.area.left))
            for run, back in zip(runs, backs)
        ]
        stages = [_stage(split, place, columns, inputs) for place, split in enumerate(splits)]
    except _Stop, Waiting:
        return 0
    with suppress(_Stop, Waiting, NeedsOneRow):
        run_function(_Loop(stages, inputs), [], columns[0].context)
    done = len(columns[-1].values) - columns[-1].before
    if not done or any(each.context.unsupported or each.context.overflows for each in columns):
        return 0
    for column in columns:
        column.write(done)
    return done


def _stage(split: Split, place: int, columns: list[_Column], inputs: list[_Input]) -> Stage:
    """A formula as a stage of the loop. What it needs in each row is added to `inputs`."""
    own, sources = columns[place], [0]
    for link, demand in zip(split.links, split.demands):
        column = columns[link.place]
        if link.total:
            inputs.append(_Input(column.totals(link.back, *link.total), float))
        elif demand is Demand.ADDRESS or (not link.back and link.place >= place):
            raise _Stop
        else:
            if demand is Demand.RANGE:
                column.keep_to_numbers()
            if link.back:
                inputs.append(_Input(column.lagging(link.back), None))
        sources.append(len(inputs) - 1 if link.back else ~link.place)
    for batch in split.batches:
        sources.append(len(inputs))
        inputs.append(_Input(batch.cells()[:: own.rows.step], TYPE_OF_KIND.get(batch.kind)))
    return Stage(split.formula.closure, sources, own.prepare, own.settle, own.values.append)


class _Loop(Function):
    """A function, so that the engine runs it under its usual limits."""

    def __init__(self, stages: Sequence[Stage], inputs: Sequence[_Input]) -> None:
        self._stages = stages
        self._types = tuple([each.type for each in inputs])
        self._rows = iter(as_rows([each.values for each in inputs]))

    def call(self, arguments: list[Value], depth: int | None = None) -> None:
        """Bets on floats for as long as that mostly wins, as a row or two may hold a heading."""
        stages, rows = self._stages, self._rows
        general = cache(lambda: compile_stages(stages, self._types, Writer()))
        if all([is_repeatable(stage.closure.code.body) for stage in stages]):
            betting = compile_stages(stages, self._types, Bettor())
            for _ in range(_MOST_LOSSES):
                if (lost := betting(rows, 1)) is None:
                    return
                general()(as_rows([[value] for value in lost]), 1)
        general()(rows, 1)
