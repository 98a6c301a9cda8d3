"""REDUCE and SCAN at speed.

Whatever in the LAMBDA does not depend on the state is computed ahead, for all elements as one
batch. What remains is often a running sum or a stack, done in one go, or else a compiled loop.
"""

import numpy as np

from pylambda.engine.closures import Closure
from pylambda.engine.fold_loops import looped
from pylambda.engine.fold_nests import flattened
from pylambda.engine.fold_plans import ELEMENT, STATE, Stretch, plan_for, searches
from pylambda.engine.fold_shortcuts import restarting, running
from pylambda.engine.fold_stacks import stacked
from pylambda.engine.inlining import opened
from pylambda.engine.running import check_limits
from pylambda.engine.steps import CLOSURE, DEPTH
from pylambda.functions.loops import CHUNK, in_chunks, in_order, trail_of
from pylambda.values.arrays import Array, Shape
from pylambda.values.batches import Trail, Value, lane, lane_range, select
from pylambda.values.context import here
from pylambda.values.limits import reserve
from pylambda.values.memory import TEXTS_AT_A_TIME


def fold(
    closure: Closure, state: Value, elements: Array, outer: Shape, trail: Trail | None, depth: int
) -> Value:
    """See `Function.fold`. Without `outer` lanes, any that `closure` has are the elements'."""
    context, code, scan = here(), closure.code, trail is not None
    count = elements.lanes[0]
    is_long = count >= code.scope.fewest_to_fold
    check_limits(depth)
    if is_long and not outer and not scan:  # the first step gives the state its usual shape
        first = closure.recaptured(lambda each: lane(each, (0,))) if closure.lanes else closure
        state = first.call([state, lane(elements, (0,))], depth - 1)
        closure = _for_elements(closure, 1, count)
        elements, count = lane_range(elements, 1, count), count - 1

    def run(start: int, stop: int, batched: bool) -> None:
        nonlocal state
        own = closure if outer else _for_elements(closure, start, stop)
        captured, helpers = opened(own)
        frame = {DEPTH: depth, CLOSURE: own, ELEMENT: lane_range(elements, start, stop)}
        frame |= captured
        plan, ticks = plan_for(code, batched, scan, helpers), context.volatile
        for ahead in plan.ahead:
            # Every element needs its own RAND().
            if not ahead.run(frame, (stop - start, *outer)) or ticks != context.volatile:
                plan = plan_for(code, False, scan, helpers)
                break
        stretch = Stretch(plan, frame, stop - start, outer, trail)
        for way in (stacked, running, restarting):
            if (result := way(stretch, state)) is not None:
                state = result
                return
        if (nest := flattened(stretch, state)) is not None:
            state = fold(nest[0], state, nest[1], (), None, depth + 1)
        else:
            state = (_in_turn if outer or not is_long else looped)(stretch, state)

    if outer:
        reserve((count, *outer, 1, 1))
        run(0, count, True)
    else:
        size = TEXTS_AT_A_TIME if scan and type(state) is str else CHUNK
        fewest = 2 if searches(code) else code.scope.fewest_lanes(scalars=True)
        in_chunks(count, run, fewest, size, closure)
    return state


def _for_elements(closure: Closure, start: int, stop: int) -> Closure:
    if not closure.lanes:
        return closure
    return closure.recaptured(lambda captured: select(captured, (np.arange(start, stop),)))


def _in_turn(stretch: Stretch, state: Value) -> Value:
    """By the plain steps, each of which works on all the lanes of the loops around the fold."""
    plan, frame, length, outer, trail = stretch
    columns = {slot: in_order(frame[slot], length, outer) for slot in plan.inputs}
    states = []
    for at in range(length):
        values = {slot: column[at] for slot, column in columns.items()}
        state = plan.rest.run(frame | values | {STATE: state})
        if trail is not None:
            states.append(state)
    if trail is not None:
        trail.append(trail_of(states, outer))
    return state
