"""`pylambda eval`."""

import sys
from enum import StrEnum
from typing import Annotated
lazy import json

import typer

from pylambda.authoring.columns import printable
from pylambda.cli.formula_inputs import DataOption, Formula, LibraryOption, bind_data, load_library
from pylambda.cli.options import Dates, Decimal, Module, Sheet, TimeLimit
from pylambda.cli.output import show, tell
lazy from pylambda.authoring.display import as_table, cell_text, errors_in, table_lines
lazy from pylambda.tabular.writing import write_csv
lazy from pylambda.values.errors import ExcelError


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def command(
    formula: Formula,
    library: LibraryOption = None,
    module: Module = False,
    data: DataOption = None,
    format_: Annotated[
        Format, typer.Option("--format", help="csv and json give every cell in full precision.")
    ] = Format.TABLE,
    time_limit: TimeLimit = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    dates: Dates = None,
) -> None:
    """Evaluate a formula.

    The bundled dcrML library is always in scope. An error such as #N/A is a result like any other;
    its reason goes to standard error.

    \b
    Examples:
      pylambda eval "=SEQUENCE(3)^2"
      pylambda eval "=Half(9)" -l mine.lambda
      pylambda eval "=AVERAGE(sales[price])" -d sales=sales.csv --format json
    """
    names = load_library(library, module, time_limit)
    result = names.evaluate_with(formula, *bind_data(data, sheet, decimal, dates))
    {Format.TABLE: _print_table, Format.CSV: _print_csv, Format.JSON: _print_json}[format_](result)
    for row, column, error in errors_in(result):
        place = f" in row {row}, column {column}" if as_table(result).size > 1 else ""
        tell(printable(f"{error}{place}: {error.reason}"))
        break


def _print_table(result: object) -> None:
    table = as_table(result)
    if table.size == 1:
        show(cell_text(result))
        return
    lines, is_shortened = table_lines(table)
    print("\n".join(lines))
    if is_shortened:
        tell("{:,} x {:,} cells, shortened; --format csv gives them all".format(*table.shape))


def _print_csv(result: object) -> None:
    write_csv(as_table(result).tolist(), sys.stdout)


def _print_json(result: object) -> None:
    def encoded(value: object) -> object:
        if hasattr(value, "dtype"):
            return value.tolist()  # type: ignore[attr-defined]
        return {"error" if isinstance(value, ExcelError) else "function": str(value)}

    print(json.dumps(result, default=encoded, ensure_ascii=False))
