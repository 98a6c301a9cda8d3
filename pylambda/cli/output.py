"""Printing: results to standard output, and everything else to standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

lazy from rich.console import Console
lazy from rich.text import Text

from pylambda.authoring.columns import aligned, printable


def show(message: object, file: TextIO | None = None) -> None:
    """Print text that may quote a user's file."""
    print("\n".join(map(printable, str(message).split("\n"))), file=file)


def tell(message: object) -> None:
    """A note or a warning, which is no part of the result."""
    sys.stdout.flush()
    show(message, sys.stderr)


def tell_problems(problems: Sequence[object], most: int = 20) -> None:
    """The cells of a workbook that could not be computed."""
    if problems:
        tell(f"{count(len(problems), 'cell')} could not be computed:")
        for problem in problems[:most]:
            tell(f"  {problem}")
        if len(problems) > most:
            tell(f"  and {len(problems) - most:,} more")


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], right: Iterable[int] = ()
) -> None:
    """Plain aligned columns. Those numbered in `right`, from 0, are flush right."""
    print("\n".join(aligned([header, *([str(cell) for cell in row] for row in rows)], right)))


@contextmanager
def progress(message: str) -> Iterator[None]:
    """A spinner while long work runs, if someone is watching. Print after the block ends."""
    if not sys.stderr.isatty():
        yield
        return
    with Console(stderr=True).status(Text(printable(message)), spinner="line"):
        yield


def count(number: int, noun: str) -> str:
    """`1 test`, `1,200 tests`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
