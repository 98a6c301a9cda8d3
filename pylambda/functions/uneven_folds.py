"""REDUCE in a batch whose lanes differ in length: all set out together, and each leaves in turn."""

from typing import Any, Final

import numpy as np

from pylambda.functions.registry import declared
from pylambda.values.batches import Ragged, Value, common_lanes, pack, run_on, select
from pylambda.values.limits import BATCH_CELLS
from pylambda.values.scalars import OMITTED, Function
from pylambda.values.strands import in_line

# In units of one step of a fold on a batch.
_COST_OF_A_STAGE: Final = 4


def cost_apart(count: Any, lanes: Any) -> Any:
    """Of a compiled loop over `count` elements in each lane."""
    return lanes * (12 + count / 40)


def in_stages(arguments: list[Value]) -> Value | None:
    """One fold up to each length that occurs. None if a fold for each length is as good."""
    state, source, function = [*arguments, OMITTED][:3]
    if type(source) is not Ragged or holds_ragged(state) or holds_ragged(function):
        return None
    lanes = common_lanes(arguments)
    strands = in_line(source, BATCH_CELLS) if source.lanes == lanes else None
    if strands is None or strands.were_references or function is OMITTED:
        return None
    starts, lengths = strands.division.starts, strands.division.sizes
    ends, counts = np.unique(lengths, return_counts=True)
    if np.minimum(ends, cost_apart(ends, counts)).sum() <= ends[-1] + _COST_OF_A_STAGE * len(ends):
        return None
    order = np.argsort(lengths, kind="stable")
    groups = np.split(order, counts.cumsum()[:-1])
    state, function = [select(each, np.unravel_index(order, lanes)) for each in (state, function)]
    results, done = [], 0
    for end, group in zip(ends.tolist(), groups):
        if state is OMITTED or (type(state) is Ragged and OMITTED in state.parts):
            return None  # REDUCE would start from the stage's first element
        stage = strands.cells[starts[order, None, None] + np.arange(done, end)[:, None]]
        everyone = np.arange(len(order))
        state = run_on(declared("REDUCE").call, [state, stage, function], everyone, order.shape)
        results.append(select(state, (everyone[: len(group)],)))
        staying = (everyone[len(group) :],)
        if len(order := order[len(group) :]):
            state, function, done = select(state, staying), select(function, staying), end
    return pack(results, groups, lanes)


def holds_ragged(value: Value) -> bool:
    """If so, each step would take the lanes apart again."""
    if isinstance(value, Function):
        return Ragged in map(type, value.captured)
    return type(value) is Ragged
