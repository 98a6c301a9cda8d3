"""Watching a formula run, in bounded memory: some of its steps, and where its errors began."""

from collections.abc import Hashable, Sequence
from typing import Final

from pylambda.authoring.display import literal, preview
from pylambda.engine.closures import Closure, Code
from pylambda.syntax.nodes import Parameter, Span
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.errors import ExcelError
from pylambda.values.references import Ref
from pylambda.values.scalars import ERROR, OMITTED, Function

MOST_REPEATS: Final = 3  # of one LAMBDA's calls that a step keeps
_MOST_KEPT: Final = 5_000  # steps below the top level
_MOST_ERRORS: Final = 16  # different ones that a step remembers


class Visit:
    """One run of a LET's binding, of a LAMBDA, or of a defined name's formula."""

    __slots__ = (
        "arguments", "calls", "children", "code", "deepest", "depth", "line", "name", "number",
        "origins", "parent", "site",
    )  # fmt: skip

    def __init__(self, parent: Visit | None, name: str, site: Span | None) -> None:
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.name = name
        self.site = site  # None if a built-in such as MAP made the call
        self.code: Code | None = None
        self.arguments: Sequence[Value] = ()
        self.number = 1  # among the parent's calls of this LAMBDA
        self.calls: dict[Code, int] = {}
        self.origins: dict[Hashable, Visit] = {}  # for each error seen here, where it began
        self.deepest: Visit | None = None  # where a runaway recursion from here was stopped
        # For a step that is kept:
        self.children: list[Visit] | None = None
        self.line = ""

    def heading(self) -> str:
        if self.code is None or not (self.arguments or self.site):
            return self.name
        given = [(p, v) for p, v in zip(self.code.parameters, self.arguments) if v is not OMITTED]
        return f"{self.name}({', '.join(f'{p.name} = {show(v, None)}' for p, v in given)})"

    def chain(self) -> list[Visit]:
        """The steps that led here, outermost first."""
        chain, visit = [], self
        while visit.parent is not None:
            chain.append(visit)
            visit = visit.parent
        return chain[::-1]


class Tracer:
    """The engine's `Watcher`. It keeps steps down to `depth`."""

    def __init__(self, depth: int) -> None:
        self.root = self._current = Visit(None, "", None)
        self.root.children = []
        self.site: Span | None = None
        self._depth = depth
        self._kept = 0

    def enter_let(self, name: Parameter) -> None:
        self._enter(Visit(self._current, name.name, name.span))

    def enter_body(self, code: Code, arguments: Sequence[Value]) -> None:
        parent = self._current
        visit = Visit(parent, code.name, self.site)
        self.site = None
        visit.code, visit.arguments = code, arguments
        visit.number = parent.calls[code] = parent.calls.get(code, 0) + 1
        for argument in arguments:
            if type(argument) is not float and (error := first_error(argument)):
                _note(parent, error, parent)
        self._enter(visit)

    def _enter(self, visit: Visit) -> None:
        siblings = self._current.children
        if (
            siblings is not None
            and visit.number <= MOST_REPEATS
            and visit.depth <= self._depth
            and (visit.depth == 1 or self._kept < _MOST_KEPT)
        ):
            self._kept += 1
            visit.children = []
            siblings.append(visit)
        self._current = visit

    def leave(self, value: Value, finished: bool) -> None:
        visit = self._current
        parent = visit.parent
        assert parent is not None
        self._current = parent
        if not finished:
            parent.deepest = parent.deepest or visit.deepest or visit
        elif type(value) is not float and (error := first_error(value)):
            _note(parent, error, origin_of(error, visit))
        if visit.children is not None:
            visit.line = f"{visit.heading()} = {show(value) if finished else '(never ends)'}"
            if finished and not first_error(value):
                visit.arguments = ()  # they may be large, and no error's chain will show them
        visit.origins, visit.deepest = {}, None


def origin_of(error: ExcelError, visit: Visit) -> Visit:
    """The step, at or below `visit`, in which an error of its result began."""
    found = visit.origins.get(_identity(error))
    is_runaway = found is None and error.why.startswith("the recursion")
    return (visit.deepest if is_runaway else found) or visit


def _note(visit: Visit, error: ExcelError, origin: Visit) -> None:
    key = _identity(error)
    if key not in visit.origins:
        if len(visit.origins) == _MOST_ERRORS:
            visit.origins.popitem()
        visit.origins[key] = origin


def _identity(error: ExcelError) -> Hashable:
    """Equal for the copies of one error that arrays make."""
    span = error.span
    return error.code, error.why, span and (id(span.source), span.start, span.end)


def first_error(value: Value) -> ExcelError | None:
    if type(value) is Array:
        return value.cached(_first_in_array) if value.pool is not None else None
    return value if type(value) is ExcelError else None


def _first_in_array(array: Array) -> ExcelError | None:
    if not array.has(ERROR):
        return None
    return first_error(array.cell(*divmod(int(array.where(ERROR).argmax()), array.columns)))


def show(value: Value, room: int | None = 50) -> str:
    """A value on one line. Without `room`, only the shape of an array."""
    if type(value) is Ref and value.is_cell:
        value = value.value()
    if type(value) is Array or type(value) is Ref:
        grid = value
        if room is None and grid.rows * grid.columns > 4:
            return f"{grid.rows}x{grid.columns}"

        def cell(row: int, column: int) -> str:
            found = grid.part(row, column) if isinstance(grid, Ref) else grid.cell(row, column)
            return show(found, None)

        return preview(grid.rows, grid.columns, cell, room or 30)
    if isinstance(value, Closure) and value.name == "LAMBDA":
        return f"LAMBDA({''.join(p.name + ', ' for p in value.code.parameters)}...)"
    if isinstance(value, Function):
        return f"<function {value.name}>"
    if value is None or isinstance(value, float | str | bool | ExcelError):
        return literal(value, 10, room or 20)
    return "<omitted>" if value is OMITTED else "<several ranges>"
