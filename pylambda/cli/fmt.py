"""`pylambda fmt`."""

from typing import Annotated

import typer

from pylambda.cli.options import Libraries, given_or_nearby
from pylambda.cli.output import count, show, tell
from pylambda.exceptions import PylambdaError
lazy from pylambda.atomic import write_text
lazy from pylambda.authoring.layout import format_source
lazy from pylambda.loading import is_workbook, source_paths
lazy from pylambda.syntax import read_text


def command(
    libraries: Libraries = None,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and fail if a file would change.")
    ] = False,
    module: Annotated[bool, typer.Option("--module", hidden=True)] = False,  # the style is the same
) -> None:
    """Format .lambda files in place.

    Only the space between tokens changes. A file with a syntax error is reported and left alone.

    \b
    Examples:
      pylambda fmt mine.lambda
      pylambda fmt --check .
    """
    paths = source_paths(given_or_nearby(libraries), tests=True)
    changed = failed = 0
    for path in paths:
        try:
            if is_workbook(path):
                raise PylambdaError(f"{path} is a workbook; `extract` writes its names as text")
            text = read_text(path)
            if (formatted := format_source(text, path)) != text:
                if not check:
                    write_text(path, formatted)
                show(f"{'would format' if check else 'formatted'} {path}")
                changed += 1
        except PylambdaError as error:
            tell(f"error: {error}")
            failed += 1
    if unchanged := len(paths) - changed - failed:
        tell(f"{count(unchanged, 'file')} already formatted")
    raise typer.Exit(2 if failed else 1 if check and changed else 0)
