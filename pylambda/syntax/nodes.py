"""The syntax tree. Nodes are immutable, and equal when they mean the same wherever they stand."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pylambda.exceptions import FormulaSyntaxError


class Source(NamedTuple):
    """A formula's or a file's whole text."""

    text: str
    path: str | None = None


class Span(NamedTuple):
    """Where a node stands, as offsets into its source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def line_text(self) -> str:
        return self.source.text[self.start - self.column + 1 :].partition("\n")[0].rstrip("\r")

    def error(self, message: str) -> FormulaSyntaxError:
        """An exception that points here."""
        return FormulaSyntaxError(message, self.source.path, self.line, self.column, self.line_text)

    def __str__(self) -> str:
        return f"{self.source.path or '<formula>'}:{self.line}:{self.column}"


NOWHERE = Span(Source(""), 0, 0)


@dataclass(frozen=True, slots=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Number(Node):
    value: float


@dataclass(frozen=True, slots=True)
class Text(Node):
    value: str


@dataclass(frozen=True, slots=True)
class Logical(Node):
    value: bool


@dataclass(frozen=True, slots=True)
class Error(Node):
    """An error literal, in capitals. `Sheet1!#REF!` is one too."""

    code: str


@dataclass(frozen=True, slots=True)
class Missing(Node):
    """An empty argument, as in `f(1,,3)`."""


type Constant = Number | Text | Logical | Error


@dataclass(frozen=True, slots=True)
class ArrayConstant(Node):
    rows: tuple[tuple[Constant, ...], ...]


class Sheets(NamedTuple):
    """What stands before `!`: `Data`, `Jan:Dec` or `[1]Data`. `[1]!` has an empty `first`."""

    first: str
    last: str | None = None
    book: str | None = None


@dataclass(frozen=True, slots=True)
class Name(Node):
    """A local, a defined name, a table or a built-in, without any stored prefix.

    Typed text leaves `role` empty. Stored text says "local" by `_xlpm.`, "builtin" by `_xlfn.` or
    `_xleta.`, and "foreign" by `_xludf.` or `_xll.`. `prefix` is what stood there.
    """

    name: str
    sheets: Sheets | None = None
    role: Literal["local", "builtin", "foreign"] | None = field(default=None, compare=False)
    prefix: str = field(default="", compare=False, repr=False)


class Corner(NamedTuple):
    """One end of a reference, counted from 1. A whole column has no row, a whole row no column."""

    row: int | None
    column: int | None
    row_fixed: bool = False
    column_fixed: bool = False


@dataclass(frozen=True, slots=True)
class Reference(Node):
    """`A1`, `$A$1:B2`, `A:C` or `Data!1:3`. A single cell has no `last`."""

    first: Corner
    last: Corner | None = None
    sheets: Sheets | None = None


type TablePart = Literal["#All", "#Data", "#Headers", "#Totals", "#This Row"]


@dataclass(frozen=True, slots=True)
class TableReference(Node):
    """`Sales[Price]`, `[@Price]` or `Sales[[#Headers],[A]:[C]]`, with column names unescaped."""

    table: str | None
    parts: tuple[TablePart, ...] = ()
    first_column: str | None = None
    last_column: str | None = None
    book: str | None = None  # of a table in another workbook


@dataclass(frozen=True, slots=True)
class Group(Node):
    """Parentheses. They stay in the tree because `=(a-b)` does not snap to 0 as `=a-b` does."""

    inner: Node


@dataclass(frozen=True, slots=True)
class Unary(Node):
    """Prefix `-`, `+` and `@`; postfix `%` and `#`. Stored SINGLE and ANCHORARRAY read as these."""

    operator: Literal["-", "+", "@", "%", "#"]
    operand: Node


@dataclass(frozen=True, slots=True)
class Binary(Node):
    """`+ - * / ^ & = <> < <= > >=`, and on references `:`, `,` (union) and ` ` (intersection)."""

    operator: str
    left: Node
    right: Node

    def chain(self) -> tuple[Node, list[tuple[str, Node]]]:
        """`a+b-c` as `a` and its steps `+ b`, `- c`. A long sum is too deep to recurse into."""
        steps = []
        first: Node = self
        while isinstance(first, Binary):
            steps.append((first.operator, first.right))
            first = first.left
        return first, steps[::-1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Binary) and self.chain() == other.chain()

    def __hash__(self) -> int:
        first, steps = self.chain()
        return hash((first, *steps))


@dataclass(frozen=True, slots=True)
class Trim(Node):
    """`A1.:.A9` and its one-sided forms; `area` is the plain `A1:A9`."""

    area: Node
    leading: bool
    trailing: bool


@dataclass(frozen=True, slots=True)
class Call(Node):
    callee: Node
    arguments: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Parameter(Node):
    """A LAMBDA's parameter, or the name that a LET binds."""

    name: str
    optional: bool = False


@dataclass(frozen=True, slots=True)
class Lambda(Node):
    parameters: tuple[Parameter, ...]
    body: Node


@dataclass(frozen=True, slots=True)
class Let(Node):
    bindings: tuple[tuple[Parameter, Node], ...]
    body: Node
