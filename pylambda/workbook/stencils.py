"""Recognising and spelling the copies of a filled formula from its text, without parsing."""

from string import ascii_uppercase, digits
from typing import Final

from pylambda.syntax.addresses import column_letters, parse_corner
from pylambda.syntax.lexer import CELL, END, LINES, Scanner
from pylambda.syntax.nodes import Source
from pylambda.values.limits import MAX_COLUMNS, MAX_ROWS

_NO_DIGITS: Final = str.maketrans("", "", digits)
_NO_POSITIONS: Final = str.maketrans("", "", digits + ascii_uppercase)


def without_digits(text: str) -> str:
    """What all the copies in one column have in common."""
    return text.translate(_NO_DIGITS)


def may_be_copies(one: str, other: str) -> bool:
    return one.translate(_NO_POSITIONS) == other.translate(_NO_POSITIONS)


class Stencil:
    """A formula's text as a pattern that takes the columns, and then gives one for the rows."""

    def __init__(self, text: str, row: int, column: int) -> None:
        self._downs: list[int] = []
        self._acrosses: list[int] = []
        self._letters: list[str] = []  # as they were typed
        pieces = []
        done = 0
        scanner = Scanner(Source(text))
        while scanner.kind != END:
            if scanner.kind in (CELL, LINES) and not text.startswith("(", scanner.end):
                pieces.append(text[done : scanner.start].replace("%", "%%%%"))
                pieces.append(
                    ":".join([self._end(e, row, column) for e in scanner.token.split(":")])
                )
                done = scanner.end
            scanner.advance()
        self._pattern = "".join(pieces) + text[done:].replace("%", "%%%%")
        self._by_column = {column: self._pattern % tuple(self._letters)}
        self._rows = _within(self._downs, MAX_ROWS)
        self._columns = _within(self._acrosses, MAX_COLUMNS)

    def _end(self, text: str, row: int, column: int) -> str:
        corner = parse_corner(text.strip("."))
        letters = text.strip(f".${digits}")
        if corner.row is not None and not corner.row_fixed:
            self._downs.append(corner.row - row)
            before, _, after = text.rpartition(str(corner.row))
            text = f"{before}%%d{after}"
        if corner.column is not None and not corner.column_fixed:
            self._acrosses.append(corner.column - column)
            self._letters.append(letters)
            text = text.replace(letters, "%s", 1)
        return text

    def at(self, row: int, column: int) -> str | None:
        """The copy in that cell; None if a reference would leave the sheet."""
        if row not in self._rows or column not in self._columns:
            return None
        if (pattern := self._by_column.get(column)) is None:
            letters = [column_letters(column + offset) for offset in self._acrosses]
            pattern = self._by_column[column] = self._pattern % tuple(letters)
        return pattern % tuple([row + offset for offset in self._downs])


def _within(offsets: list[int], size: int) -> range:
    return range(1 - min(offsets, default=0), size + 1 - max(offsets, default=0))
