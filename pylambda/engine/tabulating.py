"""A lookup that a loop makes again and again in the same table."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Final

from pylambda.engine.steps import BuiltinCall
from pylambda.functions.arrays.access import used_cells
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.references import Ref
from pylambda.values.scalars import NUMBER

# Of their first argument, they look only at how it compares with the cells of their second.
TABULATED: Final = frozenset({"HLOOKUP", "LOOKUP", "MATCH", "VLOOKUP", "XLOOKUP", "XMATCH"})
_MOST_CELLS: Final = 2000


def tabulated(call: BuiltinCall, others: list[Value], is_read: bool) -> Callable[[Value], Value]:
    """The call as a function of its key. It is made once for all keys that compare alike."""
    numbers: list[float] | None = None
    results: dict[object, Value] = {}

    def look_up(key: Value) -> Value:
        if type(key) is float and numbers is not None:
            place: object = bisect_left(numbers, key) + bisect_right(numbers, key)
        elif type(key) is str:
            place = key
        else:
            return in_full(key)
        if place not in results:
            results[place] = in_full(key)
        return results[place]

    def in_full(key: Value) -> Value:
        nonlocal numbers
        if numbers is None and type(key) is float:
            numbers = _numbers_in(others[0])
        result = call.apply([key, *others], 0)
        return result.value() if is_read and type(result) is Ref and result.is_cell else result

    return look_up


def _numbers_in(table: Value) -> list[float] | None:
    if type(table) is not Array and type(table) is not Ref:
        return None
    if table.rows * table.columns > _MOST_CELLS:
        return None
    cells = used_cells(table)
    return sorted({0.0, *cells.data[cells.where(NUMBER)].tolist()})
