"""`pylambda recalc`."""

from pathlib import Path
from typing import Annotated

import typer

from pylambda.cli.options import Book, TimeLimit
from pylambda.cli.output import count, progress, show, tell_problems
lazy from pylambda.xlsx.jobs import recalc


def command(
    book: Book,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT.xlsx", help="Save here, not in place."),
    ] = None,
    time_limit: TimeLimit = None,
) -> None:
    """Compute every formula of a workbook and save the values.

    A cell that cannot be computed here is listed, and keeps the value that Excel saved.

    \b
    Example:
      pylambda recalc model.xlsx -o fresh.xlsx
    """
    with progress(f"Calculating {book}"):
        done = recalc(book, output, time_limit=time_limit)
    tell_problems(done.problems)
    changed = count(done.changed, "value")
    show(f"{output or book}: {count(done.formulas, 'formula')}, {changed} changed")
