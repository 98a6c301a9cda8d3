"""REDUCE in a batch whose lanes differ in length: all set out together, and each leaves in turn."""

from collections.abc import Callable
from typing import Any, Final, TypeGuard

import numpy as np

from pylambda.values.arrays import Array
from pylambda.values.batches import Ragged, Value, common_lanes, end_to_end, pack, select
from pylambda.values.scalars import OMITTED, Function
from pylambda.values.windows import Beginnings

# In units of one step of a fold on a batch.
_COST_OF_A_STAGE: Final = 4


def cost_apart(count: Any, lanes: Any) -> Any:
    """Of a compiled loop over `count` elements in each lane."""
    return lanes * (12 + count / 40)


def in_stages(reduce: Callable[[list[Value]], Value], arguments: list[Value]) -> Value | None:
    """One fold up to each length that occurs. None if a fold for each length is as good."""
    if len(arguments) < 3:
        return None
    state, source, function = arguments
    if type(source) is not Ragged or type(source.parts) is Beginnings:
        return None
    if _holds_ragged(state) or _holds_ragged(function):
        return None
    lanes = common_lanes(arguments)
    owner, position = [np.broadcast_to(p, lanes).ravel() for p in (source.owner, source.position)]
    plain = [part for part in source.parts if _is_plain(part)]
    if not plain:
        return None
    # Any other part, such as an error, has no length, and is folded on its own.
    arrays = [part if _is_plain(part) else plain[0][..., :0] for part in source.parts]
    lengths = np.array([array.rows * array.columns for array in arrays])[owner]
    ends, counts = np.unique(lengths, return_counts=True)
    if np.minimum(ends, cost_apart(ends, counts)).sum() <= ends[-1] + _COST_OF_A_STAGE * len(ends):
        return None
    cells, starts, _ = end_to_end(arrays, owner, position)

    order = np.argsort(lengths, kind="stable")
    groups = np.split(order, counts.cumsum()[:-1])
    state, function = [select(each, np.unravel_index(order, lanes)) for each in (state, function)]
    results, done = [], 0
    for end, group in zip(ends.tolist(), groups):
        leaving, staying = (np.arange(len(group)),), (np.arange(len(group), len(order)),)
        if state is OMITTED or (type(state) is Ragged and OMITTED in state.parts):
            return None  # REDUCE would start from the stage's first element
        if end:
            stage = cells[starts[order, None, None] + np.arange(done, end)[:, None]]
            state = reduce([state, stage, function])
            results.append(select(state, leaving))
        else:
            index = np.unravel_index(group, lanes)
            results.append(reduce([select(each, index) for each in arguments]))
        if len(order := order[len(group) :]):
            state, function, done = select(state, staying), select(function, staying), end
    return pack(results, groups, lanes)


def _is_plain(part: Value) -> TypeGuard[Array]:
    return type(part) is Array and part.origin is None and not part.scalar


def _holds_ragged(value: Value) -> bool:
    """If so, each step would take the lanes apart again."""
    if isinstance(value, Function):
        return Ragged in map(type, value.captured)
    return type(value) is Ragged
