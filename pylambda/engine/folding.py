"""REDUCE and SCAN at speed.

Whatever in the LAMBDA does not depend on the state is computed ahead, for all elements as one
batch. What remains is often a running sum or a stack, done in one go, or else a compiled loop.
"""

from pylambda.engine.closures import Closure
from pylambda.engine.fold_loops import looped
from pylambda.engine.fold_plans import ELEMENT, Stretch, plan_for
from pylambda.engine.fold_shortcuts import restarting, running, stacked
from pylambda.engine.running import check_limits
from pylambda.engine.steps import CLOSURE, DEPTH
from pylambda.functions.loops import CHUNK, in_chunks
from pylambda.values.arrays import Array
from pylambda.values.batches import Trail, Value, lane, lane_range
from pylambda.values.context import here
from pylambda.values.memory import TEXTS_AT_A_TIME


def fold(closure: Closure, state: Value, elements: Array, trail: Trail | None, depth: int) -> Value:
    """See `Function.fold`."""
    check_limits(depth)
    context, code, scan = here(), closure.code, trail is not None
    captured = dict(zip(range(-len(closure.captured), 0), closure.captured))
    if not scan:  # the first step gives the state the shape that it usually keeps
        state = closure.call([state, lane(elements, (0,))], depth - 1)
        elements = lane_range(elements, 1, elements.lanes[0])

    def run(start: int, stop: int, batched: bool) -> None:
        nonlocal state
        frame = {DEPTH: depth, CLOSURE: closure, ELEMENT: lane_range(elements, start, stop)}
        frame |= captured
        plan, ticks = plan_for(code, batched, scan), context.volatile
        for slot, step in plan.ahead:
            frame[slot] = step.run(frame)
        if ticks != context.volatile:  # every element needs its own RAND()
            plan = plan_for(code, False, scan)
        stretch = Stretch(plan, frame, stop - start, trail)
        for way in (stacked, running, restarting):
            if (result := way(stretch, state)) is not None:
                state = result
                return
        state = looped(stretch, state)

    size = TEXTS_AT_A_TIME if scan and type(state) is str else CHUNK
    in_chunks(elements.lanes[0], run, code.scope.fewest_lanes(scalars=True), size)
    return state
