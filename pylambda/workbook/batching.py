"""Computing a formula for many rows of a column at once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Final

import numpy as np

from pylambda.functions.maths.subtotals import SUBTOTALLED, may_leave_out
from pylambda.functions.registry import find
from pylambda.functions.running_totals import MOST_CELLS, RUNNING, down_to_each_row
from pylambda.syntax import transform
from pylambda.syntax.nodes import Call, Name, Node, Number, Reference
from pylambda.values.arrays import Array
from pylambda.values.references import Ref
from pylambda.workbook.grid import StaleCell
from pylambda.workbook.ordering import Run
from pylambda.workbook.precedents import Footprint, mentions_in
from pylambda.workbook.worksheet import Waiting

if TYPE_CHECKING:
    from pylambda.workbook.calculator import Calculator

_LONGEST_GROWTH: Final = 1000  # rows


def compute_down(calculator: Calculator, run: Run, part: Node | None = None) -> Array | None:
    """The run's formula, or a part of it, in each of its rows; None if they cannot be a batch."""
    formula, area = run
    inputs: dict[str, Array] = {}

    def with_running_totals(node: Node) -> Node:
        if (totals := _running(calculator, run, node)) is None:
            return node
        inputs[name := f" running {len(inputs)}"] = totals
        return Name(name, role="local", span=node.span)

    node = part
    if any(_grows(each) for each in calculator.precedents(formula).footprints):
        node = transform(part or formula.computed_node(), with_running_totals)
        # A batch would hold all of its growing ranges, and their indexes, at once.
        for reference in mentions_in(transform(node, _without_ranges_taken_at_once)).references:
            for footprint in calculator.tracer.footprints(reference, formula):
                if _grows(footprint) and footprint.swept(area).shape[0] > _LONGEST_GROWTH:
                    return None
    if part is None and not inputs:
        compiled = calculator.compiled(formula)
    else:
        assert node is not None
        anchor = formula.row, formula.column
        compiled = calculator.scope.compile(node, formula.sheet, anchor, list(inputs))
    context = calculator.context(formula, area.top, area.left)
    rows = np.arange(area.top, area.bottom + 1)
    try:
        found = compiled.evaluate_down(context, rows, list(inputs.values()))
    except Waiting:
        return None
    return None if context.unsupported else found


@contextmanager
def sweeping(calculator: Calculator, run: Run) -> Iterator[None]:
    """Read once all that the run's moving ranges cover, so that each of them is a view."""
    moving = [
        footprint
        for footprint in calculator.precedents(run.formula).footprints
        if footprint.rows.offsets and footprint.rows.offsets != footprint.rows.offsets[:1] * 2
    ]
    try:
        for footprint in moving:
            area = footprint.swept(run.area)
            if 0 < area.shape[0] * area.shape[1] <= MOST_CELLS:
                with suppress(StaleCell):
                    footprint.sheet.reads.swept[area] = footprint.sheet.grid.read(area)
        yield
    finally:
        for footprint in moving:
            footprint.sheet.reads.swept.clear()


def _without_ranges_taken_at_once(node: Node) -> Node:
    """COUNTIF and its kin go through a growing range only once."""
    match node:
        case Call(Name(name, None, None), arguments) if (found := find(name)) and found.ragged:
            others = tuple([each for each in arguments if type(each) is not Reference])
            return node if name.upper() in RUNNING else Call(node.callee, others, span=node.span)
    return node


def _grows(footprint: Footprint) -> bool:
    return bool(footprint.rows.fixed and footprint.rows.offsets)


def _running(calculator: Calculator, run: Run, node: Node) -> Array | None:
    """`SUM($A$1:A2)` and its like for every row, in one pass instead of one for each."""
    match node:
        case Call(Name(name, None, None), (Reference() as reference,)) if name.upper() in RUNNING:
            is_subtotal = False
        case Call(Name(name, None, None), (Number(number), Reference() as reference)) if (
            name.upper() == "SUBTOTAL" and (name := SUBTOTALLED.get(number, "")) in RUNNING
        ):
            is_subtotal = True
        case _:
            return None
    footprints = calculator.tracer.footprints(reference, run.formula)
    if len(footprints) != 1 or not _grows(footprint := footprints[0]):
        return None
    area = footprint.swept(run.area)
    first = run.area.top + footprint.rows.offsets[0] - footprint.rows.fixed[0]
    rows, columns = area.shape
    if first < 0 or rows - first != run.area.shape[0] or rows * columns > MOST_CELLS:
        return None
    if is_subtotal and may_leave_out(Ref(footprint.sheet, *area)):
        return None
    try:
        cells = footprint.sheet.grid.read(area)
    except StaleCell:
        return None
    totals = down_to_each_row(name.upper(), cells)
    return None if totals is None else totals[first:]
