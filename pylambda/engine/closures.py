"""LAMBDAs: their code, the closures made from it, and calls."""

from collections.abc import Callable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, Final

from pylambda.engine.running import Runaway, check_limits, timed
from pylambda.engine.steps import Frame, Step, Strict
from pylambda.syntax.nodes import Parameter, Span
from pylambda.values.arrays import Array, Shape
from pylambda.values.batches import (
    Ragged,
    Trail,
    Value,
    common_lanes,
    each_lane,
    each_part,
    lanes_of,
)
from pylambda.values.context import here
from pylambda.values.errors import REF, VALUE, ExcelError
from pylambda.values.limits import BATCH_CELLS, MAX_DEPTH, TooWide, batching
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import OMITTED, Function, describe
lazy from pylambda.engine.analysis import recursions_through
lazy from pylambda.engine.compiler import compile_entry
lazy from pylambda.engine.fold_plans import searches
lazy from pylambda.engine.folding import fold
lazy from pylambda.engine.thunks import call_each

if TYPE_CHECKING:
    from pylambda.engine.scope import Scope

# What a call from a built-in such as GROUPBY counts for, since it uses the C stack.
_NATIVE_CALL_DEPTH: Final = 30
# `check_call` runs at the depths that have all these bits, which is one in eight.
CHECKED_DEPTHS: Final = 28
# A search whose batches keep falling apart into single lanes stops starting new ones.
_MOST_RESTARTS: Final = 2
# A fold within a loop is taken all at once if it has enough elements, and few enough in all lanes.
_FEWEST_NESTED: Final = 3
_MOST_NESTED: Final = 1 << 18


class Code:
    """A LAMBDA's body. It is interpreted until it has been called often, and then compiled."""

    __slots__ = (
        "body", "derived", "entry", "fewest", "locals", "name", "parameters", "patience",
        "repeats_itself", "scope",
    )  # fmt: skip

    def __init__(self, scope: Scope, parameters: Sequence[Parameter], name: str) -> None:
        self.scope = scope
        self.parameters = parameters
        self.name = name
        self.fewest = max((n for n, p in enumerate(parameters, 1) if not p.optional), default=0)
        self.patience = scope.calls_before_compiling
        # Takes the closure, a value for every parameter, and the depth of this call.
        self.entry: Callable[[Closure, Sequence[Value], int], Value] = self._interpret
        self.derived: dict[object, Any] = {}  # what analyses have found out
        self.repeats_itself = True  # until remembering its results has been found not to pay
        # The resolver fills these in.
        self.body = _UNFINISHED
        self.locals: list[None] = []

    @property
    def calls_others(self) -> bool:
        if Apply not in self.derived:
            self.derived[Apply] = Apply in map(type, self.body.walk())
        return bool(self.derived[Apply])

    def _interpret(self, closure: Closure, arguments: Sequence[Value], depth: int) -> Value:
        if depth > MAX_DEPTH or depth & CHECKED_DEPTHS == CHECKED_DEPTHS or timed:
            check_call(arguments, depth)
        self.patience -= 1
        if self.patience < 0:
            self.entry = compile_entry(self)
            return self.entry(closure, arguments, depth)
        return self.body.run([depth, closure, *arguments, *self.locals, *closure.captured])


_UNFINISHED: Final = Step()


class Closure(Function):
    """A LAMBDA with the values that it uses from around it, last slot first."""

    __slots__ = ("captured", "code", "lanes", "memo")

    lanes: Shape

    def __init__(self, code: Code, captured: Sequence[Value] = ()) -> None:
        self.code = code
        self.captured = captured
        self.lanes = common_lanes(captured) if captured else ()
        self.memo: dict[object, Value] = {}

    @property
    def name(self) -> str:
        return self.code.name

    @property
    def definition(self) -> Code:
        return self.code

    def accepts(self, count: int) -> bool:
        return self.code.fewest <= count <= len(self.code.parameters)

    def enter(self, arguments: list[Value], depth: int) -> Value:
        """Run the body, from within `depth` other calls."""
        code = self.code
        if missing := len(code.parameters) - len(arguments):
            if not self.accepts(len(arguments)):
                return self._wrong_count(len(arguments))
            arguments = arguments + [OMITTED] * missing
        return code.entry(self, arguments, depth + 1)

    def call(self, arguments: list[Value], depth: int | None = None) -> Value:
        if depth is None:
            context = here()
            context.depth += _NATIVE_CALL_DEPTH
            try:
                return self.call(arguments, context.depth)
            finally:
                context.depth -= _NATIVE_CALL_DEPTH
        try:
            return self.enter(arguments, depth)
        except Runaway as runaway:
            return _recover(runaway, ("a built-in", self.code), [self, *arguments], depth)

    def _wrong_count(self, count: int) -> ExcelError:
        fewest, most = self.code.fewest, len(self.code.parameters)
        wanted = f"{fewest} to {most}" if fewest < most else str(most)
        return ExcelError(
            VALUE, f"{self.name} takes {wanted} argument{'s' * (most != 1)}, not {count}"
        )

    def branches_out(self) -> bool:
        if not self.code.calls_others or batching.levels >= _MOST_RESTARTS:
            return False
        return any([not named.repeats_itself for named in recursions_through(self.code)])

    def folds_at_once(self, count: int, outer: Shape) -> bool:
        code = self.code
        if code.scope.plain or len(code.parameters) != 2:
            return False
        if outer and _FEWEST_NESTED <= count <= _MOST_NESTED / prod(outer):
            return True
        if not outer and count >= code.scope.fewest_to_fold:
            return True
        if not code.calls_others or not (outer or (count > 1 and batching.levels < _MOST_RESTARTS)):
            return False
        return searches(code) and not here().has_retreated(code)

    def fold(
        self, state: Value, elements: Array, outer: Shape, states: Trail | None, depth: int
    ) -> Value:
        return fold(self, state, elements, outer, states, depth + 1)

    def recaptured(self, change: Callable[[Value], Value]) -> Closure:
        return Closure(self.code, [change(value) for value in self.captured])


class MakeClosure(Step):
    """Its children are the locals that the LAMBDA captures."""

    __slots__ = ("code",)

    def __init__(self, code: Code, captured: Sequence[Step], span: Span) -> None:
        super().__init__(captured, span)
        self.code = code

    @property
    def captured_slots(self) -> list[int]:
        return [min(child.free) for child in self.children]

    def run(self, frame: Frame) -> Value:
        return Closure(self.code, [child.run(frame) for child in self.children])


class Apply(Strict):
    """A call of whatever its first child gives, made from within `caller`."""

    __slots__ = ("caller",)

    def __init__(self, caller: Code, children: Sequence[Step], span: Span) -> None:
        super().__init__(children, span)
        self.caller = caller

    def apply(self, values: list[Value], depth: int) -> Value:
        callee = values[0]
        if type(callee) is not Closure:
            return self._apply_other(values, depth)
        try:
            result = callee.enter(values[1:], depth)
        except Runaway as runaway:
            return self.recover(runaway, values, depth)
        return result if type(result) is float else self.placed(result)

    def recover(self, runaway: Runaway, values: list[Value], depth: int) -> Value:
        result: Value = self.placed(_recover(runaway, self.caller, values, depth))
        return result

    def _apply_other(self, values: list[Value], depth: int) -> Value:
        callee = values[0]

        def again(others: list[Value]) -> Value:
            return self.apply(others, depth)

        if isinstance(callee, Function):
            here().depth, before = depth + 1, here().depth  # it may be MAP or the like
            try:
                return self.placed(callee.call(values[1:]))  # type: ignore[no-any-return]
            finally:
                here().depth = before
        if type(callee) is Ragged:
            return each_part(again, values)
        if type(callee) is Array and callee.lanes:
            if callee.scalar and callee.origin is None and Ragged not in map(type, values):
                return call_each(again, values)
            return each_lane(again, values)
        if type(callee) is Array and callee.data.size == 1:
            return again([callee.cell(0), *values[1:]])
        if type(callee) is Ref or type(callee) is Areas:
            callee = ExcelError(REF, "a reference cannot be called")
        elif type(callee) is not ExcelError:
            what = "an array" if type(callee) is Array else describe(callee)
            callee = ExcelError(VALUE, f"{what} cannot be called")
        error: Value = self.placed(callee)
        return error


def _recover(runaway: Runaway, caller: object, call: list[Any], depth: int) -> Value:
    """The result of a call, callee first, from which a runaway recursion is unwinding."""
    if not runaway.stops_at(caller, depth):
        raise runaway
    if common_lanes(call):  # find out which lanes ran away
        return each_lane(lambda plain: plain[0].call(plain[1:], depth), call)  # type: ignore[union-attr]
    return runaway.error()


def check_call(arguments: Sequence[Value], depth: int) -> None:
    if depth > MAX_DEPTH or timed:
        check_limits(depth)
    # Each level of a batched recursion holds its lanes, so a deep one must be a narrow one.
    for value in arguments:
        if type(value) is not float and prod(lanes_of(value)) * depth > 8 * BATCH_CELLS:
            raise TooWide(4)
