"""The arguments of GROUPBY and PIVOTBY, and the tables that they lay out."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from pylambda.functions.arrays.access import COLUMNS, ROWS
from pylambda.functions.arrays.slicing import column_of
from pylambda.functions.arrays.stacking import stack
from pylambda.functions.grouping.groups import Axis, Groups, Measure
from pylambda.functions.kinds import Int, Plain, Table
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Array, combine
from pylambda.values.coercion import as_array, to_logicals, to_number, to_text
from pylambda.values.errors import CALC, VALUE, ExcelError, Fault
from pylambda.values.limits import reserve
from pylambda.values.scalars import OMITTED, Function
from pylambda.values.shapes import padded

# What a function's second argument holds: PIVOTBY's `relative_to`.
_COLUMN, _ROW, _ALL, _PARENT_COLUMN, _PARENT_ROW = range(5)
_NOTHING: Final = ""


class _Source:
    """The rows to sum up, with their headers taken off and the filter applied."""

    def __init__(self, values: Array, headers: int | None, keep: Array | None) -> None:
        if headers is None:
            first, second = [*values[:2, :1].cells(), None][:2]
            headers = int(type(first) is str and type(second) is float)
        if not 0 <= headers <= 3:
            raise Fault(VALUE, "field_headers is 0, 1, 2 or 3")
        self.shows_headers = headers >= 2
        self._skipped = headers % 2
        self._height = values.rows
        self.rows = np.arange(self._skipped, values.rows)
        if keep is not None:
            if keep.columns > 1 or keep.rows not in (values.rows, len(self.rows)):
                raise Fault(VALUE, "the filter must be one column as tall as the fields")
            truth = to_logicals(keep[keep.rows - len(self.rows) :]) if len(self.rows) else keep
            if error := truth.first_error():
                raise Fault(error)
            self.rows = self.rows[truth.data[: len(self.rows), 0] != 0]
        if not len(self.rows):
            raise Fault(CALC if keep is None else VALUE, "there are no rows to sum up")

    def data(self, table: Array) -> Array:
        if table.rows != self._height:
            raise Fault(VALUE, "the fields and the values must be equally tall")
        return table[self.rows]

    def headers(self, table: Array, word: str) -> Array:
        if self._skipped:
            return table[:1]
        return Array.of_rows([[f"{word} {at + 1}" for at in range(table.columns)]])

    def axis(self, fields: Array | None, total_depth: int) -> Axis:
        return Axis(None if fields is None else self.data(fields), len(self.rows), total_depth)

    def measures(self, values: Array, functions: Array) -> list[list[Measure]]:
        """A row of measures for each row of functions."""
        if error := functions.first_error():
            raise Fault(error)
        cells = functions.cells()
        if min(functions.shape) > 1 or not all(isinstance(cell, Function) for cell in cells):
            raise Fault(VALUE, "a LAMBDA, or one row or column of them, belongs here")
        width = max(values.columns, functions.columns)
        if {values.columns, functions.columns} - {1, width}:
            raise Fault(VALUE, "there must be one function for each column of values")
        data, headers = self.data(values), self.headers(values, "Value")
        columns = [at % values.columns for at in range(width)]
        return [
            [Measure(column_of(data, at), f, column_of(headers, at)) for at, f in zip(columns, row)]
            for row in functions.broadcast((functions.rows, width)).objects().tolist()
        ]


def _numbers(order: Array | None) -> list[int]:
    return [] if order is None else [int(to_number(cell)) for cell in order.cells()]


def _crossed(rows: Groups, columns: Groups) -> Groups:
    return rows if columns.count == 1 else rows.split(columns.of_row, columns.count)


def _wholes(down: Axis, row: int, across: Axis, column: int, relative_to: int) -> Groups:
    row, column = {
        _COLUMN: (0, column),
        _ROW: (row, 0),
        _ALL: (0, 0),
        _PARENT_COLUMN: (row, max(column - 1, 0)),
        _PARENT_ROW: (max(row - 1, 0), column),
    }[relative_to]
    return _crossed(down.levels[row], across.levels[column])


def _body(down: Axis, across: Axis, measures: list[list[Measure]], relative_to: int) -> Array:
    """Each pair of slots has a block of cells, one for each measure."""
    height, width = len(measures), len(measures[0])
    reserve((down.size * height, across.size * width))
    pieces = [Array.of_scalar(_NOTHING)[0]]
    sources = np.zeros((down.size, height, across.size, width), np.intp)
    done = 1
    for row in down.shown:
        for column in across.shown:
            groups = _crossed(down.levels[row], across.levels[column])
            wholes = _wholes(down, row, across, column, relative_to)
            tops, lefts = (
                down.slots(row, groups.first_rows),
                across.slots(column, groups.first_rows),
            )
            for below, beside in np.ndindex(height, width):
                pieces.append(measures[below][beside].over(groups, wholes))
                sources[tops, below, lefts, beside] = np.arange(done, done + groups.count)
                done += groups.count
    return combine(pieces, np.concatenate)[sources.reshape(down.size * height, -1)]


def _repeated(column: Array, times: int) -> Array:
    return column.rearranged(lambda plane: plane.repeat(times, 0))


def _tiled(column: Array, times: int) -> Array:
    return column.rearranged(lambda plane: np.tile(plane, (times, 1)))


def _function_labels(measures: Sequence[Measure]) -> Array:
    return Array.of_rows([[measure.label] for measure in measures])


def _table(
    down: Axis,
    across: Axis,
    measures: list[list[Measure]],
    functions: Array,
    relative_to: int,
    headers: tuple[Array | None, str | None] | None,
) -> Array:
    """`headers`, if they are shown, are those of the row fields and a title for the columns."""
    body = _body(down, across, measures, relative_to)
    left = [_repeated(labels, len(measures)) for labels in down.labels()]
    if functions.rows > 1:
        left.append(_tiled(_function_labels([row[0] for row in measures]), down.size))
    top = [_repeated(labels, len(measures[0])) for labels in across.labels()]
    if functions.columns > 1:
        top.append(_tiled(_function_labels(measures[0]), across.size))
    if headers is not None:
        if headers[1] is not None:
            top.insert(0, padded(Array.of_scalar(headers[1]), body.columns, 1, _NOTHING))
        top.append(_tiled(stack([measure.header for measure in measures[0]], ROWS), across.size))
    right = stack([*[line.transposed() for line in top], body], ROWS)
    if not left:
        return right
    corner = [Array.filled(_NOTHING, (1, len(left)))] * len(top)
    if headers is not None and headers[0] is not None:
        corner[-1] = padded(headers[0], 1, len(left), _NOTHING)
    return stack([stack([*corner, stack(left, COLUMNS)], ROWS), right], COLUMNS)


@builtin("GROUPBY", XLFN, calls_back=True)
def group_by(
    row_fields: Table,
    values: Table,
    function: Table,
    field_headers: Int | None = None,
    total_depth: Int = 1,
    sort_order: Table | None = None,
    filter_array: Table | None = None,
    field_relationship: Int = 0,
) -> Array:
    if field_relationship not in (0, 1) or (field_relationship and abs(total_depth) > 1):
        raise Fault(VALUE, "field_relationship is 0, or 1 where there are no subtotals")
    source = _Source(values, field_headers, filter_array)
    measures = source.measures(values, function)
    down = source.axis(row_fields, total_depth)
    down.sort(_numbers(sort_order), measures[0], not field_relationship)
    headers = (source.headers(row_fields, "Row Field"), None) if source.shows_headers else None
    return _table(down, source.axis(None, 0), measures, function, _ALL, headers)


def _fields(fields: Plain) -> Array | None:
    if type(fields) is ExcelError:
        raise Fault(fields)
    return None if fields is OMITTED else as_array(fields)


@builtin("PIVOTBY", XLFN, calls_back=True)
def pivot_by(
    row_fields: Plain,
    col_fields: Plain,
    values: Table,
    function: Table,
    field_headers: Int | None = None,
    row_total_depth: Int = 1,
    row_sort_order: Table | None = None,
    col_total_depth: Int = 1,
    col_sort_order: Table | None = None,
    filter_array: Table | None = None,
    relative_to: Int = _COLUMN,
) -> Array:
    rows, columns = _fields(row_fields), _fields(col_fields)
    if (rows is None and columns is None) or not _COLUMN <= relative_to <= _PARENT_ROW:
        raise Fault(VALUE, "PIVOTBY needs row or column fields, and relative_to from 0 to 4")
    source = _Source(values, field_headers, filter_array)
    measures = source.measures(values, function)
    down, across = source.axis(rows, row_total_depth), source.axis(columns, col_total_depth)
    down.sort(_numbers(row_sort_order), measures[0], True)
    across.sort(_numbers(col_sort_order), measures[0], True)
    headers = None
    if source.shows_headers:
        names = source.headers(columns, "Column Field").cells() if columns else []
        title = ", ".join(map(to_text, names)) if names else None
        headers = rows and source.headers(rows, "Row Field"), title
    return _table(down, across, measures, function, relative_to, headers)
