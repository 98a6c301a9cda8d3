"""The rows of a CSV or xlsx file, before anything is known about them."""

import csv
import datetime as dt
import io
import re
import warnings
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Final, NamedTuple

lazy import chardet
lazy import openpyxl
lazy from openpyxl.styles import is_date_format
lazy from openpyxl.utils import quote_sheetname
lazy from openpyxl.utils.datetime import from_excel

from pylambda.exceptions import PylambdaError
from pylambda.tabular.table import Cell, loosely, suggestion
lazy from pylambda.book import Workbook
lazy from pylambda.xlsx.package import Package

MAX_BYTES: Final = 256 << 20

# Left free, a detector takes a short Western file for Cyrillic or Chinese.
_ENCODINGS: Final = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_DELIMITERS: Final = "\t;,|"  # a tie goes to the first, since commas also occur in numbers
_SAMPLE_ROWS: Final = 200
_WORKBOOK_SIGNATURES: Final = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Row(NamedTuple):
    line: int
    cells: list[Cell]  # an empty cell is ""


class Source(NamedTuple):
    rows: list[Row]
    delimiter: str | None = None  # None for a sheet
    notes: tuple[str, ...] = ()


def read_source(path: Path, sheet: str | None) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PylambdaError(f"{path}: cannot read it: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise PylambdaError(f"{path}: it is larger than the limit of {MAX_BYTES >> 20} MB")
    if data.startswith(_WORKBOOK_SIGNATURES):
        return _read_workbook(path, sheet)
    if sheet is not None:
        raise PylambdaError(f"{path}: this is not a workbook, so it has no sheet {sheet!r}")
    text, encoding = _decode(path, data)
    source = _read_text(path, text)
    if encoding.endswith("1252") and not text.isascii():  # the bytes cannot tell 1252 from 1250
        note = "Read as Windows-1252. If letters look wrong, save the file as CSV UTF-8."
        return source._replace(notes=(*source.notes, note))
    return source


def _decode(path: Path, data: bytes) -> tuple[str, str]:
    """The text, and its encoding."""
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=MAX_BYTES)
    encoding = found["encoding"] or "utf-8"
    # No Western word has so many accented letters in a row; Cyrillic, Greek and Chinese ones do.
    if not (encoding.endswith("1252") and re.search(rb"[\xc0-\xff]{4}", data)):
        with suppress(UnicodeError):
            return data.decode(encoding), encoding
    raise PylambdaError(
        f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8"
    )


def _read_text(path: Path, text: str) -> Source:
    text = text.rstrip("\x1a")  # the end-of-file mark of DOS
    if stated := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's own hint
        delimiter, text = stated[1], text[stated.end() :]
    else:
        delimiter = _delimiter(text[:100_000])
    reader, rows, line = _reader(text, delimiter), [], 1
    try:
        for fields in reader:
            rows.append(Row(line, list(map(str.strip, fields))))
            line = reader.line_num + 1
    except csv.Error as error:
        raise PylambdaError(f"{path}, line {line}: {error}; is a quote left open?") from error
    if rows and text.count('"') % 2 and line > rows[-1].line + 1:
        raise PylambdaError(f"{path}, line {rows[-1].line}: a quote is opened and never closed")
    return Source(rows, delimiter)


def _reader(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _delimiter(sample: str) -> str:
    """The character that splits the most rows. csv.Sniffer is misled by titles and by 1,5."""
    if re.fullmatch(r"[^,;\t\r\n]+([\r\n]+-?\d+(,\d+)?)+\s*", sample):
        return ";"  # one column, with decimal commas

    def share_split(delimiter: str) -> float:
        rows = list(islice(filter(None, _reader(sample, delimiter)), _SAMPLE_ROWS))
        return sum(len(row) > 1 for row in rows) / max(1, len(rows))

    best = max(_DELIMITERS, key=share_split)
    return best if share_split(best) >= 0.25 else ","


def _read_workbook(path: Path, wanted: str | None) -> Source:
    Package.open(path)  # refuses damaged, encrypted, old and oversized files by name
    computed = cache(lambda: Workbook.open(path))
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True)
            sheets = _candidates(path, book.worksheets, wanted)
            sheet = next(filter(_has_table, sheets), sheets[0])
            sheet.reset_dimensions()
            rows = [
                Row(line, [_cell(cell, computed, book.epoch) for cell in cells])
                for line, cells in enumerate(sheet.iter_rows(), 1)
            ]
    except PylambdaError:
        raise
    except Exception as error:  # openpyxl has no common exception for a bad file
        raise PylambdaError(f"{path}: the workbook cannot be read: {error}") from error
    return Source(rows, None, (f"Read the sheet {sheet.title!r}.",) if len(sheets) > 1 else ())


def _candidates(path: Path, sheets: list[Any], wanted: str | None) -> list[Any]:
    if wanted is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    if found := [sheet for sheet in sheets if loosely(sheet.title) == loosely(wanted)]:
        return found[:1]
    hint = suggestion(wanted, (sheet.title for sheet in sheets), "its sheets")
    raise PylambdaError(f"{path} has no sheet {wanted!r}; {hint}")


def _has_table(sheet: Any) -> bool:
    """False for an empty sheet, or a cover sheet with a few lines of text."""
    sheet.reset_dimensions()
    rows = list(islice(sheet.iter_rows(values_only=True), _SAMPLE_ROWS))
    wide = sum(sum(cell is not None for cell in row) > 1 for row in rows)
    return wide > 2 or sum(isinstance(cell, int | float) for row in rows for cell in row) > 2


def _cell(cell: Any, computed: Any, epoch: dt.datetime) -> Cell:
    value = cell.value
    if cell.data_type == "f":  # the file may not have saved its result
        value = computed().value(f"{quote_sheetname(cell.parent.title)}!{cell.coordinate}")
        if isinstance(value, float) and is_date_format(cell.number_format):
            value = from_excel(value, epoch)
    if value is None:
        return ""
    if isinstance(value, bool | float | dt.datetime):
        return value
    if isinstance(value, int):
        return float(value)
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value) - dt.datetime.min
    if isinstance(value, dt.timedelta):
        return value / dt.timedelta(days=1)
    return str(value).strip()
