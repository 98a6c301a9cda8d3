"""Sums, counts, extremes, and AND, OR and XOR."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import isfinite, prod
from typing import Any, Final

import numpy as np

from pylambda.functions.gathering import (
    ALL_VALUES,
    NUMBERS,
    Numbers,
    Outcome,
    Pairs,
    Part,
    PerLane,
    Rules,
    add_up,
    cells_in,
    flat,
    fold,
    side_by_side,
)
from pylambda.functions.kinds import BatchedRange
from pylambda.functions.operators import snapped
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.running_totals import of_ragged
from pylambda.values.arrays import Array, Floats
from pylambda.values.batches import Value
from pylambda.values.coercion import is_single, to_logical
from pylambda.values.errors import DIV0, VALUE
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import BLANK, LOGICAL, NUMBER, TEXT, Scalar
from pylambda.values.small import small_numbers
from pylambda.values.text_to_number import parse_number


def _truth_of_text(text: Scalar) -> float | None:
    if type(text) is str and text.upper() not in ("TRUE", "FALSE") and parse_number(text) is None:
        return None
    return float(to_logical(text))


_FEW_CELLS: Final = 24  # up to here, Python adds more quickly than NumPy
_COUNTABLE: Final = Rules(skips_errors=True)
_TRUTHS: Final = Rules((NUMBER, LOGICAL), (NUMBER, LOGICAL), _truth_of_text)
_AVERAGED_VALUES: Final = ALL_VALUES._replace(in_arrays=(NUMBER, TEXT))


def _last(part: Part) -> Any:
    """Each lane's last number."""
    values, present = part
    if present is None:
        return values[..., -1]
    position = values.shape[-1] - 1 - present[..., ::-1].argmax(-1, keepdims=True)
    return np.take_along_axis(values, position, -1)[..., 0]


def _total(numbers: Numbers) -> Any:
    part = numbers.joined()
    values = part.filled(0.0)
    if values.ndim == 1:
        return snapped(float(add_up(values)), values.item(-1)) if values.size else 0.0
    return snapped(add_up(values), _last(Part(values, part.present))) if values.size else 0.0


def _add_floats(numbers: Sequence[float]) -> float:
    total = 0.0
    for number in numbers:  # not `sum`, which compensates for rounding
        total += number
    return total


def _of_numbers(on_floats: Callable[..., float], on_plane: Callable[[Floats], Any]) -> Any:
    """The quicker forms of an aggregate: for plain numbers, and for one small array of them."""

    def quick(array: Value, *others: Value) -> float | None:
        if others or (plane := small_numbers(array)) is None:
            return None
        plane = plane.ravel()
        result = on_floats(*plane.tolist()) if plane.size <= _FEW_CELLS else float(on_plane(plane))
        return result if isfinite(result) else None

    return {"floats": on_floats, "quick": quick}


def sum_of_floats(*numbers: float) -> float:
    total: float = snapped(_add_floats(numbers), numbers[-1])
    return total


def _sum_of_plane(numbers: Floats) -> float:
    return float(add_up(numbers))


@builtin(
    "SUM",
    ragged=partial(of_ragged, "SUM"),
    **_of_numbers(sum_of_floats, lambda n: snapped(_sum_of_plane(n), n.item(-1))),
)
def sum_(*numbers: BatchedRange) -> PerLane:
    found = Numbers(numbers)
    return found.result(_total(found))


@builtin(
    "SUMSQ",
    **_of_numbers(lambda *n: _add_floats([x * x for x in n]), lambda n: _sum_of_plane(n * n)),
)
def sumsq(*numbers: BatchedRange) -> PerLane:
    found = Numbers(numbers)
    return found.result(add_up(np.square(found.joined().filled(0.0))))


@builtin(
    "PRODUCT",
    ragged=partial(of_ragged, "PRODUCT"),
    **_of_numbers(lambda *n: prod(n) + 0.0, lambda n: prod(n.tolist()) + 0.0),
)
def product(*numbers: BatchedRange) -> PerLane:
    """The product of no numbers is 0."""
    found = Numbers(numbers)
    return found.result(fold(np.multiply, found.joined().filled(1.0), 1.0) * (found.count > 0))


@builtin("PERCENTOF", XLFN)
def percentof(data_subset: BatchedRange, data_all: BatchedRange) -> PerLane:
    part = Numbers([data_subset])
    whole = Numbers([data_all], after=part)
    total = _total(whole)
    whole.fail(total == 0, DIV0, "the total is 0")
    return whole.result(np.divide(_total(part), total))


def mean_of(numbers: Numbers) -> Any:
    """Each lane's mean; a lane without numbers fails."""
    total, count = add_up(numbers.joined().filled(0.0)), numbers.count
    numbers.fail(count == 0, DIV0, "there are no numbers to average")
    return total / count


@builtin(
    "AVERAGE",
    ragged=partial(of_ragged, "AVERAGE"),
    **_of_numbers(lambda *n: _add_floats(n) / len(n), lambda n: _sum_of_plane(n) / len(n)),
)
def average(*numbers: BatchedRange) -> PerLane:
    found = Numbers(numbers)
    return found.result(mean_of(found))


@builtin("AVERAGEA")
def averagea(*values: BatchedRange) -> PerLane:
    found = Numbers(values, _AVERAGED_VALUES)
    return found.result(mean_of(found))


def _extreme(arguments: tuple[Value, ...], rules: Rules, pick: np.ufunc, start: float) -> PerLane:
    found = Numbers(arguments, rules)
    extreme = found.fold(pick, start)
    count = found.count
    if type(count) is not int:
        return found.result(np.where(count == 0, 0.0, extreme))
    return found.result(extreme if count else 0.0)


def _in_each_lane(operation: np.ufunc, kind: int, values: Sequence[Any]) -> Array | None:
    """Scalars and batches of scalars, all of one kind, combined."""
    scalar = float if kind == NUMBER else bool
    planes: list[Any] = []
    for value in values:
        if type(value) is Array and value.scalar and value.kind == kind:
            planes.append(value.data)
        elif type(value) is scalar:
            planes.append(value)
        else:
            return None
    shapes = {plane.shape for plane in planes if type(plane) is not scalar}
    return Array(reduce(operation, planes), kind).flagged(True) if len(shapes) == 1 else None


def _extreme_quickly(pick: np.ufunc, array: Value, *others: Value) -> Any:
    if others:
        return _in_each_lane(pick, NUMBER, (array, *others))
    if (plane := small_numbers(array)) is None:
        return array if type(array) is float else None
    return plane.item(plane.argmin() if pick is np.minimum else plane.argmax())


@builtin(
    "MIN",
    ragged=partial(of_ragged, "MIN"),
    floats=min,
    quick=partial(_extreme_quickly, np.minimum),
)
def min_(*numbers: BatchedRange) -> PerLane:
    return _extreme(numbers, NUMBERS, np.minimum, np.inf)


@builtin(
    "MAX",
    ragged=partial(of_ragged, "MAX"),
    floats=max,
    quick=partial(_extreme_quickly, np.maximum),
)
def max_(*numbers: BatchedRange) -> PerLane:
    return _extreme(numbers, NUMBERS, np.maximum, -np.inf)


@builtin("MINA")
def mina(*values: BatchedRange) -> PerLane:
    return _extreme(values, ALL_VALUES, np.minimum, np.inf)


@builtin("MAXA")
def maxa(*values: BatchedRange) -> PerLane:
    return _extreme(values, ALL_VALUES, np.maximum, -np.inf)


@builtin(
    "COUNT",
    skips_errors=True,
    ragged=partial(of_ragged, "COUNT"),
    **_of_numbers(lambda *numbers: float(len(numbers)), len),
)
def count(*values: BatchedRange) -> PerLane:
    found = Numbers(values, _COUNTABLE)
    return found.result(found.count)


@builtin("COUNTA", ragged=partial(of_ragged, "COUNTA"))
def counta(*values: BatchedRange) -> PerLane:
    """Only a reference has empty cells: a blank in a computed array counts."""
    total: Any = 0
    for value in values:
        if type(value) is Ref or type(value) is Areas:
            for cells in cells_in(value):
                total = total + cells.data.size
                if cells.has(BLANK):
                    total = total - np.count_nonzero(cells.where(BLANK))
        elif type(value) is Array:
            total = total + value.rows * value.columns
            if value.origin is not None and value.has(BLANK):
                total = total - add_up(flat(value.where(BLANK))) * (value.origin.addresses != 0)
        else:
            total = total + 1
    return Outcome().result(total)


def _connected(arguments: tuple[Value, ...], connective: np.ufunc, identity: bool) -> PerLane:
    found = Numbers(arguments, _TRUTHS)
    found.fail(found.count == 0, VALUE, "there are no logical values")
    found.parts = [
        Part(values.astype(bool, copy=False), present) for values, present in found.parts
    ]
    return found.result(found.fold(connective, identity))


def _connected_quickly(needs_all: bool, *logicals: Value) -> Value:
    if len(logicals) == 1 and type(array := logicals[0]) is Array:
        if array.kind != LOGICAL or array.data.ndim > 2:
            return None
        count = np.count_nonzero(array.data)
        return bool(count == array.data.size if needs_all else count)
    if {*map(type, logicals)} == {bool}:
        return (all if needs_all else any)(logicals)
    return _in_each_lane(np.logical_and if needs_all else np.logical_or, LOGICAL, logicals)


@builtin("AND", floats=lambda *truths: all(truths), quick=partial(_connected_quickly, True))
def and_(*logicals: BatchedRange) -> PerLane:
    """Text is skipped, but if given directly "TRUE" and "FALSE" count and "1" is refused."""
    return _connected(logicals, np.logical_and, True)


@builtin("OR", floats=lambda *truths: any(truths), quick=partial(_connected_quickly, False))
def or_(*logicals: BatchedRange) -> PerLane:
    return _connected(logicals, np.logical_or, False)


@builtin("XOR", XLFN)
def xor(*logicals: BatchedRange) -> PerLane:
    return _connected(logicals, np.logical_xor, False)


def _sumproduct_quickly(*arrays: Value) -> float | None:
    planes: list[Any] = [small_numbers(array) for array in arrays]
    if any([plane is None for plane in planes]) or len({plane.shape for plane in planes}) > 1:
        return None
    total = _sum_of_plane(reduce(np.multiply, planes).ravel())
    return total if isfinite(total) else None


@builtin("SUMPRODUCT", quick=_sumproduct_quickly)
def sumproduct(*arrays: BatchedRange) -> PerLane:
    """In an array, whatever is not a number counts as 0, logicals too."""
    tables = side_by_side(arrays)
    outcome = Outcome()
    factors = []
    for argument, table in zip(arrays, tables):
        if table.kind == NUMBER:
            factors.append(table.data)
            continue
        outcome.fail_on_errors(table)
        if is_single(argument):
            outcome.fail(table.where(TEXT)[..., 0, 0], VALUE, "text was given for an array")
        factors.append(np.where(table.where(NUMBER), table.data, 0.0))
    if len({factor.shape[-2:] for factor in factors}) > 1:
        outcome.abandon(VALUE, "the arrays differ in size")
    return outcome.result(add_up(flat(reduce(np.multiply, factors))))


def _sum_over(pairs: Pairs, terms: Any) -> PerLane:
    pairs.fail(pairs.count == 0, DIV0, "there are no pairs of numbers")
    return pairs.result(pairs.total(terms))


@builtin("SUMXMY2")
def sumxmy2(array_x: BatchedRange, array_y: BatchedRange) -> PerLane:
    pairs = Pairs(array_x, array_y)
    return _sum_over(pairs, np.square(pairs.first - pairs.second))


@builtin("SUMX2MY2")
def sumx2my2(array_x: BatchedRange, array_y: BatchedRange) -> PerLane:
    pairs = Pairs(array_x, array_y)
    return _sum_over(pairs, np.square(pairs.first) - np.square(pairs.second))


@builtin("SUMX2PY2")
def sumx2py2(array_x: BatchedRange, array_y: BatchedRange) -> PerLane:
    pairs = Pairs(array_x, array_y)
    return _sum_over(pairs, np.square(pairs.first) + np.square(pairs.second))
