"""The usual call in a loop: single criteria, on small ranges of all numbers or all text."""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import isfinite
from typing import Any, Final

import numpy as np

from pylambda.functions import wildcards
from pylambda.functions.criteria import conditions
from pylambda.functions.criteria.conditions import ALIKE, FITS, OTHER
from pylambda.values.arrays import Array, Floats, Mask
from pylambda.values.batches import Value
from pylambda.values.collation import identities
from pylambda.values.references import Ref
from pylambda.values.scalars import NUMBER, TEXT

_MOST_CELLS: Final = 1 << 14
_MOST_MATCHED: Final = 200
_COMPARISONS: Final = {
    ALIKE: operator.eq,
    OTHER: operator.ne,
    conditions.BELOW: operator.lt,
    conditions.UP_TO: operator.le,
    conditions.ABOVE: operator.gt,
    conditions.FROM: operator.ge,
}

_parsed = lru_cache(maxsize=1024)(conditions.parse_criterion)


def _cells(value: Value) -> Array | None:
    return (
        value.read() if type(value) is Ref and value.rows * value.columns <= _MOST_CELLS else None
    )


def _met(tested: Value, criterion: Value) -> Any:
    if type(criterion) is Ref and criterion.is_cell:
        criterion = criterion.value()
    if type(criterion) is not str and type(criterion) is not float:
        return None
    test, operand = _parsed(criterion) if type(criterion) is str else (ALIKE, criterion)
    if (cells := _cells(tested)) is None:
        return None
    if test == FITS and cells.kind == TEXT and cells.data.size <= _MOST_MATCHED:
        fits = map(wildcards.matcher(str(operand)), cells.cells())
        return np.fromiter(map(bool, fits), np.bool_).reshape(cells.shape)
    if test not in _COMPARISONS:
        return None
    if cells.kind == NUMBER and type(operand) is float:
        return _COMPARISONS[test](cells.data, operand)
    if cells.kind == TEXT and cells.pool and type(operand) is str and test in (ALIKE, OTHER):
        numbers, items = cells.pool.cached(identities)
        return _COMPARISONS[test](items.take(cells.data), numbers.get(operand.lower(), -1))
    return None


def _all_met(pairs: Sequence[Value]) -> Mask | None:
    met: Mask | None = _met(pairs[0], pairs[1])
    if met is None or len(pairs) == 2:
        return met
    others = _all_met(pairs[2:])
    return met & others if others is not None and others.shape == met.shape else None


def count_plainly(*pairs: Value) -> float | None:
    met = _all_met(pairs)
    return None if met is None else float(np.count_nonzero(met))


def measure_plainly(measure: Callable[[Floats], Any], target: Value, *pairs: Value) -> float | None:
    """A measure of the numbers that are selected, if there are any."""
    if (met := _all_met(pairs)) is None or (cells := _cells(target)) is None:
        return None
    if cells.kind != NUMBER or cells.shape != met.shape or not len(chosen := cells.data[met]):
        return None
    result = float(measure(chosen))
    return result if isfinite(result) else None
