"""Folds that need no loop. Each gives the last state, or None if the fold is of another kind."""

from typing import Final, NamedTuple

import numpy as np

from pylambda.engine.fold_plans import STATE, Stretch, is_known, is_state
from pylambda.engine.steps import (
    Choice,
    Frame,
    Local,
    Operation,
    Step,
)
from pylambda.functions.operators import snapped, values_of
from pylambda.values.arrays import Array, Floats, Indexes, Mask, choose, combine
from pylambda.values.batches import Ragged, Value
from pylambda.values.coercion import as_array, errors_of, is_single, to_logicals, to_numbers
from pylambda.values.limits import reserve
from pylambda.values.scalars import LOGICAL, NUMBER, ORDINARY, Function

_RUNNING: Final[dict[str, np.ufunc]] = {
    "final +": np.add, "final -": np.subtract, "+": np.add, "-": np.subtract, "*": np.multiply,
    "SUM": np.add, "MAX": np.maximum, "MIN": np.minimum,
}  # fmt: skip
_SNAPPING: Final = ("final +", "final -", "SUM")
_FEW_RUNS: Final = 100


def running(stretch: Stretch, state: Value) -> Value:
    """A running sum, product, minimum or maximum of numbers, or of arrays of them."""
    plan, frame, length, outer, trail = stretch
    if plan.combination is None or plan.combination[0] not in _RUNNING:
        return None
    how, step = plan.combination
    state, operand = values_of(state), values_of(step.run(frame))
    if type(state) not in (float, Array) or type(operand) not in (float, Array):
        return None
    first, others = as_array(state), as_array(operand)
    from_scalar = type(state) is float or first.scalar
    is_scalar = from_scalar and (type(operand) is float or others.scalar)
    given, errors = others, None
    if others.mixture is not None and not how.isalpha():
        given = others = plan.rest.placed(to_numbers(others))
        if is_scalar and not outer and (errors := errors_of(given)) is not None:
            others = Array(np.where(errors, 1.0, given.data))
    if first.kind != NUMBER or others.kind not in (NUMBER, LOGICAL):
        return None
    if not is_scalar and (trail is not None or from_scalar):
        return None
    if how.isalpha() and not (is_scalar and others.kind == NUMBER):
        return None
    if others.rows not in (1, first.rows) or others.columns not in (1, first.columns):
        return None
    reserve((length, *outer, first.rows, first.columns))
    numbers = np.empty((length + 1, *outer, first.rows, first.columns))
    numbers[0], numbers[1:] = first.data, others.data
    totals = _RUNNING[how].accumulate(numbers)
    states = totals[1:]
    if not np.isfinite(totals[-1]).all():
        return None
    for augends in (totals[:-1], numbers[1:]) if how in _SNAPPING else ():
        if (exact := snapped(states, augends)) is not states and np.any(exact != states):
            return None
    results = Array(states)
    if errors is not None:  # the error of the left operand wins
        at = np.maximum.accumulate(np.where(errors.ravel(), np.arange(length), -1))
        at = np.minimum(at, errors.argmax()) if is_state(plan.rest.children[0]) else at
        results = choose((at < 0)[:, None, None], results, given[at])
    if trail is not None:
        trail.append(results)
    last = results.rearranged(lambda plane: plane[-1].copy())
    return last.as_scalar() if is_scalar else last


def restarting(stretch: Stretch, state: Value) -> Value:
    """IFs on the element that keep the state, add to it or replace it: streaks and filling down."""
    plan, frame, length, outer, trail = stretch
    start = values_of(state)
    if (
        not isinstance(plan.rest, Choice)
        or not is_single(start)
        or isinstance(start, Ragged | Function)
    ):
        return None
    if trail is None and start is not state:  # REDUCE may have to give that very reference
        return None
    try:
        effect = _effect(plan.rest, frame, may_give_reference=trail is None)
    except _OtherEffect:
        return None
    # The folds of all lanes are laid end to end, each led by its first state.
    shape = (length, *outer, 1, 1)
    restarts = np.ones((length + 1, *shape[1:]), np.bool_)
    restarts[1:] = effect.restarts
    values = combine(
        [as_array(start).broadcast((1, *shape[1:])), effect.values.broadcast(shape)],
        lambda planes: np.concatenate(planes).ravel("F"),
    )
    starts = np.flatnonzero(restarts.ravel("F"))
    if not effect.adds:
        states = values[starts.repeat(np.diff(starts, append=restarts.size))]
    elif values.kind == NUMBER:
        states = Array(_sums_from(starts, values.data))
        if not np.isfinite(states.data).all():
            return None
    else:
        return None
    states = states.rearranged(lambda plane: plane.reshape(restarts.shape, order="F")[1:])
    last = states[-1].as_scalar()
    if trail is not None and last is not None:
        trail.append(states)
    return last


class _Effect(NamedTuple):
    """What each element does: make its value the state, or else add its value to the state."""

    restarts: Mask
    values: Array
    adds: bool  # whether any does more than keep the state


class _OtherEffect(Exception):
    pass


def _effect(step: Step, frame: Frame, may_give_reference: bool) -> _Effect:
    if STATE not in step.free:
        return _Effect(np.array(True), _known(step, frame, not may_give_reference), False)
    if type(step) is Local:
        return _Effect(np.array(False), Array.of_scalar(0.0), False)
    if type(step) is Operation and step.sign in ("+", "-"):
        state, other = step.children
        if step.sign == "+" and STATE in other.free:
            state, other = other, state
        if is_state(state):
            numbers = to_numbers(_known(other, frame))
            if step.sign == "+" or numbers.kind == NUMBER:
                return _Effect(
                    np.array(False), numbers if step.sign == "+" else Array(-numbers.data), True
                )
    elif isinstance(step, Choice) and step.builtin.name == "IF":
        truth = step.placed(to_logicals(_known(step.children[0], frame)))
        yes, no = [_effect(option, frame, may_give_reference) for option in step.children[1:]]
        holds = truth.data != 0
        restarts, values = (
            np.where(holds, yes.restarts, no.restarts),
            choose(holds, yes.values, no.values),
        )
        if (failed := errors_of(truth)) is not None:
            restarts, values = restarts | failed, choose(failed, truth, values)
        return _Effect(restarts, values, yes.adds or no.adds)
    raise _OtherEffect


def _known(step: Step, frame: Frame, is_read: bool = True) -> Array:
    """The scalar that was computed ahead for each element."""
    if not is_known(step):
        raise _OtherEffect
    value = step.run(frame)
    if type(value) in ORDINARY:
        return as_array(value)
    if type(value) is Array and value.scalar and (is_read or value.origin is None):
        return value
    raise _OtherEffect


def _sums_from(starts: Indexes, numbers: Floats) -> Floats:
    """Running sums that begin anew at each of `starts`, added in order to keep the last digit."""
    sums = numbers.copy()
    at, ends = starts, np.append(starts[1:], len(numbers))
    while len(at) > _FEW_RUNS:  # a step in all runs at once, while there are many
        going_on = at + 1 < ends
        at, ends = at[going_on] + 1, ends[going_on]
        sums[at] += sums[at - 1]
    for start, end in zip(at.tolist(), ends.tolist()):
        np.add.accumulate(sums[start:end], out=sums[start:end])
    return sums
