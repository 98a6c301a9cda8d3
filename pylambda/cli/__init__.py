"""The command line: arguments and printing only. Each command is the `command` of one module."""

import errno
import gc
import importlib
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Final, NoReturn

import typer

from pylambda import __version__
from pylambda.cli.output import tell
from pylambda.exceptions import PylambdaError

COMMANDS: Final = (
    "build", "eval", "explain", "test", "check", "fmt", "docs",
    "export", "extract", "recalc", "diff",
)  # fmt: skip

_OPTION: Final = re.compile(r"(-[dhl]|--)$|--[a-z][a-z-]+($|=)")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command. The exit status is 0, 1 for a failed check, or 2 for bad use or input."""
    arguments = sys.argv[1:] if arguments is None else arguments
    _escape_the_unprintable()
    gc.set_threshold(50_000)  # trees and rows are many small objects, with few cycles among them
    try:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
                _dispatch(_with_signs_kept(arguments))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except PylambdaError as error:
        tell(f"error: {error}")
    except OSError as error:
        if _is_closed_pipe(error):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # exit flushes again
            sys.exit(1)
        tell(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError:
        tell("error: there is not enough memory")
    sys.exit(2)


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = os.name == "nt" and error.errno == errno.EINVAL and error.filename is None
    return on_windows or isinstance(error, BrokenPipeError)


def _dispatch(arguments: list[str]) -> None:
    match arguments:
        case ["eval", formula] if not formula.startswith("-"):
            # With no option to read, skip Typer's parser: it takes a third of the start-up time.
            importlib.import_module(f"{__name__}.eval").command(formula)
            sys.exit(0)
    _application(arguments)(arguments, prog_name="pylambda")


def _application(arguments: Sequence[str]) -> typer.Typer:
    """Only the command that is asked for is imported, to keep start-up short."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_program)
    for name in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        app.command(name)(module.command)
    return app


def _with_signs_kept(arguments: Sequence[str]) -> list[str]:
    """A formula such as `-2^2` gets its `=`, or it would be read as options."""
    marked = list(arguments)
    if marked[:1] in (["eval"], ["explain"]):
        for at, word in enumerate(arguments[1:], 1):
            is_value = _OPTION.fullmatch(arguments[at - 1]) and arguments[at - 1] != "--module"
            if word.startswith("-") and not (is_value or _OPTION.match(word)):
                marked[at] = "=" + word
    return marked


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"pylambda {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Write Excel LAMBDAs as text, run and test them, and ship them as workbooks.

    \b
    Examples:
      pylambda eval "=SUM(SEQUENCE(10)^2)"
      pylambda test mine.lambda
      pylambda export mine.lambda -o mine.xlsx
      pylambda build kmeans --data mine.csv -o clusters.xlsx
    """


def _escape_the_unprintable() -> None:
    """Half an emoji, or a letter that the chosen encoding lacks, must not stop a command."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
