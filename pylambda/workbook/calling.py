"""Evaluating a workbook's names from Python, outside any cell."""

from typing import TYPE_CHECKING, Any

from pylambda.engine.formula import run
from pylambda.engine.scope import Scope
from pylambda.exceptions import PylambdaError
from pylambda.library.callables import Lambda
from pylambda.library.evaluator import Evaluator, interruptible
from pylambda.syntax.nodes import Node
from pylambda.values.batches import Value
from pylambda.values.coercion import dereference
from pylambda.values.context import Context, here
from pylambda.values.scalars import Function
from pylambda.workbook.worksheet import Worksheet

if TYPE_CHECKING:
    from pylambda.workbook.model import Model


class Caller(Evaluator):
    """As if in A1 of a sheet. A LAMBDA that it gives out sees the book as it is when called."""

    def __init__(self, model: Model, sheet: Worksheet) -> None:
        super().__init__(model, model.time_limit)
        self._model = model
        self._sheet = sheet

    def context(self, scope: Scope | None = None) -> Context:
        self._model.settle()
        self.time_limit = self._model.time_limit
        context = super().context(self._model.calculator.scope)
        context.sheet = self._sheet
        return context

    def lend(self, function: Function) -> Function:
        return _AtHome(function, self)

    @interruptible
    def look_up(self, name: Node) -> Value:
        """What a name stands for, with a reference left as it is."""
        context = self.context()
        return context.scope.compile(name, self._sheet).evaluate_reference(context)

    def present(self, name: Node, value: Value) -> Any:
        """The `value` of a name, as Python's."""

        def current() -> Function:
            if isinstance(function := self.look_up(name), Function):
                return function
            raise PylambdaError(f"{name.span.text} is no longer a LAMBDA")

        if isinstance(value, Function):
            return Lambda(self, current, None)
        return self.wrap(dereference(value), self.context(), None)


class _AtHome(Function):
    """A workbook's function that reads its own cells, whichever formula calls it."""

    def __init__(self, function: Function, caller: Caller) -> None:
        self._function = function
        self._caller = caller

    def accepts(self, count: int) -> bool:
        return self._function.accepts(count)

    def call(self, arguments: list[Value], depth: int | None = None) -> Value:
        outer, context = here(), self._caller.context()
        context.depth = outer.depth if depth is None else depth
        context.deadline = outer.deadline or context.deadline
        result = run(self._function, arguments, context, read=False)
        outer.volatile += context.volatile
        return result
