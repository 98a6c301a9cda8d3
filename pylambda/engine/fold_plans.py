"""Splitting the LAMBDA of a REDUCE or SCAN into what depends on the state and what does not."""

from functools import cached_property
from itertools import count
from typing import Any, Final, NamedTuple

from pylambda.engine.analysis import (
    Demand,
    Demands,
    demands,
    is_harmless,
    is_repeatable,
    may_refuse_ranges,
    recurses,
)
from pylambda.engine.branches import Branch
from pylambda.engine.closures import Code, MakeClosure
from pylambda.engine.fold_ahead import Ahead, Guard
from pylambda.engine.inlining import Helper, inlined
from pylambda.engine.steps import (
    FIRST_PARAMETER,
    BuiltinCall,
    Constant,
    Frame,
    Hoisted,
    Let,
    Local,
    Operation,
    Step,
)
from pylambda.functions.arrays.stacking import STACKS
from pylambda.values.arrays import Shape
from pylambda.values.batches import Trail

STATE: Final = FIRST_PARAMETER
ELEMENT: Final = FIRST_PARAMETER + 1

_COMMUTATIVE: Final = ("final +", "+", "*", "MAX", "MIN")


class FoldPlan:
    """A LAMBDA's body, as steps to run `ahead` into slots, and the `rest`, which reads those."""

    def __init__(self, code: Code, split: bool, scan: bool, helpers: tuple[Helper, ...]) -> None:
        self.scan = scan
        self.ahead: list[Ahead] = []
        self._stateful = {STATE}
        self._new_slots = count(ELEMENT + 1 + len(code.locals))
        body = inlined(code.body, self._new_slots, helpers)
        self.rest = self._split(body, (), False) if split else body
        self.inputs = sorted(self.rest.free - {STATE})
        self.loops: dict[object, Any] = {}  # as they are compiled
        self.steps = 0  # that they have been asked to take
        self.wasted = 0  # steps, as which the loops that could not be written count

    def _can_go_ahead(self, step: Step, blind: bool) -> bool:
        """`blind` says that the state decides whether it runs, so it must be harmless if not."""
        if type(step) is MakeClosure or not step.free.isdisjoint(self._stateful):
            return False
        return not blind or is_harmless(step)

    def _split(self, step: Step, guards: tuple[Guard, ...], blind: bool) -> Step:
        if not step.children:
            return step
        if self._can_go_ahead(step, blind):
            self.ahead.append(Ahead(slot := next(self._new_slots), step, guards))
            return Local(slot)
        if type(step) is Hoisted:
            return step
        if type(step) is Let:
            return self._split_let(step, guards, blind)
        if type(step) is Branch:
            return self._split_branch(step, guards, blind)
        if type(step) is BuiltinCall and step.builtin.name in STACKS and len(step.children) > 2:
            first, *others = step.children
            if STATE in first.free and self._can_go_ahead(
                rest := step.with_children(others), blind
            ):
                step = step.with_children([first, rest])
        return step.with_children([self._split(child, guards, blind) for child in step.children])

    def _split_branch(self, step: Branch, guards: tuple[Guard, ...], blind: bool) -> Step:
        first = self._split(step.children[0], guards, blind)
        is_ahead = type(first) in (Local, Constant) and first.free.isdisjoint(self._stateful)
        options = [
            self._split(option, (*guards, Guard(step, first, number)), blind)
            if is_ahead
            else self._split(option, guards, True)
            for number, option in enumerate(step.children[1:], 1)
        ]
        return step.with_children([first, *options])

    def _split_let(self, step: Let, guards: tuple[Guard, ...], blind: bool) -> Step:
        slots, children = [], []
        for slot, child in zip(step.slots, step.children):
            if self._can_go_ahead(child, blind):
                self.ahead.append(Ahead(slot, child, guards))
            else:
                children.append(self._split(child, guards, blind))
                slots.append(slot)
                self._stateful.add(slot)
        body = self._split(step.children[-1], guards, blind)
        return Let(slots, [*children, body], step.span) if slots else body

    @cached_property
    def demands(self) -> Demands:
        """What the steps look at. Each result is read, or else is the next state."""
        return demands(self.rest, demands(self.rest, Demand.VALUE).get(STATE, Demand.VALUE))

    @cached_property
    def demands_of_result(self) -> Demands:
        """The same, given that REDUCE hands its last result to a caller that may want anything."""
        return {} if self.scan else demands(self.rest, Demand.ADDRESS)

    @cached_property
    def is_repeatable(self) -> bool:
        return is_repeatable(self.rest)

    @cached_property
    def may_refuse_ranges(self) -> bool:
        return may_refuse_ranges(self.rest)

    @cached_property
    def grows(self) -> bool:
        """Whether each step stacks something onto the state."""
        step = self.rest
        while type(step) is Let:
            step = step.children[-1]
        is_stack = type(step) is BuiltinCall and step.builtin.name in STACKS
        return is_stack and any(map(is_state, step.children))

    @cached_property
    def combination(self) -> tuple[str, Step] | None:
        """If the rest just combines the state with a value known ahead: how, and that value."""
        step = self.rest
        if not isinstance(step, Operation | BuiltinCall) or len(step.children) != 2:
            return None
        how = step.sign if isinstance(step, Operation) else step.builtin.name
        state, other = step.children
        if how in _COMMUTATIVE and STATE in other.free:
            state, other = other, state
        return (how, other) if is_state(state) and is_known(other) else None


def is_state(step: Step) -> bool:
    return type(step) is Local and step.slot == STATE


def is_known(step: Step) -> bool:
    """For a step of a plan's `rest` that is within no LET: whether its value is known ahead."""
    return type(step) in (Local, Constant) and STATE not in step.free


class Stretch(NamedTuple):
    """Some elements, with all that could be computed ahead for them in `frame`."""

    plan: FoldPlan
    frame: Frame
    length: int
    outer: Shape  # the lanes of the loops around the fold
    trail: Trail | None


def plan_for(code: Code, split: bool, scan: bool, helpers: tuple[Helper, ...] = ()) -> FoldPlan:
    key = FoldPlan, split, scan, helpers
    if key not in code.derived:
        code.derived[key] = FoldPlan(code, split, scan, helpers)
    plan: FoldPlan = code.derived[key]
    return plan


def searches(code: Code) -> bool:
    """Whether it recurses for each element whatever the state, as a backtracking search does.

    However short, such a fold gains by going ahead: each level of the search becomes one batch.
    """
    if searches not in code.derived:
        ahead = plan_for(code, True, False).ahead if recurses(code.body) else []
        code.derived[searches] = any([each.recurses for each in ahead])
    return bool(code.derived[searches])
