"""A table of named, typed columns."""

import datetime as dt
import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Final, Literal, Self

from pylambda.exceptions import PylambdaError

type Cell = float | str | bool | dt.datetime | None
type Kind = Literal["number", "text", "logical", "date", "empty"]

_LONGEST_NAME: Final = 240  # Excel's limit is 255


@dataclass(frozen=True)
class Column:
    """Values of one kind, with None for a gap. Stray words among numbers or dates stay text."""

    name: str
    kind: Kind
    values: Sequence[Cell]
    is_percentage: bool = False


@dataclass(frozen=True)
class Table:
    """`lines` has each row's line in the file; `notes` says what was skipped or assumed."""

    source: str
    columns: tuple[Column, ...]
    lines: Sequence[int]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.values for column in self.columns)))

    def column(self, name: str) -> Column:
        """The column of this name, whatever its letter case, spaces, hyphens and underscores."""
        for spelling in (str, str.casefold, loosely):
            for column in self.columns:
                if spelling(column.name) == spelling(name):
                    return column
        raise PylambdaError(
            f"{self.source} has no column {name!r}; {suggestion(name, self.names, 'its columns')}"
        )

    def select(self, names: Iterable[str]) -> tuple[Column, ...]:
        """These columns, each once. A name that is not a column's may be a list, as in "a,b"."""
        known = set(map(loosely, self.names))
        parts = [part for n in names for part in ([n] if loosely(n) in known else n.split(","))]
        return tuple({column.name: column for column in map(self.column, parts)}.values())

    def with_rows(self, positions: Sequence[int]) -> Self:
        """Only the rows at these positions, counted from 0."""
        columns = tuple(
            replace(column, values=[column.values[at] for at in positions])
            for column in self.columns
        )
        return replace(self, columns=columns, lines=[self.lines[at] for at in positions])


def spelled(cell: Cell) -> str:
    """A value as a person would type it."""
    if isinstance(cell, dt.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def distinct_names(wanted: Iterable[str]) -> list[str]:
    """Names as an Excel table needs them: printable, neither empty nor long, and no two alike."""
    names: dict[str, str] = {}
    for position, text in enumerate(wanted, 1):
        text = re.sub("_x[0-9A-Fa-f]{4}_", " ", text)  # how xlsx spells a control character
        printable = "".join(filter(str.isprintable, text))[:_LONGEST_NAME].strip()
        name = base = printable or f"Column {position}"
        copy = 1
        while name.casefold() in names:
            copy += 1
            name = f"{base} {copy}"
        names[name.casefold()] = name
    return list(names.values())


def loosely(name: str) -> str:
    """What is left of a name without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def suggestion(wrong: str, choices: Iterable[str], what: str) -> str:
    """The end of a message: the closest of `choices`, or else a list of them."""
    known = {loosely(choice): choice for choice in choices}
    if close := difflib.get_close_matches(loosely(wrong), known, n=1):
        return f"did you mean {known[close[0]]!r}?"
    return f"{what} are {listing(list(known.values()), 20)}"


def listing(items: Sequence[object], most: int = 8) -> str:
    """`a, b, c and 5 more`."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
