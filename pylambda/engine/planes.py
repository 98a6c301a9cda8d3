"""Writing steps on small arrays of numbers as NumPy's own calls.

Finding out what an `Array` holds takes several times as long as adding a hundred numbers. So this
loop bets that arrays of numbers stay so, and passes their planes from step to step.
"""

import ast
from collections.abc import Callable, Sequence
from typing import Any, Final

import numpy as np

from pylambda.engine import python_tree as py
from pylambda.engine.analysis import Demand
from pylambda.engine.betting import Bettor, Form, gives_logical
from pylambda.engine.branches import Branch
from pylambda.engine.forms import Bare, NotUnrollable
from pylambda.engine.listings import taken, undropped
from pylambda.engine.rewrites import Fused
from pylambda.engine.steps import BuiltinCall, Constant, Operation, Step
from pylambda.engine.writer import ARITHMETIC
from pylambda.functions.arrays.access import COLUMNS, ROWS
from pylambda.functions.arrays.stacking import STACKS
from pylambda.functions.calling import plan_of
from pylambda.functions.operators import FAULTS, ON_PLANES
from pylambda.functions.registry import Builtin
from pylambda.values.arrays import Array, Floats, Plane
from pylambda.values.comparison import TESTS, compare_planes
from pylambda.values.memory import LARGE_ARRAY
from pylambda.values.references import Ref
from pylambda.values.scalars import LOGICAL, NUMBER, OMITTED
from pylambda.values.small import is_bare


def _plane_of(value: Any, kinds: tuple[int, ...]) -> Floats:
    """Of a scalar too. Raises TypeError unless it holds only one of these kinds."""
    value = value.value() if type(value) is Ref else value
    if type(value) is float or (type(value) is bool and LOGICAL in kinds):
        return np.array(value, np.float64, ndmin=2)
    if not is_bare(value) or value.kind not in kinds:
        raise TypeError
    return value.floats()  # type: ignore[no-any-return]


def _mapped(result: Array | Plane, given: Plane) -> Floats:
    """Raises ValueError unless a body gave a finite number for each that it was given."""
    plane = _plane_of(result, (NUMBER,)) if isinstance(result, Array) else result
    if plane.dtype.kind != "f" or plane.shape != given.shape or 0 in np.isfinite(plane).tobytes():
        raise ValueError
    return plane


_LARGE: Final = py.literal(LARGE_ARRAY)
_NUMERIC: Final = (NUMBER, LOGICAL)
_SLICES: Final[dict[str, Callable[[float], slice]]] = {"TAKE": taken, "DROP": undropped}


class Planer(Bettor):
    """NumPy counts its overflows and the like, so planes need not be searched for infinities."""

    def __init__(self) -> None:
        super().__init__()
        self._faults = py.item(self.constant(FAULTS), py.literal(0))
        self._faults_before = self.once(self._faults)

    def type_of(self, value: Form) -> type | None:
        return Array if type(value) is Bare else super().type_of(value)

    def _checked(self, array: Bare) -> ast.expr:
        """Its plane, for anything but further steps on planes."""
        self.lose_if(py.compare(self._faults, ast.NotEq, self._faults_before))
        return array.plane

    def whole(self, form: Form) -> ast.expr:
        if type(form) is not Bare:
            return super().whole(form)
        if form.whole is not None:
            return form.whole
        return self.set(self.invoke(Array, self._checked(form), py.literal(form.kind)), Array)

    def numbers_in(self, form: Form) -> ast.expr:
        """The plane of what it bets is a small array of numbers."""
        if type(form) is Bare and form.kind == NUMBER:
            return self._checked(form)
        self.lose_if(py.negated(self.invoke(is_bare, array := self.whole(form))))
        self.lose_if(py.compare(py.attribute(array, "kind"), ast.NotEq, py.literal(NUMBER)))
        return py.attribute(array, "data")

    def _floats(self, form: Form, kinds: tuple[int, ...] = (NUMBER,)) -> ast.expr:
        """The plane of an operand, where a scalar is as good as one cell."""
        if type(form) is Bare and form.kind == NUMBER:
            return form.plane
        if type(form) is Bare and form.kind in kinds:
            return self.set(py.method(form.plane, "astype", self.constant(np.float64)))
        plane = self.invoke(_plane_of, value := self.whole(form), self.constant(kinds))
        is_fixed = type(value) is ast.Constant or getattr(value, "id", "") in self.fixed
        return self.once(plane) if is_fixed and self.type_of(value) is float else self.set(plane)

    def _operand(self, form: Form) -> ast.expr:
        """For arithmetic. NumPy is quickest with a scalar that is an array of no axes."""
        if type(form) is ast.Constant and type(form.value) is float:
            return self.constant(np.array(form.value))
        if self.type_of(form) is float:
            return self.whole(form)
        if self.type_of(form) is not None:
            return self._floats(form, _NUMERIC)
        plane = self.invoke(_plane_of, form, self.constant(_NUMERIC))
        return self.set(py.either(py.has_type(form, float), form, plane))

    def _bare(self, plane: ast.expr, kind: int = NUMBER) -> Bare:
        """Bet that it is neither empty nor so large as to count towards the limit on memory."""
        size = py.attribute(plane := self.set(plane), "size")
        self.lose_if(py.any_of([py.negated(size), py.compare(size, ast.GtE, _LARGE)]))
        return Bare(plane, kind)

    def form(self, step: Step, demand: Demand = Demand.ADDRESS) -> Form:
        if type(step) is Constant and is_bare(array := step.value):
            assert type(array) is Array
            return Bare(self.constant(array.data), array.kind, self.constant(array))
        if type(step) is Fused and step.inner.builtin.name in _SLICES:
            step = step.apart()
        return super().form(step, demand)

    def operate(self, step: Operation, left: Form, right: Form) -> Form:
        if step.sign == "&" or not self._are_numeric([left, right]):
            return super().operate(step, left, right)
        if step.sign in TESTS:
            if LOGICAL in [side.kind for side in (left, right) if type(side) is Bare]:
                return super().operate(step, left, right)
            planes = self._floats(left), self._floats(right)
            test = self.constant(TESTS[step.sign])
            return self._bare(self.invoke(compare_planes, test, *planes), LOGICAL)
        if step.sign in ARITHMETIC and not step.sign.startswith("final"):
            operands = self._operand(left), ARITHMETIC[step.sign], self._operand(right)
            return self._bare(py.binary(*operands))
        sides = [s if type(s) is ast.Constant else self._operand(s) for s in (left, right)]
        return self._bare(self.invoke(ON_PLANES[step.sign], *sides, self.constant(np.float64)))

    def _are_numeric(self, forms: Sequence[Form]) -> bool:
        """Whether some are arrays of numbers, and none is known to be anything but numbers."""
        others = [self.type_of(form) for form in forms if type(form) is not Bare]
        return len(others) < len(forms) and {*others} <= {float, None}

    def choose(self, step: Branch, first: Form, demand: Demand) -> Form:
        if type(first) is not Bare or first.kind != LOGICAL or step.builtin.name != "IF":
            return super().choose(step, first, demand)
        options = [self.form(option, Demand.VALUE) for option in step.children[1:]]
        if not self._are_numeric([first, *options]):
            raise NotUnrollable
        return self._bare(self.invoke(np.where, first.plane, *map(self._floats, options)))

    def merged(self, forms: Sequence[Form], blocks: Sequence[list[ast.stmt]]) -> Form:
        if all([type(form) is Bare and form.kind == NUMBER for form in forms]):
            return Bare(super().merged([form.plane for form in forms], blocks))
        values = []
        for form, block in zip(forms, blocks):
            with self.nested() as wrapping:
                values.append(self.whole(form) if type(form) is Bare else form)
            block += wrapping
        return super().merged(values, blocks)

    def call(self, step: BuiltinCall, forms: list[Form], demand: Demand) -> Form:
        name, arrays = step.builtin.name, [form for form in forms if type(form) is Bare]
        if not arrays or any([array.kind != NUMBER for array in arrays]):
            return super().call(step, forms, demand)
        if name in _SLICES and arrays == forms[:1]:
            cuts = [self._slice(_SLICES[name], count) for count in forms[1:]]
            return self._bare(py.item(arrays[0].plane, py.tupled(cuts)))
        if self._are_numeric(forms):
            if name in STACKS:
                axis = py.literal(ROWS if name == "VSTACK" else COLUMNS)
                pieces = py.tupled([*map(self._floats, forms)])
                return self._bare(self.invoke(np.concatenate, pieces, axis))
            if len(arrays) == 1 and _maps_numbers(step.builtin, len(forms)):
                planes = [self._floats(f if f in arrays else self.insist(f, float)) for f in forms]
                result = self.invoke(step.builtin.body, *planes)
                return Bare(self.set(self.invoke(_mapped, result, arrays[0].plane)))
        return super().call(step, forms, demand)

    def _slice(self, cut: Callable[[float], slice], count: Form) -> ast.expr:
        if count is self.constant(OMITTED):
            return self.constant(slice(None))
        if type(count) is ast.Constant and type(count.value) is float:
            return self.constant(cut(count.value))
        return self.set(self.invoke(cut, self.insist(self.read(self.whole(count)), float)))


def _maps_numbers(builtin: Builtin, count: int) -> bool:
    """Whether its body takes planes of numbers, and gives one."""
    if not builtin.floats or gives_logical(builtin.floats, count):
        return False
    return plan_of(builtin, count).plain_types == (float,) * count
