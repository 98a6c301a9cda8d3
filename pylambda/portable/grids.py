"""Arrays as the lowering knows them: live sizes, and one term for every cell."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import reduce
from itertools import chain
from operator import attrgetter
from typing import Final

from pylambda.portable.algebra import both, choose, either, linear, negation, op, substitute, within
from pylambda.portable.plan import Guard, Plan
from pylambda.portable.terms import ERROR, FALSE, ONE, TEXT, TRUE, Term, constant, error
from pylambda.values.errors import NA, VALUE

MISSING: Final = error(NA)
WRONG: Final = error(VALUE)  # also for #CALC!, which older programs lack


class Form(Enum):
    SCALAR = auto()
    OMITTED = auto()
    ARRAY = auto()
    REFERENCE = auto()


@dataclass(frozen=True, slots=True)
class Grid:
    """`cell` is the value at the axes `down` and `across`.

    Each of `faults` gives FALSE or an error. While one gives an error, the whole value is that
    error and the rest means nothing. So `IF(valid, table, #VALUE!)` keeps the table's fixed size.
    """

    cell: Term
    rows: Term = ONE
    columns: Term = ONE
    down: Term = ONE
    across: Term = ONE
    faults: tuple[Term, ...] = ()
    form: Form = Form.SCALAR
    # If it is known to be `IF(condition, yes, no)`, which are simpler to work on than it is.
    cases: tuple[Term, Grid, Grid] | None = None

    @property
    def is_single(self) -> bool:
        return self.rows == self.columns == ONE

    def at(self, row: Term, column: Term) -> Term:
        pairs = ((self.down, row), (self.across, column))
        return substitute(self.cell, {old: new for old, new in pairs if old not in (ONE, new)})

    def transposed(self) -> Grid:
        form = Form.SCALAR if self.form is Form.SCALAR else Form.ARRAY
        return Grid(self.cell, self.columns, self.rows, self.across, self.down, self.faults, form)

    def failing(self, faults: Iterable[Term]) -> Grid:
        """With more faults, which come first."""
        every = tuple(each for each in dict.fromkeys(chain(faults, self.faults)) if each != FALSE)
        for position, fault in enumerate(every):
            if fault.kinds == ERROR:
                return Grid(fault, faults=every[:position])
        return self if every == self.faults else replace(self, faults=every, cases=None)

    def without(self, faults: frozenset[Term]) -> Grid:
        if faults.isdisjoint(self.faults):
            return self
        return replace(self, faults=tuple(each for each in self.faults if each not in faults))


OMITTED: Final = Grid(constant(None), form=Form.OMITTED)


def fault_if(condition: Term, value: Term) -> Term:
    return choose(condition, value, FALSE)


def own_fault(grid: Grid) -> tuple[Term, ...]:
    """The faults of a value, among which counts its being one error."""
    if grid.form is not Form.SCALAR:
        return grid.faults
    return (*grid.faults, fault_if(op("ISERROR", grid.cell), grid.cell))


def first_fault(plan: Plan, faults: Sequence[Term]) -> Term:
    """One fault for them all."""
    merged = FALSE
    for fault in reversed(faults):
        merged = plan.bounded(choose(fault, MISSING, merged)) if merged != FALSE else fault
    return plan.keep(merged, "error") if merged.weight > 16 or merged.reads_range else merged


def has_failed(plan: Plan, faults: Sequence[Term]) -> Term:
    fault = first_fault(plan, faults)
    if fault.head == "IF" and fault.args[1].kinds == ERROR and fault.args[2] == FALSE:
        return op("IFERROR", fault.args[0], TRUE)
    return op("ISERROR", fault)


def unless_failed(plan: Plan, faults: Sequence[Term], term: Term) -> Term:
    """Faults that differ from cell to cell are not worth a block of their own."""
    shared = first_fault(plan, [fault for fault in faults if not fault.axes])
    for fault in reversed([shared, *[fault for fault in faults if fault.axes]]):
        term = fault if fault.kinds == ERROR else choose(fault, MISSING, term)
    return term


def value_of(plan: Plan, grid: Grid) -> Term:
    """Its first cell, or its fault."""
    return unless_failed(plan, grid.without(plan.excluded).faults, grid.at(ONE, ONE))


def make(
    plan: Plan,
    rows: Term,
    columns: Term,
    cell: Callable[[Term, Term], Term],
    faults: Iterable[Term] = (),
    form: Form = Form.ARRAY,
) -> Grid:
    faults = tuple(faults)
    with plan.scope():
        plan.excluded = plan.excluded.union(faults)
        down, across = plan.open(rows), plan.open(columns)
        term = cell(down, across)
        if form is not Form.REFERENCE:
            term = plan.bounded(term)
    return Grid(term, rows, columns, down, across, (), form).failing(faults)


def kept(plan: Plan, grid: Grid, name: str = "") -> Grid:
    """For a value that is used again."""
    faults = (first_fault(plan, grid.faults),) if len(grid.faults) > 8 else grid.faults
    if grid.form is Form.REFERENCE or (grid.cell.weight <= 4 and not grid.cell.reads_range):
        return replace(grid, faults=faults)
    return make(
        plan,
        grid.rows,
        grid.columns,
        lambda i, j: plan.keep(grid.at(i, j), name),
        faults,
        grid.form,
    )


def pick(plan: Plan, grid: Grid, row: Term, column: Term) -> Term:
    """The cell at a position that is known to be inside."""
    row, column = _position(row, grid.rows), _position(column, grid.columns)
    if any(index.head not in ("axis", "constant", "linear") for index in (row, column)):
        grid = kept(plan, grid)
        if grid.cell.weight > 4:
            row, column = plan.keep(row, "row"), plan.keep(column, "column")
    return grid.at(row, column)


def _position(index: Term, size: Term) -> Term:
    return index if index.is_count else within(index, 1, size.capacity)


def part(plan: Plan, grid: Grid, top: Term, left: Term, rows: Term, columns: Term) -> Grid:
    """The rectangle that begins at `top` and `left`. That of a reference is a reference."""
    top, left = _position(top, grid.rows), _position(left, grid.columns)

    def cell(i: Term, j: Term) -> Term:
        return pick(
            plan, grid, linear((1, top), (1, i), plus=-1), linear((1, left), (1, j), plus=-1)
        )

    form = Form.REFERENCE if grid.form is Form.REFERENCE else Form.ARRAY
    return make(plan, rows, columns, cell, grid.faults, form)


def settled(plan: Plan, grid: Grid) -> Grid:
    """With no faults: when it fails, it is one cell that holds the error."""
    grid = grid.without(plan.excluded)
    if not grid.faults:
        return grid
    failed = has_failed(plan, grid.faults)
    if plan.headroom.assumes and not grid.is_single:
        plan.assume(failed, "An array is an error")
        return replace(grid, faults=())
    rows, columns = (_chosen_size(plan, failed, ONE, size) for size in (grid.rows, grid.columns))
    form = grid.form if grid.form is Form.SCALAR else Form.ARRAY
    return make(
        plan, rows, columns, lambda i, j: unless_failed(plan, grid.faults, grid.at(i, j)), (), form
    )


def _chosen_size(plan: Plan, condition: Term, yes: Term, no: Term) -> Term:
    if yes == no:
        return yes
    return within(plan.keep(choose(condition, yes, no), "size"), 1, max(yes.capacity, no.capacity))


def select(plan: Plan, condition: Term, yes: Grid, no: Grid) -> Grid:
    """One whole value or the other."""
    if yes.is_single and no.is_single and not (yes.cell.is_count or no.cell.is_count):
        values = [_under(plan, condition, yes.faults), _under(plan, negation(condition), no.faults)]
        terms = [unless_failed(plan, [fault], side.cell) for fault, side in zip(values, (yes, no))]
        return Grid(plan.bounded(choose(condition, *terms)))
    common = [each for each in yes.faults if each in no.faults]
    sides = [
        _under(
            plan,
            guard,
            [*(f for f in side.faults if f not in common), *[side.cell] * _is_error(side)],
        )
        for side, guard in ((yes, condition), (no, negation(condition)))
    ]
    if sides[0] == sides[1] == FALSE and not condition.kinds & (ERROR | TEXT):
        faults = common
    else:
        faults = [choose(condition, *sides), *common]
    if _is_error(yes) or _is_error(no):
        return replace(no if _is_error(yes) else yes, faults=()).failing(faults)
    if (
        yes.form is no.form
        and yes.cell == no.cell
        and (yes.down, yes.across) == (no.down, no.across)
    ):
        return replace(yes, faults=()).failing(faults)
    rows = _chosen_size(plan, condition, yes.rows, no.rows)
    columns = _chosen_size(plan, condition, yes.columns, no.columns)
    form = Form.SCALAR if yes.is_single and no.is_single else Form.ARRAY
    return make(
        plan, rows, columns, lambda i, j: choose(condition, yes.at(i, j), no.at(i, j)), faults, form
    )


def _under(plan: Plan, condition: Term, faults: Iterable[Term]) -> Term:
    with plan.scope():
        plan.guards += (Guard(condition),)
        return first_fault(plan, [fault for fault in faults if fault not in plan.excluded])


def _is_error(grid: Grid) -> bool:
    return grid.form is Form.SCALAR and grid.cell.kinds == ERROR


def largest(plan: Plan, sizes: Iterable[Term]) -> Term:
    result = ONE
    parts = [each for size in sizes for each in (size.args if size.head == "MAX" else [size])]
    for size in sorted(dict.fromkeys(parts), key=attrgetter("order")):
        result = op("MAX", result, size)
    return plan.size(result)


def lift(
    plan: Plan,
    grids: Sequence[Grid],
    apply: Callable[..., Term],
    strict: Sequence[bool] | None = None,
) -> Grid:
    """Cell by cell, with Excel's broadcasting. A `strict` argument's error is the result."""
    if len(grids) == 1 and strict == [False] and not grids[0].is_single:
        if faults := list(grids[0].without(plan.excluded).faults):
            failed, sound = has_failed(plan, faults), grids[0].without(frozenset(faults))
            yes, no = (
                lift(plan, [g], apply, strict) for g in (Grid(MISSING, faults=(*faults,)), sound)
            )
            return replace(select(plan, failed, yes, no), cases=(failed, yes, no))
    flagged = list(zip(grids, strict or [True] * len(grids)))
    arrays = [grid for grid in grids if not grid.is_single]
    faults = [
        fault
        for grid, is_strict in flagged
        if is_strict and (not arrays or not grid.is_single)
        for fault in grid.faults
        if plan.headroom.assumes or all(fault in each.faults for each in arrays)
    ]
    if plan.headroom.assumes:
        grids = _of_one_size(plan, grids)
    grids = [
        _beside(
            plan, grid.without(plan.excluded.union(faults)), [a for a in arrays if a is not grid]
        )
        for grid in grids
    ]
    rows = largest(plan, [grid.rows for grid in grids])
    columns = largest(plan, [grid.columns for grid in grids])

    def cell(i: Term, j: Term) -> Term:
        return apply(*[_stretched(plan, grid, i, j, rows, columns) for grid in grids])

    scalar = not arrays and all(grid.form is not Form.ARRAY for grid in grids)
    return make(plan, rows, columns, cell, faults, Form.SCALAR if scalar else Form.ARRAY)


def _of_one_size(plan: Plan, grids: Sequence[Grid]) -> list[Grid]:
    """The same arrays, on the assumption that sizes that may differ do not."""
    shapes = [[grid.rows, grid.columns] for grid in grids]
    for which in (0, 1):
        sizes = [shape[which] for shape in shapes if shape[which] != ONE]
        if len(set(sizes)) < 2 or len({size for size in sizes if size.is_constant}) > 1:
            continue
        common = min(sizes, key=lambda size: (not size.is_constant, size.capacity))
        if any(size.capacity < common.traits.low for size in sizes):
            continue
        differs = reduce(either, [op("<>", size, common) for size in dict.fromkeys(sizes)])
        failed = has_failed(plan, [fault for grid in grids for fault in grid.faults])
        plan.assume(choose(failed, FALSE, differs), "Arrays differ in size")
        for shape in shapes:
            shape[which] = ONE if shape[which] == ONE else common
    return [
        grid
        if shape == [grid.rows, grid.columns]
        else make(plan, shape[0], shape[1], grid.at, grid.faults, grid.form)
        for grid, shape in zip(grids, shapes)
    ]


def _beside(plan: Plan, grid: Grid, others: Sequence[Grid]) -> Grid:
    """An array that fails is one cell, but keeps its size where the others fill that anyway."""
    if not grid.faults or grid.is_single:
        return grid
    exact = settled(plan, grid)
    sizes = []
    for axis_of in (attrgetter("rows"), attrgetter("columns")):
        size, around = axis_of(grid), [axis_of(other) for other in others]
        stays = others and axis_of(exact) not in around and (size.is_constant or size in around)
        sizes.append(size if stays else axis_of(exact))
    return make(plan, sizes[0], sizes[1], exact.at)


def _stretched(plan: Plan, grid: Grid, i: Term, j: Term, rows: Term, columns: Term) -> Term:
    """One row or column is repeated; any other that is too short is padded with #N/A."""
    outside, position = FALSE, []
    for index, size, full in ((i, grid.rows, rows), (j, grid.columns, columns)):
        if size not in (ONE, full):
            outside = either(outside, both(op(">", size, ONE), op(">", index, size)))
            index = choose(op("=", size, ONE), ONE, index)
        position.append(index)
    term = choose(outside, MISSING, pick(plan, grid, *position))
    return unless_failed(plan, grid.without(plan.excluded).faults, term)


def stack(plan: Plan, grids: Sequence[Grid]) -> Grid:
    """VSTACK."""
    if len(grids) > 4:
        half = len(grids) // 2
        return stack(plan, [stack(plan, grids[:half]), stack(plan, grids[half:])])
    grids = [settled(plan, grid) for grid in grids]
    ends = [constant(0)]
    for grid in grids:
        ends.append(plan.size(op("+", ends[-1], grid.rows)))

    def cell(i: Term, j: Term) -> Term:
        term = None
        for grid, start, end in reversed(list(zip(grids, ends, ends[1:]))):
            own = choose(op("<=", j, grid.columns), grid.at(op("-", i, start), j), MISSING)
            term = own if term is None else choose(op("<=", i, end), own, term)
        return term or MISSING

    return make(plan, ends[-1], largest(plan, [grid.columns for grid in grids]), cell)
