"""Writing steps on tiny arrays as steps on their cells.

NumPy spends up to a microsecond on a call however small the array, and compiled floats far less.
"""

import ast
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any, Final

import numpy as np

from pylambda.engine import python_tree as py
from pylambda.engine.analysis import Demand, works_cell_by_cell
from pylambda.engine.betting import Bettor, Form
from pylambda.engine.branches import Branch
from pylambda.engine.forms import MOST_CELLS, Cells, Listing, NotUnrollable
from pylambda.engine.inner_loops import is_inner_loop, written_out
from pylambda.engine.listing_lookups import LOOKUPS
from pylambda.engine.listing_rules import RULES
from pylambda.engine.listings import as_cells, items_of, line_by_line
from pylambda.engine.rewrites import Fused
from pylambda.engine.steps import BuiltinCall, Constant, Operation, Step
from pylambda.engine.writer import COMPARISONS
from pylambda.functions.arrays.stacking import STACKS
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.coercion import to_number
from pylambda.values.errors import ExcelError
from pylambda.values.scalars import NUMBER, ORDINARY

# These only move cells about, so running one on the cells' positions shows what it does.
_MOVERS: Final = frozenset({
    "INDEX", "TAKE", "DROP", "CHOOSECOLS", "CHOOSEROWS", "TRANSPOSE", "TOCOL", "TOROW", "WRAPCOLS",
    "WRAPROWS",
})  # fmt: skip
_MOST_NAMES: Final = 700  # beyond which compiling costs more than it is likely to save


class Unroller(Bettor):
    """Raises `NotUnrollable` where the arrays are better left whole."""

    def __init__(self) -> None:
        super().__init__()
        self.samples: dict[ast.expr, Value] = {}  # what the inputs that never change hold now
        self.short = 0  # as for the state's `Layout`

    def type_of(self, value: Form) -> type | None:
        return Array if type(value) in (Cells, Listing) else super().type_of(value)

    def setting(self, form: Form) -> Any:
        """The value of an argument that decides a shape; `NotImplemented` if it may vary."""
        value = form.whole if type(form) is Cells else form
        if type(value) is ast.Constant:
            return value.value
        if type(value) is ast.Name and value.id in self.table:
            return self.table[value.id]
        if type(value) is ast.Name and value in self.samples:
            sample = self.samples[value]
            self.lose_if(py.compare(value, ast.NotEq, self.constant(sample)))
            return sample
        return NotImplemented

    def whole(self, form: Form) -> ast.expr:
        if type(form) is Listing:
            raise NotUnrollable
        if type(form) is not Cells:
            return super().whole(form)
        if form.whole is not None:
            return form.whole
        self.check(cells := form.along())
        shape = self.constant(form.plane.shape)
        return self.set(self.invoke(Array.of_cells, py.listed(cells), shape), Array)

    def cells(self, form: Form) -> Cells:
        """Any form as cells, a scalar being 1x1."""
        if type(form) is Cells:
            return form
        return (
            as_cells(self, form) if type(form) is Listing else Cells.of([self.cell(form)], (1, 1))
        )

    def cell(self, value: ast.expr) -> ast.expr:
        """Bet that it is a number, text or logical, or a reference to one."""
        known = self.type_of(value)
        if known is None:
            value = self.read(value)
            self.lose_if(
                py.compare(py.call(py.name("type"), value), ast.NotIn, self.constant(ORDINARY))
            )
        elif known is ExcelError:  # as at the end of a SWITCH, which few turns reach
            self.block.append(py.leave_loop())
            return py.literal(0.0)
        elif known not in ORDINARY:
            raise NotUnrollable
        return value

    def number(self, value: Form) -> ast.expr:
        if self.type_of(value) not in (float, None):
            raise NotUnrollable
        return self.insist(value, float)

    def form(self, step: Step, demand: Demand = Demand.ADDRESS) -> Form:
        if len(self.types) > _MOST_NAMES:
            raise NotUnrollable
        if type(step) is Constant and type(array := step.value) is Array:
            if array.data.size <= MOST_CELLS:
                cells = [self.constant(cell) for cell in array.cells()]
                return Cells.of(cells, array.shape, self.constant(array))
        if is_inner_loop(step):
            assert isinstance(step, BuiltinCall)
            forms = [self.form(child) for child in step.children[:-1]]
            if (result := written_out(self, step, *forms)) is not None:
                return result
            values = [*map(self.whole, forms), self.write(step.children[-1])]
            return self.set(self.general(step, values))
        if type(step) is BuiltinCall and step.builtin.name in STACKS:
            step = step.with_children([_as_arrays(step, child) for child in step.children])
        return super().form(step.apart() if type(step) is Fused else step, demand)

    def cell_by_cell(self, work: Callable[..., ast.expr], forms: Sequence[Form]) -> Form:
        if any([type(form) is Listing and form.length is None for form in forms]):
            return line_by_line(self, work, forms)
        planes = [self.cells(form).plane for form in forms]
        try:
            size = np.broadcast(*planes).size
        except ValueError:  # the arrays differ in size
            raise NotUnrollable from None
        if size > MOST_CELLS:
            raise NotUnrollable
        return Cells(np.frompyfunc(work, len(planes), 1)(*planes))

    def operate(self, step: Operation, left: Form, right: Form) -> Form:
        if not _has_array([left, right]):
            if Array in (self.type_of(left), self.type_of(right)):
                raise NotUnrollable
            return super().operate(step, left, right)
        if step.sign in COMPARISONS:  # so that each result is known to be a logical
            left, right = self._like(left, right), self._like(right, left)
        elif step.sign != "&":
            left, right = self._as_number(left), self._as_number(right)
        return self.cell_by_cell(partial(super().operate, step), [left, right])

    def _as_number(self, form: Form) -> Form:
        """Convert a scalar once, rather than for each cell. An error loses the bet."""
        if self.type_of(form) is not None:
            return form
        converted = self.invoke(to_number, cell := self.cell(form))
        return self.set(py.either(py.has_type(cell, float), cell, converted), float)

    def _like(self, form: Form, other: Form) -> Form:
        """Bet that a scalar is of the one type that the other's cells have."""
        if self.type_of(form) is None and type(other) in (Cells, Listing):
            kinds = other.kinds if type(other) is Listing else map(self.type_of, other.along())
            kind, *others = set(kinds)
            if kind and not others:
                return self.insist(self.read(form), kind)
        return form

    def truth(self, step: Branch, first: Form) -> ast.expr | None:
        if step.builtin.name == "IF" and self.type_of(first) is None:
            if _has_array([self.locals.get(slot) for slot in step.free]):
                first = self.insist(first, bool)
        return super().truth(step, first)

    def choose(self, step: Branch, first: Form, demand: Demand) -> Form:
        if not _has_array([first]):
            return super().choose(step, first, demand)
        if type(first) is Cells and (lazily := self._each_its_own_option(step, first)):
            return lazily
        picks: dict[str, Callable[..., ast.expr]] = {"IF": self._if, "CHOOSE": self._choose}
        pick = picks.get(step.builtin.name, self._unless_error)
        options = [self.form(option, Demand.VALUE) for option in step.children[1:]]
        return self.cell_by_cell(pick, [first, *options])

    def _each_its_own_option(self, step: Branch, first: Cells) -> Form:
        """An option that a cell does not take then costs nothing, and may well be an error."""
        options = step.children[1:]
        if step.builtin.name != "IF" or not all(map(works_cell_by_cell, options)):
            return None
        forms = {slot: self.locals[slot] for option in options for slot in sorted(option.free)}
        shapes = {form.plane.shape for form in forms.values() if type(form) is Cells}
        if Listing in map(type, forms.values()) or not shapes <= {first.plane.shape}:
            return None
        choose = super().choose

        def pick(truth: ast.expr, *cells: ast.expr) -> ast.expr:
            self.locals.update(zip(forms, cells))
            return self.cell(choose(step, self._as_truth(truth), Demand.VALUE))

        result = self.cell_by_cell(pick, [first, *forms.values()])
        self.locals.update(forms)
        return result

    def _as_truth(self, cell: ast.expr) -> ast.expr:
        return self.whole(cell if self.type_of(cell) is float else self.insist(cell, bool))

    def _if(self, truth: ast.expr, if_true: ast.expr, if_false: ast.expr) -> ast.expr:
        truth = self._as_truth(truth)
        blocks: list[list[ast.stmt]] = [[], []]
        merged: ast.expr = super().merged([self.cell(if_true), self.cell(if_false)], blocks)
        self.block.append(py.when(truth, *blocks))
        return merged

    def _choose(self, index: ast.expr, *options: ast.expr) -> ast.expr:
        number = self.setting(index)
        if type(number) is not float or not 1 <= number <= len(options):
            raise NotUnrollable
        return self.cell(options[int(number) - 1])

    def _unless_error(self, value: ast.expr, otherwise: ast.expr) -> ast.expr:
        return self.whole(self.cell(value))

    def merged(self, forms: Sequence[Form], blocks: Sequence[list[ast.stmt]]) -> Form:
        if not _has_array(forms):
            return super().merged(forms, blocks)
        if {type(form) for form in forms} != {Cells} or len({f.plane.shape for f in forms}) > 1:
            raise NotUnrollable
        merge = super().merged
        return self.cell_by_cell(lambda *cells: merge(cells, blocks), forms)

    def call(self, step: BuiltinCall, forms: list[Form], demand: Demand) -> Form:
        builtin, name = step.builtin, step.builtin.name
        if name not in STACKS and not _has_array(forms):
            listing = self._by_rule(step, forms) if name == "TEXTSPLIT" else None
            return listing or super().call(step, forms, demand)
        if not _has_array(forms[:1]) and self.is_tabulated(step, forms):
            return super().call(step, forms, demand)
        if builtin.is_elementwise(len(forms)):
            call = super().call
            return self.cell_by_cell(lambda *cells: call(step, [*cells], Demand.VALUE), forms)
        # A listing may be shorter than it should be, which its own rules allow for.
        moves = [self._moved, self._by_rule][:: -1 if Listing in map(type, forms) else 1]
        for way in (*moves, self._aggregated, self._multiplied):
            if (result := way(step, forms)) is not None:
                return result
        if builtin.signature.gives_whole and any([_is_taken_apart(form) for form in forms]):
            raise NotUnrollable
        return super().call(step, forms, demand)

    def _moved(self, step: BuiltinCall, forms: list[Form]) -> Form:
        name = step.builtin.name
        count = len(forms) if name in STACKS else int(name in _MOVERS and _has_array(forms[:1]))
        if not count or any([type(f) is Listing and f.length is None for f in forms[:count]]):
            return None
        settings = [self.setting(form) for form in forms[count:]]
        if NotImplemented in settings or (name in ("TOCOL", "TOROW") and settings):
            return None
        sources = [*map(self.cells, forms[:count])]
        if name in STACKS:
            try:
                return Cells(np.concatenate([s.plane for s in sources], int(name == "HSTACK")))
            except ValueError, NotUnrollable:  # they need padding, or are too many
                return None
        cells, shape = sources[0].along(), sources[0].plane.shape
        if name.startswith("WRAP") and len(settings) > 1:  # the padding would pass for a position
            return None
        result = step.builtin.call([Array(np.arange(float(len(cells))).reshape(shape)), *settings])
        if type(result) is float:
            return cells[int(result)]
        if type(result) is not Array or result.kind != NUMBER or result.data.size > MOST_CELLS:
            return None
        return Cells.of([cells[int(position)] for position in result.cells()], result.shape)

    def _by_rule(self, step: BuiltinCall, forms: list[Form]) -> Form:
        rule = RULES.get(step.builtin.name) or LOOKUPS.get(step.builtin.name)
        return rule and rule(self, step, *forms)

    def _aggregated(self, step: BuiltinCall, forms: list[Form]) -> Form:
        """SUM and its kin take an array of numbers as they would take the numbers."""
        builtin = step.builtin
        if not builtin.takes_cells:
            return None
        assert builtin.floats is not None
        values: list[Form] = []
        for form in forms:
            values += form.along() if type(form) is Cells else [form]
        if builtin.name in ("AND", "OR") and {*map(self.type_of, values)} == {bool}:
            return self.builtin_call(step, values, Demand.VALUE)
        if any([self.type_of(v) not in (float, None) for v in values if type(v) is not Listing]):
            return None
        numbers = [
            py.starred(items_of(self, value, True))
            if type(value) is Listing
            else self.number(value)
            for value in values
        ]
        return self.apply_floats(builtin.floats, numbers)

    def _multiplied(self, step: BuiltinCall, forms: list[Form]) -> Form:
        if step.builtin.name not in ("MMULT", "SUMPRODUCT") or {*map(type, forms)} != {Cells}:
            return None
        if any([self.type_of(cell) not in (float, None) for f in forms for cell in f.along()]):
            return None
        planes = [self.cell_by_cell(self.number, [form]).plane for form in forms]
        if step.builtin.name == "SUMPRODUCT":
            if len({plane.shape for plane in planes}) > 1:
                return None
            return self._sum_of_products(*[plane.flat for plane in planes])
        left, right = planes
        if left.shape[1] != len(right) or left.size * right.shape[1] > 2 * MOST_CELLS:
            raise NotUnrollable
        sums = [self._sum_of_products(row, column) for row in left for column in right.T]
        return Cells.of(sums, (len(left), right.shape[1]))

    def _sum_of_products(self, *factors: Iterable[ast.expr]) -> ast.expr:
        products = [reduce(lambda a, b: py.binary(a, ast.Mult, b), each) for each in zip(*factors)]
        return self.unchecked(reduce(lambda a, b: py.binary(a, ast.Add, b), products))


def _as_arrays(stack: Step, piece: Step) -> Step:
    """To a stack, a scalar is as good as a 1x1 array, and so the options of an IF become alike."""
    if type(piece) is not Branch or piece.builtin.name != "IF":
        return piece
    truth, *options = piece.children
    return piece.with_children([truth, *[stack.with_children([option]) for option in options]])


def _has_array(forms: Sequence[Form]) -> bool:
    return any([type(form) is Cells or type(form) is Listing for form in forms])


def _is_taken_apart(form: Form) -> bool:
    return type(form) is Listing or (type(form) is Cells and form.whole is None)
