"""Defined names, and the steps that read them."""

from typing import TYPE_CHECKING

from pylambda.engine.closures import Closure
from pylambda.engine.steps import Step, Strict
from pylambda.functions.unavailable import MACRO_FUNCTIONS, UNAVAILABLE
from pylambda.syntax import nodes
from pylambda.values.batches import Value
from pylambda.values.context import here
from pylambda.values.errors import NAME, ExcelError
from pylambda.values.references import Sheet

if TYPE_CHECKING:
    from pylambda.engine.scope import Scope


class Named:
    """One defined name. Its formula is resolved on first use."""

    __slots__ = ("_closure", "is_lambda", "is_resolving", "name", "node", "scope", "sheet")

    def __init__(self, scope: Scope, name: str, node: nodes.Node, sheet: Sheet | None) -> None:
        self.scope = scope
        self.name = name
        self.node = node
        self.sheet = sheet
        self.is_lambda = isinstance(node, nodes.Lambda)
        self.is_resolving = False  # if so, it has no `closure` yet
        self._closure: Closure | None = None

    @property
    def closure(self) -> Closure:
        """The LAMBDA that it holds or, for any other formula, one that computes it."""
        if self._closure is None:
            self.is_resolving = True
            try:
                self._closure = self.scope.resolve_name(self)
            finally:
                self.is_resolving = False
        return self._closure

    def value(self, depth: int) -> Value:
        if self.is_lambda:
            return self.closure
        context = here()
        if self in context.name_values:
            return context.name_values[self]
        ticks = context.volatile
        value = self.closure.call([], depth)
        if ticks == context.volatile and not (context.unsupported or context.overflows):
            context.name_values[self] = value
        return value


class NameUse(Strict):
    __slots__ = ("named",)

    def __init__(self, named: Named, span: nodes.Span) -> None:
        super().__init__((), span)
        self.named = named

    def apply(self, values: list[Value], depth: int) -> Value:
        return self.named.value(depth)


def known_lambda(step: Step) -> Closure | None:
    """The LAMBDA that a step names, if that can be known before it runs."""
    return step.named.closure if type(step) is NameUse and step.named.is_lambda else None


class UnknownName(Strict):
    """A name that nothing defines, unless the caller binds it."""

    __slots__ = ("called", "exists", "name")

    def __init__(self, node: nodes.Name, called: bool) -> None:
        super().__init__((), node.span)
        self.name = node.name
        key = node.name.upper()
        # Whether it is a function of Excel or of an add-in, which we lack.
        self.exists = node.role in ("builtin", "foreign") or (
            called and (key in UNAVAILABLE or key in MACRO_FUNCTIONS)
        )
        self.called = called or self.exists

    def apply(self, values: list[Value], depth: int) -> Value:
        context = here()
        if self.name.lower() in context.inputs:
            return context.inputs[self.name.lower()]
        why = f"{self.name} is not {'a known function' if self.called else 'defined'}"
        if self.exists or (self.called and context.macros):
            context.unsupported = why
        error: Value = self.placed(ExcelError(NAME, why))
        return error
