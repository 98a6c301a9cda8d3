"""`pylambda explain`."""

from typing import Annotated

import typer

from pylambda.cli.formula_inputs import DataOption, Formula, LibraryOption, bind_data, load_library
from pylambda.cli.options import Dates, Decimal, Module, Sheet, TimeLimit
from pylambda.cli.output import show
lazy from pylambda.authoring.explaining import explain


def command(
    formula: Formula,
    library: LibraryOption = None,
    module: Module = False,
    data: DataOption = None,
    depth: Annotated[
        int | None,
        typer.Option(min=1, max=200, metavar="N", help="How many levels of steps to show."),
    ] = None,
    time_limit: TimeLimit = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    dates: Dates = None,
) -> None:
    """Show each step of a formula, and where an error began.

    \b
    Examples:
      pylambda explain "=LET(a, SEQUENCE(3) - 2, SUM(1 / a))"
      pylambda explain "=Margin(sales[price])" -l mine.lambda -d sales=sales.csv
    """
    names = load_library(library, module, time_limit)
    show("\n".join(explain(names, formula, *bind_data(data, sheet, decimal, dates), depth)))
