"""A recursion that stacks its results for two halves of an array, with each level as one batch."""

from collections.abc import Sequence
from math import inf, prod
from typing import Any, Final

import numpy as np

from pylambda.engine.closures import Apply
from pylambda.engine.names import NameUse
from pylambda.engine.steps import BuiltinCall, Step, Strict
from pylambda.values.arrays import Array, Indexes
from pylambda.values.batches import Ragged, Value, common_lanes, lane, lanes_of, pack, select
from pylambda.values.coercion import is_single
from pylambda.values.context import here
from pylambda.values.limits import TooWide, batching
from pylambda.values.references import Ref, batch_of_references
from pylambda.values.regrouping import regrouped

_MOST_FORMS: Final = 4  # halves differ by a line at most; with more sizes, a batch does not pay
_BROADEST: Final = 100  # rows that are longer cost more to copy than a call does


def are_halves(steps: Sequence[Step]) -> bool:
    """Whether they are two like calls of the LAMBDA that they are in, the first on a slice."""
    calls = [step.children for step in steps if type(step) is Apply and _is_own(step)]
    if not len(calls) == len(steps) == 2 or len(calls[0]) != len(calls[1]):
        return False
    return any([type(a) is BuiltinCall and a.builtin.name in ("TAKE", "DROP") for a in calls[0]])


def _is_own(call: Apply) -> bool:
    return type(callee := call.children[0]) is NameUse and callee.named.name == call.caller.name


class Halves(Strict):
    __slots__ = ("calls", "stack")

    def __init__(self, stack: BuiltinCall) -> None:
        self.stack = stack
        self.calls: Sequence[Any] = stack.children
        children: list[Step] = [child for call in self.calls for child in call.children]
        super().__init__(children, stack.span)

    def apply(self, values: list[Value], depth: int) -> Value:
        first, second = values[: len(values) // 2], values[len(values) // 2 :]
        results = self._together(first, second, depth) if self._pays(first, second) else None
        if results is None:
            results = [self.calls[0].apply(first, depth), self.calls[1].apply(second, depth)]
        return self.stack.apply(results, depth)

    def _pays(self, first: list[Value], second: list[Value]) -> bool:
        if here().has_retreated(self):
            return False
        return any([_are_worth_pairing(*pair) for pair in zip(first, second)])

    def _together(self, first: list[Value], second: list[Value], depth: int) -> list[Value] | None:
        context, lanes = here(), common_lanes([*first, *second])
        ticks, numbers = context.volatile, np.arange(2 * prod(lanes)).reshape(2, -1)
        index = np.unravel_index(numbers[0], lanes) if lanes else ()
        batching.levels += 1
        try:
            arguments = [_paired(*pair, index, numbers) for pair in zip(first, second)]
            if max([len(a.parts) if type(a) is Ragged else 1 for a in arguments]) <= _MOST_FORMS:
                result = _regrouped(self.calls[0].apply(arguments, depth))
                if not lanes and ticks == context.volatile:  # or each needs its own RAND()
                    return [lane(result, (0,)), lane(result, (1,))]
                if lanes:
                    return [select(result, (half.reshape(lanes),)) for half in numbers]
        except TooWide:
            if lanes:
                raise
        finally:
            batching.levels -= 1
        context.retreat(self)
        return None


def _are_worth_pairing(one: Any, other: Any) -> bool:
    if one is other or Ragged in (type(one), type(other)):
        return one is not other
    if is_single(one) or is_single(other):
        return False
    if abs(one.rows - other.rows) + abs(one.columns - other.columns) > 1:
        return False
    is_long = bool(lanes_of(one)) or one.rows >= here().scope.fewest_to_halve
    return is_long and bool(one.columns <= _BROADEST)


def _paired(one: Value, other: Value, index: tuple[Indexes, ...], numbers: Indexes) -> Value:
    if one is other:
        return select(one, tuple([np.tile(axis, 2) for axis in index]))
    return _regrouped(pack([select(one, index), select(other, index)], [*numbers], (numbers.size,)))


def _regrouped(value: Value) -> Value:
    """With one part for each shape."""
    if type(value) is not Ragged:
        return value
    arrays = [_as_batch(part) if type(part) is Ref else part for part in value.parts]
    parts, owner, position = regrouped(arrays, value.owner, value.position, inf)
    return Ragged(parts, owner, position) if len(parts) > 1 else select(parts[0], (position,))


def _as_batch(ref: Ref) -> Array:
    return batch_of_references(ref.sheet, np.array([ref.top]), ref.left, ref.rows, ref.columns)
