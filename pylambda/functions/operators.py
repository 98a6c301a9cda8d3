"""The operators on values. Each is a built-in, behind quicker ways for the usual operands."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Final

import numpy as np

from pylambda.functions.kinds import Cells, Nums, Texts
from pylambda.functions.registry import Builtin, builtin, declared
from pylambda.values.arrays import Array, Floats, Mask, fail_where
from pylambda.values.batches import Ragged, Value, each_part
from pylambda.values.coercion import dereference, refusal, to_text
from pylambda.values.comparison import (
    TESTS,
    Test,
    compare,
    compare_arrays,
    compare_planes,
    compare_with_text,
)
from pylambda.values.errors import DIV0, NUM, VALUE, ExcelError
from pylambda.values.limits import MAX_TEXT, reserve
from pylambda.values.memory import LARGE_ARRAY, TEXTS_AT_A_TIME, characters_in, check_characters
from pylambda.values.references import Ref
from pylambda.values.scalars import LOGICAL, NUMBER, TEXT
from pylambda.values.shapes import common_shape
from pylambda.values.small import TINY, is_small, tiny_cells
from pylambda.values.strands import cell_by_cell
from pylambda.values.tails import TALL
from pylambda.values.text_to_number import parse_number

type Operator = Callable[[Any, Any], Value]

# Overflows and invalid operations that NumPy has reported. While the count stands still, a result
# is finite, and need not be searched for infinities.
FAULTS: Final = [0]

_SNAPPED_BITS: Final = 50
_FEW_TEXTS: Final = 200
_COMPARABLE: Final = frozenset({float, str, bool, type(None)})
_SCALARS: Final = _COMPARABLE | {ExcelError}


def numpy_settings() -> np.errstate:
    """The floating-point settings under which all evaluation runs."""
    return np.errstate(all="call", under="ignore", call=_note_fault)


def _note_fault(what: str, flags: int) -> None:
    FAULTS[0] += 1


def snapped(total: Any, operand: Any) -> Any:
    """A sum or difference, made 0 where only the last bits of its operand are left."""
    if type(total) is float:
        if abs(total) > abs(operand) * 1e-14:
            return total
        lost = math.frexp(operand)[1] - math.frexp(total)[1]
        return 0.0 if lost >= _SNAPPED_BITS and abs(total) < abs(operand) else total
    suspect = np.abs(total) < np.abs(operand) * 2.0 ** (1 - _SNAPPED_BITS)
    if not np.count_nonzero(suspect):
        return total
    return np.where(
        suspect & (np.frexp(operand)[1] - np.frexp(total)[1] >= _SNAPPED_BITS), 0.0, total
    )


@builtin("+")
def add(left: Nums, right: Nums) -> Nums:
    return left + right


@builtin("-")
def subtract(left: Nums, right: Nums) -> Nums:
    return left - right


@builtin("final +")
def add_last(left: Nums, right: Nums) -> Nums:
    """The last step of a whole formula."""
    total: Floats = snapped(left + right, left)
    return total


@builtin("final -")
def subtract_last(left: Nums, right: Nums) -> Nums:
    return add_last(left, -right)


@builtin("*")
def multiply(left: Nums, right: Nums) -> Nums:
    return left * right


@builtin("/")
def divide(left: Nums, right: Nums) -> Cells:
    return fail_where(right == 0, left / right, DIV0)


def _power_of_floats(base: float, exponent: float) -> float:
    if exponent == 2.0:
        return base * base
    return math.pow(base, exponent) if base or exponent > 0 else math.nan


def _power_of_planes(base: Any, exponent: Any, dtype: type = np.float64) -> Any:
    if type(exponent) is float and exponent == 2.0:
        return np.multiply(base, base, dtype=dtype)
    if not np.all(exponent) and not np.all(base):
        _note_fault("perhaps 0^0", 0)
    return np.power(base, exponent, dtype=dtype)


@builtin("POWER", floats=_power_of_floats)
@builtin("^")
def power(base: Nums, exponent: Nums) -> Cells:
    """A negative base has the odd roots, such as the cube root, but no other fractional power."""
    powers = np.power(base, exponent)
    if np.count_nonzero(unreal := np.isnan(powers)):
        is_odd_root = np.abs(np.abs(1 / exponent) % 2 - 1) < 1e-13
        powers = np.where(unreal & is_odd_root, -np.power(-base, exponent), powers)
    result = fail_where((base == 0) & (exponent < 0), powers, DIV0)
    return fail_where((base == 0) & (exponent == 0), result, NUM, "0^0 has no value")


@builtin("&")
def join(left: Texts, right: Texts) -> Cells:
    assert left.pool is not None and right.pool is not None
    if min(left.pool.size, right.pool.size) == 1 and left.pool.size * right.pool.size < max(
        left.data.size, right.data.size
    ):  # text that repeats is joined once
        items = join(Array.of_texts(left.pool.as_row()), Array.of_texts(right.pool.as_row()))
        return items[0][left.data + right.data]
    first, second = [
        pool.fixed_width() if pool.size < TINY else pool.stored for pool in (left.pool, right.pool)
    ]
    if first is not None and second is not None and first.dtype.kind == second.dtype.kind == "U":
        if first.itemsize + second.itemsize <= 256:
            return Array.of_texts(np.strings.add(first.take(left.data), second.take(right.data)))
    halves = left.objects(), right.objects()
    if (count := np.broadcast(*halves).size) > TEXTS_AT_A_TIME:
        check_characters(sum([characters_in(h.ravel()) * (count // h.size) for h in halves]))
    texts = halves[0] + halves[1]
    if max(map(len, texts.ravel().tolist())) <= MAX_TEXT:
        return Array.of_texts(texts)
    too_long = np.vectorize(len)(texts) > MAX_TEXT
    why = f"the text would be longer than {MAX_TEXT:,} characters"
    return fail_where(too_long, Array.of_texts(texts), VALUE, why)


def _read(reference: Ref) -> Value:
    """Its value, unless it is a whole column or the like, which is better left unread."""
    if reference.bottom - reference.top > TALL and reference.used().rows <= reference.rows // 2:
        return reference
    return reference.value()


def _operand(value: Any) -> Any:
    """For arithmetic: the number or error that it stands for, if that is a single one."""
    if type(value) is Ref:
        value = _read(value)
    if type(value) is str:
        return refusal(value, "a number") if (number := parse_number(value)) is None else number
    return float(value or 0) if type(value) is bool or value is None else value


def _planes(left: Any, right: Any, kinds: tuple[int, ...]) -> tuple[Any, Any, bool] | None:
    """The operands as NumPy takes them, if all is numeric, and whether they stand for scalars."""
    if type(left) is Array:
        if left.kind not in kinds or left.tail:
            return None
        if type(right) is float:
            return left.data, right, left.scalar
        if type(right) is Array and right.kind in kinds:
            shapes = left.data.shape, right.data.shape
            if shapes[0] != shapes[1]:
                (*_, rows, columns), (*_, other_rows, other_columns) = shapes
                if 1 != rows != other_rows != 1 or 1 != columns != other_columns != 1:
                    return None
                reserve(common_shape(shapes))
            return left.data, right.data, left.scalar and right.scalar
    elif type(left) is float and type(right) is Array and right.kind in kinds and not right.tail:
        return left, right.data, right.scalar
    return None


def _like(array: Array, cells: list[Any]) -> Array:
    return Array.of_cells(cells, array.shape)


def _in_general(general: Builtin, operate: Operator, left: Any, right: Any) -> Value:
    if type(left) is Ragged or type(right) is Ragged:

        def step(operands: list[Value]) -> Value:
            return operate(operands[0], operands[1])

        return cell_by_cell(step, [left, right]) or each_part(step, [left, right])
    if tiny := tiny_cells((left, right)):
        return Array.of_cells([*map(operate, *tiny[0])], tiny[1])  # type: ignore[list-item]
    return general.call([left, right])


def _arithmetic(sign: str, on_floats: Operator) -> Operator:
    general, on_planes = declared(sign), ON_PLANES[sign]

    def operate(left: Any, right: Any) -> Value:
        if type(left) is not float and type(left) is not Array:
            left = _operand(left)
        if type(right) is not float and type(right) is not Array:
            right = _operand(right)
        if type(left) is float and type(right) is float:
            try:
                number: Any = on_floats(left, right)
                if number - number == 0.0:
                    return number  # type: ignore[no-any-return]
            except ArithmeticError, ValueError:
                pass
        elif type(left) in _SCALARS and type(right) in _SCALARS:
            return left if type(left) is ExcelError else right
        elif planes := _planes(left, right, (NUMBER, LOGICAL)):
            faults = FAULTS[0]
            result = Array(on_planes(planes[0], planes[1], dtype=np.float64))
            if faults == FAULTS[0]:
                result.scalar = planes[2]
                return result
        return _in_general(general, operate, left, right)

    return operate


def _comparison(sign: str, test: Test) -> Operator:
    @builtin(sign)
    def compare_cells(left: Cells, right: Cells) -> Mask:
        return compare_arrays(test, left, right)

    general = declared(sign)

    def operate(left: Any, right: Any) -> Value:
        if type(left) is Ref:
            left = _read(left)
        if type(right) is Ref:
            right = _read(right)
        if type(left) in _COMPARABLE and type(right) in _COMPARABLE:
            return compare(test, left, right)
        if type(left) in _SCALARS and type(right) in _SCALARS:
            return left if type(left) is ExcelError else right
        if planes := _planes(left, right, (NUMBER,)):
            result = Array(
                compare_planes(test, np.asarray(planes[0]), np.asarray(planes[1])), LOGICAL
            )
            result.scalar = planes[2]
            return result
        if type(left) is Array and left.kind == TEXT and type(right) is str:
            result = Array(compare_with_text(test, left, right), LOGICAL)
            result.scalar = left.scalar
            return result
        return _in_general(general, operate, left, right)

    return operate


def _join(left: Any, right: Any) -> Value:
    if type(left) is Ref:
        left = _read(left)
    if type(right) is Ref:
        right = _read(right)
    if type(left) is not str and type(left) in _COMPARABLE:
        left = to_text(left)
    if type(right) is not str and type(right) in _COMPARABLE:
        right = to_text(right)
    if type(left) is str and type(right) is str and len(left) + len(right) <= MAX_TEXT:
        return left + right
    if type(right) is str and (texts := _few_texts(left, right)):
        return _like(left, [text + right for text in texts])
    if type(left) is str and (texts := _few_texts(right, left)):
        return _like(right, [left + text for text in texts])
    if ExcelError in (types := {type(left), type(right)}) and types <= _SCALARS:
        return left if type(left) is ExcelError else right
    return _in_general(declared("&"), _join, left, right)


def _few_texts(value: Value, other: str) -> list[str] | None:
    """Its cells, if they are a few texts that are short enough to be joined to the other."""
    if type(value) is not Array or value.kind != TEXT or not is_small(value, _FEW_TEXTS):
        return None
    texts = value.cells()
    return texts if max(map(len, texts)) + len(other) <= MAX_TEXT else None


def _is_not_negative(numbers: Any) -> Any:
    if type(numbers) is float:
        return numbers >= 0
    return (numbers.item(numbers.argmin()) if numbers.size < LARGE_ARRAY else numbers.min()) >= 0


def _last_on_planes(subtracts: bool, left: Any, right: Any, dtype: type) -> Any:
    left = left if type(left) is float else left.astype(dtype, copy=False)
    if subtracts:
        return snapped(left - right, left)
    if _is_not_negative(right) and _is_not_negative(left):
        return left + right  # nothing cancels
    return snapped(left + right, left)


def values_of(operand: Value) -> Value:
    """Unary plus, which reads a reference and changes nothing else."""
    if type(operand) is Ragged:
        return each_part(lambda parts: values_of(parts[0]), [operand])
    if type(operand) is Array and operand.origin is not None:
        return operand.flagged(operand.scalar)
    return dereference(operand)


# Each takes planes or numbers, and a `dtype`. Its result holds unless `FAULTS` has moved.
ON_PLANES: Final[dict[str, Callable[..., Any]]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": _power_of_planes,
    "final +": partial(_last_on_planes, False), "final -": partial(_last_on_planes, True),
}  # fmt: skip
OPERATORS: Final[dict[str, Operator]] = {
    "+": _arithmetic("+", operator.add),
    "-": _arithmetic("-", operator.sub),
    "*": _arithmetic("*", operator.mul),
    "/": _arithmetic("/", operator.truediv),
    "^": _arithmetic("^", _power_of_floats),
    "final +": _arithmetic("final +", lambda left, right: snapped(left + right, left)),
    "final -": _arithmetic("final -", lambda left, right: snapped(left - right, left)),
    "&": _join,
    **{sign: _comparison(sign, test) for sign, test in TESTS.items()},
}
