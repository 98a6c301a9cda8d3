"""Faults inside one formula: its names, its calls, and what it passes to them."""

import difflib
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Final

from pylambda.authoring.findings import Finding
from pylambda.authoring.range_uses import RangeUse, needs_range, range_uses
from pylambda.authoring.result_kinds import NOTHING, VALUE, Known, Size, largest, of_call
from pylambda.functions.registry import Builtin, builtins, find
from pylambda.functions.unavailable import MACRO_FUNCTIONS, UNAVAILABLE
from pylambda.library.definitions import bundled_definitions
from pylambda.syntax import Definition, children, nodes
from pylambda.xlsx.rules import called_builtin
from pylambda.xlsx.spelling import with_local_calls_marked

_MOST_SUGGESTIONS: Final = 40  # each costs a search of every name
# How many arguments each helper passes to its LAMBDA. MAP passes one for each array.
_HELPERS: Final = {"BYROW": 1, "BYCOL": 1, "REDUCE": 2, "SCAN": 2, "MAKEARRAY": 2, "MAP": 0}


@dataclass
class _Local:
    known: Known
    is_used: bool = False


type _Locals = ChainMap[str, _Local]


class FormulaChecks:
    """Collects `findings`, and the `used` names, of formulas among these definitions.

    `opaque` are further names in lower case that exist: tables, and definitions that did not parse.
    """

    def __init__(self, definitions: Mapping[str, Definition], opaque: Iterable[str]) -> None:
        self.findings: list[Finding] = []
        self.used: set[str] = set()
        self._definitions = definitions
        self._opaque = {*opaque, *(d.name.lower() for d in definitions.values() if d.doc.sheet)}
        self._searches = 0
        # Each entry holds its LAMBDA, so that the id is not used again.
        self._uses: dict[int, tuple[nodes.Lambda, dict[str, RangeUse]]] = {}

    def check(self, formula: nodes.Node) -> None:
        formula = with_local_calls_marked(formula)
        if isinstance(formula, nodes.Lambda):
            self._body(formula, ChainMap(), must_use=True)
        else:
            self._visit(formula, ChainMap())

    def _report(self, node: nodes.Node, code: str, message: str, is_error: bool = True) -> None:
        self.findings.append(Finding.at(node.span, code, message, is_error))

    def _visit(self, node: nodes.Node, local: _Locals) -> Known:
        visit = partial(self._visit, local=local)
        match node:
            case nodes.Name():
                return self._name(node, local, called=False)
            case nodes.Call():
                return self._call(node, local)
            case nodes.Number() | nodes.Text() | nodes.Logical():
                return VALUE
            case nodes.Binary():
                first, steps = node.chain()
                parts = [visit(first), *(visit(operand) for _, operand in steps)]
                return NOTHING if node.operator in ":, " else Known(largest(parts), computed=True)
            case nodes.Group(inner):
                return visit(inner)
            case nodes.Unary("-" | "%", operand):
                return Known(visit(operand).size, computed=True)
            case nodes.ArrayConstant(rows):
                return Known(Size.MANY if len(rows) * len(rows[0]) > 1 else Size.UNKNOWN, True)
            case nodes.Lambda():
                self._body(node, local)
                return Known(function=node)
            case nodes.Let(bindings, body):
                local = local.new_child()
                for name, value in bindings:
                    local[name.name.lower()] = _Local(self._visit(value, local))
                known = self._visit(body, local)
                self._unused((name for name, _ in bindings), local)
                return known
        for child in children(node):
            visit(child)
        return NOTHING

    def _body(
        self, node: nodes.Lambda, local: _Locals, given: Known = NOTHING, must_use: bool = False
    ) -> Known:
        local = local.new_child({each.name.lower(): _Local(given) for each in node.parameters})
        known = self._visit(node.body, local)
        if must_use:
            self._unused(node.parameters, local)
        return known

    def _unused(self, names: Iterable[nodes.Parameter], local: _Locals) -> None:
        for name in names:
            if not (local[name.name.lower()].is_used or name.name.startswith("_")):
                self._report(name, "unused", f"{name.name} is never used", is_error=False)

    def _name(self, node: nodes.Name, local: _Locals, called: bool) -> Known:
        key, upper = node.name.lower(), node.name.upper()
        if node.sheets is None and node.role in (None, "local") and (found := local.get(key)):
            found.is_used = True
            return found.known
        self.used.add(key)
        if node.sheets is not None or key in self._opaque:
            return NOTHING
        if node.role is None and (known := self._definitions.get(key)):
            return _known_of(known)
        if find(upper):
            return NOTHING
        if upper in UNAVAILABLE or (called and upper in MACRO_FUNCTIONS):
            needs = UNAVAILABLE[upper].needs if upper in UNAVAILABLE else "Excel's macro language"
            message = f"pylambda cannot compute {upper}, which needs {needs}"
            self._report(node, "unsupported", message, is_error=False)
        elif node.role in ("builtin", "foreign"):
            message = f"pylambda does not know the function {node.name}"
            self._report(node, "unsupported", message, is_error=False)
        elif known := bundled_definitions().get(key):
            return _known_of(known)
        else:
            hint = self._suggestion(key, local, called)
            self._report(node, "unknown-name", f"{node.name} is not defined{hint}")
        return NOTHING

    def _suggestion(self, key: str, local: _Locals, called: bool) -> str:
        self._searches += 1
        if self._searches > _MOST_SUGGESTIONS:
            return ""
        names = [each.name for each in {**bundled_definitions(), **self._definitions}.values()]
        if modular := [name for name in names if name.lower().endswith(f".{key}")]:
            return f"; did you mean {modular[-1]}?"
        choices = {name.lower(): name for name in (*names, *local, *(builtins() if called else ()))}
        close = difflib.get_close_matches(key, choices, n=1)
        return f"; did you mean {choices[close[0]]}?" if close else ""

    def _call(self, node: nodes.Call, local: _Locals) -> Known:
        callee = node.callee
        if not isinstance(callee, nodes.Name):
            label, function = "the LAMBDA", self._visit(callee, local).function
        elif builtin := called_builtin(node):
            shadow = local.get(callee.name.lower())
            # In capitals, the built-in is what the author meant.
            if shadow and shadow.known.function and not callee.name.isupper():
                shadow.is_used = True
                message = f"this calls the built-in {builtin.name}, not the local LAMBDA"
                self._report(callee, "hidden-by-builtin", message)
            return self._builtin_call(builtin, node, local)
        else:
            label, function = callee.name, self._name(callee, local, called=True).function
        arguments = [self._visit(argument, local) for argument in node.arguments]
        if function:
            self._count(function, len(arguments), callee, label)
            for parameter, known, at in zip(function.parameters, arguments, node.arguments):
                uses = self._range_uses(function) if known.computed else {}
                if use := uses.get(parameter.name.upper()):
                    message = f"{label} passes {parameter.name} to {use.function}: give it a range"
                    self._report(at, "needs-range", message, use.is_certain)
        return NOTHING

    def _range_uses(self, function: nodes.Lambda) -> dict[str, RangeUse]:
        if id(function) not in self._uses:
            self._uses[id(function)] = function, range_uses(function)
        return self._uses[id(function)][1]

    def _count(
        self, function: nodes.Lambda, count: int, at: nodes.Node, label: str, giver: str = ""
    ) -> None:
        most = len(function.parameters)
        fewest = max((n for n, p in enumerate(function.parameters, 1) if not p.optional), default=0)
        if not fewest <= count <= most:
            wanted = f"{fewest} to {most}" if fewest < most else str(most)
            given = f"but {giver} gives it {count}" if giver else f"not {count}"
            message = f"{label} takes {wanted} argument{'s' * (wanted != '1')}, {given}"
            self._report(at, "argument-count", message)

    def _builtin_call(self, builtin: Builtin, node: nodes.Call, local: _Locals) -> Known:
        is_helper = builtin.name in _HELPERS and builtin.accepts(len(node.arguments))
        plain = node.arguments[:-1] if is_helper else node.arguments
        arguments = [self._visit(argument, local) for argument in plain]
        if is_helper:
            self._helper(builtin.name, node.arguments, local)
            arguments.append(NOTHING)
        elif builtin.accepts(len(arguments)):
            for at, known in enumerate(arguments):
                if known.computed and needs_range(builtin, at):
                    message = (
                        f"{builtin.name} takes only a range here, not a computed value or array"
                    )
                    self._report(node.arguments[at], "needs-range", message)
        return of_call(builtin, node, arguments)

    def _helper(self, name: str, arguments: Sequence[nodes.Node], local: _Locals) -> None:
        last, result = arguments[-1], NOTHING
        if isinstance(last, nodes.Lambda):
            function: nodes.Lambda | None = last
            result = self._body(last, local, _piece(name, arguments[0]))
        elif function := self._visit(last, local).function:
            result = self._quietly(function, _piece(name, arguments[0]))
        if function is None:
            return
        label = "the LAMBDA" if function is last else last.span.text
        self._count(function, _HELPERS[name] or len(arguments) - 1, last, label, name)
        if result.size and name != "REDUCE":
            certain = result.size is Size.MANY
            message = (
                f"{label} {'returns' if certain else 'may return'} an array, "
                f"for which {name} gives #CALC!; REDUCE with VSTACK can collect arrays"
            )
            self._report(
                function.body if function is last else last, "nested-array", message, certain
            )

    def _quietly(self, function: nodes.Lambda, given: Known) -> Known:
        """The result of a LAMBDA that is checked where it is written, on its own."""
        return _Silent({}, ())._body(function, ChainMap(), given)


class _Silent(FormulaChecks):
    def _report(self, node: nodes.Node, code: str, message: str, is_error: bool = True) -> None:
        """Nothing is reported."""

    def _name(self, node: nodes.Name, local: _Locals, called: bool) -> Known:
        found = local.get(node.name.lower())
        return found.known._replace(function=None) if found else NOTHING


def _known_of(definition: Definition) -> Known:
    formula = definition.formula
    if isinstance(formula, nodes.Lambda):
        return Known(function=formula)
    return VALUE if isinstance(formula, nodes.ArrayConstant) else NOTHING


def _piece(helper: str, array: nodes.Node) -> Known:
    """What a helper passes to its LAMBDA."""
    if helper not in ("BYROW", "BYCOL"):
        return NOTHING
    if isinstance(array, nodes.ArrayConstant):
        length = len(array.rows[0] if helper == "BYROW" else array.rows)
        return Known(Size.MANY if length > 1 else Size.UNKNOWN, computed=True)
    return Known(Size.LIKELY_MANY)
