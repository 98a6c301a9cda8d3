"""Steps: a formula with its names resolved. Running them one by one defines its result."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, Self

from pylambda.engine.running import check_limits, timed
from pylambda.functions import calling
from pylambda.functions.operators import OPERATORS, values_of
from pylambda.functions.registry import Builtin
from pylambda.syntax.nodes import NOWHERE, Span
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.context import active, here
from pylambda.values.errors import ExcelError
from pylambda.values.memory import LARGE_ARRAY, LARGE_POOL
from pylambda.values.scalars import ERROR, TEXT

# A list, or a dict of just the slots in use. Parameters and LET names follow the first two slots,
# and captured values count from the end.
type Frame = Any
DEPTH: Final = 0
CLOSURE: Final = 1
FIRST_PARAMETER: Final = 2

_NO_SLOTS: Final[frozenset[int]] = frozenset()


class Step:
    """One expression. `free` is the slots that it reads and does not set itself."""

    __slots__ = ("children", "free", "span")

    def __init__(self, children: Sequence[Step] = (), span: Span = NOWHERE) -> None:
        self.children = children
        self.span = span
        self.free = self._free()

    def _free(self) -> frozenset[int]:
        free = _NO_SLOTS
        for child in self.children:
            if child.free:
                free = free | child.free if free else child.free
        return free

    def run(self, frame: Frame) -> Value:
        raise NotImplementedError

    def with_children(self, children: Sequence[Step]) -> Self:
        if list(children) == list(self.children):
            return self
        changed = copy.copy(self)
        changed.children = children
        changed.free = changed._free()
        return changed

    def walk(self) -> Iterator[Step]:
        """This step and all below it, but not the bodies of LAMBDAs."""
        pending = [self]
        while pending:
            step = pending.pop()
            yield step
            pending.extend(step.children)

    def placed(self, result: Any) -> Any:
        """`result`, with any new error in it noting that it began here."""
        if type(result) is ExcelError:
            if result.span is None and result.cell is None:
                result.span = self.span
        elif type(result) is Array:
            pool = result.pool
            if result.data.size >= LARGE_ARRAY or (pool and pool.size >= LARGE_POOL):
                if active.context is not None:
                    active.context.hold(result)
            if pool and not pool.placed:
                if result.kind != TEXT and result.has(ERROR):
                    items = pool.stored
                    if pool.size > 8:
                        items = items.take(result.data[result.where(ERROR)].astype(int))
                    for item in items.tolist():
                        if type(item) is ExcelError and item.span is None:
                            self.placed(item)
                pool.placed = True
        return result


class Constant(Step):
    __slots__ = ("value",)

    def __init__(self, value: Value, span: Span = NOWHERE) -> None:
        self.children, self.span, self.free = (), span, _NO_SLOTS
        self.value = value if type(value) is float else self.placed(value)

    def run(self, frame: Frame) -> Value:
        return self.value


class Local(Step):
    __slots__ = ("slot",)

    def __init__(self, slot: int, span: Span = NOWHERE) -> None:
        self.children, self.span, self.free = (), span, frozenset((slot,))
        self.slot = slot

    def run(self, frame: Frame) -> Value:
        value: Value = frame[self.slot]
        return value


class Operation(Step):
    """A binary operator on values."""

    __slots__ = ("operator", "sign")

    def __init__(self, sign: str, left: Step, right: Step, span: Span) -> None:
        super().__init__((left, right), span)
        self.sign = sign
        self.operator = OPERATORS[sign]

    def run(self, frame: Frame) -> Value:
        left, right = self.children
        result = self.operator(left.run(frame), right.run(frame))
        return result if type(result) is float else self.placed(result)

    def apply(self, left: Value, right: Value) -> Value:
        result = self.operator(left, right)
        return result if type(result) is float else self.placed(result)


class Strict(Step):
    """A step that runs all its children, and then works on their values."""

    __slots__ = ()

    def run(self, frame: Frame) -> Value:
        return self.apply([child.run(frame) for child in self.children], frame[DEPTH])

    def apply(self, values: list[Value], depth: int) -> Value:
        raise NotImplementedError


class Primitive(Strict):
    """A function of the engine's own, such as a reference operator."""

    __slots__ = ("function",)

    def __init__(
        self, function: Callable[[list[Value]], Value], children: Sequence[Step], span: Span
    ) -> None:
        super().__init__(children, span)
        self.function = function

    def apply(self, values: list[Value], depth: int) -> Value:
        result: Value = self.placed(self.function(values))
        return result


class ValuesOf(Strict):
    """Unary plus, with which many people begin every formula."""

    __slots__ = ()

    def apply(self, values: list[Value], depth: int) -> Value:
        result: Value = self.placed(values_of(values[0]))
        return result


class BuiltinCall(Strict):
    __slots__ = ("builtin",)

    def __init__(self, builtin: Builtin, arguments: Sequence[Step], span: Span) -> None:
        super().__init__(arguments, span)
        self.builtin = builtin

    def apply(self, values: list[Value], depth: int) -> Value:
        if timed:
            check_limits(depth)
        result = calling.call(self.builtin, values)
        return result if type(result) is float else self.placed(result)


class CallingBuiltinCall(BuiltinCall):
    """A call of a built-in that calls LAMBDAs in turn, and so must know how deep it is."""

    __slots__ = ()

    def apply(self, values: list[Value], depth: int) -> Value:
        context = here()
        before, context.depth = context.depth, depth
        try:
            return super().apply(values, depth)
        finally:
            context.depth = before


class Let(Step):
    """Its children are the values for `slots`, in order, and then the body."""

    __slots__ = ("slots",)

    def __init__(self, slots: Sequence[int], children: Sequence[Step], span: Span) -> None:
        self.slots = slots
        super().__init__(children, span)

    def _free(self) -> frozenset[int]:
        return super()._free().difference(self.slots)

    def run(self, frame: Frame) -> Value:
        for slot, child in zip(self.slots, self.children):
            frame[slot] = child.run(frame)
        return self.children[-1].run(frame)


class Hoisted(Step):
    """A part of a LAMBDA's body that its parameters do not affect. It runs once for a closure."""

    __slots__ = ("key",)

    def __init__(self, step: Step) -> None:
        super().__init__((step,), step.span)
        self.key = object()

    def run(self, frame: Frame) -> Value:
        closure = frame[CLOSURE]
        if self.key in closure.memo:
            return closure.memo[self.key]  # type: ignore[no-any-return]
        context = here()
        ticks = context.volatile
        value = self.children[0].run(frame)
        # Under IF, a batch is cut down to some of its lanes, so what came of it cannot be kept.
        if ticks == context.volatile and not closure.lanes:
            closure.memo[self.key] = value
        return value


class Choice(Step):
    """Its first child decides which of the others gives the result, by the rules of `builtin`."""

    __slots__ = ("builtin",)

    def __init__(self, builtin: Builtin, children: Sequence[Step], span: Span) -> None:
        super().__init__(children, span)
        self.builtin = builtin
