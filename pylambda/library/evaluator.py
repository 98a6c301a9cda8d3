"""Running a formula or a LAMBDA on Python's values."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, wraps
from typing import Any, Final

import numpy as np

from pylambda.engine.analysis import Demand, demands
from pylambda.engine.closures import Closure
from pylambda.engine.formula import Formula, for_grid, run
from pylambda.engine.running import running
from pylambda.engine.scope import Scope
from pylambda.engine.steps import FIRST_PARAMETER
from pylambda.exceptions import PylambdaError
from pylambda.library.callables import Lambda, Recipe
from pylambda.library.conversion import from_python, to_python
from pylambda.syntax import nodes, parse
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.coercion import as_array
from pylambda.values.context import Context, Host, TableArea, active
from pylambda.values.references import DataSheet, Ref, range_of
from pylambda.values.scalars import FUNCTION, OMITTED, Function

EMPTY_SHEET: Final = DataSheet(Array.of_scalar(None), "Sheet1")


def interruptible[**P, R](method: Callable[P, R]) -> Callable[P, R]:
    """For what Python calls, so that Ctrl-C leaves the process as it was."""

    @wraps(method)
    def guarded(*arguments: P.args, **keywords: P.kwargs) -> R:
        try:
            return method(*arguments, **keywords)
        except KeyboardInterrupt:
            running().abandon()
            raise

    return guarded


class Evaluator:
    """Evaluates among the names of a host, as if in A1 of an empty sheet.

    Inputs are read where they lie. Only a LAMBDA can outlive the call with a view of them, so a
    result that holds one is computed again on copies.
    """

    def __init__(self, host: Host, time_limit: float | None) -> None:
        self.host = host
        self.time_limit = time_limit
        self._scopes: dict[str, Scope] = {}
        self._compiled = lru_cache(maxsize=512)(_compile)

    def scope(self) -> Scope:
        mode = active.mode
        return self._scopes.get(mode) or self._scopes.setdefault(mode, Scope(self.host))

    def context(self, scope: Scope | None = None) -> Context:
        context = Context(scope or self.scope(), EMPTY_SHEET)
        if self.time_limit is not None:
            context.deadline = time.monotonic() + self.time_limit
        return context

    @interruptible
    def named_lambda(self, name: str) -> Function:
        named = self.scope().named(name)
        assert named is not None
        return named.closure

    def lend(self, function: Function) -> Function:
        """One of its functions, as it should be when passed to any formula."""
        return function

    @interruptible
    def evaluate(
        self,
        formula: str | nodes.Node,
        inputs: Mapping[str, object],
        tables: Mapping[str, TableArea] | None,
        scope: Scope | None,
        again: Callable[..., Any],
    ) -> Any:
        """`again(formula, inputs)` must do the same, and pickle."""
        if not isinstance(formula, str | nodes.Node):
            raise PylambdaError(f"a formula is text such as '=1+1', not {type(formula).__name__}")
        scope = scope or self.scope()
        compile_ = self._compiled if isinstance(formula, str) else _compile
        compiled = compile_(formula, tuple(inputs), scope)

        def compute(given: Sequence[object]) -> tuple[Value, Context]:
            context = self.context(scope)
            context.tables = tables or {}
            values = [self._read(value, name) for name, value in zip(inputs, given)]
            # INDIRECT and the library's own formulas can see the inputs too.
            context.inputs = {n.lower(): _as_range(v, n) for n, v in zip(inputs, values)}
            arguments: list[Value] = [1.0, *context.inputs.values()]
            for place, value in enumerate(values, 1):
                if type(value) is float and _is_enough(value, _demands(compiled.closure)[place]):
                    arguments[place] = value
            return run(compiled.closure, arguments, context), context

        value, _ = compute([*inputs.values()])
        if not _holds_function(value):
            return to_python(for_grid(value))  # type: ignore[arg-type]
        copies = _copies([*inputs.values()])
        return self.wrap(*compute(copies), Recipe(again, (formula, dict(zip(inputs, copies)))))

    @interruptible
    def call(self, callee: Lambda, function: Function, given: Sequence[object]) -> Any:
        value = self._call(function, given, self.context())
        if type(value) is float:
            return value + 0.0
        if not _holds_function(value):
            return to_python(for_grid(value))  # type: ignore[arg-type]
        copies, context = _copies(given), self.context()
        return self.wrap(self._call(function, copies, context), context, Recipe(callee, copies))

    def _call(self, function: Function, given: Sequence[object], context: Context) -> Value:
        values = [self._read(value, None) for value in given]
        wanted = _demands(function) if type(function) is Closure else [Demand.ADDRESS] * len(values)
        arguments = [v if _is_enough(v, d) else _as_range(v) for v, d in zip(values, wanted)]
        return run(function, arguments, context)

    def _read(self, value: object, name: str | None) -> Value:
        if value is OMITTED or type(value) is Ref:
            return value
        try:
            return from_python(value, self.host.date1904, borrow=True)
        except PylambdaError as error:
            raise PylambdaError(f"{name}: {error}" if name else str(error)) from None

    def wrap(self, value: Any, context: Context, recipe: Recipe | None) -> Any:
        """A result as Python's value, with its functions as callables."""
        if context.volatile:  # the recipe would give another
            recipe = None
        if type(value) is Array and value.data.size == 1:
            value = value.cell(0)
        if isinstance(value, Function):
            return Lambda(self, lambda: value, recipe)
        cells = to_python(for_grid(value))
        if _holds_function(value):
            for row, column in np.argwhere(value.where(FUNCTION)).tolist():
                part = recipe and Recipe(_cell_of, (recipe, row, column))
                cells[row, column] = self.wrap(value.cell(row, column), context, part)
        return cells


def _compile(formula: str | nodes.Node, inputs: tuple[str, ...], scope: Scope) -> Formula:
    if len({name.lower() for name in inputs}) < len(inputs):
        raise PylambdaError(f"names ignore case, so two of these are one: {', '.join(inputs)}")
    node = parse(formula, names=inputs) if isinstance(formula, str) else formula
    return scope.compile(node, inputs=inputs)


def _as_range(value: Value, name: str = "Data") -> Value:
    if value is OMITTED or type(value) is Ref or _holds_function(value):  # as no cell can
        return value
    return range_of(as_array(value), name)


def _is_enough(value: Value, demand: Demand) -> bool:
    """Whether a bare value does as well as a cell that holds it. It is much quicker."""
    if type(value) is float:
        return demand is not Demand.ADDRESS
    return demand is Demand.VALUE and type(value) is not Array


def _demands(closure: Closure) -> list[Demand]:
    """How much of each argument the body would look at, were that a reference."""
    code = closure.code
    if _demands not in code.derived:
        with running():
            found = demands(code.body, Demand.VALUE)
        slots = range(FIRST_PARAMETER, FIRST_PARAMETER + len(code.parameters))
        code.derived[_demands] = [found.get(slot, Demand.VALUE) for slot in slots]
    wanted: list[Demand] = code.derived[_demands]
    return wanted


def _holds_function(value: Value) -> bool:
    return value.has(FUNCTION) if type(value) is Array else isinstance(value, Function)


def _copies(given: Sequence[object]) -> tuple[object, ...]:
    return tuple(value if type(value) is Ref else copy.deepcopy(value) for value in given)


def _cell_of(recipe: Recipe, row: int, column: int) -> Any:
    return recipe.function(*recipe.arguments)[row, column]
