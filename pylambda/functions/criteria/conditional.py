"""COUNTIF, SUMIF and their relatives."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np

from pylambda.functions.arrays.access import Grid
from pylambda.functions.criteria.conditions import Criteria, condition, criteria_of
from pylambda.functions.criteria.growing import over_beginnings
from pylambda.functions.criteria.plainly import count_plainly, measure_plainly
from pylambda.functions.criteria.selections import Selection, selection
from pylambda.functions.gathering import add_up, flat
from pylambda.functions.kinds import Cells, Kind, Mode, RawCells, Repeat, Sees
from pylambda.functions.lookup.positions import corner_of
from pylambda.functions.lookup.reference_arrays import over_references
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Array, Plane, choose, combine, fail_where
from pylambda.values.batches import Unbatchable, Value, common_lanes
from pylambda.values.errors import DIV0, VALUE, Fault
from pylambda.values.limits import MAX_COLUMNS, MAX_ROWS
from pylambda.values.ranking import dense, joined, stable_order
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import BLANK, ERROR, NUMBER, OMITTED, TEXT
from pylambda.values.shapes import common_shape

type Measure = Callable[[Selection, Array], Array]


def _range(value: Value) -> Value:
    if type(value) is Areas:
        raise Fault(VALUE, "only one area will do here")
    corner_of(value)
    return value


CellRange = Annotated[Grid, Kind("reference", Mode.STACK, _range, Sees.ADDRESS)]
RangesAndCriteria = Annotated[Any, Repeat((CellRange, RawCells))]


def _read(ranges: Sequence[Grid]) -> tuple[list[Array], int]:
    """The ranges' cells as far as any has data, and how many blank cells each has beyond that."""
    rows, columns = ranges[0].rows, ranges[0].columns
    if any(each.rows != rows or each.columns != columns for each in ranges):
        raise Fault(VALUE, "the ranges differ in size")
    used = [each.used() if isinstance(each, Ref) else each for each in ranges]
    height, width = max([each.rows for each in used]), max([each.columns for each in used])

    def cells(whole: Grid, part: Grid) -> Array:
        if isinstance(whole, Ref) and (part.rows, part.columns) != (height, width):
            part = whole.part(0, 0, height, width)
        return part.read() if isinstance(part, Ref) else part

    return list(map(cells, ranges, used)), rows * columns - height * width


def _over(
    pairs: Sequence[Any], target: Grid | None = None, measure: Measure | None = None
) -> Array:
    """For each criterion, a measure of the target's cells that meet it, or how many cells do."""
    arrays, blanks = _read([*pairs[::2], *([] if target is None else [target])])
    lanes = common_lanes(arrays)

    def of_one_form(criteria: list[Criteria]) -> Array:
        chosen = selection(list(map(condition, arrays, criteria)), lanes)
        if measure is not None:
            return _with_errors(measure(chosen, arrays[-1]), chosen, arrays[-1])
        beyond: Any = float(blanks)
        for each in criteria if blanks else ():
            beyond = beyond * each.take_blanks()
        return Array(chosen.count() + beyond)

    criteria = list(map(criteria_of, pairs[1::2]))
    forms = [each.forms() for each in criteria if each.tests.size > 1 and each.tests.any()]
    forms = [form for form in forms if form.min() != form.max()]
    if not forms:
        return of_one_form(criteria)
    if lanes:
        raise Unbatchable
    shape = common_shape([each.tests.shape for each in criteria])
    numbered = [dense(np.broadcast_to(form, shape).ravel()) for form in forms]
    codes = joined([(places, len(values)) for places, values in numbered])[0]
    order = stable_order(codes)
    results = [
        of_one_form([each.chosen(shape, group) for each in criteria])
        for group in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    ]
    return combine(results, np.concatenate)[order.argsort().reshape(shape), 0]


def _line(plane: Plane) -> Plane:
    return plane.reshape(*plane.shape[:-2], -1)


def _fold_numbers(chosen: Selection, cells: Array, operation: np.ufunc, identity: float) -> Plane:
    numbers = (
        cells.data if cells.kind == NUMBER else np.where(cells.where(NUMBER), cells.data, identity)
    )
    return chosen.fold(operation, _line(numbers), identity)


def _with_errors(result: Array, chosen: Selection, cells: Array) -> Array:
    """The first error among the selected cells is the result."""
    if not cells.has(ERROR):
        return result
    positions = np.where(
        cells.where(ERROR), np.arange(cells.data.size).reshape(cells.shape), np.inf
    )
    first = chosen.fold(np.minimum, _line(positions), np.inf)
    failed = first < np.inf
    at = np.where(failed, first, 0).astype(np.intp)
    return choose(failed, cells.rearranged(lambda plane: plane.take(at)), result)


def _sum(chosen: Selection, cells: Array) -> Array:
    return Array(_fold_numbers(chosen, cells, np.add, 0.0))


def _average(chosen: Selection, cells: Array) -> Array:
    if cells.kind == NUMBER:
        count = chosen.count()
    else:
        count = chosen.fold(np.add, _line(cells.where(NUMBER) * 1.0), 0.0)
    mean = _sum(chosen, cells).data / np.maximum(count, 1)
    return fail_where(count == 0, mean, DIV0, "no number meets the criteria")


def _extreme(operation: np.ufunc, identity: float) -> Measure:
    def measure(chosen: Selection, cells: Array) -> Array:
        found = _fold_numbers(chosen, cells, operation, identity)
        return Array(np.where(found == identity, 0.0, found))

    return measure


def _like(target: Grid | None, tested: Grid) -> Grid:
    """SUMIF and AVERAGEIF take only the top left of their target, and the size of the range."""
    if target is None:
        return tested
    if (target.rows, target.columns) == (tested.rows, tested.columns):
        return target
    if not isinstance(target, Ref):
        raise Unbatchable
    rows, columns = MAX_ROWS + 1 - target.top, MAX_COLUMNS + 1 - target.left
    return target.part(0, 0, min(tested.rows, rows), min(tested.columns, columns))


def _over_one(tested: Grid, criterion: Array, target: Grid | None, measure: Measure) -> Array:
    target = _like(target, tested)
    if isinstance(tested, Ref) and (target.rows, target.columns) != (tested.rows, tested.columns):
        tested = tested.part(0, 0, target.rows, target.columns)
    return _over([tested, criterion], target, measure)


def _declared[Body: Callable[..., Any]](
    name: str, prefix: str = "", **options: Any
) -> Callable[[Body], Body]:
    shortcut, ragged = partial(over_references, name), partial(over_beginnings, name)
    return builtin(name, prefix, shortcut=shortcut, ragged=ragged, **options)


def _plain_mean(numbers: Plane) -> Any:
    return np.add.reduce(numbers) / len(numbers)


def _one_plainly(
    measure: Callable[[Plane], Any], tested: Value, criterion: Value, target: Value = OMITTED
) -> float | None:
    return measure_plainly(measure, tested if target is OMITTED else target, tested, criterion)


@_declared("COUNTIF", quick=count_plainly)
def countif(range: CellRange, criteria: RawCells) -> Cells:
    return _over([range, criteria])


@_declared("COUNTIFS", quick=count_plainly)
def countifs(*ranges_and_criteria: RangesAndCriteria) -> Cells:
    return _over(ranges_and_criteria)


@_declared("COUNTBLANK")
def countblank(range: CellRange) -> Cells:
    if isinstance(range, Array) and not range.has(TEXT):
        return Array(add_up(flat(range.where(BLANK)))[..., None, None])
    return _over([range, Array.of_scalar("")])


@_declared("SUMIF", empty_is_default=True, quick=partial(_one_plainly, np.add.reduce))
def sumif(range: CellRange, criteria: RawCells, sum_range: CellRange | None = None) -> Cells:
    return _over_one(range, criteria, sum_range, _sum)


@_declared("SUMIFS", quick=partial(measure_plainly, np.add.reduce))
def sumifs(sum_range: CellRange, *ranges_and_criteria: RangesAndCriteria) -> Cells:
    return _over(ranges_and_criteria, sum_range, _sum)


@_declared("AVERAGEIF", empty_is_default=True, quick=partial(_one_plainly, _plain_mean))
def averageif(
    range: CellRange, criteria: RawCells, average_range: CellRange | None = None
) -> Cells:
    return _over_one(range, criteria, average_range, _average)


@_declared("AVERAGEIFS", quick=partial(measure_plainly, _plain_mean))
def averageifs(average_range: CellRange, *ranges_and_criteria: RangesAndCriteria) -> Cells:
    return _over(ranges_and_criteria, average_range, _average)


@_declared("MAXIFS", XLFN, quick=partial(measure_plainly, np.maximum.reduce))
def maxifs(max_range: CellRange, *ranges_and_criteria: RangesAndCriteria) -> Cells:
    return _over(ranges_and_criteria, max_range, _extreme(np.maximum, -np.inf))


@_declared("MINIFS", XLFN, quick=partial(measure_plainly, np.minimum.reduce))
def minifs(min_range: CellRange, *ranges_and_criteria: RangesAndCriteria) -> Cells:
    return _over(ranges_and_criteria, min_range, _extreme(np.minimum, np.inf))
