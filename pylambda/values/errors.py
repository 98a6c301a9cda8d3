"""Excel's error values."""

from typing import Final

from pylambda.syntax.nodes import Span

NULL: Final = "#NULL!"
DIV0: Final = "#DIV/0!"
VALUE: Final = "#VALUE!"
REF: Final = "#REF!"
NAME: Final = "#NAME?"
NUM: Final = "#NUM!"
NA: Final = "#N/A"
SPILL: Final = "#SPILL!"
CALC: Final = "#CALC!"

# As ERROR.TYPE numbers them, which is also the order in which they sort.
ERROR_NUMBERS: Final = {
    NULL: 1, DIV0: 2, VALUE: 3, REF: 4, NAME: 5, NUM: 6, NA: 7, "#GETTING_DATA": 8, SPILL: 9,
    "#CONNECT!": 10, "#BLOCKED!": 11, "#UNKNOWN!": 12, "#FIELD!": 13, CALC: 14,
}  # fmt: skip

_USUAL_CAUSES: Final = {
    NULL: "the ranges do not meet",
    DIV0: "division by zero",
    VALUE: "a value is of the wrong type or shape",
    REF: "the reference is not valid",
    NAME: "a name is not defined",
    NUM: "a number is out of range",
    NA: "no value is available",
    SPILL: "the result has no room to spill",
    CALC: "the result cannot be held in a cell",
}


class ExcelError:
    """An error such as #N/A. It is a value, not an exception, and equals any of the same code."""

    __slots__ = ("cell", "code", "span", "why")

    def __init__(self, code: str, why: str = "") -> None:
        self.code = code
        self.why = why
        self.span: Span | None = None  # the expression that first gave it
        self.cell: str | None = None  # the workbook cell that first held it

    @property
    def cause(self) -> str:
        """Why the error began."""
        return self.why or _USUAL_CAUSES.get(self.code, "an error value")

    @property
    def reason(self) -> str:
        """Why and where the error began, in one line."""
        reason = self.cause
        if self.span is not None and self.span.text:
            text = " ".join(self.span.text.split())
            reason += f", in {text if len(text) <= 60 else text[:57] + '...'}"
            if self.span.source.path or not self.cell:
                reason += f" at {self.span}"
        return f"{reason} (cell {self.cell})" if self.cell else reason

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ExcelError) and other.code == self.code

    def __hash__(self) -> int:
        return hash(self.code)

    def __str__(self) -> str:
        return self.code

    def __repr__(self) -> str:
        return f"ExcelError({self.code!r})"


class Fault(Exception):
    """Ends a built-in early. Its caller turns this back into the error value."""

    def __init__(self, error: ExcelError | str, why: str = "") -> None:
        self.error = error if isinstance(error, ExcelError) else ExcelError(error, why)


def is_missing(value: object) -> bool:
    """Whether it is #N/A."""
    return type(value) is ExcelError and value.code == NA
