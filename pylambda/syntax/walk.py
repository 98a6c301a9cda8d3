"""Visiting and rebuilding trees. Nothing here recurses, so a tree may be of any depth."""

from collections.abc import Callable, Iterator, Sequence
from operator import is_

from pylambda.syntax.addresses import on_grid
from pylambda.syntax.limits import MAX_COLUMNS, MAX_ROWS
from pylambda.syntax.nodes import (
    Binary,
    Call,
    Corner,
    Error,
    Group,
    Lambda,
    Let,
    Name,
    Node,
    Reference,
    Trim,
    Unary,
)

type Scope = frozenset[str]
"""The locals that a node can see, in capitals."""

_NO_LOCALS: Scope = frozenset()


def children(node: Node) -> tuple[Node, ...]:
    """The formulas directly inside `node`, in written order.

    Declared names and the elements of an array constant are not among them.
    """
    if type(node) is Call:
        return (node.callee, *node.arguments)
    if type(node) is Binary:
        return (node.left, node.right)
    if type(node) is Unary:
        return (node.operand,)
    if type(node) is Group:
        return (node.inner,)
    if type(node) is Lambda:
        return (node.body,)
    if type(node) is Let:
        return (*[value for _, value in node.bindings], node.body)
    if type(node) is Trim:
        return (node.area,)
    return ()


def rebuild(node: Node, parts: Sequence[Node]) -> Node:
    """`node` with `parts` as its children; the same object if they are its children already."""
    if all(map(is_, parts, children(node))):
        return node
    span = node.span
    match node:
        case Call():
            return Call(parts[0], tuple(parts[1:]), span=span)
        case Binary(operator):
            return Binary(operator, parts[0], parts[1], span=span)
        case Unary(operator):
            return Unary(operator, parts[0], span=span)
        case Lambda(parameters):
            return Lambda(parameters, parts[0], span=span)
        case Let(bindings):
            return Let(tuple(zip((name for name, _ in bindings), parts)), parts[-1], span=span)
        case Trim(_, leading, trailing):
            return Trim(parts[0], leading, trailing, span=span)
    return Group(parts[0], span=span)


def walk(node: Node) -> Iterator[Node]:
    """`node` and everything inside it, parents first, in written order."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += children(node)[::-1]


def walk_scoped(node: Node, scope: Scope = _NO_LOCALS) -> Iterator[tuple[Node, Scope]]:
    """As `walk`, with the locals that each node can see."""
    pending = [(node, scope)]
    while pending:
        entry = pending.pop()
        yield entry
        pending += _scoped_children(*entry)[::-1]


def _scoped_children(node: Node, scope: Scope) -> list[tuple[Node, Scope]]:
    if type(node) is Lambda:
        return [(node.body, scope.union(p.name.upper() for p in node.parameters))]
    if type(node) is Let:
        entries = []
        for name, value in node.bindings:
            entries.append((value, scope))
            scope = scope | {name.name.upper()}
        return [*entries, (node.body, scope)]
    return [(child, scope) for child in children(node)]


def fold[Result](node: Node, combine: Callable[[Node, list[Result], Scope], Result]) -> Result:
    """Combine each node with its children's results, from the leaves up, in written order."""
    order = []
    pending = [(node, _NO_LOCALS)]
    while pending:
        node, scope = pending.pop()
        inside = _scoped_children(node, scope)
        order.append((node, scope, len(inside)))
        pending += inside
    results: list[Result] = []
    for node, scope, count in reversed(order):
        first = len(results) - count
        results[first:] = [combine(node, results[first:], scope)]
    return results[0]


def transform(node: Node, change: Callable[[Node], Node]) -> Node:
    """The tree with `change` applied to every node, children before their parent."""
    return transform_scoped(node, lambda node, _: change(node))


def transform_scoped(node: Node, change: Callable[[Node, Scope], Node]) -> Node:
    """As `transform`, with the locals that each node can see."""
    return fold(node, lambda node, parts, scope: change(rebuild(node, parts), scope))


def is_local(name: Name, scope: Scope) -> bool:
    """Whether a LET or LAMBDA binds `name`. Called, a built-in of that spelling still wins."""
    return name.sheets is None and name.role in (None, "local") and name.name.upper() in scope


def free_names(node: Node) -> list[Name]:
    """Each use of a name that no LET or LAMBDA around it binds, built-ins included."""
    return [
        name
        for name, scope in walk_scoped(node)
        if type(name) is Name and not is_local(name, scope)
    ]


def depth(node: Node) -> int:
    """How many levels the tree has. A flat run of binary operators is one level."""

    def levels(node: Node, below: list[int], _: Scope) -> int:
        if isinstance(node, Binary):
            return max(below[0], below[1] + 1)
        return max(below, default=0) + 1

    return fold(node, levels)


def shift(node: Node, rows: int, columns: int, *, wrap: bool = False) -> Node:
    """The formula as copied `rows` down and `columns` right.

    A reference that leaves the grid becomes #REF!, or with `wrap` comes back on the other side,
    as those in defined names do.
    """

    def moved(index: int | None, fixed: bool, offset: int, size: int) -> int | None:
        if index is None or fixed:
            return index
        return (index + offset - 1) % size + 1 if wrap else index + offset

    def move(corner: Corner) -> Corner:
        row, column, row_fixed, column_fixed = corner
        row = moved(row, row_fixed, rows, MAX_ROWS)
        column = moved(column, column_fixed, columns, MAX_COLUMNS)
        return Corner(row, column, row_fixed, column_fixed)

    def change(node: Node) -> Node:
        if not isinstance(node, Reference):
            return node
        first, last = move(node.first), node.last and move(node.last)
        if on_grid(first) and on_grid(last or first):
            return Reference(first, last, node.sheets, span=node.span)
        return Error("#REF!", span=node.span)

    return transform(node, change) if rows or columns else node
