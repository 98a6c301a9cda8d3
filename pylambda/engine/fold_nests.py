"""A REDUCE whose every step is another REDUCE of the state, as one over all the inner elements."""

import numpy as np

from pylambda.engine.analysis import is_repeatable
from pylambda.engine.closures import Closure, MakeClosure
from pylambda.engine.fold_plans import STATE, Stretch, is_known, is_state
from pylambda.engine.steps import BuiltinCall
from pylambda.values.arrays import Array
from pylambda.values.batches import Ragged, Value
from pylambda.values.limits import BATCH_CELLS
from pylambda.values.scalars import OMITTED
from pylambda.values.strands import in_line


def flattened(stretch: Stretch, state: Value) -> tuple[Closure, Array] | None:
    """The inner LAMBDA, with what it captures in a lane for each inner element, and those."""
    plan, frame, length, outer, trail = stretch
    step = plan.rest
    if outer or trail is not None or not isinstance(step, BuiltinCall) or len(step.children) != 3:
        return None
    start, source, function = step.children
    if step.builtin.name != "REDUCE" or not is_state(start) or not is_known(source):
        return None
    if type(function) is not MakeClosure or STATE in function.free or not is_repeatable(function):
        return None
    closure, arrays = function.run(frame), source.run(frame)
    assert type(closure) is Closure
    # An inner REDUCE would start from its first element, were the state ever to be omitted.
    if closure.code.calls_others or OMITTED in (state, *closure.captured):
        return None
    if len(closure.code.parameters) != 2 or Ragged in map(type, closure.captured):
        return None
    if type(arrays) is not Ragged:
        arrays = Ragged([arrays], np.zeros(length, np.intp), np.arange(length))
    strands = in_line(arrays, BATCH_CELLS) if arrays.lanes == (length,) else None
    if strands is None or strands.were_references:
        return None
    return closure.recaptured(strands.division.spread), strands.as_batch(True)
