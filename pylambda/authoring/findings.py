"""What `check` reports."""

from typing import NamedTuple

from pylambda.exceptions import FormulaSyntaxError
from pylambda.syntax.nodes import Span


class Finding(NamedTuple):
    path: str
    line: int
    column: int
    code: str
    message: str
    is_error: bool = True

    @classmethod
    def at(cls, span: Span, code: str, message: str, is_error: bool = True) -> Finding:
        return cls(span.source.path or "<text>", span.line, span.column, code, message, is_error)

    @classmethod
    def of(cls, error: FormulaSyntaxError, code: str) -> Finding:
        return cls(error.path or "<text>", error.line, error.column, code, error.message)

    def __str__(self) -> str:
        note = "" if self.is_error else " (warning)"
        return f"{self.path}:{self.line}:{self.column}: {self.code} {self.message}{note}"
