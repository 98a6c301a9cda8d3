"""Taking the steps of a fold one after another, in compiled loops.

The loop that is tried first bets on the types of its values. A step on which it loses is done by
the plain steps, and if that happens often, a loop that makes no bets does the rest.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from operator import is_, length_hint
from typing import Any, Final

import numpy as np

from pylambda.engine.analysis import Demand, is_harmless
from pylambda.engine.betting import Bettor
from pylambda.engine.compiler import Turn, as_rows, compile_loop
from pylambda.engine.fold_inputs import Inputs
from pylambda.engine.fold_plans import STATE, FoldPlan, Stretch
from pylambda.engine.forms import (
    ANYTHING,
    LONGEST_SCANNED,
    Layout,
    NotUnrollable,
    bare_layout,
    cell_layout,
    listing_layouts,
)
from pylambda.engine.planes import Planer
from pylambda.engine.steps import CLOSURE, DEPTH
from pylambda.engine.unrolling import Unroller
from pylambda.engine.writer import Writer
from pylambda.functions.loops import trail_of
from pylambda.values.arrays import Array
from pylambda.values.batches import Value, all_lanes, lane, select
from pylambda.values.context import here
from pylambda.values.errors import ExcelError
from pylambda.values.limits import batching
from pylambda.values.references import Ref
from pylambda.values.scalars import NUMBER, ORDINARY

# A lost bet costs about as much as this many won ones save.
_STEPS_TO_A_LOSS: Final = 20
_MOST_CREDIT: Final = 4 * _STEPS_TO_A_LOSS
_MOST_LOOPS: Final = 12  # compiled for one LAMBDA
_USUAL_NAMES: Final = 40  # in a loop that the shortest fold repays
_TAKING_APART: Final[dict[type[Writer], Callable[[Array], Layout | None]]] = {
    Unroller: cell_layout,
    Planer: bare_layout,
}


def looped(stretch: Stretch, state: Value) -> Value:
    """The last state."""
    plan, _, length, _, trail = stretch
    run = _Run(stretch, state)
    plan.steps += length
    if plan.is_repeatable:  # or a step that is done again would draw other random numbers
        run.bet()
    if type(run.state) is ExcelError and batching.levels and is_harmless(plan.rest):
        run.keep_error()
    if run.done < length:
        run.loop(Writer, ANYTHING)
    if trail is not None:
        states = run.states
        trail.append(
            Array(np.fromiter(states, float, length)[:, None, None])
            if run.only_floats
            else trail_of(states, ())
        )
    elif type(run.state) is Array and run.state.pool is not None:
        here().hold(run.state)
    return run.state


class _Run:
    def __init__(self, stretch: Stretch, state: Value) -> None:
        self.state = state
        self.done = 0
        self.states: list[Value] = []
        self.only_floats = True
        self._stretch = stretch
        self._inputs: dict[object, Inputs] = {}

    def bet(self) -> None:
        plan, frame, length, _, trail = self._stretch
        credit = _MOST_CREDIT
        while credit > 0 and self.done < length:
            start, size = self.done, 0
            for writer, layout in self._bets():
                if self.loop(writer, layout):
                    size = self.state.data.size if layout.axis else 0  # type: ignore[union-attr]
                    break
            if self.done < length:
                values = {slot: lane(frame[slot], (self.done,)) for slot in plan.inputs}
                self.state = plan.rest.run(frame | values | {STATE: self.state})
                if trail is not None:
                    self.states.append(self.state)
                self.only_floats &= type(self.state) is float
                self.done += 1
            credit = min(credit + self.done - start, _MOST_CREDIT) - _STEPS_TO_A_LOSS - size // 8

    def keep_error(self) -> None:
        """An error mostly stays. So try all the other steps on it as one batch, and see how far."""
        plan, frame, length, _, trail = self._stretch
        if (count := length - self.done) < here().scope.fewest_to_fold:
            return
        later = (np.arange(self.done, length),)
        values = {slot: select(frame[slot], later) for slot in plan.inputs}
        results = all_lanes(plan.rest.run(frame | values | {STATE: self.state}), (count,))
        kept = [*takewhile(partial(is_, self.state), results)]
        self.states += kept if trail is not None else []
        self.done += len(kept)
        self.only_floats = False

    def _bets(self) -> Iterator[tuple[type[Writer], Layout]]:
        plan, *_, trail = self._stretch
        state = self.state
        if type(state) is Ref and plan.demands.get(STATE, Demand.VALUE) < Demand.ADDRESS:
            if trail is not None and state.is_cell and type(state.value()) is float:
                state = self.state = state.value()
        if type(state) in ORDINARY:
            for writer in (Unroller, Planer, Bettor):
                yield writer, Layout((type(state),))
        elif type(state) is Array and trail is None:
            if not plan.grows and (layout := cell_layout(state)):
                yield Unroller, layout
            for layout in listing_layouts(state):
                yield Unroller, layout
            if state.kind == NUMBER and (layout := bare_layout(state)):
                yield Planer, layout

    def loop(self, writer: type[Writer], layout: Layout) -> bool:
        """Go on for as long as a loop of this kind can. False if there is no such loop."""
        plan, frame, length, _, trail = self._stretch
        way = _TAKING_APART.get(writer), layout.axis * (layout.short == LONGEST_SCANNED)
        if way not in self._inputs:
            self._inputs[way] = Inputs(self._stretch, *way)
        inputs = self._inputs[way]
        demand = Demand.ADDRESS if trail is None else plan.demands.get(STATE, Demand.VALUE)
        turn = Turn(
            plan.rest, STATE, demand, layout, inputs.fixed, inputs.varying, trail is not None
        )
        if (compiled := _compiled(plan, turn, writer, inputs.fixed_parts)) is None:
            return False
        columns: list[Any] = [*map(iter, inputs.columns)] or [iter(range(length))]
        for column in columns:
            column.__setstate__(self.done)
        parts, finished = compiled(
            frame[CLOSURE],
            layout.parts(self.state),
            inputs.fixed_parts,
            as_rows(columns),
            self.states,
            frame[DEPTH],
        )
        self.done = length if finished else length - length_hint(columns[0]) - 1
        self.state = layout.joined(parts)
        self.only_floats &= layout.types == (float,)
        if type(self.state) is float:
            self.state = inputs.reference_for(self.state)
        return True


def _compiled(
    plan: FoldPlan, turn: Turn, writer: type[Writer], samples: list[Value]
) -> Callable[..., Any] | None:
    loops = plan.loops
    if (writer, turn) not in loops:
        written = sum(map(bool, loops.values()))
        if writer is not Writer and written >= _MOST_LOOPS:
            return None
        fewest = here().scope.fewest_to_fold
        if writer is Unroller and plan.wasted > plan.steps + fewest:
            return None
        attempt = writer()
        try:
            loops[writer, turn] = compile_loop(turn, attempt, samples)
        except NotUnrollable:
            loops[writer, turn] = None
            plan.wasted += max(fewest, fewest * len(attempt.types) // _USUAL_NAMES)
    loop: Callable[..., Any] | None = loops[writer, turn]
    return loop
