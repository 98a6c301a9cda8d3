"""Criteria over a range that grows from lane to lane, as in `COUNTIF(TAKE(keys, i), key)`.

That is the tallest of the ranges, with one more condition: the row is within the lane's height.
"""

from typing import Any, Final

import numpy as np

from pylambda.functions.criteria.conditions import UP_TO, Criteria, criteria_of
from pylambda.functions.lifting import checked
from pylambda.functions.registry import declared
from pylambda.values.arrays import Array, Indexes
from pylambda.values.batches import Ragged, Value
from pylambda.values.coercion import as_array, is_single
from pylambda.values.errors import Fault
from pylambda.values.limits import BATCH_CELLS
from pylambda.values.references import Ref
from pylambda.values.scalars import OMITTED
from pylambda.values.windows import Beginnings

# With a second inequality every lane tests every cell, and beyond this a call for each is quicker.
_MOST_SCANNED: Final = 3000


def _in_plural(name: str, arguments: list[Value]) -> tuple[str, list[Value], list[Value]]:
    """The same call of COUNTIFS or its kin: that name, any target, and the ranges and criteria."""
    if name == "COUNTBLANK":
        return "COUNTIFS", [], [arguments[0], ""]
    if name.startswith("COUNTIF"):
        return "COUNTIFS", [], arguments
    if name.endswith("IFS"):
        return name, arguments[:1], arguments[1:]
    has_target = len(arguments) > 2 and arguments[2] is not OMITTED
    return f"{name}S", [arguments[2 if has_target else 0]], arguments[:2]


def _tallest(windows: Value, last_rows: Indexes) -> Ref | None:
    if type(windows) is not Ragged or type(windows.parts) is not Beginnings:
        return None
    if not np.array_equal(windows.owner, last_rows):
        return None
    whole = windows.parts[int(last_rows.max())]
    return whole if type(whole) is Ref and whole.rows * whole.columns <= BATCH_CELLS else None


def over_beginnings(name: str, arguments: list[Value]) -> Value | None:
    """The result in each lane, if all the ranges grow alike and each criterion is one value."""
    name, target, pairs = _in_plural(name, arguments)
    first = pairs[0]
    if type(first) is not Ragged or any(type(c) is Ragged or not is_single(c) for c in pairs[1::2]):
        return None
    ranges: list[Any] = [_tallest(each, first.owner) for each in [*target, *pairs[::2]]]
    if any(each is None for each in ranges):
        return None
    rows, columns = ranges[0].rows, ranges[0].columns
    criteria = [criteria_of(as_array(each)) for each in pairs[1::2]]
    if rows * columns > _MOST_SCANNED and any(c.tests.size > 1 and c.tests.any() for c in criteria):
        return None
    last_rows = Array(first.owner[..., None, None].astype(np.float64))
    ranges.append(Array(np.arange(float(rows))[:, None]).broadcast((rows, columns)))
    criteria.append(Criteria(np.full(last_rows.shape, UP_TO), last_rows))
    whole = [each for pair in zip(ranges[len(target) :], criteria) for each in pair]
    try:
        return checked(declared(name).body(*ranges[: len(target)], *whole)).flagged(True)
    except Fault:
        return None
