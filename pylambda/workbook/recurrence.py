"""Columns that feed themselves or each other row by row, as in a running total or a loan.

Each formula becomes a function of the cells of those columns that it reads, and runs over Python
lists. What it reads from elsewhere is computed beforehand, as batches. Meanwhile the cells stay
stale in the grid, so a formula that reaches them in any other way stops the loop, and nothing
is wrong but the speed.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from pylambda.engine.analysis import Demand, is_repeatable
from pylambda.engine.betting import Bettor
from pylambda.engine.compiler import Stage, as_rows, compile_stages
from pylambda.engine.formula import run as run_function
from pylambda.engine.references import NeedsOneRow
from pylambda.engine.writer import Writer
from pylambda.syntax import rebuild, transform
from pylambda.syntax.nodes import Call, Group, Name, Node, Reference, TableReference
from pylambda.syntax.walk import Scope, fold, is_local
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.coercion import dereference
from pylambda.values.context import Context, active
from pylambda.values.limits import MAX_ROWS
from pylambda.values.scalars import NUMBER, Function, Scalar
from pylambda.workbook import results
from pylambda.workbook.areas import Area, overlap
from pylambda.workbook.batching import compute_down
from pylambda.workbook.ordering import Run
from pylambda.workbook.worksheet import Cell, Waiting

if TYPE_CHECKING:
    from pylambda.workbook.calculator import Calculator

_FARTHEST: Final = 1000  # rows back that a formula may look
_LONGEST_SUM: Final = 32  # cells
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

    def prepare(self) -> None:
        active.context = self.context

    def settle(self, result: Value) -> Scalar | Array:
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


class _Link(NamedTuple):
    """A reference to one cell of a column, so many rows back."""

    place: int
    back: int


class _Part(NamedTuple):
    node: Node
    loose: bool  # it reads neither the columns nor a local, so it can be computed beforehand
    varies: bool  # it is more than constants


def compute_along(calculator: Calculator, runs: Sequence[Run], downwards: bool) -> int:
    """Compute runs over the same rows, each row in the order given. Says how many rows it did."""
    step = 1 if downwards else -1
    rows = range(runs[0].area.top, runs[0].area.bottom + 1)[::step]
    splits = [_Split(calculator, runs, run, step) for run in runs]
    backs = [0] * len(runs)
    for place, back in (link for split in splits for link in split.links):
        backs[place] = max(backs[place], back)
    inputs: list[Iterable[Any]] = [map(float, rows)]
    try:
        columns = [
            _Column(run, rows, back, calculator.context(run.formula, rows[0], run.area.left))
            for run, back in zip(runs, backs)
        ]
        stages = [split.stage(place, columns, inputs) for place, split in enumerate(splits)]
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


class _Loop(Function):
    """A function, so that the engine runs it under its usual limits."""

    def __init__(self, stages: Sequence[Stage], inputs: Sequence[Iterable[Any]]) -> None:
        self._stages = stages
        self._width = len(inputs)
        self._rows = iter(as_rows(inputs))

    def call(self, arguments: list[Value], depth: int | None = None) -> None:
        """Bets on floats for as long as that mostly wins, as a row or two may hold a heading."""
        stages, rows = self._stages, self._rows
        general = cache(lambda: compile_stages(stages, self._width, Writer()))
        if all([is_repeatable(stage.closure.code.body) for stage in stages]):
            betting = compile_stages(stages, self._width, Bettor())
            for _ in range(_MOST_LOSSES):
                if (lost := betting(rows, 1)) is None:
                    return
                general()(as_rows([[value] for value in lost]), 1)
        general()(rows, 1)


class _Split:
    """A formula as a function of links to the columns, and of parts computed beforehand."""

    def __init__(self, calculator: Calculator, runs: Sequence[Run], run: Run, step: int) -> None:
        self._calculator = calculator
        self._runs = runs
        self._run = run
        self._step = step
        self.links: dict[_Link, str] = {}
        self._batches: dict[str, Array] = {}
        self._node = fold(
            transform(run.formula.computed_node(), self._spelled_out), self._visit
        ).node

    def stage(self, place: int, columns: list[_Column], inputs: list[Iterable[Any]]) -> Stage:
        """The formula as a stage of the loop. What it needs in each row is added to `inputs`."""
        formula, own = self._run.formula, columns[place]
        names = [*self.links.values(), *self._batches]
        anchor = formula.row, formula.column
        compiled = self._calculator.scope.compile(self._node, formula.sheet, anchor, names)
        demands = dict(zip(names, compiled.demands()))
        sources = [0]
        for link, name in self.links.items():
            column = columns[link.place]
            if demands[name] is Demand.ADDRESS or (not link.back and link.place >= place):
                raise _Stop
            if demands[name] is Demand.RANGE:
                column.only_numbers = True
                if any(type(value) is not float for value in column.values):
                    raise _Stop
            sources.append(len(inputs) if link.back else ~link.place)
            if link.back:  # the list grows ahead of this iterator
                inputs.append(islice(column.values, column.before - link.back, None))
        for name, batch in self._batches.items():
            # A part may have been a reference, which SUM or ROW can tell from its value.
            if demands[name] > (Demand.RANGE if batch.kind == NUMBER else Demand.VALUE):
                raise _Stop
            sources.append(len(inputs))
            inputs.append(batch.cells()[:: self._step])
        return Stage(compiled.closure, sources, own.prepare, own.settle, own.values.append)

    def _spelled_out(self, node: Node) -> Node:
        """`SUM(B2:D2)` as `SUM(B2,C2,D2)`, where those are cells of the columns."""
        match node:
            case Call(Name(name, None, None), (Reference(first, last) as area,)) if (
                name.upper() in ("AVERAGE", "MAX", "MIN", "SUM")
                and last is not None
                and first[2:] == last[2:]
                and None not in (*first, *last)
                and self._reaches_columns(area)
            ):
                (top, left, bottom, right) = Area.of(area)
                if (bottom - top + 1) * (right - left + 1) <= _LONGEST_SUM:
                    cells = tuple(
                        Reference(first._replace(row=row, column=column), None, area.sheets)
                        for row in range(top, bottom + 1)
                        for column in range(left, right + 1)
                    )
                    return Call(node.callee, cells, span=node.span)
        return node

    def _visit(self, node: Node, parts: list[_Part], scope: Scope) -> _Part:
        if isinstance(node, Reference | TableReference):
            if link := self._link(node):
                name = self.links.setdefault(link, f" link {len(self.links)}")
                return _Part(Name(name, role="local", span=node.span), False, True)
            return _Part(node, not self._reaches_columns(node), True)
        if isinstance(node, Name):
            return _Part(node, not is_local(node, scope), True)
        if all(part.loose for part in parts):
            return _Part(node, True, any(part.varies for part in parts))
        callee = parts[0] if isinstance(node, Call) else None
        inner = [part.node if part is callee else self._hoisted(part) for part in parts]
        return _Part(rebuild(node, inner), False, True)

    def _hoisted(self, part: _Part) -> Node:
        """The name of the part's values, if it can be computed beforehand."""
        if not part.loose or not part.varies:
            return part.node
        batch = compute_down(self._calculator, self._run, Group(part.node))
        if batch is None:
            return part.node
        name = f" batch {len(self._batches)}"
        self._batches[name] = batch
        return Name(name, role="local", span=part.node.span)

    def _link(self, node: Reference | TableReference) -> _Link | None:
        footprints = self._calculator.tracer.footprints(node, self._run.formula)
        if len(footprints) != 1:
            return None
        (footprint,) = footprints
        if footprint.rows.fixed or len(set(footprint.rows.offsets)) != 1:
            return None
        back, area = -footprint.rows.offsets[0] * self._step, footprint.swept(self._run.area)
        for place, run in enumerate(self._runs):
            if run.formula.sheet is footprint.sheet and area.left == area.right == run.area.left:
                return _Link(place, back) if 0 <= back <= _FARTHEST else None
        return None

    def _reaches_columns(self, node: Reference | TableReference) -> bool:
        return any(
            run.formula.sheet is footprint.sheet
            and overlap(footprint.swept(self._run.area), run.area)
            for footprint in self._calculator.tracer.footprints(node, self._run.formula)
            for run in self._runs
        )
