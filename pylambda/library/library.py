"""A set of named formulas, and finding one's way among them."""

import difflib
import html
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from pylambda.engine.scope import Scope
from pylambda.exceptions import PylambdaError
from pylambda.library.callables import Lambda, Recipe
from pylambda.library.definitions import Packed, bundled_definitions, heading, names_used
from pylambda.library.evaluator import EMPTY_SHEET, Evaluator
from pylambda.syntax import Definition, nodes
from pylambda.values.context import Host, TableArea
from pylambda.values.limits import checked_time_limit
from pylambda.values.references import Sheet
from pylambda.values.scalars import Function


class UnknownNameError(PylambdaError, KeyError, AttributeError):
    """A library was asked for a name that it does not have."""

    def __str__(self) -> str:
        return str(self.args[0])


class _Names(Host):
    def __init__(self, library: Library, cells: Host | None) -> None:
        self._library = library
        self.cells = cells
        self.date1904 = cells is not None and cells.date1904

    def definition(self, name: str, sheet: Sheet | None) -> nodes.Node | None:
        found = self._library.find(name if sheet is None else f"{sheet.name}!{name}")
        return None if found is None else found.formula

    def sheets(self) -> Sequence[Sheet]:
        return self.cells.sheets() if self.cells else [EMPTY_SHEET]

    def sheet(self, name: str) -> Sheet | None:
        return next((each for each in self.sheets() if each.name.lower() == name.lower()), None)

    def table(self, name: str) -> TableArea | None:
        return self.cells.table(name) if self.cells else None


class Library:
    """Named formulas. The bundled ones are in scope too, unless a name here is the same.

    `library["Half"]` and `library.Half` give a LAMBDA as a callable, and any other name's value.
    `time_limit` is the most seconds that one evaluation may take, or None.
    `cells` has the sheets and tables that the names refer to, if they come from a workbook.
    """

    def __init__(
        self,
        definitions: Iterable[Definition] = (),
        time_limit: float | None = None,
        cells: Host | None = None,
    ) -> None:
        self._definitions: dict[str, Definition] = {}
        for definition in definitions:
            if not isinstance(definition, Definition):
                raise PylambdaError("make a library with pylambda.load or pylambda.loads")
            first = self._definitions.setdefault(definition.key, definition)
            if first is not definition:
                raise definition.span.error(
                    f"{definition.name} is already defined, at {first.span}"
                )
        self.host = _Names(self, cells)
        self._evaluator = Evaluator(self.host, checked_time_limit(time_limit))
        self._callables: dict[str, Lambda] = {}
        self._namespaces: dict[str, Namespace] = {}

    @property
    def time_limit(self) -> float | None:
        return self._evaluator.time_limit

    @time_limit.setter
    def time_limit(self, seconds: float | None) -> None:
        self._evaluator.time_limit = checked_time_limit(seconds)

    @property
    def definitions(self) -> list[Definition]:
        """Its own, in the order in which they were read."""
        return list(self._definitions.values())

    def find(self, name: str) -> Definition | None:
        key = name.lower()
        return self._definitions.get(key) or bundled_definitions().get(key)

    def required(self, names: Iterable[str] | None = None) -> list[Definition]:
        """These definitions (by default, all its own) and all that they use, bundled ones too."""
        if isinstance(names, str):
            names = [names]
        wanted = self.definitions if names is None else map(self._definition, names)
        found = {definition.key: definition for definition in wanted}
        pending = list(found.values())
        for definition in pending:  # grows as callees are met
            for name in names_used(definition.formula):
                if name.lower() not in found and (used := self.find(name)):
                    found[name.lower()] = used
                    pending.append(used)
        return pending

    def evaluate(self, formula: str, /, **inputs: object) -> Any:
        """The formula's value. Each keyword names data, which behaves as a range."""
        return self.evaluate_with(formula, inputs)

    def evaluate_with(
        self,
        formula: str | nodes.Node,
        inputs: Mapping[str, object],
        tables: Mapping[str, TableArea] | None = None,
        scope: Scope | None = None,
    ) -> Any:
        """`evaluate` for tools, which may bind tables by lower-case name and bring a scope."""
        return self._evaluator.evaluate(formula, inputs, tables, scope, self.evaluate_with)

    def _visible(self) -> dict[str, Definition]:
        return {**bundled_definitions(), **self._definitions}

    def _definition(self, name: str) -> Definition:
        if not isinstance(name, str):
            raise UnknownNameError(f"a name is text, not {type(name).__name__}")
        if found := self.find(name):
            return found
        known = self._visible()
        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"; did you mean {known[close[0]].name}?" if close else ""
        raise UnknownNameError(f"the library has no name {name}{hint}")

    def __getitem__(self, name: str) -> Any:
        if type(name) is str and name in self._callables:
            return self._callables[name]
        definition = self._definition(name)
        current: Callable[[], Function] = partial(self._evaluator.named_lambda, name)
        recipe: Recipe | None = Recipe(operator.getitem, (self, name))
        if not isinstance(definition.formula, nodes.Lambda):
            value = self.evaluate_with(nodes.Name(name), {})
            if not isinstance(value, Lambda):
                return value
            current, recipe = value._current, value._recipe and recipe
        made = Lambda(self._evaluator, current, recipe, definition, Namespace(self, name))
        return self._callables.setdefault(name, made)

    def _member(self, path: str) -> Any:
        """A name, or else the names that begin with it and a dot."""
        if path in self._namespaces:
            return self._namespaces[path]
        if path in self._callables or self.find(path) or not self._under(f"{path}."):
            return self[path]
        return self._namespaces.setdefault(path, Namespace(self, path))

    def _under(self, prefix: str) -> list[Definition]:
        return [d for key, d in self._visible().items() if key.startswith(prefix.lower())]

    def _next_parts(self, prefix: str) -> list[str]:
        return sorted({d.name[len(prefix) :].partition(".")[0] for d in self._under(prefix)})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._member(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._next_parts("")]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self.find(name) is not None

    def __iter__(self) -> Iterator[str]:
        return (d.key if d.doc.sheet else d.name for d in self.definitions)

    def __len__(self) -> int:
        return len(self._definitions)

    def __bool__(self) -> bool:
        return True  # the bundled names are always there

    def __reduce__(self) -> tuple[Callable[..., Library], tuple[Any, ...]]:
        return _restored, (Packed.of(self.definitions), self.time_limit, self.host.cells)

    def __repr__(self) -> str:
        return f"<Library of {len(self)} name{'s' * (len(self) != 1)}>"

    def _repr_html_(self) -> str:
        return _as_html(self.definitions)

    def _ipython_key_completions_(self) -> list[str]:
        return [each.name for each in self._visible().values() if not each.hidden]


class Namespace:
    """The names of a library that share their first parts, such as `dcrML.Linear`."""

    def __init__(self, library: Library, path: str) -> None:
        self._library = library
        self._path = path

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._library._member(f"{self._path}.{name}")

    def __dir__(self) -> list[str]:
        return self._library._next_parts(f"{self._path}.")

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Namespace, (self._library, self._path)

    def __repr__(self) -> str:
        return f"<{self._path}: {', '.join(n for n in dir(self) if not n.startswith('_'))}>"

    def _repr_html_(self) -> str:
        return _as_html(self._library._under(f"{self._path}."))


def _restored(packed: Packed, time_limit: float | None, cells: Host | None) -> Library:
    return Library(packed.unpacked(), time_limit, cells)


def _as_html(definitions: Iterable[Definition]) -> str:
    cell = '<td style="text-align:left">'
    rows = [
        f"<tr>{cell}<code>{html.escape(heading(each))}</code></td>"
        f"{cell}{html.escape(each.doc.summary)}</td></tr>"
        for each in definitions
        if not each.hidden
    ]
    # Without these classes, Jupyter would set the text between two dollar signs as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<tr><th>Name</th><th>Description</th></tr>{''.join(rows)}</table>"
    )
