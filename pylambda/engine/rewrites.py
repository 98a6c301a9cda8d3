"""Rewriting steps into others that give the same result sooner."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Final

from pylambda.engine.analysis import is_repeatable
from pylambda.engine.closures import MakeClosure
from pylambda.engine.halving import Halves, are_halves
from pylambda.engine.names import NameUse, UnknownName
from pylambda.engine.steps import (
    BuiltinCall,
    Constant,
    Hoisted,
    Let,
    Local,
    Step,
    Strict,
)
from pylambda.functions.arrays.moving_windows import sliced_twice
from pylambda.functions.arrays.sorting import take_sorted
from pylambda.functions.arrays.stacking import STACKS
from pylambda.functions.registry import Builtin
from pylambda.syntax.nodes import Span
from pylambda.values.batches import Value


def hoist(body: Step) -> Step:
    """Mark the largest parts of a LAMBDA's body that depend only on what it has captured."""
    fixed: set[int] = set()  # LET names that are the same at every call

    def is_fixed(step: Step) -> bool:
        return all([slot < 0 or slot in fixed for slot in step.free])

    def visit(step: Step) -> Step:
        if type(step) in (Constant, Local, NameUse, UnknownName, MakeClosure):
            return step
        if is_fixed(step) and not (isinstance(step, BuiltinCall) and step.builtin.volatile):
            return Hoisted(step)
        children = []
        for position, child in enumerate(step.children):
            children.append(visit(child))
            if type(step) is Let and position < len(step.slots):
                if is_fixed(child) and is_repeatable(child):
                    fixed.add(step.slots[position])
        return step.with_children(children)

    return visit(body)


# From the inner call's arguments and the outer call's other ones; None defers to the two calls.
type Fusion = Callable[[list[Value], list[Value]], Value | None]

_FUSIONS: Final[dict[tuple[str, str], Fusion]] = {
    **{("TAKE", sort): partial(take_sorted, sort) for sort in ("SORT", "SORTBY")},
    **{
        names: partial(sliced_twice, *names)
        for names in product(("TAKE", "DROP"), ("TAKE", "DROP"))
    },
}


def fuse(builtin: Builtin, arguments: Sequence[Step], span: Span) -> Step | None:
    """One step for a call and the calls that feed it, where together they have less to do."""
    if builtin.name in STACKS and are_halves(arguments):
        return Halves(BuiltinCall(builtin, arguments, span))
    inner = arguments[0] if arguments else None
    if type(inner) is BuiltinCall and (fusion := _FUSIONS.get((builtin.name, inner.builtin.name))):
        return Fused(BuiltinCall(builtin, arguments, span), inner, fusion)
    return None


class Fused(Strict):
    """Two calls as one. TAKE of a sort, for one, need not order what is not taken."""

    __slots__ = ("fusion", "inner", "outer")

    def __init__(self, outer: BuiltinCall, inner: BuiltinCall, fusion: Fusion) -> None:
        super().__init__([*inner.children, *outer.children[1:]], outer.span)
        self.outer = outer
        self.inner = inner
        self.fusion = fusion

    def apart(self) -> Step:
        """The two calls."""
        count = len(self.inner.children)
        inner = self.inner.with_children(self.children[:count])
        return self.outer.with_children([inner, *self.children[count:]])

    def apply(self, values: list[Value], depth: int) -> Value:
        count = len(self.inner.children)
        if (result := self.fusion(values[:count], values[count:])) is not None:
            return self.placed(result)  # type: ignore[no-any-return]
        return self.outer.apply([self.inner.apply(values[:count], depth), *values[count:]], depth)
