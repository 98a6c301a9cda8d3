"""`pylambda test`."""

from typing import Annotated

import typer

from pylambda.cli.options import Libraries, Module, TimeLimit, Tolerance, given_or_nearby
from pylambda.cli.output import count, progress, show
from pylambda.exceptions import PylambdaError
lazy from pylambda.authoring.testing import Options, Project, title


def command(
    libraries: Libraries = None,
    module: Module = False,
    tolerance: Tolerance = 1e-9,
    time_limit: TimeLimit = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List passes too.")] = False,
) -> None:
    """Run *.test.lambda files and @example lines.

    A case is `formula => expected;`. Shapes and types must match, and numbers must agree within the
    tolerance. The library files in a test's folder are in scope.

    \b
    Examples:
      pylambda test
      pylambda test mine.lambda       its examples, and mine.test.lambda
      pylambda test src tests
    """
    project = Project(given_or_nearby(libraries), Options(module, tolerance, time_limit))
    passed = failed = 0
    for suite in project.suites():
        with progress(f"Running {count(len(suite.cases), 'case')}"):
            reports = [suite.run(case) for case in suite.cases]
        failures = [*map(str, suite.errors), *filter(None, reports)]
        for case, report in zip(suite.cases, reports):
            if verbose and not report:
                show(f"ok {case.span}: {title(case)}")
        for failure in failures:
            show(f"FAIL {failure}\n")
        passed += reports.count(None)
        failed += len(failures)
    if not passed + failed:
        raise PylambdaError(
            "there is nothing to test; write `formula => expected` after @example in a doc "
            "comment, or in a *.test.lambda file"
        )
    print(f"{passed:,} passed, {failed:,} failed")
    raise typer.Exit(1 if failed else 0)
