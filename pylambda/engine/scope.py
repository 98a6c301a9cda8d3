"""The names of one workbook or library, and how hard the engine tries on its formulas."""

import math
from collections.abc import Sequence

from pylambda.engine.closures import Closure
from pylambda.engine.formula import Formula
from pylambda.engine.names import Named
from pylambda.engine.resolver import ROW, Resolver
from pylambda.engine.running import running
from pylambda.engine.watching import Watcher
from pylambda.syntax import nodes
from pylambda.values.context import Host, active
from pylambda.values.limits import MAX_CELLS
from pylambda.values.references import Sheet


class Scope:
    def __init__(self, host: Host, watcher: Watcher | None = None) -> None:
        """With a `watcher`, formulas run plainly and report to it."""
        self.host = host
        self.watcher = watcher
        self.mode = "plain" if watcher else active.mode
        self.plain = self.mode == "plain"
        # Compiling a LAMBDA costs about as much as interpreting it this often.
        self.calls_before_compiling = {"plain": math.inf, "eager": 0}.get(self.mode, 100)
        self.fewest_to_fold = 1 if self.mode == "eager" else 40
        self.fewest_to_halve = 1 if self.mode == "eager" else 250
        # Compiled recursion on floats is so quick that only a wide batch beats it.
        self.fewest_recursing_lanes = 4 if self.mode == "eager" else 100
        self._names: dict[tuple[str, Sheet | None], Named | None] = {}

    def fewest_lanes(self, scalars: bool) -> int:
        """The smallest batch that beats a loop, for elements that are scalars or arrays."""
        return {"plain": MAX_CELLS + 1, "eager": 2}.get(self.mode, 12 if scalars else 3)

    def compile(
        self,
        node: nodes.Node,
        sheet: Sheet | None = None,
        anchor: tuple[int, int] = (1, 1),
        inputs: Sequence[str] = (),
    ) -> Formula:
        """A formula that sees the names of `sheet`, and whose references are as seen from `anchor`.

        `inputs` are names that each evaluation binds in `Context.inputs`, hiding any others.
        """
        parameters = [ROW, *map(nodes.Parameter, inputs)]
        with running():
            return Formula(Resolver(self, sheet, anchor).code(parameters, node, "formula"), inputs)

    def named(self, name: str, sheet: Sheet | None = None) -> Named | None:
        """The name as seen from `sheet`."""
        key = name.lower(), sheet
        if key not in self._names:
            node = self.host.definition(name, sheet)
            if node is not None:
                self._names[key] = Named(self, name, node, sheet)
            else:
                self._names[key] = None if sheet is None else self.named(name)
        return self._names[key]

    def resolve_name(self, named: Named) -> Closure:
        node, resolver = named.node, Resolver(self, named.sheet, (1, 1))
        with running():
            if isinstance(node, nodes.Lambda):
                return Closure(resolver.code(node.parameters, node.body, named.name))
            return Closure(resolver.code((), node, named.name))

    def forget(self) -> None:
        """Call this when a name, table or sheet has changed, and compile all formulas again."""
        self._names.clear()
