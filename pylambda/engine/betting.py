"""Writing one turn of a loop that bets that floats give floats, and the state keeps its type.

Such code needs few guards and no way round them. When a bet is lost it leaves the loop, by `break`
or by one of `LOSSES`, with the state as it was, and that turn is done again by the steps.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import count
from typing import Any, Final

from pylambda.engine import python_tree as py
from pylambda.engine.analysis import Demand, demands_on_arguments
from pylambda.engine.branches import Branch
from pylambda.engine.steps import BuiltinCall, Constant, Let, Local, Operation, Step
from pylambda.engine.tabulating import TABULATED, tabulated
from pylambda.engine.writer import (
    ARITHMETIC,
    DEEPEST_BRANCH,
    Writer,
    extreme_of,
    is_far_from_zero,
)
from pylambda.functions.aggregates import sum_of_floats
from pylambda.functions.calling import REFUSALS
from pylambda.functions.operators import snapped
from pylambda.functions.registry import declared
from pylambda.values.errors import Fault
from pylambda.values.scalars import ORDINARY

LOSSES: Final = (*REFUSALS, LookupError, Fault)

# The name or literal of a value. A subclass may have other forms, for values that it takes apart.
type Form = Any


class Bettor(Writer):
    def __init__(self) -> None:
        super().__init__()
        # Floats that may be infinite or NaN. Arithmetic hands that on, so they are checked late.
        self._unchecked: set[ast.expr] = set()
        self._operated: dict[object, Form] = {}  # on the way to the next statement
        self.spare_slots = count(1 << 20)
        self.fixed: set[str] = set()  # the names that are the same in every turn
        self.before: list[ast.stmt] = []

    def lose_if(self, test: ast.expr) -> None:
        self.block.append(py.when(test, [py.leave_loop()]))

    def once(self, value: ast.expr) -> ast.expr:
        """Compute it ahead of the loop."""
        self.before.append(py.assign(name := self.new_name(), value))
        return py.name(name)

    def insist(self, value: ast.expr, wanted: type) -> ast.expr:
        """The value, known from here on to be of this type."""
        if self.type_of(value) is wanted:
            return value
        self.lose_if(py.negated(py.has_type(value, wanted)))
        return self.set(value, wanted)

    def check(self, values: Sequence[ast.expr]) -> None:
        """Call this before the values are used for anything but arithmetic."""
        if doubtful := [value for value in dict.fromkeys(values) if value in self._unchecked]:
            self._unchecked.difference_update(doubtful)
            total = reduce(lambda left, right: py.binary(left, ast.Add, right), doubtful)
            self.lose_if(py.compare(py.binary(total, ast.Mult, _ZERO), ast.NotEq, _ZERO))

    def unchecked(self, value: ast.expr) -> ast.expr:
        self._unchecked.add(number := self.set(value, float))
        return number

    @contextmanager
    def nested(self) -> Iterator[list[ast.stmt]]:
        before, operated = set(self._unchecked), dict(self._operated)
        with super().nested() as block:
            yield block
        self._unchecked |= before
        self._operated = operated

    def write(self, step: Step, demand: Demand = Demand.ADDRESS) -> ast.expr:
        return self.whole(self.form(step, demand))

    def whole(self, form: Form) -> ast.expr:
        """The value that a form stands for, as any step takes it."""
        self.check([form])
        return form  # type: ignore[no-any-return]

    def form(self, step: Step, demand: Demand = Demand.ADDRESS) -> Form:
        step = self._after_lets(step)
        if type(step) is Local:
            return self.locals[step.slot]
        if type(step) is Operation:
            return self._operate_once(step, [self.form(c, Demand.VALUE) for c in step.children])
        if type(step) is BuiltinCall and step.builtin.accepts(len(step.children)):
            forms = list(map(self.form, step.children, demands_on_arguments(step)))
            return self.call(step, forms, demand)
        if self._is_branch(step):
            return self.choose(step, self.form(step.children[0], Demand.VALUE), demand)  # type: ignore[arg-type]
        return super().write(step, demand)

    def _operate_once(self, step: Operation, operands: list[Form]) -> Form:
        """Authors often spell out the same sum or test twice."""
        key = step.sign, *[repr(o.value) if type(o) is ast.Constant else o for o in operands]
        result = self._operated.get(key) or self.operate(step, *operands)
        if self.type_of(result) is not None:  # or it may be an error, which notes its own place
            self._operated[key] = result
        return result

    def _is_branch(self, step: Step) -> bool:
        return type(step) is Branch and self.branches + len(step.children) < DEEPEST_BRANCH

    def _after_lets(self, step: Step) -> Step:
        while type(step) is Let:
            for slot, child in zip(step.slots, step.children):
                self.locals[slot] = self.form(child)
            step = step.children[-1]
        return step

    def finish(self, step: Step, demand: Demand, deliver: Callable[[Form], None]) -> None:
        """Write the last step of a turn, with `deliver` called at the end of each of its paths."""
        step = self._after_lets(step)
        if not self._is_branch(step):
            return deliver(self.form(step, demand))
        assert type(step) is Branch
        first = self.form(step.children[0], Demand.VALUE)
        if (truth := self.truth(step, first)) is None:
            return deliver(self.choose(step, first, demand))
        blocks = []
        for option in step.children[1:]:
            with self._option() as block:
                self.finish(option, demand, deliver)
            blocks.append(block)
        self.block.append(py.when(truth, *blocks))

    @contextmanager
    def _option(self) -> Iterator[list[ast.stmt]]:
        self.branches += 2
        with self.nested() as block:
            yield block
        self.branches -= 2

    def truth(self, step: Branch, first: Form) -> ast.expr | None:
        """The condition of an IF, if Python may take it as it is."""
        if step.builtin.name == "IF" and self.type_of(first) in (bool, float):
            return self.whole(first)
        return None

    def choose(self, step: Branch, first: Form, demand: Demand) -> Form:
        if step.builtin.name in ("IFERROR", "IFNA") and self.type_of(first) in ORDINARY:
            return self.whole(first)
        if (truth := self.truth(step, first)) is None:
            return self.branch(step, self.whole(first), demand)
        blocks, forms = [], []
        for option in step.children[1:]:
            with self._option() as block:
                forms.append(self.form(option, demand))
            blocks.append(block)
        merged = self.merged(forms, blocks)
        self.block.append(py.when(truth, *blocks))
        return merged

    def merged(self, forms: Sequence[Form], blocks: Sequence[list[ast.stmt]]) -> Form:
        """What stands for the form of whichever block ran."""
        types = set(map(self.type_of, forms))
        name = self.new_name(types.pop() if len(types) == 1 else None)
        for form, block in zip(forms, blocks):
            if self.types[name] is not float:
                with self.nested() as checks:
                    self.check([form])
                block += checks
            elif form in self._unchecked:
                self._unchecked.add(py.name(name))
            block.append(py.assign(name, form))
        return py.name(name)

    def operate(self, step: Operation, left: Form, right: Form) -> Form:
        types = self.type_of(left), self.type_of(right)
        if types in _NUMERIC and step.sign in ARITHMETIC:
            if types == (bool, bool):  # of which Python would make an int
                left = self.set(py.binary(left, ast.Add, _ZERO), float)
            return self.on_numbers(step.sign, left, right)
        if types == (float, float) and step.sign == "^":
            if type(right) is ast.Constant and right.value == 2.0:
                return self.on_numbers("*", left, left)
            return self.apply_floats(declared("POWER").floats, [left, right])  # type: ignore[arg-type]
        operands = [self._as_step(left), self._as_step(right)]
        return self.operation(Operation(step.sign, operands[0], operands[1], step.span))

    def _as_step(self, value: ast.expr) -> Step:
        if type(value) is ast.Constant:
            return Constant(value.value)  # type: ignore[arg-type]
        self.locals[slot := next(self.spare_slots)] = value
        return Local(slot)

    def on_numbers(self, sign: str, left: ast.expr, right: ast.expr) -> ast.expr:
        if sign == "/":  # infinity would vanish as a divisor
            self.check([right])
        result = self.unchecked(py.binary(left, ARITHMETIC[sign], right))
        if sign.startswith("final"):
            assert type(result) is ast.Name
            tests = [is_far_from_zero(result, left), py.negated(result)]
            if sign == "final +":  # comparing is quicker than computing
                tests.insert(0, py.all_of([py.compare(x, ast.GtE, _ZERO) for x in (left, right)]))
            is_safe = py.any_of(tests)
            snap = py.assign(result.id, self.invoke(snapped, result, left))
            self.block.append(py.when(py.negated(is_safe), [snap]))
        return result

    def call(self, step: BuiltinCall, forms: list[Form], demand: Demand) -> Form:
        builtin = step.builtin
        if builtin.floats and all([self.type_of(form) is float for form in forms]):
            return self.apply_floats(builtin.floats, forms, self.general(step, forms))
        if self.is_tabulated(step, forms):
            return self._tabulated(step, forms, demand)
        return self.builtin_call(step, [self.whole(form) for form in forms], demand)

    def is_tabulated(self, step: BuiltinCall, forms: Sequence[Form]) -> bool:
        """Whether it is a lookup of which only the key changes from turn to turn."""
        if step.builtin.name not in TABULATED:
            return False
        names = [getattr(form, "whole", form) for form in forms[1:]]
        known = {*map(py.name, [*self.fixed, *self.table])}
        return all([type(name) is ast.Constant or name in known for name in names])

    def _tabulated(self, step: BuiltinCall, forms: list[Form], demand: Demand) -> ast.expr:
        key, *others = [self.whole(form) for form in forms]
        is_read = py.literal(demand is Demand.VALUE)
        look_up = self.once(self.invoke(tabulated, self.constant(step), py.listed(others), is_read))
        return self.set(py.call(look_up, key))

    def apply_floats(
        self,
        function: Callable[..., Any],
        numbers: Sequence[ast.expr],
        general: ast.expr | None = None,
    ) -> ast.expr:
        """Call the `floats` of a built-in. A refusal loses the bet, unless `general` answers it."""
        if function is sum_of_floats and len(numbers) > 1:
            if ast.Starred not in map(type, numbers):  # it is snapped as `last + rest` is
                rest = reduce(partial(self.on_numbers, "+"), numbers[:-1])
                return self.on_numbers("final +", numbers[-1], rest)
        self.check(numbers)
        if function in (min, max) and ast.Starred in map(type, numbers):
            return self.set(self.invoke(function, py.listed(numbers)), float)
        if function in (min, max):
            return reduce(lambda a, b: self.set(extreme_of(function, a, b), float), numbers)
        result = self.set(self.invoke(function, *numbers))
        if general is not None:
            assert type(result) is ast.Name
            rescue = py.assign(result.id, general)
            self.block[-1] = py.attempt(self.block[-1], self.constant(REFUSALS), None, rescue)
            self.block.append(py.when(py.compare(result, ast.NotEq, result), [rescue]))
        if gives_logical(function, len(numbers)):
            return self.insist(result, bool)
        self._unchecked.add(number := self.insist(result, float))
        return number


_ZERO: Final = py.literal(0.0)
_NUMERIC: Final = {(left, right) for left in (float, bool) for right in (float, bool)}


def gives_logical(function: Callable[..., Any], count: int) -> bool:
    """A guess, on which to bet."""
    try:
        return type(function(*[1.0] * count)) is bool
    except REFUSALS:
        return False
