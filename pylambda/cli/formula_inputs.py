"""What `eval` and `explain` share: a formula, its libraries and its data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from pylambda.cli.output import tell
from pylambda.exceptions import PylambdaError
lazy from pylambda.authoring.data_tables import as_excel_table
lazy from pylambda.library.library import Library
lazy from pylambda.loading import load
lazy from pylambda.tabular import read_table

if TYPE_CHECKING:
    from pylambda.library.library import Library
    from pylambda.values.context import TableArea

Formula = Annotated[
    str, typer.Argument(metavar="FORMULA", help="A formula, with or without its leading =.")
]
LibraryOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--library", "-l", metavar="PATH", help="A .lambda file, folder or workbook. Repeatable."
    ),
]
DataOption = Annotated[
    list[str] | None,
    typer.Option(
        "--data",
        "-d",
        metavar="NAME=FILE",
        help="Bind a CSV, TSV or xlsx table: NAME, NAME[column], NAME[#Headers]. Repeatable.",
    ),
]


class Bindings(NamedTuple):
    inputs: dict[str, object]
    tables: dict[str, TableArea]


def load_library(paths: list[Path] | None, module: bool, time_limit: float | None) -> Library:
    return load(*paths, module=module, time_limit=time_limit) if paths else Library((), time_limit)


def bind_data(
    pairs: list[str] | None, sheet: str | None, decimal: str | None, dates: str | None
) -> Bindings:
    bindings = Bindings({}, {})
    for pair in pairs or ():
        name, _, path = (part.strip() for part in pair.partition("="))
        if not (name and path):
            raise PylambdaError(f"-d takes NAME=FILE, as in sales=sales.csv, not {pair!r}")
        if name.lower() in bindings.tables:
            raise PylambdaError(f"-d binds {name} twice; names ignore case")
        table = read_table(path, sheet=sheet, decimal=decimal, dates=dates)
        for note in table.notes:
            tell(f"{path}: {note}")
        bindings.tables[name.lower()], bindings.inputs[name] = as_excel_table(name, table)
    return bindings
