"""`pylambda docs`."""

from pathlib import Path
from typing import Annotated

import typer

from pylambda.cli.options import Libraries, Module, given_or_nearby
from pylambda.cli.output import show
from pylambda.exceptions import PylambdaError
lazy from pylambda.atomic import write_text
lazy from pylambda.authoring.manual import function_reference, library_reference
lazy from pylambda.loading import is_workbook, load


def command(
    libraries: Libraries = None,
    module: Module = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
    ] = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The heading.")] = "Library reference",
    functions: Annotated[
        bool, typer.Option("--functions", help="List the built-in functions instead.")
    ] = False,
) -> None:
    """Write a Markdown reference from doc comments.

    \b
    Examples:
      pylambda docs mine.lambda -o reference.md
      pylambda docs --functions
    """
    if output and (output.suffix.lower() == ".lambda" or is_workbook(output)):
        raise PylambdaError(f"{output} is no name for a Markdown file; end it in .md")
    if functions:
        page = function_reference()
    else:
        page = library_reference(
            load(*given_or_nearby(libraries), module=module).definitions, title
        )
    if output:
        write_text(output, page)
    else:
        show(page.removesuffix("\n"))
