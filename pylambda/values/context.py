"""What a formula can see beyond its arguments: its workbook, and the cell that it is in."""

import threading
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pylambda.exceptions import TimeLimitError
from pylambda.syntax.nodes import Node
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.memory import Holdings
from pylambda.values.references import Sheet

if TYPE_CHECKING:
    from pylambda.engine.scope import Scope


class TableArea(NamedTuple):
    """An Excel table. Its rows from `top` to `bottom` include the header and the totals."""

    name: str
    sheet: Sheet
    top: int
    left: int
    bottom: int
    columns: tuple[str, ...]
    has_header: bool = True
    has_totals: bool = False


class Host:
    """The workbook or library that formulas belong to. All names ignore case."""

    date1904 = False

    def definition(self, name: str, sheet: Sheet | None) -> Node | None:
        """The formula of a name that belongs to exactly this sheet or, for None, to the whole."""
        return None

    def sheets(self) -> Sequence[Sheet]:
        return ()

    def sheet(self, name: str) -> Sheet | None:
        return None

    def table(self, name: str) -> TableArea | None:
        return None

    def table_at(self, sheet: Sheet, row: int, column: int) -> TableArea | None:
        return None


class Context:
    """The state of one formula's calculation."""

    __slots__ = (
        "_retreats", "column", "deadline", "depth", "holdings", "host", "inputs", "macros",
        "many_rows", "name_values", "overflows", "remembered", "row", "scope", "sheet",
        "slow_matches", "tables", "unsupported", "volatile",
    )  # fmt: skip

    def __init__(self, scope: Scope, sheet: Sheet, row: int = 1, column: int = 1) -> None:
        self.scope = scope
        self.host = scope.host
        self.sheet = sheet
        self.row = row
        self.column = column
        # Whether the formula is being computed for many rows at once, so that `row` is just one.
        self.many_rows = False
        # Values and tables that the caller binds, by lower-case name.
        self.inputs: Mapping[str, Value] = _NOTHING
        self.tables: Mapping[str, TableArea] = _NO_TABLES
        # Whether a function that nothing defines may be a macro, rather than a mistake.
        self.macros = True
        # The `time.monotonic()` at which to give up.
        self.deadline: float | None = None
        # Results: how often a volatile function ran, and why the value is not Excel's, if so.
        self.volatile = 0
        self.unsupported: str | None = None
        # The engine's own.
        self.depth = 0
        self.overflows = 0
        self.slow_matches = 0
        self.holdings: Holdings | None = None
        self._retreats: dict[object, int] = {}
        self.name_values: dict[object, Value] = {}
        self.remembered: dict[object, Any] = {}  # see engine.remembering

    def check_time(self) -> None:
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise TimeLimitError("the calculation ran past its time limit")

    def retreat(self, work: object) -> None:
        """Note that a LAMBDA or step did not fit in a batch."""
        self._retreats[work] = self._retreats.get(work, 0) + 1

    def has_retreated(self, work: object) -> bool:
        """So often that no batch is worth trying again."""
        return self._retreats.get(work, 0) > _MOST_RETREATS

    def hold(self, array: Array) -> None:
        """Count an array towards the limit on memory, for as long as it lives."""
        if self.holdings is None:
            self.holdings = Holdings()
        self.holdings.add(array)


_MOST_RETREATS = 3
_NOTHING: Mapping[str, Value] = {}
_NO_TABLES: Mapping[str, TableArea] = {}


class _Active(threading.local):
    context: Context | None = None
    mode = "normal"  # see engine.switches


active = _Active()


def here() -> Context:
    """The calculation that this thread is running."""
    context = active.context
    assert context is not None
    return context
