"""Faults in the structure of one worksheet."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from pylambda.syntax.addresses import cell_name
from pylambda.syntax.limits import excel_length
from pylambda.values.arrays import Indexes
from pylambda.values.errors import ExcelError
from pylambda.values.limits import MAX_TEXT
from pylambda.workbook import Area
from pylambda.xlsx import markup
from pylambda.xlsx.cell_values import ValueReader, cell_type
from pylambda.xlsx.metadata import Metadata
from pylambda.xlsx.sheet_xml import SheetXml, area, attributes_of, has_text, split_formula
from pylambda.xlsx.tables import StoredTable

Finding = tuple[str, str, str]  # a cell or a range, a code and a message

_ROW_NUMBER = re.compile(r'<row r="([0-9]+)"')
# Digits that end a word in capitals, unless that is called or is a sheet or a table.
_ROW_OF_CELL = re.compile(r"(?<=[A-Z])[0-9]++(?![\w.('!\[\]])")


def order_faults(xml: SheetXml) -> Iterator[Finding]:
    rows = np.array(_ROW_NUMBER.findall(xml.row_tags), np.intp)
    for place in np.flatnonzero(np.diff(rows) <= 0)[:1]:
        yield f"A{rows[place + 1]}", "order", "this row is out of order"
    for place in np.flatnonzero(np.diff(xml.keys) <= 0)[:1]:
        yield xml.address(int(place) + 1), "order", "this cell is out of order"


def value_faults(xml: SheetXml, reader: ValueReader) -> Iterator[Finding]:
    values = reader.values(xml)
    for index in [index for index, value in enumerate(values) if type(value) is not float]:
        value = values[index]
        if isinstance(value, ExcelError) and cell_type(xml.attributes[index]) == "n":
            yield xml.address(index), "value", "a cell cannot hold NaN or infinity"
        elif (
            isinstance(value, str) and len(value) > MAX_TEXT // 2 and excel_length(value) > MAX_TEXT
        ):
            yield xml.address(index), "value", f"a cell's text has at most {MAX_TEXT:,} characters"


def pointer_faults(xml: SheetXml, metadata: Metadata, styles: int) -> Iterator[Finding]:
    """`styles` is how many cell styles the workbook has."""
    records = {
        "cm": metadata.record_numbers("cellMetadata"),
        "vm": metadata.record_numbers("valueMetadata"),
        "s": set(map(str, range(styles or 1))),
    }
    for text in dict.fromkeys(xml.attributes):
        for name, known in records.items():
            if (number := attributes_of(text).get(name, "0")) not in known:
                where = xml.address(xml.attributes.index(text))
                yield where, "missing-record", f'{name}="{number}" points to no record'


def shared_formula_faults(xml: SheetXml) -> Iterator[Finding]:
    shared = {e: split_formula(e) for e in dict.fromkeys(xml.formulas) if e and ' t="shared"' in e}
    spelled = {attributes.get("si") for attributes, text in shared.values() if text}
    for element, (attributes, _) in shared.items():
        if attributes.get("si") not in spelled:
            where = xml.address(xml.formulas.index(element))
            yield where, "syntax", "the formula that this cell shares is missing"


def overlap_faults(xml: SheetXml, tables: Sequence[StoredTable]) -> Iterator[Finding]:
    arrays = {
        index: filled
        for index, _, element in xml.formula_cells()
        if ' t="array"' in element
        and not (filled := area(split_formula(element)[0].get("ref") or "A1")).is_cell
    }
    if not arrays:
        return
    # The area of every formula, by its top row. Volatile spills have an empty `<f>` in each cell.
    formulas = np.stack([xml.rows, xml.columns, xml.rows, xml.columns], axis=1)
    formulas[list(arrays)] = [tuple(filled) for filled in arrays.values()]
    formulas = formulas[[i for i, _, e in xml.formula_cells() if has_text(e) or ' t="' in e]]
    formulas = formulas[np.argsort(formulas[:, 0], kind="stable")]
    tops = formulas[:, 0].copy()
    blocks = [table.area for table in tables] + xml.merged()
    fixed = np.array([tuple(block) for block in blocks], np.intp).reshape(-1, 4)
    for filled in arrays.values():
        first, last = np.searchsorted(tops, (filled.top, filled.bottom + 1))
        if _count_overlaps(formulas[first:last], filled) > 1:
            yield str(filled), "overlap", "this array overlaps another formula"
        if blocks and _count_overlaps(fixed, filled):
            yield str(filled), "overlap", "this array overlaps a table or merged cells"


def _count_overlaps(areas: Indexes, other: Area) -> int:
    meets = (areas[:, :2] <= other[2:]) & (areas[:, 2:] >= other[:2])
    return int(np.count_nonzero(meets.all(axis=1)))


def header_faults(xml: SheetXml, table: StoredTable, reader: ValueReader) -> Iterator[Finding]:
    top, left, _, _ = table.area
    in_row = xml.rows == top
    indexes = dict(zip(xml.columns[in_row].tolist(), np.flatnonzero(in_row).tolist()))
    for column, name in enumerate(table.columns if table.has_header else (), left):
        index = indexes.get(column)
        if index is None or xml.formulas[index] or reader.value(xml, index) != name:
            message = f"this heading of the table {table.name!r} must stay the text {name!r}"
            yield cell_name(top, column), "table-header", message


def distinct_formulas(xml: SheetXml, known: SheetXml | None) -> Iterator[tuple[str, str]]:
    """A cell and its text for each formula that `known` lacks. Filled copies count once."""
    skipped = set(known.formulas) if known else set()
    seen = set()
    for index, _, element in xml.formula_cells():
        if element not in skipped and has_text(element):
            text = split_formula(element)[1]
            pattern = len(text), _ROW_OF_CELL.sub("", text)
            if text and pattern not in seen:
                seen.add(pattern)
                yield xml.address(index), text


def is_in_order(root: markup.Element, order: tuple[str, ...]) -> bool:
    places = [order.index(name) for child in root if (name := markup.local_name(child)) in order]
    return places == sorted(places)
