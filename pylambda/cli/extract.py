"""`pylambda extract`."""

from pathlib import Path
from typing import Annotated

import typer

from pylambda.cli.options import Book
from pylambda.cli.output import count, show, tell
from pylambda.exceptions import PylambdaError
lazy from pylambda.atomic import write_text
lazy from pylambda.authoring.extracting import extract


def command(
    book: Book,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the files go.")
    ] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace files that differ.")] = False,
) -> None:
    """Write a workbook's named formulas as .lambda text.

    The modules of the Advanced Formula Environment keep their own text and comments.

    \b
    Example:
      pylambda extract model.xlsx -o lambdas
    """
    done = extract(book)
    files = {output / name: text for name, text in done.files.items()}
    for path, text in files.items():
        if (
            not force
            and path.exists()
            and path.read_bytes() != text.encode(errors="backslashreplace")
        ):
            raise PylambdaError(f"{path} exists and differs; --force replaces it")
    output.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        write_text(path, text)
        show(path)
    for note in done.notes:
        tell(note)
    tell(f"Extracted {count(done.names, 'name')}.")
