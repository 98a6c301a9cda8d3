"""`pylambda check`."""

from typing import Annotated

import typer

from pylambda.cli.options import Libraries, Module, given_or_nearby
from pylambda.cli.output import count, show, tell
lazy from pylambda.authoring.checking import check


def command(
    libraries: Libraries = None,
    module: Module = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
) -> None:
    """Find what Excel would refuse or get wrong.

    Each finding is a line `path:line:column: code message`. Errors fail the check.

    \b
    Examples:
      pylambda check mine.lambda
      pylambda check model.xlsx
      pylambda check --module modules
    """
    findings = check(given_or_nearby(libraries), module)
    for finding in findings:
        show(finding)
    errors = sum(finding.is_error for finding in findings)
    summary = f"{count(errors, 'error')}, {count(len(findings) - errors, 'warning')}"
    tell(summary if findings else "No problems found.")
    raise typer.Exit(1 if errors or (strict and findings) else 0)
