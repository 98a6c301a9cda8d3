"""XLOOKUP, XMATCH, MATCH, VLOOKUP, HLOOKUP and LOOKUP."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Final

import numpy as np

from pylambda.functions import wildcards
from pylambda.functions.arrays.access import Addressed, Grid, Unread, as_grid, cells_at, used_cells
from pylambda.functions.arrays.slicing import column_of
from pylambda.functions.kinds import ONE, Batched, Cells, Flag, Int, Kind, Mode, Nums, each
from pylambda.functions.lookup.indexing import cell_at, part_at, parts_at
from pylambda.functions.lookup.searching import (
    EXACT,
    LARGER,
    SMALLER,
    find,
    find_by_halving,
    find_last_not_above,
    find_last_not_below,
    find_patterns,
    finder_of,
)
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.text.patterns import regex_test
from pylambda.values.arrays import Array, Indexes, choose, fail_where
from pylambda.values.batches import Ragged, Unbatchable, Value, each_group, lanes_of
from pylambda.values.coercion import as_array, dereference, to_number
from pylambda.values.errors import NA, REF, VALUE, ExcelError, Fault
from pylambda.values.references import Ref
from pylambda.values.scalars import BLANK, ERROR, FUNCTION, OMITTED, TEXT, Scalar

_REGEX: Final = 3
_BAD_KEY: Final = -2  # in place of a position, where the key is an error
_NOT_FOUND: Final = "the value was not found"


def _older_table(value: Value) -> Grid:
    if type(value) is str:
        raise Fault(VALUE, "text was given where a table belongs")
    if type(value) is Array and value.scalar and value.origin is None and value.has(TEXT):
        raise Unbatchable
    return as_grid(value)


def _match_type(value: Scalar) -> float:
    try:
        return to_number(value)
    except Fault:
        raise Fault(REF, "the match type is not a number") from None


MatchType = Annotated[float, each("number", _match_type)]
OlderTable = Annotated[Grid, Kind("array", Mode.STACK, _older_table)]


def _line(grid: Grid, keys: Array | None, error: str) -> Array:
    """The cells to search. Of the blanks past a sheet's data, one is enough to be found."""
    if grid.rows > 1 and grid.columns > 1:
        raise Fault(error, "the cells to search must be one row or one column")
    if isinstance(grid, Ref) and keys is not None and keys.has(BLANK):
        used = grid.used()
        rows, columns = min(used.rows + 1, grid.rows), min(used.columns + 1, grid.columns)
        return grid.part(0, 0, rows, columns).read()
    return used_cells(grid)


def _regex(pattern: str) -> Callable[[str], object]:
    return lambda text: regex_test(text, pattern)


def _search(keys: Array, grid: Grid, mode: int, order: int) -> Indexes:
    """As XMATCH and XLOOKUP do."""
    if not SMALLER <= mode <= _REGEX or order not in (1, -1, 2, -2):
        raise Fault(VALUE, "a match mode is from -1 to 3, and a search mode is 1, -1, 2 or -2")
    line = _line(grid, keys, VALUE)
    if abs(order) == 2:
        if mode > LARGER:
            raise Fault(VALUE, "a binary search cannot match patterns")
        return find_by_halving(keys, line, mode, order < 0)
    if mode > LARGER:
        return find_patterns(keys, line, order < 0, _regex if mode == _REGEX else None)
    return find(keys, line, mode, order < 0)


def _older_search(keys: Array, line: Array, direction: float) -> Indexes:
    """As MATCH does: exactly for 0, else in cells that ascend (positive) or descend."""
    if direction:
        return (find_last_not_above if direction > 0 else find_last_not_below)(keys, line)
    found = find_patterns(keys, line, False, None)
    return np.where(keys.where(BLANK), -1, found) if keys.has(BLANK) else found


def _one_search(key: Any, grid: Any, mode: Any, order: Any, older: bool = False) -> int | None:
    """The cheap way for one plain key and a plain line, or None. MATCH is of the `older` kind."""
    if type(key) is Ref and key.is_cell:
        key = key.value()
    if type(key) is not float and type(key) is not str and type(key) is not bool:
        return None
    if type(grid) is Ref and (grid.top == grid.bottom or grid.left == grid.right):
        grid = grid.used().read()
    if type(grid) is not Array or (finder := grid.cached(finder_of)) is None:
        return None
    if type(order) is float and order == -1:
        return finder.last_equal(key) if mode is OMITTED or mode == EXACT else None
    if order is not OMITTED and order != 1:
        if order != 2 or type(key) is not float or mode not in (EXACT, SMALLER, LARGER):
            return None
        return finder.by_halving(key, mode)
    if mode is OMITTED or mode == EXACT:
        is_pattern = older and type(key) is str and wildcards.has_wildcards(key)
        return None if is_pattern else finder.first_equal(key)
    if type(key) is float and mode in (SMALLER, LARGER):
        return finder.nearest(key, mode == LARGER, not older)
    return None


def position_of(at: int | None) -> Value | None:
    """MATCH's result for a position counted from 0."""
    if at is None:
        return None
    return at + 1.0 if at >= 0 else ExcelError(NA, _NOT_FOUND)


def _positions(found: Indexes) -> Array:
    return fail_where(found < 0, found + 1.0, NA, _NOT_FOUND)


def _xmatch_quickly(
    key: Any, array: Any, mode: Any = OMITTED, order: Any = OMITTED
) -> Value | None:
    return position_of(_one_search(key, array, mode, order))


@builtin("XMATCH", XLFN, quick=_xmatch_quickly)
def xmatch(value: Cells, array: Unread, match_mode: Int = EXACT, search_mode: Int = 1) -> Cells:
    return _positions(_search(value, array, match_mode, search_mode))


def _match_quickly(key: Any, array: Any, direction: Any = 1.0) -> Value | None:
    if (type(direction) is not float and type(direction) is not bool) or direction < 0:
        return None
    return position_of(_one_search(key, array, SMALLER if direction else EXACT, OMITTED, True))


@builtin("MATCH", quick=_match_quickly)
def match(value: Cells, array: OlderTable, match_type: MatchType = 1.0) -> Cells:
    return _positions(_older_search(value, _line(array, None, NA), match_type))


def _runs_down(searched: Grid, results: Grid) -> bool:
    """Whether XLOOKUP picks a row of `results` rather than a column."""
    if searched.columns == 1 and searched.rows == results.rows:
        return True
    if searched.rows == 1 and searched.columns == results.columns:
        return False
    raise Fault(VALUE, "the results must be as long as the row or column that is searched")


def _otherwise(if_not_found: Value) -> Value:
    return ExcelError(NA, _NOT_FOUND) if if_not_found is OMITTED else if_not_found


def _xlookup_quickly(
    key: Any,
    searched: Any,
    results: Any,
    otherwise: Any = OMITTED,
    mode: Any = OMITTED,
    order: Any = OMITTED,
) -> Value | None:
    if type(results) is not Ref and (type(results) is not Array or results.data.ndim > 2):
        return None
    at = _one_search(key, searched, mode, order)
    if at is None or type(otherwise) is Ragged:
        return None
    if type(results) is type(searched) is Array and results.data.shape == searched.data.shape:
        return results.cell(at) if at >= 0 else _otherwise(otherwise)
    try:
        return _picked(results, at, _runs_down(searched, results), otherwise)
    except Fault:
        return None


def _picked(results: Grid, at: int, down: bool, otherwise: Value) -> Value:
    if at < 0:
        return _otherwise(otherwise)
    return part_at(results, at + 1, 0) if down else part_at(results, 0, at + 1)


def _xlookup_one_key(arguments: list[Any]) -> Value | None:
    """For one key in each lane, the result is a whole row or column, and stays a reference."""
    key, *grids, otherwise, mode, order = [*arguments, OMITTED, OMITTED, OMITTED][:6]
    key = dereference(key)
    modes = [usual if m is OMITTED else dereference(m) for m, usual in ((mode, 0.0), (order, 1.0))]
    if (type(key) is Array and not key.scalar) or Array in map(type, modes):
        return None
    if type(key) is ExcelError:
        return key
    if any(type(grid) is Array and grid.scalar and grid.has(ERROR) for grid in grids):
        raise Unbatchable
    keys = as_array(key)
    if keys.has(FUNCTION):
        return None
    try:
        searched, results = map(as_grid, grids)
        mode, order = [int(to_number(each)) for each in modes]  # type: ignore[arg-type]
        down = _runs_down(searched, results)
        found = _search(keys, searched, mode, order)
    except Fault:
        return None  # the body gives the same error, after those of the keys
    if found.ndim == 2:
        return _picked(results, found.item(), down, otherwise)
    return _picked_in_lanes(results, found, down, keys, otherwise)


def _picked_in_lanes(
    results: Grid, found: Indexes, down: bool, keys: Array, otherwise: Value
) -> Value:
    if keys.has(ERROR):
        found = np.where(keys.where(ERROR), _BAD_KEY, found)
    if found.min() >= 0:
        return parts_at(results, found, None) if down else parts_at(results, None, found)

    def pick(values: list[Any]) -> Value:
        positions, grid, fallback, key = values
        at = as_array(positions).data.astype(np.intp)
        if at.item(0) == _BAD_KEY:
            return key  # type: ignore[no-any-return]
        if at.item(0) < 0 or at.ndim == 2:
            return _picked(as_grid(grid), at.item(0), down, fallback)
        return parts_at(grid, at, None) if down else parts_at(grid, None, at)

    values = [Array(found * 1.0).flagged(True), results, otherwise, keys.as_scalar()]
    return each_group(pick, values, [np.minimum(found, 0)[..., 0, 0] + 2])


@builtin("XLOOKUP", XLFN, quick=_xlookup_quickly, shortcut=_xlookup_one_key)
def xlookup(
    value: Cells,
    lookup_array: Unread,
    return_array: Addressed,
    if_not_found: Batched = OMITTED,
    match_mode: Int = EXACT,
    search_mode: Int = 1,
) -> Array:
    """For an array of values, each gets the first cell of its row or column."""
    down = _runs_down(lookup_array, return_array)
    found = _search(value, lookup_array, match_mode, search_mode)
    cells = _cells_along(return_array, found, np.zeros((1, 1), np.intp), down)
    if found.min() >= 0:
        return cells
    fallback = as_array(_otherwise(if_not_found))
    if fallback.shape[-2:] != value.shape[-2:]:
        fallback = fallback[..., :1, :1]
    return choose(found < 0, fallback, cells)


def _cells_along(grid: Grid, found: Indexes, across: Indexes, down: bool) -> Array:
    along = np.maximum(found, 0)
    return cells_at(grid, along, across) if down else cells_at(grid, across, along)


def _first_row(table: Array) -> Array:
    return table[..., :1, :]


def _edge(table: Grid, down: bool) -> Array:
    """The first column or row, as the same object each time, so that its indexes are kept."""
    cells = used_cells(table)
    return column_of(cells, 0) if down else cells.cached(_first_row)


def _table_lookup(keys: Array, table: Grid, lines: Any, approximate: bool, down: bool) -> Array:
    found = _older_search(keys, _edge(table, down), approximate)
    count = table.columns if down else table.rows
    cells = _cells_along(table, found, (lines - 1).clip(0, count - 1).astype(np.intp), down)
    cells = fail_where(lines >= count + 1, cells, REF, f"the index is more than {count}")
    cells = fail_where(lines < 1, cells, VALUE, "the index is less than 1")
    return fail_where(found < 0, cells, NA, _NOT_FOUND)


def _table_lookup_quickly(
    down: bool, key: Any, table: Any, line: Any, approximate: Any = True
) -> Value | None:
    if type(table) not in (Array, Ref) or type(line) is not float:
        return None
    if type(approximate) not in (bool, float) or (type(table) is Array and table.data.ndim > 2):
        return None
    if not 1 <= line <= (table.columns if down else table.rows):
        return None
    at = _one_search(key, _edge(table, down), SMALLER if approximate else EXACT, OMITTED, True)
    if at is None or at < 0:
        return position_of(at)
    row, column = (at + 1, int(line)) if down else (int(line), at + 1)
    return dereference(part_at(table, row, column))


@builtin("VLOOKUP", quick=partial(_table_lookup_quickly, True))
def vlookup(value: Cells, table: OlderTable, column: Nums, approximate: Flag = True) -> Cells:
    return _table_lookup(value, table, column, approximate, True)


@builtin("HLOOKUP", quick=partial(_table_lookup_quickly, False))
def hlookup(value: Cells, table: OlderTable, row: Nums, approximate: Flag = True) -> Cells:
    return _table_lookup(value, table, row, approximate, False)


def _lookup_quickly(key: Any, array: Any, results: Any = OMITTED) -> Value | None:
    if (
        type(results) is not type(array)
        or (at := _one_search(key, array, SMALLER, OMITTED, True)) is None
    ):
        return None
    if (
        at < 0
        or lanes_of(results)
        or (results.rows, results.columns) != (array.rows, array.columns)
    ):
        return None
    return cell_at(True, results, at + 1.0)


@builtin("LOOKUP", quick=_lookup_quickly)
def lookup(value: Cells, array: Unread, results: Unread | None = None) -> Cells:
    down = array.rows >= array.columns
    if results is None:
        last = ONE * (array.columns if down else array.rows)
        return _table_lookup(value, array, last, True, down)
    if results.rows > 1 and results.columns > 1:
        raise Fault(NA, "the results must be one row or one column")
    found = _older_search(value, _edge(array, down), 1)
    if not isinstance(results, Ref):  # a range that is too short is read on past its end
        found = np.where(found < results.rows * results.columns, found, -1)
    cells = _cells_along(results, found, np.zeros((1, 1), np.intp), results.rows > 1)
    return fail_where(found < 0, cells, NA, _NOT_FOUND)
