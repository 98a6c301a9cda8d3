"""Short ways to build the Python syntax trees that the compiler needs."""

import ast
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, Final

_LOAD: Final = ast.Load()
_STORE: Final = ast.Store()


def _at[Node: ast.AST](node: Node) -> Node:
    """`compile` insists on a position, and setting it here is quicker than by keyword."""
    node.lineno, node.col_offset = 1, 0  # type: ignore[attr-defined]
    return node


@cache
def name(identifier: str) -> ast.Name:
    """The same node each time, so that nodes can be told apart by identity."""
    return _at(ast.Name(identifier, _LOAD))


@cache
def _stored(identifier: str) -> ast.Name:
    return _at(ast.Name(identifier, _STORE))


@cache
def _instance[Node: ast.AST](operator: type[Node]) -> Node:
    return operator()


def literal(value: float | bool | None) -> ast.expr:
    return _at(ast.Constant(value))


def attribute(owner: ast.expr, identifier: str) -> ast.expr:
    return _at(ast.Attribute(owner, identifier, _LOAD))


def item(owner: ast.expr, key: ast.expr) -> ast.expr:
    return _at(ast.Subscript(owner, key, _LOAD))


def call(function: ast.expr, *arguments: ast.expr) -> ast.expr:
    return _at(ast.Call(function, list(arguments), []))


def method(owner: ast.expr, identifier: str, *arguments: ast.expr) -> ast.expr:
    return call(attribute(owner, identifier), *arguments)


def starred(items: ast.expr) -> ast.expr:
    return _at(ast.Starred(items, _LOAD))


def listed(items: Sequence[ast.expr]) -> ast.expr:
    return _at(ast.List(list(items), _LOAD))


def tupled(items: Sequence[ast.expr]) -> ast.expr:
    return _at(ast.Tuple(list(items), _LOAD))


def mapping(items: dict[int, ast.expr]) -> ast.expr:
    return _at(ast.Dict([literal(key) for key in items], list(items.values())))


def binary(left: ast.expr, operator: type[ast.operator], right: ast.expr) -> ast.expr:
    return _at(ast.BinOp(left, _instance(operator), right))  # type: ignore[arg-type]


def compare(left: ast.expr, operator: type[ast.cmpop], right: ast.expr) -> ast.expr:
    return _at(ast.Compare(left, [_instance(operator)], [right]))  # type: ignore[arg-type]


def all_of(tests: Sequence[ast.expr]) -> ast.expr:
    if len(tests) < 2:
        return tests[0] if tests else literal(True)
    return _at(ast.BoolOp(ast.And(), list(tests)))


def any_of(tests: Sequence[ast.expr]) -> ast.expr:
    return tests[0] if len(tests) == 1 else _at(ast.BoolOp(ast.Or(), list(tests)))


def negated(test: ast.expr) -> ast.expr:
    return _at(ast.UnaryOp(ast.Not(), test))


def either(test: ast.expr, if_true: ast.expr, if_false: ast.expr) -> ast.expr:
    return _at(ast.IfExp(test, if_true, if_false))


@lru_cache(maxsize=2048)
def has_type(value: ast.expr, wanted: type) -> ast.expr:
    """The table must hold `type`, and `wanted` under its own name."""
    return compare(call(name("type"), value), ast.Is, name(wanted.__name__))


def named(identifier: str, value: ast.expr) -> ast.expr:
    """`identifier := value`"""
    return _at(ast.NamedExpr(_stored(identifier), value))


def _target(identifiers: str | Sequence[str]) -> ast.expr:
    if isinstance(identifiers, str):
        return _stored(identifiers)
    return _at(ast.Tuple([_stored(each) for each in identifiers], _STORE))


def assign(identifiers: str | Sequence[str], value: ast.expr) -> ast.stmt:
    if len(identifiers) == 1 and isinstance(value, ast.Tuple):
        identifiers, value = identifiers[0], value.elts[0]
    return _at(ast.Assign([_target(identifiers)], value))


def perform(value: ast.expr) -> ast.stmt:
    return _at(ast.Expr(value))


def give(value: ast.expr) -> ast.stmt:
    return _at(ast.Return(value))


def leave_loop() -> ast.stmt:
    return _at(ast.Break())


def nothing() -> ast.stmt:
    return _at(ast.Pass())


def when(test: ast.expr, body: list[ast.stmt], otherwise: Sequence[ast.stmt] = ()) -> ast.stmt:
    return _at(ast.If(test, body or [nothing()], list(otherwise)))


def for_each(
    identifiers: Sequence[str],
    rows: ast.expr,
    body: list[ast.stmt],
    at_end: Sequence[ast.stmt] = (),
) -> ast.stmt:
    """A row is a tuple with a value for each of `identifiers`, or the value if there is one."""
    target = _target(identifiers[0] if len(identifiers) == 1 else identifiers)
    return _at(ast.For(target, rows, body, list(at_end)))


def attempt(body: ast.stmt, caught: ast.expr, identifier: str | None, rescue: ast.stmt) -> ast.stmt:
    return _at(ast.Try([body], [_at(ast.ExceptHandler(caught, identifier, [rescue]))], [], []))


def function(
    parameters: Sequence[str], body: list[ast.stmt], table: dict[str, Any]
) -> Callable[..., Any]:
    """A Python function whose global names are those of `table` alone."""
    arguments = ast.arguments(
        [], [_at(ast.arg(each)) for each in parameters], None, [], [], None, []
    )
    definition = _at(ast.FunctionDef("compiled", arguments, body, []))
    namespace = {"__builtins__": {}, **table}
    exec(compile(ast.Module([definition], []), "<LAMBDA>", "exec"), namespace)
    compiled: Callable[..., Any] = namespace.pop("compiled")  # no cycle, so it is freed at once
    return compiled
