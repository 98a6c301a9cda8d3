"""`pylambda export`."""

from pathlib import Path
from typing import Annotated

import typer

from pylambda.cli.options import Module
from pylambda.cli.output import count, progress, show, tell, tell_problems
from pylambda.exceptions import PylambdaError
lazy from pylambda.loading import is_test, is_workbook, load
lazy from pylambda.xlsx.comparison import saved_values
lazy from pylambda.xlsx.jobs import export


def command(
    libraries: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[LIBRARY]...",
            help="Files, folders and workbooks. By default, the bundled library.",
            show_default=False,
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT.xlsx", help="The file to write.")
    ] = None,
    into: Annotated[
        Path | None,
        typer.Option(
            metavar="BOOK.xlsx", help="Add to this workbook: in place, or in a copy at -o."
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this name and what it calls. Repeatable."),
    ] = None,
    module: Module = False,
) -> None:
    """Write named formulas into a workbook.

    The bundled functions that they call go along. With --into, all else in the workbook stays as
    it is.

    \b
    Examples:
      pylambda export mine.lambda -o mine.xlsx
      pylambda export mine.lambda --into model.xlsx
      pylambda export --only dcrML.KMeans.Fit --into model.xlsx -o clustered.xlsx
    """
    target = output or into
    if target is None:
        raise PylambdaError("give -o OUT.xlsx for a new workbook, or --into BOOK.xlsx")
    if not is_workbook(target):
        raise PylambdaError(f"cannot save {target}: the name of a workbook ends in .xlsx")
    if libraries and all(map(is_test, libraries)):
        raise PylambdaError("tests and their fixtures are not exported; give the library's file")
    library = load(*libraries or (), module=module)
    if not (len(library) or only):
        raise PylambdaError("the library defines no names")
    if into is None and target.is_file():
        _refuse_to_lose_cells(target)
    with progress(f"Writing {target}"):
        done = export(library, target, into=into, only=only or None)
    for name in done.replaced:
        show(f"replaced {name}")
    tell_problems(done.problems)
    if done.placeholders:
        tell(f"Added empty, because names refer to them: {', '.join(done.placeholders)}")
    counts = f"{len(done.replaced):,} replaced, {len(done.unchanged):,} unchanged"
    show(f"{target}: {count(len(done.added), 'name')} added" + f", {counts}" * (into is not None))


def _refuse_to_lose_cells(target: Path) -> None:
    """An earlier export may be replaced, but not a workbook that someone has worked in."""
    if target.stat().st_size and any(saved_values(target).values()):
        raise PylambdaError(
            f"{target} has cells that a new workbook would replace; "
            f"use --into {target} to update its names, or delete it first"
        )
