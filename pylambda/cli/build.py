"""pylambda build"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pylambda.cli.options import Dates, Decimal, Sheet
from pylambda.cli.output import progress, show, tell
from pylambda.exceptions import PylambdaError
lazy from pylambda.recipes import (
    build,
    bundled_recipes,
    find_recipes,
    load_recipe,
    with_data,
    with_input,
)

if TYPE_CHECKING:
    from pylambda.recipes import Recipe


def command(
    recipes: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RECIPE]...",
            help="A .toml file, a folder of them, or a bundled one: linear, kmeans, lda, fisher, "
            "knn, naive-bayes, tree, apriori, logistic, pca, evaluation, t-tests, dcrML. "
            "By default all of these, into the folder workbooks.",
            show_default=False,
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PATH", help="An .xlsx file, or a folder."),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own table: CSV, TSV or xlsx.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column to predict.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="The columns to use; by default all that suit."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="INPUT=VALUE", help="The first value of an input cell."),
    ] = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    dates: Dates = None,
    portable: Annotated[
        bool, typer.Option(help="Also write NAME.portable.xlsx, for LibreOffice and older Excel.")
    ] = True,
    capacity: Annotated[
        int, typer.Option(min=0, metavar="ROWS", help="More room for portable results to grow.")
    ] = 0,
    iterations: Annotated[
        int, typer.Option(min=0, metavar="N", help="More steps for portable recursion.")
    ] = 0,
) -> None:
    """Build workbooks from recipes, on their data or on yours.

    \b
    Examples:
      pylambda build
      pylambda build kmeans --data mine.csv --set k=4 -o mine.xlsx
      pylambda build tree --data mine.xlsx --target outcome
      pylambda build report.toml
    """
    given: dict[str, Any] = {
        "file": data,
        "target": target,
        "features": features and tuple(features),
    }
    given |= {"sheet": sheet, "decimal": decimal, "dates": dates}
    changes = {key: value for key, value in given.items() if value}
    if not recipes and (changes or settings):
        raise PylambdaError("name a recipe, as in: pylambda build kmeans --data mine.csv")
    found = [path for name in recipes for path in find_recipes(name)] if recipes else None
    paths = list(dict.fromkeys(found or bundled_recipes()))
    outputs = _outputs(paths, output or Path("." if recipes else "workbooks"), data)
    loaded = [_with_settings(load_recipe(path), settings or []) for path in paths]
    if changes:
        loaded = [with_data(recipe, **changes) for recipe in loaded]
    for recipe, path in zip(loaded, outputs):
        with progress(f"Building {path}"):
            built = build(recipe, path, portable=portable, capacity=capacity, iterations=iterations)
        for remark in built.remarks if recipes else []:
            tell(remark)
        for file in built.files:
            show(file)
        if built.refusal:
            tell(f"There is no portable file, so {path} needs Excel 365 or 2024: {built.refusal}")


def _outputs(recipes: list[Path], output: Path, data: Path | None) -> list[Path]:
    if output.suffix.lower() == ".xlsx" and not output.is_dir():
        if len(recipes) > 1:
            raise PylambdaError(f"{len(recipes)} recipes need a folder after -o, not {output}")
        return [output]
    if output.suffix.lower() in (".xls", ".xlsm", ".xlsb", ".ods", ".csv") or output.is_file():
        raise PylambdaError(f"{output}: the output is an .xlsx file or a folder")
    prefix = f"{data.stem}-" if data else ""
    outputs = [output / f"{prefix}{recipe.stem}.xlsx" for recipe in recipes]
    if len(set(outputs)) < len(outputs):
        raise PylambdaError("two of these recipes have the same name; build them one at a time")
    return outputs


def _with_settings(recipe: Recipe, settings: list[str]) -> Recipe:
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise PylambdaError(f"--set takes INPUT=VALUE, such as k=4, not {setting!r}")
        recipe = with_input(recipe, name, value)
    return recipe
