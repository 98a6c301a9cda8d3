"""A REDUCE that builds a table piece by piece, done as one VSTACK or HSTACK of all the pieces."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pylambda.engine.branches import Branch
from pylambda.engine.fold_ahead import Guard
from pylambda.engine.fold_plans import STATE, Stretch, is_known, is_state
from pylambda.engine.steps import DEPTH, BuiltinCall, Frame, Step
from pylambda.functions.arrays.stacking import STACKS, padding
from pylambda.values.arrays import Array, Mask
from pylambda.values.batches import Ragged, Value, lane, pack, select
from pylambda.values.coercion import as_array
from pylambda.values.limits import MAX_CELLS, reserve
from pylambda.values.references import Areas
from pylambda.values.scalars import ORDINARY, Function
from pylambda.values.strands import in_line


class _OtherFold(Exception):
    pass


class _Addition(NamedTuple):
    """How a piece joins the state."""

    stack: BuiltinCall
    in_front: bool
    tidy: Branch | BuiltinCall | None  # what is as well done once, at the end, as at every step

    @property
    def manner(self) -> object:
        return self.stack.builtin, self.in_front, self.tidy


def stacked(stretch: Stretch, state: Value) -> Value:
    """IFs on the element may also keep the state, or replace it. None for any other fold."""
    plan, frame, length, outer, trail = stretch
    if outer or trail is not None:
        return None
    try:
        ends = [*_ends(plan.rest, frame, np.ones(length, np.bool_))]
        additions = [(_addition(step, frame), mask) for step, mask in ends if STATE in step.free]
        start = 0
        for step, mask in ends:
            if STATE not in step.free and (last := np.flatnonzero(mask).item(-1)) >= start:
                state, start = lane(step.run(frame), (last,)), last + 1
        kept = [(each, mask) for each, mask in additions if each and mask[start:].any()]
        return _with_pieces(state, kept, start, frame) if kept else state
    except _OtherFold:
        return None


def _ends(step: Step, frame: Frame, mask: Mask) -> Iterator[tuple[Step, Mask]]:
    """Each step in which the IFs end, and the elements that reach it."""
    if type(step) is not Branch or not is_known(step.children[0]):
        if STATE not in step.free and not is_known(step):
            raise _OtherFold
        yield step, mask
        return
    for number, option in enumerate(step.children[1:], 1):
        if (holds := Guard(step, step.children[0], number).holds(frame)) is None:
            raise _OtherFold
        if (reaching := mask & holds).any():
            yield from _ends(option, frame, reaching)
        mask = mask & ~holds
    if mask.any():  # the condition is an error there
        raise _OtherFold


def _addition(step: Step, frame: Frame) -> _Addition | None:
    """None if it keeps the state as it is."""
    if is_state(step):
        return None
    tidy = step if isinstance(step, Branch | BuiltinCall) and _tidies(step, frame) else None
    stack = tidy.children[0] if tidy else step
    if type(stack) is not BuiltinCall or stack.builtin.name not in STACKS:
        raise _OtherFold
    roles = [(is_state(child), is_known(child)) for child in stack.children]
    if sorted(roles) != [(False, True), (True, False)]:
        raise _OtherFold
    if type(tidy) is BuiltinCall and stack.builtin.name != "VSTACK":
        raise _OtherFold
    return _Addition(stack, is_known(stack.children[0]), tidy)


def _tidies(step: Branch | BuiltinCall, frame: Frame) -> bool:
    if step.builtin.name in ("IFERROR", "IFNA") and type(step) is Branch:
        return is_known(other := step.children[1]) and type(other.run(frame)) in ORDINARY
    return step.builtin.name in ("UNIQUE", "SORT") and len(step.children) == 1


def _with_pieces(
    state: Value, additions: list[tuple[_Addition, Mask]], start: int, frame: Frame
) -> Value:
    if len({addition.manner for addition, _ in additions}) > 1:
        raise _OtherFold
    stack, in_front, tidy = additions[0][0]
    order = np.flatnonzero(np.any([mask[start:] for _, mask in additions], 0)) + start
    order = order[::-1] if in_front else order
    groups = [np.flatnonzero(mask[order]) for _, mask in additions]
    pieces = [
        select(addition.stack.children[not in_front].run(frame), (order[group],))
        for (addition, _), group in zip(additions, groups)
    ]
    block = _one_block(
        pieces[0] if len(pieces) == 1 else pack(pieces, groups, order.shape),
        len(order),
        stack.builtin.name == "HSTACK",
    )
    result = stack.apply([block, state] if in_front else [state, block], frame[DEPTH])
    if isinstance(tidy, Branch):
        return tidy.resume(result, frame)
    return tidy.apply([result], frame[DEPTH]) if tidy else result


def _one_block(pieces: Value, count: int, sideways: bool) -> Array:
    """The array of each lane below that of the last, or beside it."""
    if type(pieces) is Ragged:
        if (strands := in_line(pieces, MAX_CELLS)) is None:
            raise _OtherFold
        block = strands.stacked(sideways, padding())
    elif type(pieces) is Areas or (isinstance(pieces, Function) and pieces.lanes):
        raise _OtherFold
    else:
        each = as_array(pieces).transposed() if sideways else as_array(pieces)
        reserve(shape := (count, each.rows, each.columns))
        block = each.broadcast(shape).rearranged(lambda plane: plane.reshape(-1, shape[2]))
    return block.transposed() if sideways else block
