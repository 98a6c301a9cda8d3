"""`pylambda diff`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from pylambda.authoring.columns import shortened
from pylambda.cli.options import Dates, Decimal, Sheet, Tolerance
from pylambda.cli.output import count, print_table, progress, tell, tell_problems
from pylambda.exceptions import PylambdaError
lazy from pylambda.authoring.display import literal
lazy from pylambda.loading import is_workbook
lazy from pylambda.portable.engines import ENGINES
lazy from pylambda.reference.library_diff import diff_library
lazy from pylambda.reference.samples import sample_of
lazy from pylambda.tabular import read_table
lazy from pylambda.tabular.table import listing
lazy from pylambda.xlsx.jobs import diff

if TYPE_CHECKING:
    from pylambda.reference.samples import Sample
    from pylambda.xlsx.comparison import Values

_MOST_LISTED: Final = 50


class Against(StrEnum):
    SAVED = "saved"
    LIBREOFFICE = "libreoffice"
    FORMULAS = "formulas"


def command(
    subjects: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[BOOK.xlsx | NAME...]",
            help="A workbook, or functions and groups of the bundled library, such as kmeans.",
            show_default=False,
        ),
    ] = None,
    against: Annotated[
        Against | None, typer.Option(help="For a workbook: whose values. By default, the saved.")
    ] = None,
    tolerance: Tolerance = 1e-9,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For the library: a table of your own.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of --data to predict.")
    ] = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    dates: Dates = None,
) -> None:
    """Compare results with NumPy's, Excel's or another engine's.

    Without a workbook, the bundled library is compared with its NumPy references.

    \b
    Examples:
      pylambda diff
      pylambda diff kmeans linear --data mine.csv --target price
      pylambda diff model.xlsx
      pylambda diff model.portable.xlsx --against libreoffice
    """
    names = subjects or []
    if against or any(is_workbook(Path(name)) for name in names):
        if len(names) != 1 or data or target:
            raise PylambdaError("to compare a workbook, give just it: pylambda diff BOOK.xlsx")
        agrees = _diff_workbook(Path(names[0]), against or Against.SAVED, tolerance)
    else:
        if target and not data:
            raise PylambdaError("--target names a column of --data, which is missing")
        samples = []
        if data:
            samples = [
                sample_of(read_table(data, sheet=sheet, decimal=decimal, dates=dates), target)
            ]
        agrees = _diff_library(names, samples, tolerance)
    raise typer.Exit(0 if agrees else 1)


def _diff_library(names: list[str], samples: list[Sample], tolerance: float) -> bool:
    for sample in samples:
        for note in sample.notes:
            tell(note)
    with progress("Comparing with NumPy"):
        rows = list(diff_library(names, samples))
    lines, compared, failed = [], 0, 0
    for row in rows:
        if row.difference is None:
            lines.append([row.name, "", f"skipped: {row.skipped}"])
            continue
        agrees = row.difference <= tolerance
        compared, failed = compared + 1, failed + (not agrees)
        lines.append([row.name, f"{row.difference:.1e}", "ok" if agrees else f"FAIL {row.where}"])
    print_table(["function", "difference", "result"], lines, right=[1])
    if not compared:
        raise PylambdaError("this data suits none of these functions")
    print(f"{count(compared, 'function')} compared, {failed} beyond {tolerance:g}")
    return not failed


def _diff_workbook(book: Path, against: Against, tolerance: float) -> bool:
    with progress(f"Calculating {book}"):
        done = diff(book, _values(book, against), tolerance=tolerance)
    rows = [
        [
            each.at + f" and {each.cells - 1:,} more" * (each.cells > 1),
            literal(each.ours, most=30),
            literal(each.theirs, most=30),
            "inherited" if each.inherited else "begins here",
            shortened(each.formula, 60),
        ]
        for each in done.differences[:_MOST_LISTED]
    ]
    if rows:
        print_table(["cell", "pylambda", against, "difference", "formula"], rows)
    if len(done.differences) > len(rows):
        print(f"and {len(done.differences) - len(rows):,} more")
    tell_problems(done.problems)
    if done.volatile:
        tell(f"Not compared, as they depend on chance or the clock: {listing(done.volatile)}")
    if done.without_value:
        why = "no value is saved" if against is Against.SAVED else f"{against} cannot compute them"
        tell(f"Not compared, as {why}: {listing(done.without_value)}")
        if not done.compared:
            raise PylambdaError(f"{book}: there is nothing to compare, as {why}")
    compared = count(done.compared - len(done.volatile), "formula")
    print(f"{compared} compared, {count(len(done.differences), 'difference')}")
    return not done.differences


def _values(book: Path, against: Against) -> Values | None:
    if against is Against.SAVED:
        return None
    return ENGINES[against](book)
