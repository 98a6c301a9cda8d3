"""Writing steps as Python statements.

The code tries plain floats and text first, under guards, and otherwise calls the step itself, so it
holds none of Excel's rules. Text and other constants reach it through a table, never as source.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final

from pylambda.engine import python_tree as py
from pylambda.engine.analysis import Demand, demands_on_arguments
from pylambda.engine.branches import Branch
from pylambda.engine.closures import Apply, Closure, MakeClosure
from pylambda.engine.names import known_lambda
from pylambda.engine.running import Runaway, timed
from pylambda.engine.steps import (
    CLOSURE,
    DEPTH,
    BuiltinCall,
    Constant,
    Hoisted,
    Let,
    Local,
    Operation,
    Step,
    Strict,
    ValuesOf,
)
from pylambda.functions.calling import REFUSALS
from pylambda.functions.lookup.indexing import cell_at
from pylambda.functions.registry import Builtin
from pylambda.values.coercion import number_to_text, to_text
from pylambda.values.comparison import NEAR
from pylambda.values.errors import ExcelError, Fault
from pylambda.values.limits import MAX_TEXT
from pylambda.values.references import Ref
from pylambda.values.scalars import OMITTED, ORDINARY

ARITHMETIC: Final[dict[str, type[ast.operator]]] = {
    "+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "final +": ast.Add, "final -": ast.Sub,
}  # fmt: skip
COMPARISONS: Final[dict[str, type[ast.cmpop]]] = {
    "=": ast.Eq, "<>": ast.NotEq, "<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE,
}  # fmt: skip
DEEPEST_BRANCH: Final = 50
_DEEPEST_EXPRESSION: Final = 12

DEPTH_NAME, CLOSURE_NAME = py.name("depth"), py.name("closure")
_NONE, _TRUE, _FALSE = py.literal(None), py.literal(True), py.literal(False)
_GLOBALS: Final = {each.__name__: each for each in (type, len, float, bool, str, Ref, ExcelError)}


def _square(value: ast.expr) -> ast.expr:
    return py.binary(value, ast.Mult, value)


def is_far_from_zero(gap: ast.expr, operand: ast.expr) -> ast.expr:
    """If this holds, `gap` is too large, beside the operand, to be snapped or rounded away.

    What changes a float when it is added is at least 2^-55 of it.
    """
    moved = py.binary(py.binary(gap, ast.Mult, py.literal(2.0**-55 / NEAR)), ast.Add, operand)
    return py.compare(moved, ast.NotEq, operand)


def _is_finite(name: str, value: ast.expr) -> ast.expr:
    """Also sets `name` to the value. Only a finite number less itself is 0."""
    difference = py.binary(py.named(name, value), ast.Sub, py.name(name))
    return py.compare(difference, ast.Eq, py.literal(0.0))


def _guarded(guards: Sequence[ast.expr], quick: ast.expr, general: ast.expr) -> ast.expr:
    return py.either(py.all_of(guards), quick, general) if guards else quick


class Writer:
    """Writes statements that compute steps, giving for each the name or literal of its value."""

    def __init__(self) -> None:
        self.block: list[ast.stmt] = []
        self.table: dict[str, Any] = {**_GLOBALS, "timed": timed}
        self.locals: dict[int, Any] = {}  # what stands for each slot
        self.types: dict[str, type | None] = {}  # by name, where it is known
        self.branches = 0  # that the next statement is within
        self._constants: dict[int, ast.expr] = {}

    def constant(self, value: object) -> ast.expr:
        if value is None or type(value) is float or type(value) is bool:
            return py.literal(value)
        if id(value) not in self._constants:
            name = self.new_name(type(value))
            self.table[name] = value
            self._constants[id(value)] = py.name(name)
        return self._constants[id(value)]

    def new_name(self, known: type | None = None) -> str:
        name = f"value{len(self.types)}"
        self.types[name] = known
        return name

    def receive(self, slot: int) -> str:
        """The name of a variable that the caller must set to the slot's value."""
        name = self.new_name()
        self.locals[slot] = py.name(name)
        return name

    def set(self, value: ast.expr, known: type | None = None) -> ast.expr:
        name = self.new_name(known)
        self.block.append(py.assign(name, value))
        return py.name(name)

    def type_of(self, value: ast.expr) -> type | None:
        return self.types[value.id] if type(value) is ast.Name else type(value.value)  # type: ignore[attr-defined]

    def invoke(self, function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
        return py.call(self.constant(function), *arguments)

    @contextmanager
    def nested(self) -> Iterator[list[ast.stmt]]:
        """Write into a new block, which may or may not run."""
        outside, self.block = self.block, []
        yield self.block
        self.block = outside

    def guards(self, values: Sequence[ast.expr], wanted: Sequence[type]) -> list[ast.expr] | None:
        """Tests that the values have these types; None if one is known not to."""
        tests = {}
        for value, kind in zip(values, wanted):
            if (known := self.type_of(value)) is None:
                tests[value, kind] = py.has_type(value, kind)
            elif known is not kind:
                return None
        return list(tests.values())

    def _frame(self, free: frozenset[int]) -> ast.expr:
        slots = {slot: self.write(Local(slot)) for slot in free}
        return py.mapping({DEPTH: DEPTH_NAME, CLOSURE: CLOSURE_NAME, **slots})

    def write(self, step: Step, demand: Demand = Demand.ADDRESS) -> ast.expr:
        """A reference may be read at once where its user's `demand` allows, to pass the guards."""
        if type(step) is Constant:
            return self.constant(step.value)
        if type(step) is Local:
            return self.locals[step.slot]  # type: ignore[no-any-return]
        if type(step) is Operation:
            return self.operation(step)
        if type(step) is Let:
            for slot, child in zip(step.slots, step.children):
                self.locals[slot] = self.write(child)
            return self.write(step.children[-1], demand)
        if type(step) is Branch and self.branches + len(step.children) < DEEPEST_BRANCH:
            return self.branch(step, self.write(step.children[0], Demand.VALUE), demand)
        if closure := known_lambda(step):
            return self.constant(closure)
        if type(step) is MakeClosure:
            captured = py.listed([self.write(child) for child in step.children])
            return self.set(self.invoke(Closure, self.constant(step.code), captured), Closure)
        if type(step) is BuiltinCall:
            values = list(map(self.write, step.children, demands_on_arguments(step)))
            return self.builtin_call(step, values, demand)
        if type(step) is ValuesOf:
            return self._values_of(step, self.write(step.children[0], Demand.VALUE))
        if isinstance(step, Strict):
            return self._strict(step, [self.write(child) for child in step.children])
        interpreted = self.invoke(step.run, self._frame(step.free))
        if type(step) is Hoisted:
            key, memo = self.constant(step.key), py.attribute(CLOSURE_NAME, "memo")
            interpreted = py.either(py.compare(key, ast.In, memo), py.item(memo, key), interpreted)
        return self.set(interpreted)

    def _values_of(self, step: ValuesOf, value: ast.expr) -> ast.expr:
        if self.type_of(value) in ORDINARY:
            return value
        return self.set(py.either(py.has_type(value, float), value, self.general(step, [value])))

    def operation(self, step: Operation) -> ast.expr:
        if _is_arithmetic(step):
            return self._arithmetic(step)
        left, right = [self.write(child, Demand.VALUE) for child in step.children]
        if step.sign == "&":
            left, right = self._as_text(left), self._as_text(right)
        general = self.invoke(step.apply, left, right)
        texts = self.guards([left, right], [str, str])
        if texts is not None and step.sign == "&":
            length = py.call(py.name("len"), py.named("text", py.binary(left, ast.Add, right)))
            fits = py.compare(length, ast.LtE, py.literal(MAX_TEXT))
            return self.set(_guarded([*texts, fits], py.name("text"), general))
        if texts is not None and len(texts) < 2 and step.sign in ("=", "<>"):
            quick = self._same_text(step.sign, left, right)
            return self.set(_guarded(texts, quick, general), None if texts else bool)
        floats = self.guards([left, right], [float, float])
        if floats is None or step.sign not in COMPARISONS:
            return self.set(general)
        quick = py.compare(left, COMPARISONS[step.sign], right)
        tests = [*floats, *_are_equal_or_apart(left, right)]
        return self.set(_guarded(tests, quick, general), None if floats else bool)

    def _as_text(self, value: ast.expr) -> ast.expr:
        """A number as text, and anything else as it is."""
        guards = self.guards([value], [float])
        if guards is None:
            return value
        text = _guarded(guards, self.invoke(number_to_text, value), value)
        return self.set(text, None if guards else str)

    def _same_text(self, sign: str, left: ast.expr, right: ast.expr) -> ast.expr:
        fixed = [self.table.get(getattr(side, "id", "")) for side in (left, right)]
        if "" not in fixed:
            left, right = [
                py.method(side, "lower") if text is None else self.constant(text.lower())
                for side, text in zip((left, right), fixed)
            ]
        return py.compare(left, COMPARISONS[sign], right)

    def _arithmetic(self, root: Operation) -> ast.expr:
        """A whole expression under one guard: an overflow anywhere in it shows in its result."""
        operands: list[ast.expr] = []
        divisors: list[ast.expr] = []

        def operand(step: Step) -> tuple[ast.expr, ast.expr]:
            operands.append(self.write(step, Demand.VALUE))
            return operands[-1], operands[-1]

        def both_ways(step: Step, level: int) -> tuple[ast.expr, ast.expr]:
            if type(step) is not Operation or not _is_arithmetic(step):
                return operand(step)
            if level > _DEEPEST_EXPRESSION or (level and step.sign.startswith("final")):
                return operand(step)
            first, second = step.children
            if step.sign == "^":
                left, right = operand(first), (py.literal(2.0),) * 2
                quick = _square(left[0])
            else:
                left = both_ways(first, level + 1)
                right = operand(second) if step.sign == "/" else both_ways(second, level + 1)
                if step.sign == "/":
                    divisors.append(right[0])
                kept = py.named("augend", left[0]) if step.sign.startswith("final") else left[0]
                quick = py.binary(kept, ARITHMETIC[step.sign], right[0])
            return quick, self.invoke(step.apply, left[1], right[1])

        quick, general = both_ways(root, 0)
        guards = self.guards(operands, [float] * len(operands))
        if guards is None:
            return self.set(general)
        name = self.new_name()
        result = py.name(name)
        guards += [*divisors, _is_finite(name, quick)]
        if root.sign.startswith("final"):
            guards.append(
                py.any_of([is_far_from_zero(result, py.name("augend")), py.negated(result)])
            )
        self.block.append(py.when(py.negated(py.all_of(guards)), [py.assign(name, general)]))
        return result

    def branch(self, step: Branch, first: ast.expr, demand: Demand) -> ast.expr:
        if type(first) is not ast.Name:
            first = self.set(first)
        result = self.new_name()
        with self.nested() as rest:
            free = frozenset().union(*[option.free for option in step.children[1:]])
            rest.append(py.assign(result, self.invoke(step.resume, first, self._frame(free))))
        wanted = py.named("wanted", self.invoke(step.option_for, first))
        tests = [
            py.compare(wanted if number == 1 else py.name("wanted"), ast.Eq, py.literal(number))
            for number in range(1, len(step.children))
        ]
        if step.builtin.name == "IF":
            is_true, is_false = [py.compare(first, ast.Is, truth) for truth in (_TRUE, _FALSE)]
            tests[0] = py.any_of([is_true, py.all_of([py.negated(is_false), tests[0]])])
            tests[1] = py.any_of([is_false, tests[1]])
        self.branches += len(tests)
        for test, option in reversed(list(zip(tests, step.children[1:]))):
            with self.nested() as block:
                block.append(py.assign(result, self.write(option, demand)))
            rest = [py.when(test, block, rest)]
        self.branches -= len(tests)
        if step.builtin.name in ("IFERROR", "IFNA"):
            is_good = py.any_of([py.has_type(first, float), py.has_type(first, str)])
            rest = [py.when(is_good, [py.assign(result, first)], rest)]
        self.block += rest
        return py.name(result)

    def general(self, step: Strict, values: list[ast.expr]) -> ast.expr:
        return self.invoke(step.apply, py.listed(values), DEPTH_NAME)

    def _strict(self, step: Strict, values: list[ast.expr]) -> ast.expr:
        callee = known_lambda(step.children[0]) if type(step) is Apply else None
        if callee is None or not callee.accepts(len(values) - 1):
            return self.set(self.general(step, values))
        assert type(step) is Apply
        name = self.new_name()
        omitted = [self.constant(OMITTED)] * (len(callee.code.parameters) - len(values) + 1)
        deeper = py.binary(DEPTH_NAME, ast.Add, py.literal(1))
        arguments = py.tupled([*values[1:], *omitted])
        call = py.method(self.constant(callee.code), "entry", values[0], arguments, deeper)
        recover = self.invoke(step.recover, py.name("runaway"), py.listed(values), DEPTH_NAME)
        self.block.append(
            py.attempt(
                py.assign(name, call), self.constant(Runaway), "runaway", py.assign(name, recover)
            )
        )
        return py.name(name)

    def builtin_call(self, step: BuiltinCall, values: list[ast.expr], demand: Demand) -> ast.expr:
        builtin, count = step.builtin, len(values)
        general = self.general(step, values)
        if builtin.volatile or not builtin.accepts(count):
            return self.set(general)
        if builtin.name == "INDEX" and count <= 3 and demand < Demand.ADDRESS:
            cell = self.invoke(cell_at, py.literal(demand is Demand.VALUE), *values)
            general = py.either(
                py.compare(py.named("cell", cell), ast.IsNot, _NONE), py.name("cell"), general
            )
        elif builtin.name in ("AND", "OR"):
            if (guards := self.guards(values, [bool] * count)) is not None:
                quick = py.all_of(values) if builtin.name == "AND" else py.any_of(values)
                return self.set(_guarded(guards, quick, general), None if guards else bool)
        elif (
            builtin.floats
            and not _expects_others(builtin, count)
            and ((guards := self.guards(values, [float] * count)) is not None)
        ):
            return self._on_floats(builtin.floats, values, guards, general)
        elif builtin.quick:
            general = self._quickly(step, values, general)
        elif 0 < count <= len(builtin.exact):
            taken = [
                self._as_text(value) if self._is_number_for_text(builtin, at, value) else value
                for at, value in enumerate(values)
            ]
            if (guards := self.guards(taken, builtin.exact)) is not None:
                return self._on_exact_types(step, taken, guards, general)
        result = general if type(general) is ast.Name else self.set(general)
        if demand is Demand.VALUE and builtin.signature.gives_whole:
            return self.read(result)
        return result

    def _is_number_for_text(self, builtin: Builtin, position: int, value: ast.expr) -> bool:
        return builtin.parameter(position).kind.convert is to_text and self.type_of(value) is float

    def read(self, value: ast.expr) -> ast.expr:
        """The value of what may be a reference to a cell."""
        is_cell = py.all_of([py.has_type(value, Ref), py.attribute(value, "is_cell")])
        return self.set(py.either(is_cell, py.method(value, "value"), value))

    def _quickly(self, step: BuiltinCall, values: list[ast.expr], general: ast.expr) -> ast.expr:
        assert step.builtin.quick is not None
        name = self.new_name()
        result = py.name(name)
        is_deferred = py.compare(
            py.named(name, self.invoke(step.builtin.quick, *values)), ast.Is, _NONE
        )
        place = py.when(
            py.has_type(result, ExcelError), [py.perform(self.invoke(step.placed, result))]
        )
        self.block.append(py.when(is_deferred, [py.assign(name, general)], [place]))
        return result

    def _on_exact_types(
        self, step: BuiltinCall, values: list[ast.expr], guards: list[ast.expr], general: ast.expr
    ) -> ast.expr:
        name = self.new_name()
        quick = _guarded(guards, self.invoke(step.builtin.body, *values), general)
        fault = py.assign(name, self.invoke(step.placed, py.attribute(py.name("fault"), "error")))
        self.block.append(py.attempt(py.assign(name, quick), self.constant(Fault), "fault", fault))
        return py.name(name)

    def _on_floats(
        self,
        function: Callable[..., Any],
        values: list[ast.expr],
        guards: list[ast.expr],
        general: ast.expr,
    ) -> ast.expr:
        if function in (min, max) and len(values) == 2:
            quick = extreme_of(function, *values)
            return self.set(_guarded(guards, quick, general), None if guards else float)
        name = self.new_name()
        result = py.name(name)
        quick = _guarded(guards, self.invoke(function, *values), _NONE)
        is_good = py.either(
            py.has_type(result, float), _is_finite(name, result), py.has_type(result, bool)
        )
        self.block += [
            py.attempt(
                py.assign(name, quick), self.constant(REFUSALS), None, py.assign(name, _NONE)
            ),
            py.when(py.negated(is_good), [py.assign(name, general)]),
        ]
        return result


def _expects_others(builtin: Builtin, count: int) -> bool:
    """Whether its argument is seldom a bare number, as with SUM or ISERROR."""
    return count == 1 and builtin.quick is not None and builtin.parameter(0).kind.keeps_errors


def extreme_of(function: object, first: ast.expr, second: ast.expr) -> ast.expr:
    """`min` or `max` as a comparison, which is quicker than the call."""
    return py.either(
        py.compare(first, ast.LtE if function is min else ast.GtE, second), first, second
    )


def _are_equal_or_apart(left: ast.expr, right: ast.expr) -> list[ast.expr]:
    """Floats compare as they are unless they are so near that Excel's rounding may matter."""
    if type(right) is ast.Constant and type(bound := right.value) is float:
        if not bound:
            return []
        margin = abs(bound) * NEAR
        apart = [
            py.compare(left, ast.Gt, py.literal(bound + margin)),
            py.compare(left, ast.Lt, py.literal(bound - margin)),
        ]
    else:
        apart = [is_far_from_zero(py.binary(left, ast.Sub, right), right)]
    return [py.any_of([*apart, py.compare(left, ast.Eq, right)])]


def _is_arithmetic(step: Operation) -> bool:
    exponent = step.children[1]
    is_square = step.sign == "^" and type(exponent) is Constant and exponent.value == 2.0
    return is_square or step.sign in ARITHMETIC
