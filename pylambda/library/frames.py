"""pandas and Polars objects: their values going in, and results going back."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from pylambda.exceptions import PylambdaError
from pylambda.values.arrays import Plane
from pylambda.values.coercion import number_to_text
from pylambda.values.errors import NA, ExcelError

type _Dtypes = dict[type | None, Any]  # by the one type of a column's cells


def is_frame(value: object) -> bool:
    """Whether it is a frame or a column of either package. Neither is imported to find out."""
    if _is_polars(value):
        return True
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(
        value,
        pandas.DataFrame | pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray,
    )


def _is_polars(value: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(value, polars.DataFrame | polars.Series)


def blocks_of(frame: Any) -> list[Plane]:
    """Its values, as NumPy arrays that stand side by side."""
    is_table = len(frame.shape) == 2
    if _is_polars(frame):
        return list(map(_polars_values, frame.get_columns() if is_table else [frame]))
    if not is_table:
        return [_pandas_values(frame)]
    if all(isinstance(each, np.dtype) and each.kind in "iuf" for each in frame.dtypes):
        return [frame.to_numpy(np.float64)]
    return [_pandas_values(column) for _, column in frame.items()]


def _pandas_values(column: Any) -> Any:
    pandas, dtype = sys.modules["pandas"], column.dtype
    if isinstance(dtype, np.dtype):
        return column.to_numpy()
    values = getattr(column, "array", column)
    if isinstance(dtype, pandas.CategoricalDtype) and len(dtype.categories):
        return np.ma.array(_pandas_values(dtype.categories)[values.codes], mask=values.codes < 0)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return values.tz_localize(None).to_numpy()
    if isinstance(dtype, pandas.PeriodDtype):
        return values.to_timestamp().to_numpy()
    if isinstance(dtype, pandas.IntervalDtype):  # the bins of `pandas.cut`
        return np.ma.array([*map(str, values)], mask=values.isna())
    if dtype.kind in "iuf":
        return values.to_numpy(np.float64, na_value=np.nan)
    return values.to_numpy(object, na_value=None)


def _polars_values(column: Any) -> Any:
    if getattr(column.dtype, "time_zone", None):
        column = column.dt.replace_time_zone(None)
    elif column.dtype.is_integer():  # NumPy has nothing for the widest ones
        column = column.cast(float)
    elif column.dtype.is_nested():
        raise PylambdaError(f"a cell cannot hold a {column.dtype}, as column {column.name!r} does")
    return column.to_numpy()


def to_pandas(result: object, *, headers: bool | Sequence[str], index: object = None) -> Any:
    """A result as a pandas frame.

    `headers` is True if its first row has the columns' names, False if it has none, or the names.
    """
    pandas = _imported("pandas")
    names, columns = _named_columns(result, headers)
    if index is not None and np.shape(index)[0] != len(columns[0]):  # type: ignore[call-overload]
        raise PylambdaError(f"the index does not fit the result's {len(columns[0]):,} rows")
    dtypes: _Dtypes = {float: "float64", str: None, bool: "boolean", None: object}
    series = [
        cells if isinstance(cells, np.ndarray) else pandas.Series(cells, dtype=dtypes[_type(cells)])
        for cells in columns
    ]
    frame = pandas.DataFrame(dict(enumerate(series)))
    frame = frame if names is None else frame.set_axis(names, axis=1)
    return frame if index is None else frame.set_axis(index)


def to_polars(result: object, *, headers: bool | Sequence[str]) -> Any:
    """A result as a Polars frame. `headers` is as for `to_pandas`."""
    polars = _imported("polars")
    names, columns = _named_columns(result, headers)
    names = names or [f"column_{number}" for number in range(len(columns))]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise PylambdaError(f"Polars cannot have two columns named {repeated[0]!r}")
    dtypes: _Dtypes = {float: float, str: str, bool: bool, None: polars.Object}
    return polars.DataFrame({
        name: polars.Series(cells, dtype=dtypes[_type(cells)] if type(cells) is list else None)
        for name, cells in zip(names, columns)
    })  # fmt: skip


def _imported(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError:
        raise PylambdaError(f"this needs {package}: pip install {package}") from None


def _named_columns(
    result: object, headers: bool | Sequence[str]
) -> tuple[list[str] | None, list[Any]]:
    if isinstance(result, ExcelError):
        raise PylambdaError(f"the result is {result}, not a table: {result.reason}")
    table = result if isinstance(result, np.ndarray) else np.array(result, object)
    if table.ndim > 2 or not table.size:
        raise PylambdaError(f"an array of shape {table.shape} is not a table")
    table = table.reshape(len(table) if table.ndim else 1, -1)
    names = None
    if headers is True:
        names, table = [_as_header(cell) for cell in table[0].tolist()], table[1:]
    elif headers is not False:
        names = [headers] if isinstance(headers, str) else list(headers)
        if len(names) != table.shape[1]:
            raise PylambdaError(f"{len(names)} headers do not fit {table.shape[1]} columns")
    return names, [_column(cells) for cells in table.T]


def _as_header(cell: object) -> str:
    if type(cell) is float:
        return number_to_text(cell)
    return "" if cell is None else str(cell).upper() if type(cell) is bool else str(cell)


def _column(cells: Plane) -> Plane | list[Any]:
    """A copy. Where the rest is of one type, Excel's marks for "no value" become None."""
    if cells.dtype != object:
        return cells.copy()
    given: list[Any] = cells.tolist()
    kept = [None if type(cell) is ExcelError and cell.code == NA else cell for cell in given]
    if _type(kept) is None:
        kept = [None if cell == "" else cell for cell in kept]
    if _type(kept) is bool and None not in kept:
        return np.array(kept)
    return given if _type(kept) is None else kept


def _type(cells: list[Any]) -> type | None:
    """The one type of the cells that are not None, if there is one."""
    types = set(map(type, cells)) - {type(None)} or {float}
    return types.pop() if len(types) == 1 and types <= {float, str, bool} else None
