"""From a syntax tree to steps: deciding what each name means."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final

from pylambda.engine import references, rewrites
from pylambda.engine.branches import Branch
from pylambda.engine.closures import Apply, Code, MakeClosure
from pylambda.engine.names import NameUse, UnknownName
from pylambda.engine.reference_operators import REFERENCE_OPERATORS, intersect, spill_of
from pylambda.engine.steps import (
    FIRST_PARAMETER,
    BuiltinCall,
    CallingBuiltinCall,
    Constant,
    Let,
    Local,
    Operation,
    Primitive,
    Step,
    ValuesOf,
)
from pylambda.engine.tables import TableUse
from pylambda.engine.watching import WatchedBody, WatchedCall, WatchedLet
from pylambda.functions.logic import no_match
from pylambda.functions.registry import Builtin, declared, find
from pylambda.syntax import nodes
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.context import here
from pylambda.values.errors import REF, ExcelError
from pylambda.values.references import Sheet
from pylambda.values.scalars import OMITTED, Scalar

if TYPE_CHECKING:
    from pylambda.engine.scope import Scope

# A cell's formula takes its row as a hidden parameter, so that a batch of rows is like any other.
ROW: Final = nodes.Parameter(" row")


class _Locals:
    """The slots of one LAMBDA."""

    def __init__(self, code: Code, outer: _Locals | None) -> None:
        self.code = code
        self.outer = outer
        self.visible = {p.name.lower(): n for n, p in enumerate(code.parameters, FIRST_PARAMETER)}
        self.captured: dict[int, int] = {}  # from a slot of the outer LAMBDA to ours

    def new_slot(self) -> int:
        self.code.locals.append(None)
        return FIRST_PARAMETER + len(self.code.parameters) + len(self.code.locals) - 1

    def find(self, key: str) -> int | None:
        if key in self.visible:
            return self.visible[key]
        slot = None if self.outer is None else self.outer.find(key)
        return None if slot is None else self.captured.setdefault(slot, -1 - len(self.captured))


class Resolver:
    """Resolves one formula. Relative references count from `anchor`."""

    def __init__(self, scope: Scope, sheet: Sheet | None, anchor: tuple[int, int]) -> None:
        self.scope = scope
        self.sheet = sheet
        self.anchor = anchor
        self._locals: Any = None
        self._label = "LAMBDA"  # the name that the next LAMBDA is bound to

    def code(self, parameters: Sequence[nodes.Parameter], body: nodes.Node, name: str) -> Code:
        """The code of a whole formula or named LAMBDA."""
        return self._code(parameters, body, name)[0]

    def _code(
        self, parameters: Sequence[nodes.Parameter], body: nodes.Node, name: str
    ) -> tuple[Code, dict[int, int]]:
        code, outer = Code(self.scope, parameters, name), self._locals
        own = self._locals = _Locals(code, outer)
        step = _as_last(body, self._step(body))
        self._locals = outer
        code.body = step if outer is None or self.scope.plain else rewrites.hoist(step)
        if self.scope.watcher and ROW not in parameters:
            code.body = WatchedBody(step, self.scope.watcher, code)
        return code, own.captured

    def _step(self, node: nodes.Node) -> Step:
        step: Step = _RESOLVERS[type(node)](self, node)
        return step

    def _constant(self, node: nodes.Constant) -> Step:
        return Constant(_literal(node), node.span)

    def _array(self, node: nodes.ArrayConstant) -> Step:
        return Constant(Array.of_rows([list(map(_literal, row)) for row in node.rows]), node.span)

    def _row(self) -> Step:
        slot = self._locals.find(ROW.name)
        return references.CallingRow() if slot is None else Local(slot)

    def _sheets(self, sheets: nodes.Sheets, span: nodes.Span) -> list[Sheet] | Step:
        """The sheets that a prefix names, or the step to give if there are none."""
        if sheets.book not in (None, "0"):
            return Primitive(_other_workbook, (), span)
        host = self.scope.host
        ends = host.sheet(sheets.first), host.sheet(sheets.last or sheets.first)
        if ends[0] is None or ends[1] is None:
            missing = sheets.first if ends[0] is None else sheets.last
            return Primitive(lambda _: ExcelError(REF, f"there is no sheet {missing}"), (), span)
        if sheets.last is None:
            return [ends[0]]
        every = list(host.sheets())
        first, last = sorted(every.index(end) for end in ends if end)
        return every[first : last + 1]

    def _reference(self, node: nodes.Reference) -> Step:
        sheets = node.sheets and self._sheets(node.sheets, node.span)
        if isinstance(sheets, Step):
            return sheets
        return references.CellReference(node, sheets or None, self.anchor, self._row)

    def _name(self, node: nodes.Name, called: bool = False) -> Step:
        sheet = self.sheet
        if node.sheets is not None:
            sheet = None
            if node.sheets.first or node.sheets.book != "0":
                sheets = self._sheets(node.sheets, node.span)
                if isinstance(sheets, Step):
                    return sheets
                sheet = sheets[0]
        elif node.role != "builtin" and (slot := self._locals.find(node.name.lower())) is not None:
            return Local(slot, node.span)
        if node.role != "builtin":
            if named := self.scope.named(node.name, sheet):
                return NameUse(named, node.span)
            if self.scope.host.table(node.name):
                return self._table(nodes.TableReference(node.name, span=node.span))
        if node.role != "foreign" and (found := find(node.name)):
            return Constant(found, node.span)
        return UnknownName(node, called)

    def _table(self, node: nodes.TableReference) -> Step:
        return TableUse(node, self._row)

    def _operand(self, node: nodes.Node) -> Step:
        step = self._step(node)
        if type(step) is ValuesOf:  # the operator reads it anyway
            return step.children[0]
        if type(step) is references.CellReference:
            step.as_value = True
        return step

    def _unary(self, node: nodes.Unary) -> Step:
        if node.operator == "#":
            return Primitive(spill_of, [self._step(node.operand)], node.span)
        if node.operator == "@":
            row = self._row()
            children = [self._step(node.operand), row if type(row) is Local else Constant(None)]
            return Primitive(intersect, children, node.span)
        operand = self._operand(node.operand)
        if node.operator == "+":
            return ValuesOf([operand], node.span)
        if node.operator == "%":
            return Operation("/", operand, Constant(100.0), node.span)
        if type(operand) is Constant and type(operand.value) is float:
            return Constant(0.0 - operand.value, node.span)
        if type(node.operand) is nodes.Unary and node.operand.operator == "-":
            if type(operand) is Operation:  # `--x` in one step, and so `---x` too
                sign = "+" if operand.sign == "-" else "-"
                return Operation(sign, Constant(0.0), operand.children[1], operand.span)
        return Operation("-", Constant(0.0), operand, node.span)

    def _binary(self, node: nodes.Binary) -> Step:
        if operator := REFERENCE_OPERATORS.get(node.operator):
            return Primitive(operator, [self._step(node.left), self._step(node.right)], node.span)
        return Operation(
            node.operator, self._operand(node.left), self._operand(node.right), node.span
        )

    def _trim(self, node: nodes.Trim) -> Step:
        ends = Constant(node.leading + 2.0 * node.trailing)
        trimrange = find("TRIMRANGE")
        assert trimrange is not None
        return BuiltinCall(trimrange, [self._step(node.area), ends, ends], node.span)

    def _lambda(self, node: nodes.Lambda) -> Step:
        name, self._label = self._label, "LAMBDA"
        code, captured = self._code(node.parameters, node.body, name)
        return MakeClosure(code, [Local(slot) for slot in reversed(captured)], node.span)

    def _let(self, node: nodes.Let) -> Step:
        own = self._locals
        outside, own.visible = own.visible, dict(own.visible)
        slots, children = [], []
        for parameter, value in node.bindings:
            self._label = parameter.name if type(value) is nodes.Lambda else "LAMBDA"
            step, watcher = self._step(value), self.scope.watcher
            children.append(WatchedLet(step, watcher, parameter) if watcher else step)
            slots.append(own.new_slot())
            own.visible[parameter.name.lower()] = slots[-1]
        children.append(self._step(node.body))
        own.visible = outside
        return Let(slots, children, node.span)

    def _call(self, node: nodes.Call) -> Step:
        callee = node.callee
        if type(callee) is not nodes.Name:
            first = self._step(callee)
        elif found := self._called_builtin(callee, len(node.arguments)):
            arguments = [self._step(argument) for argument in node.arguments]
            if found.name in ("REDUCE", "SCAN") and arguments and not self.scope.plain:
                arguments[-1] = self._as_lambda(arguments[-1])
            return self._builtin_call(found, arguments, node.span)
        else:
            first = self._name(callee, called=True)
        children = [first, *[self._step(argument) for argument in node.arguments]]
        step = Apply(self._locals.code, children, node.span)
        return WatchedCall(step, self.scope.watcher) if self.scope.watcher else step

    def _called_builtin(self, callee: nodes.Name, count: int) -> Builtin | None:
        """A typed call of a built-in's name is the built-in, unless only a local could be meant."""
        if callee.role not in (None, "builtin") or callee.sheets:
            return None
        found = find(callee.name)
        if found and not callee.role and not found.accepts(count):
            return found if self._locals.find(callee.name.lower()) is None else None
        return found

    def _as_lambda(self, step: Step) -> Step:
        """`SUM` as `LAMBDA(a, b, SUM(a, b))`, which a fold can compile."""
        if type(step) is Constant and type(step.value) is Builtin and step.value.accepts(2):
            callee = nodes.Name(step.value.name, role="builtin")
            call = nodes.Call(callee, (nodes.Name("a"), nodes.Name("b")), span=step.span)
            return self._lambda(nodes.Lambda((nodes.Parameter("a"), nodes.Parameter("b")), call))
        return step

    def _builtin_call(self, builtin: Builtin, arguments: list[Step], span: nodes.Span) -> Step:
        name = builtin.name
        if builtin.accepts(len(arguments)):
            if builtin.selector:
                if name == "IF" and len(arguments) == 2:
                    arguments.append(Constant(False))
                return _branch(name, arguments, span)
            if name == "IFS":
                return _first_that_holds(arguments[::2], arguments[1::2], None, span)
            if name == "SWITCH":
                return self._switch(arguments[0], arguments[1:], span)
            if name == "ROW" and not arguments:
                return self._row()
            if not self.scope.plain and (fused := rewrites.fuse(builtin, arguments, span)):
                return fused
        if builtin.loops or builtin.calls_back or MakeClosure in map(type, arguments):
            return CallingBuiltinCall(builtin, arguments, span)
        return BuiltinCall(builtin, arguments, span)

    def _switch(self, value: Step, cases: list[Step], span: nodes.Span) -> Step:
        slot = self._locals.new_slot()
        conditions = [Operation("=", Local(slot), case, span) for case in cases[:-1:2]]
        otherwise = cases[-1] if len(cases) % 2 else None
        return Let(
            [slot], [value, _first_that_holds(conditions, cases[1::2], otherwise, span)], span
        )


def _as_last(node: nodes.Node, step: Step) -> Step:
    """A sum that ends a formula is snapped to 0, even under the `@` that an older one implies."""
    if type(node) is nodes.Unary and node.operator == "@" and type(node.operand) is nodes.Binary:
        return step.with_children([_as_last(node.operand, step.children[0]), *step.children[1:]])
    if type(node) is nodes.Binary and node.operator in "+-":
        return Operation(f"final {node.operator}", step.children[0], step.children[1], node.span)
    return step


def _literal(node: nodes.Constant) -> Scalar:
    return (
        ExcelError(node.code, "it is written so") if isinstance(node, nodes.Error) else node.value
    )


def _branch(name: str, arguments: Sequence[Step], span: nodes.Span) -> Step:
    """An empty argument is a blank here, not something omitted."""
    children = [
        Constant(None) if type(a) is Constant and a.value is OMITTED else a for a in arguments
    ]
    return Branch(declared(name), children, span)


def _first_that_holds(
    conditions: Sequence[Step], results: Sequence[Step], otherwise: Step | None, span: nodes.Span
) -> Step:
    step = otherwise or Constant(no_match(), span)
    for condition, result in reversed(list(zip(conditions, results))):
        step = _branch("IF", [condition, result, step], span)
    return step


def _other_workbook(values: list[Value]) -> Value:
    why = here().unsupported = "it refers to another workbook"
    return ExcelError(REF, why)


_RESOLVERS: Final[dict[type, Callable[[Resolver, Any], Step]]] = {
    nodes.Number: Resolver._constant,
    nodes.Text: Resolver._constant,
    nodes.Logical: Resolver._constant,
    nodes.Error: Resolver._constant,
    nodes.Missing: lambda resolver, node: Constant(OMITTED, node.span),
    nodes.ArrayConstant: Resolver._array,
    nodes.Name: Resolver._name,
    nodes.Reference: Resolver._reference,
    nodes.TableReference: Resolver._table,
    nodes.Group: lambda resolver, node: resolver._step(node.inner),
    nodes.Unary: Resolver._unary,
    nodes.Binary: Resolver._binary,
    nodes.Trim: Resolver._trim,
    nodes.Call: Resolver._call,
    nodes.Lambda: Resolver._lambda,
    nodes.Let: Resolver._let,
}
