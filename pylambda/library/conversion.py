"""Python's values as the engine's, and back."""

import datetime as dt
import math
import numbers
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any, Final

import numpy as np

from pylambda.exceptions import PylambdaError
from pylambda.library import frames
from pylambda.values.arrays import Array, Plane, choose, combine, fail_where, kinds_of, of_plane
from pylambda.values.dates import SECONDS_A_DAY
from pylambda.values.errors import ERROR_NUMBERS, NUM, ExcelError
from pylambda.values.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from pylambda.values.pool import Pool
from pylambda.values.scalars import BLANK, FUNCTION, LOGICAL, NUMBER, TEXT, Function, Scalar

_INFINITE: Final = "the input is infinite"
_DAY: Final = np.timedelta64(1, "D")
_ORIGINS: Final = {False: dt.datetime(1899, 12, 30), True: dt.datetime(1904, 1, 1)}
_FIRST_OF_MARCH_1900: Final = 61
# The cells that NumPy can take as they are. `kinds_of` gives FUNCTION for all others.
_READY: Final[dict[type, int]] = {
    float: NUMBER, int: NUMBER, np.float64: NUMBER, np.int64: NUMBER,
    str: TEXT, bool: LOGICAL, type(None): BLANK,
}  # fmt: skip
_MISSING_TYPES: Final = frozenset({"NAType", "NaTType", "MaskedConstant"})


class HoldsFunction:
    """A Python object that stands for one of the engine's functions."""

    def _as_value(self) -> Function:
        raise NotImplementedError


def from_python(value: object, date1904: bool = False, *, borrow: bool = False) -> Scalar | Array:
    """A scalar or a table. With `borrow`, the result may share memory with `value`."""
    if type(value) is float and math.isfinite(value):
        return value
    if type(value) in _READY or isinstance(value, str | bytes | np.generic):
        return _scalar(value, date1904)
    if isinstance(value, np.ndarray):
        if value.ndim == 0:
            return _scalar(value[()], date1904)
        _check_shape(value.shape)
        return _of_numpy(value if borrow else value.copy(), date1904)
    if isinstance(value, Sequence):
        return _of_sequence(value, date1904)
    if frames.is_frame(value):
        _check_shape(np.shape(value))  # type: ignore[call-overload]
        blocks = [block if borrow else block.copy() for block in frames.blocks_of(value)]
        return _side_by_side(blocks, date1904)
    if hasattr(type(value), "toarray"):  # SciPy's sparse matrices
        _check_shape(value.shape)  # type: ignore[attr-defined]
        return _of_numpy(value.toarray(), date1904)  # type: ignore[attr-defined]
    if hasattr(type(value), "__array__"):
        return from_python(np.asarray(value), date1904, borrow=borrow)
    return _scalar(value, date1904)


def _scalar(value: object, date1904: bool) -> Scalar:
    if type(value) is int or type(value) is float:
        return _number(value)
    if value is None or type(value) is bool or type(value) is str:
        return value
    if isinstance(value, ExcelError):  # a copy, since the engine notes on it where it was met
        if value.code not in ERROR_NUMBERS:
            raise PylambdaError(f"{value.code!r} is none of Excel's errors")
        error = ExcelError(value.code, value.why or ("" if value.span else "it is in the input"))
        error.span, error.cell = value.span, value.cell
        return error
    if type(value).__name__ in _MISSING_TYPES:
        return None
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return _serial(value, date1904)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _number(_serials(np.array(value), date1904).item())
    if isinstance(value, str):
        return str.__str__(value)  # the text itself, even of an Enum
    if isinstance(value, bytes):
        return _decoded(value)
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, numbers.Real | Decimal):
        return _number(value)
    if isinstance(value, HoldsFunction):
        return value._as_value()
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return _scalar(value[()], date1904)
    raise PylambdaError(f"a cell cannot hold a value of type {type(value).__name__}{_hint(value)}")


def _hint(value: object) -> str:
    if type(value).__name__ == "LazyFrame":
        return "; call collect() first"
    if isinstance(value, list | tuple | np.ndarray):
        return "; a formula takes at most 2 dimensions"
    if callable(value):
        return "; write the function as a LAMBDA"
    return "; pass its values as a list" if isinstance(value, Iterable) else ""


def _number(value: Any) -> float | ExcelError | None:
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    except ValueError:  # a signalling NaN
        return None
    if math.isfinite(number):
        return number
    return None if math.isnan(number) else ExcelError(NUM, _INFINITE)


def _decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        raise PylambdaError("these bytes are not UTF-8; decode them to text first") from None


def _serial(value: dt.date | dt.time | dt.timedelta, date1904: bool) -> float:
    """Days, as Excel counts them. It has no time zones, so the clock time stands."""
    if isinstance(value, dt.timedelta):
        return value.total_seconds() / SECONDS_A_DAY
    days = seconds = 0.0
    if isinstance(value, dt.date):
        days = _without_leap_day(value.toordinal() - _ORIGINS[date1904].toordinal(), date1904)
    if isinstance(value, dt.datetime | dt.time):
        seconds = value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    return (days * SECONDS_A_DAY + seconds) / SECONDS_A_DAY


def _serials(moments: Plane, date1904: bool) -> Plane:
    """`_serial` for NumPy's dates and durations, with NaN for NaT."""
    if moments.dtype.kind == "m":
        if np.datetime_data(moments.dtype)[0] in ("Y", "M"):
            raise PylambdaError("a duration in months or years is no fixed number of days")
        return np.asarray(moments.astype("timedelta64[us]") / _DAY)
    days = (moments.astype("datetime64[us]") - np.datetime64(_ORIGINS[date1904])) / _DAY
    return np.asarray(_without_leap_day(days, date1904))


def _without_leap_day(days: Any, date1904: bool) -> Any:
    """Excel counts a 29 February 1900 that never was, so earlier dates are a day lower."""
    return days if date1904 else days - (days < _FIRST_OF_MARCH_1900)


def _side_by_side(blocks: Sequence[Plane], date1904: bool) -> Array:
    arrays = [_of_numpy(block, date1904) for block in blocks]
    return arrays[0] if len(arrays) == 1 else combine(arrays, np.hstack)


def _of_numpy(plane: Plane, date1904: bool) -> Array:
    if plane.dtype.names:
        if plane.ndim > 1:
            raise PylambdaError("an array of records must have one dimension")
        return _side_by_side([plane[name] for name in plane.dtype.names], date1904)
    if type(plane) is not np.ndarray and isinstance(plane, np.ma.MaskedArray):
        hidden = np.ma.getmaskarray(plane).reshape(len(plane), -1)
        shown = plane.filled(0) if plane.dtype.kind == "O" else plane.data
        return choose(hidden, Array.of_scalar(None), _of_numpy(shown, date1904))
    plane = np.asarray(plane).reshape(len(plane), -1)
    letter = plane.dtype.kind
    if letter in "Mm":
        return _finite(Array(_serials(plane, date1904)))
    if letter in "OTS":
        return _of_cells(plane.ravel().tolist(), plane.shape, date1904)
    if letter not in "biufU":
        raise PylambdaError(f"a formula cannot take an array of {plane.dtype}")
    if not plane.dtype.isnative:
        plane = plane.astype(plane.dtype.newbyteorder("="))
    if letter == "f" and plane.itemsize > 8:
        with np.errstate(over="ignore"):
            plane = plane.astype(np.float64)
    return _finite(of_plane(plane)) if letter == "f" else of_plane(plane)


def _finite(array: Array) -> Array:
    """NaN as a blank, and infinity as #NUM!."""
    data = array.data
    if data.dtype.kind != "f" or np.count_nonzero(finite := np.isfinite(data)) == data.size:
        return array
    odd = np.flatnonzero(~finite)
    data, kinds = data.flatten(), array.kinds.flatten()
    infinite = np.count_nonzero(np.isinf(data[odd]))
    data[odd], kinds[odd] = 0.0, BLANK
    blanked = Array.of_planes(data.reshape(array.shape), kinds.reshape(array.shape), array.pool)
    return fail_where(np.isinf(array.data), blanked, NUM, _INFINITE) if infinite else blanked


def _of_cells(cells: list[Any], shape: tuple[int, ...], date1904: bool) -> Array:
    types = list(map(type, cells))
    try:
        if types[0] in (str, float, int) and types.count(types[0]) == len(types):
            if types[0] is str:
                return Array(np.arange(len(cells)).reshape(shape), TEXT, Pool.of_texts(cells))
            return _finite(Array(np.fromiter(cells, np.float64, len(cells)).reshape(shape)))
        objects, kinds = np.fromiter(cells, object, len(cells)), kinds_of(types, _READY)
        others = np.flatnonzero(kinds == FUNCTION)
        if len(others):
            converted = _scalars(objects[others].tolist(), date1904)
            objects[others] = np.fromiter(converted, object, len(others))
            kinds[others] = kinds_of(list(map(type, converted)))
        return _finite(Array.of_objects(objects, kinds, shape))
    except OverflowError:  # an integer beyond the floats
        return Array.of_cells([_scalar(cell, date1904) for cell in cells], shape)


def _scalars(cells: list[Any], date1904: bool) -> list[Scalar]:
    """Errors that are alike become one, so that each later step deals with it once."""
    if {*map(type, cells)} != {ExcelError}:
        return [_scalar(cell, date1904) for cell in cells]
    keys = [(cell.code, cell.why, id(cell.span), cell.cell) for cell in cells]
    errors = {key: _scalar(cell, date1904) for key, cell in dict(zip(keys, cells)).items()}
    return [errors[key] for key in keys]


def _is_row(kind: type) -> bool:
    return kind not in _READY and (
        (issubclass(kind, Sequence) and not issubclass(kind, str | bytes))
        or (hasattr(kind, "__array__") and hasattr(kind, "__len__"))
    )


def _of_sequence(items: Sequence[Any], date1904: bool) -> Array:
    _check_shape((len(items),))
    if not _is_row(type(items[0])) or getattr(items[0], "ndim", 1) == 0:
        return _of_cells(list(items), (len(items), 1), date1904)
    shape = len(items), len(items[0])
    _check_shape(shape)
    if not all(map(_is_row, set(map(type, items)))) or len(set(map(len, items))) > 1:
        raise PylambdaError("the rows of a table must all be lists of the same length")
    return _of_cells(list(chain.from_iterable(items)), shape, date1904)


def _check_shape(shape: Sequence[int]) -> None:
    if len(shape) > 2:
        raise PylambdaError(f"this has {len(shape)} dimensions; a formula takes at most 2")
    rows, columns = (*shape, 1)[:2]
    if not rows * columns:
        raise PylambdaError("this is empty, and Excel has no arrays without cells")
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise PylambdaError(
            f"{rows:,} x {columns:,} is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells; pass it in parts"
        )


def to_python(value: Scalar | Array) -> Any:
    """A single value as it is, or a new two-dimensional array."""
    if type(value) is Array:
        if value.data.size == 1:
            return to_python(value.cell(0))
        if value.kind == NUMBER:
            return np.add(value.data, 0.0, order="C")  # a copy, in which -0 has become 0
        if value.kind == LOGICAL:
            return value.data.copy()
        return value.objects()
    return value + 0.0 if type(value) is float else value
