"""A formula of a recurrence, as a function of links to its columns and of batches."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

from pylambda.engine.analysis import Demand
from pylambda.functions.running_totals import ONE_BY_ONE
from pylambda.syntax import rebuild, transform
from pylambda.syntax.nodes import (
    Binary,
    Call,
    Group,
    Name,
    Node,
    Number,
    Reference,
    TableReference,
    Unary,
)
from pylambda.syntax.walk import Scope, fold, is_local
from pylambda.values.arrays import Array
from pylambda.values.scalars import LOGICAL, NUMBER
from pylambda.workbook.areas import Area, overlap
from pylambda.workbook.batching import compute_down
from pylambda.workbook.ordering import Run
from pylambda.workbook.precedents import Footprint

if TYPE_CHECKING:
    from pylambda.workbook.calculator import Calculator

_FARTHEST: Final = 1000  # rows back that a formula may look
_LONGEST_SUM: Final = 32  # cells
_ARRAY_TYPE: Final = Number(64.0)


class Link(NamedTuple):
    """The cell of a column that lies so many rows back."""

    place: int
    back: int
    total: tuple[str, int] | None = None  # or that function of the cells from this row down to it


class _Part(NamedTuple):
    node: Node
    loose: bool  # it reads neither the columns nor a local, so it can be computed beforehand
    varies: bool  # it is more than constants


class Split:
    """The inputs of `formula` are the `links` and then the `batches`, each with a value a row."""

    def __init__(self, calculator: Calculator, runs: Sequence[Run], run: Run, step: int) -> None:
        self._calculator = calculator
        self._runs = runs
        self._run = run
        self._step = step
        self.links: dict[Link, str] = {}
        self._batches: dict[str, tuple[Node, Array]] = {}
        node = run.formula.computed_node()
        if type(node) is Unary and node.operator == "@":  # the loop takes only single values anyway
            node = node.operand
        self._compile(node := fold(transform(node, self._spelled_out), self._visit).node)
        demands = zip(self._batches.items(), self.demands[len(self.links) :])
        misfits = {
            name: part
            for (name, (part, batch)), demand in demands
            if not self._fits(part, batch, demand)
        }
        if misfits:
            self._batches = {name: v for name, v in self._batches.items() if name not in misfits}
            self._compile(
                transform(node, lambda n: misfits.get(n.name, n) if type(n) is Name else n)
            )

    @property
    def batches(self) -> list[Array]:
        return [batch for _, batch in self._batches.values()]

    def _compile(self, node: Node) -> None:
        formula, names = self._run.formula, [*self.links.values(), *self._batches]
        anchor = formula.row, formula.column
        self.formula = self._calculator.scope.compile(node, formula.sheet, anchor, names)
        self.demands = self.formula.demands()

    def _fits(self, part: Node, batch: Array, demand: Demand) -> bool:
        """Whether its values will do. SUM or ROW can tell a reference or an array from those."""
        if demand <= (Demand.RANGE if batch.kind == NUMBER else Demand.VALUE):
            return True
        is_array = Binary("=", _call("TYPE", part), _ARRAY_TYPE)
        found = compute_down(
            self._calculator, self._run, _call("OR", _call("ISREF", part), is_array)
        )
        return found is not None and found.kind == LOGICAL and not found.data.any()

    def _spelled_out(self, node: Node) -> Node:
        """`N(B1)` as `N(+B1)`, and `SUM(B2:D2)` as `SUM(B2,C2,D2)`, which can take links."""
        match node:
            case Call(Name(name, None, None), (Reference(_, None) as cell,)) if name.upper() == "N":
                return Call(node.callee, (Unary("+", cell),), span=node.span)
            case Call(Name(name, None, None), (Reference(first, last) as area,)) if (
                name.upper() in ("AVERAGE", "MAX", "MIN", "SUM")
                and last is not None
                and first[2:] == last[2:]
                and None not in (*first, *last)
                and self._reaches_columns(area)
            ):
                (top, left, bottom, right) = Area.of(area)
                if (bottom - top + 1) * (right - left + 1) <= _LONGEST_SUM:
                    cells = tuple(
                        Reference(first._replace(row=row, column=column), None, area.sheets)
                        for row in range(top, bottom + 1)
                        for column in range(left, right + 1)
                    )
                    return Call(node.callee, cells, span=node.span)
        return node

    def _visit(self, node: Node, parts: list[_Part], scope: Scope) -> _Part:
        if link := self._link(node):
            name = self.links.setdefault(link, f" link {len(self.links)}")
            return _Part(Name(name, role="local", span=node.span), False, True)
        if isinstance(node, Reference | TableReference):
            return _Part(node, not self._reaches_columns(node), True)
        if isinstance(node, Name):
            return _Part(node, not is_local(node, scope), True)
        if all(part.loose for part in parts):
            return _Part(node, True, any(part.varies for part in parts))
        callee = parts[0] if isinstance(node, Call) else None
        is_arithmetic = type(node) is Binary and node.operator in "+-*/"
        inner = [
            part.node if part is callee else self._hoisted(part, is_arithmetic) for part in parts
        ]
        return _Part(rebuild(node, inner), False, True)

    def _hoisted(self, part: _Part, is_operand: bool) -> Node:
        """The name of the part's values, if it can be computed beforehand."""
        if not part.loose or not part.varies:
            return part.node
        batch = compute_down(self._calculator, self._run, Group(part.node))
        if batch is None:
            return part.node
        name = f" batch {len(self._batches)}"
        self._batches[name] = part.node, batch.blanks_as_zeros() if is_operand else batch
        return Name(name, role="local", span=part.node.span)

    def _link(self, node: Node) -> Link | None:
        match node:
            case Reference() | TableReference():
                reference, name = node, None
            case Call(Name(name, None, None), (Reference() as reference,)):
                if (name := name.upper()) not in ONE_BY_ONE or self._step < 0:
                    return None
            case _:
                return None
        footprints = self._calculator.tracer.footprints(reference, self._run.formula)
        if len(footprints) != 1 or (place := self._place(footprints[0])) is None:
            return None
        fixed, offsets = footprints[0].rows
        if len(fixed) != (1 if name else 0) or len(set(offsets)) != 1:
            return None
        back = -offsets[0] * self._step
        if not name:
            return Link(place, back) if 0 <= back <= _FARTHEST else None
        grows_down = 0 < back <= min(_FARTHEST, self._run.area.top - fixed[0])
        return Link(place, back, (name, fixed[0])) if grows_down else None

    def _place(self, footprint: Footprint) -> int | None:
        """Which of the columns it lies in."""
        area = footprint.swept(self._run.area)
        for place, run in enumerate(self._runs):
            if run.formula.sheet is footprint.sheet and area.left == area.right == run.area.left:
                return place
        return None

    def _reaches_columns(self, node: Reference | TableReference) -> bool:
        return any(
            run.formula.sheet is footprint.sheet
            and overlap(footprint.swept(self._run.area), run.area)
            for footprint in self._calculator.tracer.footprints(node, self._run.formula)
            for run in self._runs
        )


def _call(name: str, *arguments: Node) -> Call:
    return Call(Name(name, role="builtin"), arguments)
