"""The kinds of parameter and result. A built-in declares them by its type annotations.

Parameters that take one value, and so lift over arrays and batches with no work by their author:

- `Num`, `Int`, `Text`, `Flag`, `Single`, `RawSingle`: the body is called once for each element.
- `Nums`, `Flags`, `Texts`, `Cells`, `RawCells`: the body is called once, with planes or arrays of
  two or more axes that broadcast against each other. It must work element by element. Where an
  argument is an error, the body sees a harmless stand-in and its result there is replaced.

Parameters that take a value whole:

- `Table`: a plain `Array`; a scalar is 1x1. `Reference`: a `Ref`.
- `Plain`: any plain value as it is, including errors, references and OMITTED.
- `Stack` and `Batched` are `Table` and `Plain` that may also have batch axes in front. The body
  then counts axes from the end, and may raise `Unbatchable` to be called lane by lane instead.

An error that arrives as a scalar is the result, except for the `Raw`, `Plain` and `Batched` kinds.

Results:

- A scalar type, a NumPy plane, or `Cells`: one value for each element. With `Stack` or `Batched`
  parameters that is an array of shape (*lanes, 1, 1). NaN and infinity become #NUM!.
- `Array`, `Ref` or `Value`: a whole result, which is left as it is (see `lifting.checked`). When
  such a function is lifted, each element keeps the first cell of its result.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Annotated, Any, Final, NamedTuple

import numpy as np

from pylambda.values.arrays import Array, Floats, Mask, fail_where
from pylambda.values.batches import Value
from pylambda.values.coercion import (
    as_array,
    dereference,
    to_logical,
    to_logicals,
    to_number,
    to_numbers,
    to_text,
    to_texts,
)
from pylambda.values.errors import VALUE, ExcelError, Fault
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import FUNCTION, Function, Scalar, describe


class Mode(Enum):
    EACH = auto()  # `convert` takes a scalar
    VECTOR = auto()  # `convert` takes an array, and gives one that may hold errors
    WHOLE = auto()  # `convert` takes any plain value
    STACK = auto()  # `convert` takes any value that is not ragged


class Sees(Enum):
    """How much of a reference a parameter can tell from the values in it."""

    VALUES = auto()
    RANGE = auto()  # skips text, logicals or blanks in a reference, as SUM does
    ADDRESS = auto()


class Kind(NamedTuple):
    label: str
    mode: Mode
    convert: Callable[[Any], Any]
    sees: Sees = Sees.VALUES
    # For VECTOR: what the body gets from the converted array, and what stands in for an error.
    unwrap: Callable[[Array], Any] = lambda array: array
    stand_in: Scalar = 1.0
    keeps_errors: bool = False
    # The old Analysis ToolPak functions lift over an array but refuse a range of several cells.
    refuses_ranges: bool = False


class Repeat(NamedTuple):
    """For `*arguments` that come in groups, such as COUNTIFS's range and criterion."""

    kinds: tuple[Any, ...]


def each(label: str, convert: Callable[[Scalar], Any], refuses_ranges: bool = False) -> Kind:
    """A kind like `Num`, with a conversion of its own that raises `Fault` on errors."""
    return Kind(label, Mode.EACH, convert, refuses_ranges=refuses_ranges)


def numbers(convert: Callable[[Scalar], float], refuses_ranges: bool = False) -> Kind:
    """A kind like `Nums`, where `convert` decides about what is not a number yet."""
    return Kind(
        "number",
        Mode.VECTOR,
        lambda array: to_numbers(array, convert),
        unwrap=Array.floats,
        refuses_ranges=refuses_ranges,
    )


def constant(number: float) -> Floats:
    """The default of a `Nums` parameter."""
    return np.full((1, 1), float(number))


ZERO: Final = constant(0)
ONE: Final = constant(1)
YES: Final[Mask] = np.full((1, 1), True)
NO: Final[Mask] = np.full((1, 1), False)


def _as_is(value: Any) -> Any:
    return value


def as_mask(logicals: Array) -> Mask:
    return logicals.data


def _single(value: Scalar) -> Scalar:
    if type(value) is ExcelError:
        raise Fault(value)
    if isinstance(value, Function):
        raise Fault(VALUE, "a function was given where a value belongs")
    return value


def _cells(array: Array) -> Array:
    if array.pool is None or not array.has(FUNCTION):
        return array
    why = "a function was given where a value belongs"
    return fail_where(array.where(FUNCTION), array, VALUE, why)


def no_logical(value: Scalar) -> float:
    if type(value) is bool:
        raise Fault(VALUE, f"{describe(value)} is not a number")
    return to_number(value)


def _table(value: Value) -> Array:
    if type(value) is Array:
        return value
    if type(value) is ExcelError or type(value) is Areas:
        raise Fault(dereference(value))  # type: ignore[arg-type]
    return as_array(value)


def _reference(value: Value) -> Ref:
    if type(value) is Ref:
        return value
    if type(value) is ExcelError:
        raise Fault(value)
    raise Fault(VALUE, "only a range will do here, not a computed value")


Num = Annotated[float, each("number", to_number)]
Int = Annotated[int, each("number", lambda value: int(to_number(value)))]
Text = Annotated[str, each("text", to_text)]
Flag = Annotated[bool, each("logical", to_logical)]
Single = Annotated[float | str | bool | None, each("value", _single)]
RawSingle = Annotated[Scalar, Kind("value", Mode.EACH, _as_is, keeps_errors=True)]

Nums = Annotated[Floats, numbers(to_number)]
Flags = Annotated[Mask, Kind("logical", Mode.VECTOR, to_logicals, unwrap=as_mask, stand_in=True)]
Texts = Annotated[Array, Kind("text", Mode.VECTOR, to_texts, stand_in="")]
Cells = Annotated[Array, Kind("value", Mode.VECTOR, _cells)]
RawCells = Annotated[Array, Kind("value", Mode.VECTOR, _as_is, keeps_errors=True)]

# As the old Analysis ToolPak functions take numbers: no logicals, and no range of several cells.
StrictNum = Annotated[float, each("number", no_logical, refuses_ranges=True)]
StrictNums = Annotated[Floats, numbers(no_logical, refuses_ranges=True)]

Table = Annotated[Array, Kind("array", Mode.WHOLE, _table)]
Stack = Annotated[Array, Kind("array", Mode.STACK, _table)]
Reference = Annotated[Ref, Kind("reference", Mode.WHOLE, _reference, Sees.ADDRESS)]
Plain = Annotated[Value, Kind("any", Mode.WHOLE, _as_is, Sees.ADDRESS, keeps_errors=True)]
Batched = Annotated[Value, Kind("any", Mode.STACK, _as_is, Sees.ADDRESS, keeps_errors=True)]
# `Plain` and `Batched` for functions such as SUM, which read a reference but not its address.
Range = Annotated[Value, Kind("range", Mode.WHOLE, _as_is, Sees.RANGE, keeps_errors=True)]
BatchedRange = Annotated[Value, Kind("range", Mode.STACK, _as_is, Sees.RANGE, keeps_errors=True)]
