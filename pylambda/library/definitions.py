"""The bundled definitions, and what can be said of any definition without running it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from pylambda import bundled
from pylambda.functions.registry import find
from pylambda.syntax import Definition, free_names, nodes, read_file
from pylambda.syntax.walk import walk


@cache
def bundled_definitions() -> dict[str, Definition]:
    definitions: dict[str, Definition] = {}
    for path in sorted(bundled.LAMBDAS.glob("*.lambda")):
        file = read_file(path)
        if file.errors:
            raise file.errors[0]
        definitions |= {definition.key: definition for definition in file.definitions}
    return definitions


def heading(definition: Definition) -> str:
    """`Name(first, [second])`, or just the name of what is not a LAMBDA."""
    if not isinstance(definition.formula, nodes.Lambda):
        return definition.name
    return call_form(definition.name, definition.formula.parameters)


def call_form(name: str, parameters: Sequence[nodes.Parameter]) -> str:
    return f"{name}({', '.join(f'[{p.name}]' if p.optional else p.name for p in parameters)})"


def names_used(formula: nodes.Node) -> list[str]:
    """The names in a formula that a definition could stand for."""
    called = {id(node.callee) for node in walk(formula) if isinstance(node, nodes.Call)}
    return [
        name.name
        for name in free_names(formula)
        if name.role != "builtin" and not (id(name) in called and find(name.name))
    ]


class Packed(NamedTuple):
    """Definitions in a form that pickles, however deep their formulas are."""

    # Pickle recurses only into objects that it has not met, so it meets children first.
    leaves_first: list[nodes.Node]
    definitions: list[Definition | str]  # a bundled one goes by its key

    @staticmethod
    def of(definitions: Sequence[Definition]) -> Packed:
        known = bundled_definitions()
        packed = Packed([], [d.key if known.get(d.key) is d else d for d in definitions])
        for each in packed.definitions:
            if isinstance(each, Definition):
                examples = [n for case in each.doc.examples for n in (case.formula, case.expected)]
                for formula in (each.formula, *examples):
                    packed.leaves_first.extend(reversed(list(walk(formula))))
        return packed

    def unpacked(self) -> list[Definition]:
        return [bundled_definitions()[d] if isinstance(d, str) else d for d in self.definitions]
