"""Writing out the calls of small LAMBDAs within the LAMBDA of a fold."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Final, NamedTuple

from pylambda.engine.analysis import size_with_callees
from pylambda.engine.closures import Apply, Closure, Code, MakeClosure
from pylambda.engine.names import known_lambda
from pylambda.engine.steps import FIRST_PARAMETER, Constant, Hoisted, Let, Local, Step
from pylambda.values.batches import Value
from pylambda.values.scalars import OMITTED

_MOST_STEPS: Final = 150
_MOST_HELPERS: Final = 8


class Helper(NamedTuple):
    """A LAMBDA that is held in `slot`, and the slots that hold what it has captured."""

    slot: int
    code: Code
    captured: Sequence[int]


def opened(closure: Closure) -> tuple[dict[int, Value], tuple[Helper, ...]]:
    """By slot, what a closure has captured, and what the small LAMBDAs among that have in turn."""
    values = dict(zip(range(-len(closure.captured), 0), closure.captured))
    helpers: list[Helper] = []
    slot = -1
    while slot in values and len(helpers) < _MOST_HELPERS:
        if type(helper := values[slot]) is Closure and not helper.lanes:
            slots = range(-len(values) - len(helper.captured), -len(values))
            values.update(zip(slots, helper.captured))
            helpers.append(Helper(slot, helper.code, slots))
        slot -= 1
    return values, tuple(helpers)


def inlined(step: Step, new_slots: Iterator[int], helpers: Sequence[Helper]) -> Step:
    """With each call of a small LAMBDA that is named, or one of `helpers`, written as a LET."""
    if type(step) is Hoisted:
        return step
    if type(step) is Let:
        return _inlined_let(step, new_slots, helpers)
    step = step.with_children([inlined(child, new_slots, helpers) for child in step.children])
    if type(step) is not Apply or (callee := _callee(step.children[0], helpers)) is None:
        return step
    code, given = callee.code, step.children[1:]
    if not code.fewest <= len(given) <= len(code.parameters):
        return step
    if size_with_callees(code) > _MOST_STEPS:
        return step
    arguments = [*given, *[Constant(OMITTED)] * (len(code.parameters) - len(given))]
    slots, body = relocated(code, new_slots, callee.captured)
    body = inlined(body, new_slots, helpers)
    if len([*body.walk()]) > 2 * _MOST_STEPS:  # as helpers that call each other may come to
        return step
    return Let(slots, [*arguments, body], step.span)


def _inlined_let(step: Let, new_slots: Iterator[int], helpers: Sequence[Helper]) -> Step:
    """The LAMBDAs that it names are helpers too, and are not made unless something wants them."""
    made = {s: child for s, child in zip(step.slots, step.children) if type(child) is MakeClosure}
    own = [Helper(slot, each.code, each.captured_slots) for slot, each in made.items()]
    children = [inlined(child, new_slots, [*helpers, *own]) for child in step.children]
    slots: list[int] = []
    kept, wanted = [children[-1]], children[-1].free
    for slot, child in reversed([*zip(step.slots, children)]):
        if slot in wanted or slot not in made:
            slots, kept, wanted = [slot, *slots], [child, *kept], wanted | child.free
    return Let(slots, kept, step.span)


def _callee(step: Step, helpers: Sequence[Helper]) -> Helper | None:
    if type(step) is Local:
        return next((helper for helper in helpers if helper.slot == step.slot), None)
    closure = known_lambda(step)
    return None if closure is None else Helper(0, closure.code, range(0))


def relocated(
    code: Code, new_slots: Iterator[int], captured: Sequence[int]
) -> tuple[list[int], Step]:
    """Slots for the parameters, and a body that runs in the frame of another LAMBDA."""
    own = [next(new_slots) for _ in (*code.parameters, *code.locals)]
    slots = dict([*zip(count(FIRST_PARAMETER), own), *zip(count(-len(captured)), captured)])
    return own[: len(code.parameters)], _renumbered(code.body, slots)


def _renumbered(step: Step, slots: Mapping[int, int]) -> Step:
    if type(step) is Local:
        return Local(slots[step.slot], step.span)
    children = [_renumbered(child, slots) for child in step.children]
    if type(step) is Hoisted:  # its value is kept for one closure, and this is another
        return children[0]
    if type(step) is Let:
        return Let([slots[slot] for slot in step.slots], children, step.span)
    return step.with_children(children)
