"""From a recipe to its two files."""

from dataclasses import dataclass
from pathlib import Path

from pylambda.book import Workbook
from pylambda.exceptions import PylambdaError
from pylambda.library.definitions import bundled_definitions
from pylambda.loading import load
from pylambda.recipes.canvas import Canvas
from pylambda.recipes.chart_data import CHART_SHEET, HELPERS, ChartData
from pylambda.recipes.charts import add_charts
from pylambda.recipes.contents import Contents, gather
from pylambda.recipes.result_sheets import add_results
from pylambda.recipes.schema import MODEL_TABLE, Entry, Recipe, Result
from pylambda.recipes.start_sheet import (
    CHART_COLUMN,
    FOR_LIBREOFFICE,
    PROGRAM_CELL,
    START_SHEET,
    StartSheet,
)
from pylambda.recipes.table_sheets import (
    CATALOGUE_SHEET,
    OMISSIONS_SHEET,
    add_catalogue,
    add_omissions,
    add_table,
)
from pylambda.recipes.trial import Trial, run_trial
from pylambda.workbook import Model
lazy from pylambda.portable import NotPortableError


@dataclass(frozen=True)
class Built:
    files: list[Path]
    remarks: list[str]  # what was left out of the data, or changed in it
    refusal: str | None = None  # why there is no portable file


def make_workbook(recipe: Recipe) -> tuple[Workbook, list[str]]:
    """The workbook, not yet saved, and the remarks on its data."""
    _check_sheet_names(recipe)
    contents = gather(recipe)
    canvas = _lay_out(contents, run_trial(contents))
    book = Workbook.open(canvas.package(recipe.title))
    contents.fill(book)
    if contents.recipe.chart:
        book.add_library(load(HELPERS))
    for name, reference in canvas.names.items():
        book.define(name, reference)
    for address, formula in canvas.formulas.items():
        book.set_formula(address, formula)
    return book, contents.remarks


def build(
    recipe: Recipe, path: Path, *, portable: bool = True, capacity: int = 0, iterations: int = 0
) -> Built:
    """Write `path`, and NAME.portable.xlsx beside it. The limits are `Workbook.save`'s."""
    twin = path.with_suffix(".portable.xlsx")
    for data in recipe.data_files:
        for output in (path, twin):
            if output.exists() and data.file.exists() and output.samefile(data.file):
                raise PylambdaError(f"{output} is the data file; choose another output with -o")
    book, remarks = make_workbook(recipe)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PylambdaError(f"cannot make the folder {path.parent}: {error.strerror}") from None
    book.save(path)
    if not portable:
        return Built([path], remarks)
    book.set_value(PROGRAM_CELL, FOR_LIBREOFFICE)
    try:
        book.save(twin, portable=True, capacity=capacity, iterations=iterations)
    except NotPortableError as error:
        stale = f"\n{twin} is from an earlier build." if twin.exists() else ""
        return Built([path], remarks, f"{error}{stale}")
    return Built([path, twin], remarks)


def _lay_out(contents: Contents, trial: Trial) -> Canvas:
    recipe, canvas = contents.recipe, Canvas()
    start = StartSheet(canvas)
    start.fill(contents, trial)
    if recipe.catalogue:
        add_catalogue(canvas, contents.library.definitions or bundled_definitions().values())
    for name, table in contents.tables.items():
        add_table(canvas, name, table)
    for name, results in _results_by_sheet(recipe).items():
        add_results(canvas, name, results, trial)
    if contents.prepared and contents.prepared.omissions:
        add_omissions(canvas, contents.prepared.omissions)
    if recipe.chart:
        add_charts(start.sheet, CHART_COLUMN, recipe.chart, ChartData(canvas, trial))
    return canvas


def _results_by_sheet(recipe: Recipe) -> dict[str, list[Result]]:
    sheets: dict[str, list[Result]] = {name.lower(): [] for name in recipe.sheets}
    for result in recipe.result:
        sheets.setdefault(result.sheet.lower(), []).append(result)
    return {results[0].sheet: results for results in sheets.values() if results}


def _check_sheet_names(recipe: Recipe) -> None:
    taken = [START_SHEET, CHART_SHEET, OMISSIONS_SHEET]
    book = Model(taken + [CATALOGUE_SHEET] * recipe.catalogue + [MODEL_TABLE] * bool(recipe.data))
    named: list[tuple[Entry, str, str]] = [(each, "name", each.name) for each in recipe.table]
    named += [(each[0], "sheet", name) for name, each in _results_by_sheet(recipe).items()]
    for entry, key, name in named:
        try:
            book.add_sheet(name)
        except PylambdaError as error:
            raise entry.error(key, str(error)) from None
