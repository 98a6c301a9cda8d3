"""What kind of value something is."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pylambda.functions.kinds import Batched, BatchedRange, Cells, RawCells, StrictNums
from pylambda.functions.registry import builtin
from pylambda.values.arrays import Array, Floats, Mask, choose, fail_where
from pylambda.values.batches import Unbatchable, Value
from pylambda.values.coercion import dereference, errors_of, where_missing
from pylambda.values.errors import ERROR_NUMBERS, NA, ExcelError, is_missing
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import BLANK, ERROR, LOGICAL, NUMBER, TEXT, kind_of

_TYPE_NUMBERS = np.array([1.0, 2.0, 4.0, 16.0, 1.0, 128.0])  # by kind
_ARRAY_TYPE = 64.0
_PLAIN = frozenset({float, str, bool, type(None), ExcelError})


def _declare_test(
    name: str, of_scalar: Callable[[Any], bool], of_array: Callable[[Array], Mask]
) -> None:
    """These guard recursion and take no conversion, so they skip the general call."""

    def directly(arguments: list[Value]) -> Value:
        value = dereference(arguments[0])
        if type(value) is Array:
            return Array.of_logicals(of_array(value)).flagged(value.scalar)
        return of_scalar(value)

    def of_plain(value: Value) -> bool | None:
        return of_scalar(value) if type(value) in _PLAIN else None

    @builtin(name, floats=of_scalar, quick=of_plain, shortcut=directly)
    def test(value: RawCells) -> Mask:
        return of_array(value)


def _error_numbers(array: Array) -> Floats:
    """What ERROR.TYPE calls each error; 0 for other cells."""
    numbers = np.zeros(array.shape)
    if (mask := errors_of(array)) is not None:
        errors = array[mask].compact()
        assert errors.pool is not None
        by_item = [
            ERROR_NUMBERS.get(item.code, 0) if type(item) is ExcelError else 0
            for item in errors.pool.objects.tolist()
        ]
        numbers[mask] = np.take(by_item, errors.data)
    return numbers


_declare_test("ISBLANK", lambda value: value is None, lambda array: array.where(BLANK))
_declare_test("ISNUMBER", lambda value: type(value) is float, lambda array: array.where(NUMBER))
_declare_test("ISLOGICAL", lambda value: type(value) is bool, lambda array: array.where(LOGICAL))
_declare_test("ISTEXT", lambda value: type(value) is str, lambda array: array.where(TEXT))
_declare_test("ISNONTEXT", lambda value: type(value) is not str, lambda array: ~array.where(TEXT))
_declare_test("ISERROR", lambda value: type(value) is ExcelError, lambda array: array.where(ERROR))
_declare_test("ISNA", is_missing, where_missing)
_declare_test(
    "ISERR",
    lambda value: type(value) is ExcelError and value.code != NA,
    lambda array: array.where(ERROR) & ~where_missing(array),
)


@builtin("ISEVEN", floats=lambda number: abs(number) % 2 < 1)
def is_even(number: StrictNums) -> Mask:
    halves = np.trunc(number) * 0.5
    mask: Mask = halves == np.trunc(halves)
    return mask


@builtin("ISODD", floats=lambda number: abs(number) % 2 >= 1)
def is_odd(number: StrictNums) -> Mask:
    return ~is_even(number)


@builtin("NA")
def not_available() -> ExcelError:
    return ExcelError(NA)


@builtin("ERROR.TYPE")
def error_type(error_val: RawCells) -> Cells:
    numbers = _error_numbers(error_val)
    return fail_where(numbers == 0, numbers, NA, "the value is not an error")


@builtin("TYPE", floats=lambda number: 1.0)
def type_number(value: BatchedRange) -> Value:
    if type(value) is Ref and not value.is_cell:
        return _ARRAY_TYPE
    cell = dereference(value)
    if type(cell) is not Array:
        return float(_TYPE_NUMBERS[kind_of(cell)])
    return Array(_TYPE_NUMBERS.take(cell.kinds)).flagged(True) if cell.scalar else _ARRAY_TYPE


def _first_if_reference(value: Value) -> Value:
    """N and T lift over an array, but see only the first cell of a range."""
    if type(value) is Areas and not value.across_sheets:
        value = value.refs[0]
    if type(value) is Ref:
        return value.sheet.cell(value.top, value.left)
    if type(value) is Array and value.origin is not None and not value.scalar:
        if not value.origin.addresses.all():
            raise Unbatchable
        return value[..., :1, :1].flagged(True)
    return dereference(value)


def _keep(array: Array, kinds: tuple[int, ...], otherwise: float | str) -> Array:
    if array.kind not in kinds:
        kept = np.logical_or.reduce([array.where(kind) for kind in kinds])
        return choose(kept, array, Array.of_scalar(otherwise)).flagged(array.scalar)
    return array.flagged(array.scalar)


@builtin("N", floats=float)
def number_or_zero(value: Batched) -> Value:
    value = _first_if_reference(value)
    if type(value) is not Array:
        if type(value) is ExcelError or type(value) is float:
            return value
        return float(value is True)
    if value.pool is None:
        return Array(value.floats()).flagged(value.scalar)
    numbers = choose(value.where(LOGICAL), Array(value.floats()), value)
    return _keep(numbers.flagged(value.scalar), (NUMBER, ERROR), 0.0)


@builtin("T")
def text_or_nothing(value: Batched) -> Value:
    value = _first_if_reference(value)
    if type(value) is Array:
        return _keep(value, (TEXT, ERROR), "")
    return value if isinstance(value, str | ExcelError) else ""


@builtin("ISREF")
def is_reference(value: Batched) -> Value:
    if type(value) is Array and value.origin is not None:
        return Array.of_logicals((value.origin.addresses != 0)[..., None, None]).flagged(True)
    return isinstance(value, Ref | Areas)
