"""Terms, which are classic formulas for one cell, and the blocks of cells that they read.

A term may depend on axes: the row and column of an array, or the lanes of a MAP around it. Stored
in a `Block`, it takes one cell for each combination of its axes, up to their capacities.
"""

from collections.abc import Iterator, Sequence
from math import inf, isfinite, prod
from typing import Any, Final, NamedTuple
from zlib import crc32

from pylambda.values.errors import REF, ExcelError
from pylambda.values.references import Ref
from pylambda.values.scalars import Scalar

NUMBER: Final = 1
TEXT: Final = 2
LOGICAL: Final = 4
BLANK: Final = 8
ERROR: Final = 16
ANY: Final = 31


class Traits(NamedTuple):
    """What is known of a value, whatever the inputs: its kinds, and its bounds as a number."""

    kinds: int
    low: float = -inf
    high: float = inf
    whole: bool = False

    def joined(self, other: Traits) -> Traits:
        if self.kinds == ERROR or other.kinds == ERROR:
            rest = other if self.kinds == ERROR else self
            return rest._replace(kinds=rest.kinds | ERROR)
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Traits(self.kinds | other.kinds, low, high, self.whole and other.whole)


TRUTH: Final = Traits(LOGICAL, 0, 1, True)


class Term:
    """An immutable tree. `head` is an operator, a function in capitals, or one of these:

    constant  `data` is the value
    axis      `data` is the nesting level and the live size
    linear    `data` is a constant and a factor for each argument; all are whole and never errors
    within    its argument, which is trusted to have the traits in `data`
    cell      the cell of the store `data` at a row and column
    range     the cells of the store `data` at a row and column, with a height and width
    previous  in a recurrence, the block's own cell of the step before
    verbatim  `data` is a piece of the user's formula
    """

    __slots__ = (
        "args", "axes", "data", "depth", "head", "is_array", "is_carried", "is_fixed", "order",
        "reads_range", "traits", "weight",
    )  # fmt: skip

    def __init__(
        self,
        head: str,
        args: tuple[Term, ...],
        traits: Traits,
        data: Any = None,
        *,
        reduces: bool = False,
    ) -> None:
        self.head = head
        self.args = args
        self.traits = traits
        self.data = data
        # Unlike Python's own hashes this is the same in every run, and so are the files.
        self.order: int = hash((crc32(head.encode()), _order_of(data), *[a.order for a in args]))
        self.axes: frozenset[Term] = frozenset([self] if head == "axis" else ())
        self.weight: int = 1 + (len(data) // 12 if type(data) is str else 0)
        self.depth: int = 1
        self.is_array: bool = head == "range"
        self.reads_range: bool = head == "range"
        self.is_carried: bool = head == "previous"
        self.is_fixed: bool = head != "verbatim" and getattr(data, "is_fixed", True)
        for arg in args:
            self.axes |= arg.axes
            self.weight += arg.weight
            self.depth = max(self.depth, arg.depth + 1)
            self.is_array |= arg.is_array and not reduces
            self.reads_range |= arg.reads_range
            self.is_carried |= arg.is_carried
            self.is_fixed &= arg.is_fixed

    def __hash__(self) -> int:
        return self.order

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(other) is Term
            and self.order == other.order
            and self.head == other.head
            and type(self.data) is type(other.data)
            and self.data == other.data
            and self.args == other.args
        )

    @property
    def kinds(self) -> int:
        return self.traits.kinds

    @property
    def is_constant(self) -> bool:
        return self.head == "constant"

    @property
    def is_count(self) -> bool:
        """Whether it is a bounded whole number and never an error, as sizes and positions are."""
        kinds, low, high, whole = self.traits
        return kinds == NUMBER and whole and low > -1e12 and high < 1e12

    @property
    def capacity(self) -> int:
        return int(self.traits.high)

    @property
    def size(self) -> Term:
        """Of an axis: how many of its positions are live."""
        size: Term = self.data[1]
        return size

    def walk(self) -> Iterator[Term]:
        pending = [self]
        while pending:
            term = pending.pop()
            yield term
            pending += term.args[::-1]


def _order_of(data: object) -> int:
    if hasattr(data, "order"):
        return int(data.order)
    if isinstance(data, str | ExcelError):
        return crc32(str(data).encode(errors="replace"))
    return hash(data) if isinstance(data, float | int | tuple) else 0


def constant(value: Scalar | int) -> Term:
    if isinstance(value, bool):
        traits = Traits(LOGICAL, value, value, True)
    elif isinstance(value, int | float):
        value = float(value) + 0.0
        traits = Traits(NUMBER, value, value, isfinite(value) and value.is_integer())
    elif value is None or value == "":  # neither adds to a sum
        traits = Traits(BLANK if value is None else TEXT, 0, 0, True)
    else:
        traits = Traits(TEXT if isinstance(value, str) else ERROR)
    return Term("constant", (), traits, value)


def error(code: str) -> Term:
    return constant(ExcelError(code))


ZERO: Final = constant(0)
ONE: Final = constant(1)
TRUE: Final = constant(True)
FALSE: Final = constant(False)
EMPTY: Final = constant("")


def axis(level: int, size: Term) -> Term:
    """A position from 1 to `size`."""
    return (
        ONE
        if size == ONE
        else Term("axis", (), Traits(NUMBER, 1, size.capacity, True), (level, size))
    )


def in_order(axes: frozenset[Term]) -> tuple[Term, ...]:
    """Outermost first."""
    return tuple(sorted(axes, key=lambda each: each.data[0]))


class Store:
    """A rectangle of cells that terms can read."""

    rows: int
    columns: int
    traits: Traits
    order: int
    is_fixed = False  # whether it holds constants only


class Source(Store):
    """Cells of the user's own sheets."""

    def __init__(self, area: Ref, traits: Traits) -> None:
        self.area = area
        self.rows, self.columns, self.traits = area.rows, area.columns, traits
        self.order = hash(
            (_order_of(area.sheet.name), area.top, area.left, area.bottom, area.right, *traits)
        )

    def __hash__(self) -> int:
        return self.order

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self.order == other.order


class Label(NamedTuple):
    """What a block stands for: the result that needs it, and the step of its formula."""

    result: str
    step: str


class Listing(Store):
    """Cells that each have a term of their own, with no axes."""

    def __init__(self, terms: Sequence[Sequence[Term]], label: Label) -> None:
        self.terms = terms
        self.label = label
        self.rows, self.columns = len(terms), len(terms[0])
        cells = [term for row in terms for term in row]
        self.is_fixed = all(term.is_constant for term in cells)
        self.order = hash((self.rows, *cells))
        self.traits = cells[0].traits
        for term in cells:
            self.traits = self.traits.joined(term.traits)
        self.flags: dict[int, Listing] = {}

    def __hash__(self) -> int:
        return self.order

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Listing) and self.order == other.order and self.terms == other.terms
        )


class Block(Store):
    """One term in every cell. One of the last two axes runs across, and the others run down.

    A cell shows `idle` unless it is within the live sizes and all of `guards` hold.
    """

    def __init__(
        self,
        axes: tuple[Term, ...],
        term: Term,
        guards: tuple[Term, ...],
        label: Label,
        idle: Term = EMPTY,
    ) -> None:
        self.axes = axes
        self.term = term
        self.guards = guards
        self.label = label
        self.idle = idle
        if len(axes) == 2 and axes[1].capacity > axes[0].capacity:
            axes = axes[::-1]  # long columns are quicker to compute than long rows
        self.down = axes[:-1] if len(axes) > 1 else axes
        self.across = axes[-1] if len(axes) > 1 else ONE
        self.rows = prod(each.capacity for each in self.down)
        self.columns = self.across.capacity
        self.traits = term.traits
        self.order = hash((term, *axes, *guards))
        self.flags: dict[int, Block | Term] = {}


def cell(store: Store, row: Term, column: Term) -> Term:
    if row.traits.low > store.rows or column.traits.low > store.columns:
        return error(REF)
    if row.traits.high < 1 or column.traits.high < 1:
        return error(REF)
    row, column = (ONE if store.rows == 1 else row), (ONE if store.columns == 1 else column)
    if isinstance(store, Listing) and row.is_constant and column.is_constant:
        return store.terms[row.capacity - 1][column.capacity - 1]
    return Term("cell", (row, column), store.traits, store)


def cells(store: Store, row: Term, column: Term, height: Term, width: Term) -> Term:
    return Term("range", (row, column, height, width), store.traits, store)
