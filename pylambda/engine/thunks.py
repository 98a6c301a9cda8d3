"""Calling an array of closures, such as thunks, as one batch.

Excel has no arrays of arrays, so authors wrap each array in a LAMBDA. Those that come of one LAMBDA
differ only in what they have captured, and that can be a batch again.
"""

from collections.abc import Sequence
from itertools import repeat
from math import prod
from operator import is_
from typing import Any

import numpy as np

from pylambda.values.arrays import Array, Indexes
from pylambda.values.batches import (
    CELLS_TO_A_CALL,
    FEW_LANES,
    Ragged,
    Step,
    Value,
    common_lanes,
    each_distinct,
    pack,
    select,
)
from pylambda.values.context import here
from pylambda.values.limits import reserve
from pylambda.values.references import Ref, batch_of_references
from pylambda.values.scalars import FUNCTION, Function


def call_each(call: Step, values: list[Any]) -> Value:
    """`call` of a batch of single cells, and then the arguments."""
    functions, *arguments = values
    if (found := _as_one(functions, prod(common_lanes(values)))) is None:
        return each_distinct(call, values, [0])
    function, which = found
    if common_lanes(arguments):
        return call([select(function, (which,)), *arguments])
    return select(call([function, *arguments]), (which,))


def _as_one(functions: Array, lanes: int) -> tuple[Function, Indexes] | None:
    """If they are many and alike: a lane for each closure, and which of those each cell holds."""
    if functions.kind != FUNCTION or functions.pool is None:
        return None
    codes, which = np.unique(functions.data[..., 0, 0], return_inverse=True)
    if len(codes) < here().scope.fewest_lanes(True):
        return None
    closures = functions.pool.stored.take(codes).tolist()
    if len({closure.definition for closure in closures}) > 1 or not closures[0].captured:
        return None
    most_cells = CELLS_TO_A_CALL * len(codes) / lanes
    captured = []
    for column in zip(*[closure.captured for closure in closures]):
        if all(map(is_, column, repeat(column[0]))):
            captured.append(column[0])
        elif (batch := _as_batch(column, most_cells)) is not None:
            captured.append(batch)
        else:
            return None
    return closures[0].recaptured(lambda _: captured.pop(0)), which


def _as_batch(values: Sequence[Any], most_cells: float) -> Value | None:
    shapes = {(v.rows, v.columns) for v in values if type(v) is Array or type(v) is Ref}
    if (cells := max(map(prod, shapes), default=1)) > most_cells:
        return None
    reserve((len(values), cells, 1))
    if {*map(type, values)} == {Ref} and len(shapes) == len({v.sheet for v in values}) == 1:
        tops, lefts = np.array([(ref.top, ref.left) for ref in values]).T
        return batch_of_references(values[0].sheet, tops, lefts, *shapes.pop())
    batch = pack(values, None, (len(values),))
    return None if type(batch) is Ragged and len(batch.parts) * FEW_LANES > len(values) else batch
