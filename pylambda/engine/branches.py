"""IF, CHOOSE, IFERROR and IFNA, which run only the options that they need."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from pylambda.engine.analysis import is_cheap, may_loop, recurses
from pylambda.engine.closures import Apply
from pylambda.engine.names import known_lambda
from pylambda.engine.steps import CLOSURE, DEPTH, Choice, Constant, Frame, Local, Step
from pylambda.functions.logic import OWN, merge
from pylambda.functions.registry import Builtin
from pylambda.syntax.nodes import Span
from pylambda.values.arrays import Array, Plane, Shape
from pylambda.values.batches import (
    FEW_LANES,
    Ragged,
    Value,
    addresses_of,
    common_lanes,
    each_lane,
    each_part,
    lanes_of,
    pack,
    regular_forms,
    run_on,
)
from pylambda.values.coercion import dereference
from pylambda.values.errors import Fault
from pylambda.values.references import Origin
from pylambda.values.scalars import LOGICAL, NUMBER, ORDINARY, TEXT
from pylambda.values.strands import cell_by_cell, strands_of
from pylambda.values.windows import on_the_tallest

_FIRST = 1 << 30  # a slot that no LAMBDA has, for the value of a branch's first child


class Branch(Choice):
    __slots__ = ("_traits", "selector")

    def __init__(self, builtin: Builtin, children: Sequence[Step], span: Span) -> None:
        super().__init__(builtin, children, span)
        assert builtin.selector is not None
        self.selector = builtin.selector
        self._traits: dict[tuple[Any, Step], Any] = {}

    def run(self, frame: Frame) -> Value:
        return self.resume(self.children[0].run(frame), frame)

    def option_for(self, first: Value) -> int:
        """The number of the one option that a plain scalar picks; else -1, and `resume` decides."""
        value = first if type(first) is Ragged else dereference(first)
        if type(value) is Array or type(value) is Ragged:
            return -1
        try:
            return self.selector.for_scalar(value, len(self.children) - 1) or -1  # type: ignore[arg-type]
        except Fault:
            return -1

    def resume(self, first: Value, frame: Frame) -> Value:
        """The result, once the first child has given `first`."""
        if type(first) is Ragged:
            return self._by_part(first, frame)
        value = dereference(first)
        try:
            if type(value) is not Array:
                number = self.selector.for_scalar(value, len(self.children) - 1)  # type: ignore[arg-type]
                return self.children[number].run(frame) if number else value
            result = self._by_lane(value, frame) if value.scalar else self._by_cell(value, frame)
        except Fault as fault:
            result = fault.error
        placed: Value = self.placed(result)
        return placed

    def _by_part(self, first: Ragged, frame: Frame) -> Value:
        options = self.children[1:]
        if all([type(each) is Constant and type(each.value) in ORDINARY for each in options]):
            values = [first, *[option.run(frame) for option in options]]
            if (growing := on_the_tallest(self.builtin.call, values)) is not None:
                return growing
        strands = strands_of(first)
        are_arrays = strands is not None and not strands.division.scalar.any()
        if not are_arrays or any([self._has(recurses, option) for option in options]):
            return self._split(each_part, first, frame)
        values = [first, *[option.run(frame) for option in options]]
        return cell_by_cell(self.builtin.call, values, False) or self.builtin.call(values)

    def _split(self, splitter: Any, first: Value, frame: Frame) -> Value:
        slots = list(frozenset().union(*[option.free for option in self.children[1:]]))
        result: Value = splitter(
            lambda values: self.resume(values[0], _frame_with(frame, slots, values[1:])),
            [first, *[frame[slot] for slot in slots]],
        )
        return result

    def _has(self, trait: Any, option: Step) -> bool:
        if (trait, option) not in self._traits:
            self._traits[trait, option] = trait(option)
        return bool(self._traits[trait, option])

    def _by_cell(self, first: Array, frame: Frame) -> Value:
        """For an array, all options count, if only for the shape. But recursion must end."""
        values: list[Value] = [first]
        for number, option in enumerate(self.children[1:], 1):
            if self._has(recurses, option):
                if first.lanes:
                    return self._split(each_lane, first, frame)
                wanted, _ = self.selector.for_array(first, len(self.children) - 1)
                if not np.count_nonzero(wanted == number):
                    values.append(None)
                    continue
            values.append(option.run(frame))
        return self.builtin.call(values)

    def _by_lane(self, first: Array, frame: Frame) -> Value:
        if first.kind == LOGICAL and self._has(_is_cheap_if, self):
            return self._between_cheap(first, frame)
        wanted, own = self.selector.for_array(first, len(self.children) - 1)
        numbers = [n for n in range(len(self.children)) if np.count_nonzero(wanted == n)]
        own = own.flagged(True)
        if len(numbers) == 1:
            return self._in_all_lanes(self.children[numbers[0]], frame) if numbers[0] else own
        if OWN not in numbers and (shared := self._shared_call()):
            slots = list(shared.free - {_FIRST})
            return shared.run(
                _frame_with(frame, [_FIRST, *slots], [first, *[frame[s] for s in slots]])
            )
        # A cheap option runs in all lanes. Others run only in the lanes that want them.
        known: dict[int, Value] = {OWN: own} if OWN in numbers else {}
        for number in numbers:
            option = self.children[number]
            if number and (self._has(is_cheap, option) or not _is_batched(option, frame)):
                known[number] = option.run(frame)
        if len(known) == len(numbers):
            return self._merged(first, wanted, known, frame)
        return self._masked(first, wanted[..., 0, 0], numbers, known, frame)

    def _in_all_lanes(self, option: Step, frame: Frame) -> Value:
        """A step on a batch of text costs as much as dozens of calls, so a few recurse alone."""
        if self._has(recurses, option) and not self._has(may_loop, option):
            values = [frame[slot] for slot in option.free]
            if any([type(each) is Array and each.scalar and each.has(TEXT) for each in values]):
                everyone = np.arange(prod(lanes := common_lanes(values)))
                if 2 * len(everyone) < frame[CLOSURE].code.scope.fewest_recursing_lanes:
                    results = run_in_lanes(option, frame, everyone, lanes, True)
                    return pack([results], [everyone], lanes)
        return option.run(frame)

    def _merged(self, first: Array, wanted: Plane, known: dict[int, Value], frame: Frame) -> Value:
        merged = _merge_lanes(wanted, [*map(known.get, range(max(known) + 1))], [*known])
        if merged is not None:
            return merged
        return self._masked(first, wanted[..., 0, 0], [*known], known, frame)

    def _between_cheap(self, first: Array, frame: Frame) -> Value:
        """The usual IF in a batch, which gives numbers, with the fewest calls of NumPy."""
        count = np.count_nonzero(first.data)
        if count in (0, first.data.size):
            return self.children[1 if count else 2].run(frame)
        yes, no = self.children[1].run(frame), self.children[2].run(frame)
        planes = _number_plane(yes), _number_plane(no)
        if planes[0] is not None and planes[1] is not None:
            return Array(np.where(first.data, planes[0], planes[1])).flagged(True)
        return self._merged(first, self.selector.for_array(first, 2)[0], {1: yes, 2: no}, frame)

    def _shared_call(self) -> Step | None:
        """`IF(c, F(a), F(b))` as `F(IF(c, a, b))`, which keeps a recursion's lanes together."""
        key = Apply, self
        if key not in self._traits:
            calls = self.children[1:]
            callees = {type(call) is Apply and known_lambda(call.children[0]) for call in calls}
            counts = {len(call.children) for call in calls}
            self._traits[key] = None
            if len(callees) == len(counts) == 1 and all(callees):
                callee, *arguments = zip(*[call.children for call in calls])
                chosen = [self._choice_among(options) for options in arguments]
                self._traits[key] = calls[0].with_children([callee[0], *chosen])
        shared: Step | None = self._traits[key]
        return shared

    def _choice_among(self, options: Sequence[Step]) -> Step:
        if all(type(option) is Local and option.free == options[0].free for option in options):
            return options[0]
        return Branch(self.builtin, [Local(_FIRST), *options], self.span)

    def _masked(
        self, first: Array, wanted: Plane, numbers: list[int], known: dict[int, Value], frame: Frame
    ) -> Value:
        used = frozenset().union(*[self.children[number].free for number in numbers if number])
        lanes = common_lanes([first, *[frame[slot] for slot in used]])
        wanted = np.broadcast_to(wanted, lanes).ravel()
        groups = [np.flatnonzero(wanted == number) for number in numbers]
        results = []
        for number, group in zip(numbers, groups):
            if number in known:
                results.append(run_on(lambda values: values[0], [known[number]], group, lanes))
            else:
                option = self.children[number]
                recursive = self._has(recurses, option)
                results.append(run_in_lanes(option, frame, group, lanes, recursive))
        return pack(results, groups, lanes)


def run_in_lanes(step: Step, frame: Frame, group: Plane, lanes: Shape, recursive: bool) -> Value:
    """Run `step` in only the lanes with these flat numbers."""
    slots = list(step.free)
    values = [frame[slot] for slot in slots]
    few = FEW_LANES
    if recursive and all([_is_scalar_or_plain(value) for value in values]):
        few = frame[CLOSURE].code.scope.fewest_recursing_lanes
    return run_on(
        lambda chosen: step.run(_frame_with(frame, slots, chosen)), values, group, lanes, few
    )


def _is_cheap_if(step: Branch) -> bool:
    return step.builtin.name == "IF" and all([is_cheap(option) for option in step.children[1:]])


def _number_plane(value: Value) -> Plane | float | None:
    if type(value) is Array and value.scalar and value.kind == NUMBER and value.origin is None:
        return value.data
    return value if type(value) is float else None


def _is_scalar_or_plain(value: Value) -> bool:
    return not lanes_of(value) or (type(value) is Array and value.scalar)


def _is_batched(option: Step, frame: Frame) -> bool:
    return any([lanes_of(frame[slot]) for slot in option.free])


def _frame_with(frame: Frame, slots: Sequence[int], values: Sequence[Value]) -> Frame:
    return {DEPTH: frame[DEPTH], CLOSURE: frame[CLOSURE], **dict(zip(slots, values))}


def _merge_lanes(wanted: Plane, results: list[Value], numbers: list[int]) -> Array | None:
    """Each lane from the result that it wants, if they are alike enough to make one batch."""
    forms = regular_forms([results[number] for number in numbers])
    if forms is None:
        return None
    arrays, scalar, sheet = forms
    by_number = dict(zip(numbers, arrays))
    merged = merge(wanted, [by_number.get(n, arrays[0]) for n in range(len(results))])
    origin = None
    if sheet is not None:
        addresses = sum((wanted[..., 0, 0] == n) * addresses_of(results[n]) for n in numbers)
        origin = Origin(sheet, np.broadcast_to(addresses, merged.lanes))
    return merged.flagged(scalar, origin)
