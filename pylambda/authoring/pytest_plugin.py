"""Has pytest collect the cases of `.lambda` files. It imports the engine only if there are any."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pylambda.exceptions import PylambdaError

if TYPE_CHECKING:  # not `lazy`: pytest looks at every name in a plugin, which would import them
    from pylambda.authoring.testing import Project, Suite
    from pylambda.syntax import Case

_PROJECT = pytest.StashKey["Project"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("lambda_library", "files and folders in scope for every .lambda case", "paths")
    parser.addini("lambda_module", "read M.lambda as the AFE module M", "bool", False)
    parser.addini("lambda_tolerance", "the relative tolerance of .lambda cases", default="")
    parser.addini(
        "lambda_cross_check", "also run each case with the fast paths off and forced", "bool", False
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() == ".lambda" and not file_path.name.startswith("."):
        return LambdaFile.from_parent(parent, path=file_path)
    return None


def _project(config: pytest.Config) -> Project:
    from pylambda.authoring.testing import TOLERANCE, Options, Project

    if _PROJECT not in config.stash:
        tolerance = float(config.getini("lambda_tolerance") or TOLERANCE)
        options = Options(config.getini("lambda_module"), tolerance)
        config.stash[_PROJECT] = Project(config.getini("lambda_library"), options)
    return config.stash[_PROJECT]


class LambdaFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from pylambda.authoring.testing import Suite

        try:
            suite = Suite(_project(self.config), self.path)
        except PylambdaError as error:
            raise self.CollectError(str(error)) from None
        # A bad statement is a failing item, since an error of collection would stop every test.
        for fault in suite.errors:
            name = f"syntax-{fault.line}.{fault.column}"
            yield BadStatement.from_parent(self, name=name, line=fault.line, report=str(fault))
        previous = 0
        for case in suite.cases:
            line = case.span.line
            name = f"line-{line}.{case.span.column}" if line == previous else f"line-{line}"
            previous = line
            yield LambdaCase.from_parent(self, name=name, line=line, suite=suite, case=case)


class _Statement(pytest.Item):
    def __init__(self, *, line: int, **options: Any) -> None:
        super().__init__(**options)
        self.line = line

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.line - 1, f"{self.path.name}:{self.line}"


class BadStatement(_Statement):
    def __init__(self, *, report: str, **options: Any) -> None:
        super().__init__(**options)
        self.report = report

    def runtest(self) -> None:
        pytest.fail(self.report, pytrace=False)


class LambdaCase(_Statement):
    def __init__(self, *, suite: Suite, case: Case, **options: Any) -> None:
        super().__init__(**options)
        self.suite = suite
        self.case = case

    def runtest(self) -> None:
        from pylambda.engine import switches

        modes: dict[str, Any] = {"": nullcontext}
        if self.config.getini("lambda_cross_check"):
            modes |= {"\nwith the fast paths off": switches.plain}
            modes |= {"\nwith the fast paths forced": switches.eager}
        for note, mode in modes.items():
            with mode():
                report = self.suite.run(self.case)
            if report:
                pytest.fail(report + note, pytrace=False)
