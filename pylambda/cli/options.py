"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from pylambda.cli.output import tell
lazy from pylambda.bundled import LAMBDAS
lazy from pylambda.loading import lambda_files

Libraries = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[LIBRARY]...",
        help="Files and folders of .lambda text. By default the current folder or, if it has none, "
        "the bundled library.",
        show_default=False,
    ),
]
Book = Annotated[Path, typer.Argument(metavar="BOOK.xlsx", help="An .xlsx or .xlsm file.")]
Module = Annotated[
    bool,
    typer.Option("--module", help="Read each file M.lambda as an AFE module that exports M.name."),
]
TimeLimit = Annotated[
    float | None,
    typer.Option(min=0, metavar="SECONDS", help="Give up on a calculation that takes longer."),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an .xlsx data file.")]
Decimal = Annotated[
    str | None,
    typer.Option(metavar=".|,", help="The data's decimal mark, if the file leaves it open."),
]
Dates = Annotated[
    str | None,
    typer.Option(metavar="dmy|mdy", help="The order in its dates, if the file leaves it open."),
]
Tolerance = Annotated[
    float,
    typer.Option(min=0, max=1, metavar="X", help="The relative difference that numbers may have."),
]


def given_or_nearby(libraries: list[Path] | None) -> list[Path]:
    """Without any given, the current folder; where that has none of the user's, the bundled one."""
    if libraries:
        return libraries
    if not LAMBDAS.parent.samefile(".") and any(lambda_files(Path())):
        return [Path()]
    tell("No library was given, so this is the bundled one.")
    return [LAMBDAS]
