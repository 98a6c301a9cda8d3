"""Write Excel LAMBDAs as text, run and test them from Python, and ship them as workbooks."""

from pylambda.exceptions import FormulaSyntaxError, PylambdaError, TimeLimitError
lazy from pylambda.book import Workbook
lazy from pylambda.library.frames import to_pandas, to_polars
lazy from pylambda.library.library import Library
lazy from pylambda.loading import evaluate, load, loads
lazy from pylambda.reference import compare
lazy from pylambda.values.errors import ExcelError

__version__ = "0.1.0"

__all__ = [
    "ExcelError",
    "FormulaSyntaxError",
    "Library",
    "PylambdaError",
    "TimeLimitError",
    "Workbook",
    "compare",
    "evaluate",
    "load",
    "loads",
    "to_pandas",
    "to_polars",
]
