"""The values that a worksheet's cells hold."""

import datetime
import math
import re
from functools import cached_property

from pylambda.values.errors import NUM, ExcelError
from pylambda.values.scalars import Scalar
from pylambda.xlsx import markup
from pylambda.xlsx.manifest import Manifest
from pylambda.xlsx.markup import Damaged
from pylambda.xlsx.metadata import Metadata
from pylambda.xlsx.sheet_xml import SheetXml, attributes_of
lazy from pylambda.library.conversion import from_python

_PLAIN_INLINE = re.compile(r'<is><t(?: xml:space="preserve")?>([^<]*)</t></is>')
_LOGICALS = {"1": True, "true": True, "0": False, "false": False}


class ValueReader:
    def __init__(self, manifest: Manifest, metadata: Metadata) -> None:
        self._manifest = manifest
        self._metadata = metadata

    @cached_property
    def strings(self) -> list[str]:
        part = self._manifest.related("sharedStrings")
        items = self._manifest.package.xml(part).iterchildren("{*}si") if part else ()
        return list(map(markup.string_item, items))

    def values(self, sheet: SheetXml) -> list[Scalar]:
        """One for each cell of `sheet`; None where it has none."""
        numeric = {text for text in set(sheet.attributes) if cell_type(text) == "n"}
        cells = zip(sheet.attributes, sheet.values, sheet.extras)
        try:
            return [
                number
                if text and attributes in numeric and (number := float(text)) - number == 0
                else None
                if text is None and not extra
                else self.value(sheet, index)
                for index, (attributes, text, extra) in enumerate(cells)
            ]
        except ValueError:  # the slower way names the cell
            return [self.value(sheet, index) for index in range(len(sheet.values))]

    def value(self, sheet: SheetXml, index: int) -> Scalar:
        attributes, text = sheet.attributes[index], sheet.values[index]
        kind = cell_type(attributes)
        if kind == "inlineStr" and (extra := sheet.extras[index]):
            if plain := _PLAIN_INLINE.fullmatch(extra):
                return markup.from_content(plain[1])
            item = sheet.fragment(extra).find("{*}is")
            return None if item is None else markup.string_item(item)
        if text is None:
            return None
        if kind in ("str", "inlineStr"):
            return markup.from_content(text)
        try:
            return self._typed(kind, text.strip(), attributes) if text.strip() else None
        except ValueError, LookupError, OverflowError:
            raise Damaged(
                f"cell {sheet.address(index)} holds {text!r:.40}, which is not of type {kind!r}"
            ) from None

    def _typed(self, kind: str, text: str, attributes: str) -> Scalar:
        if kind == "s" and text.isdecimal():
            return self.strings[int(text)]
        if kind == "n":
            return float(text) if math.isfinite(float(text)) else ExcelError(NUM)
        if kind == "b":
            # LibreOffice writes any number that is formatted as a logical this way, even -0.
            return _LOGICALS[text.lower()] if text.isalpha() else float(text) != 0
        if kind == "e":
            rich = attributes_of(attributes).get("vm")
            code = (rich and self._metadata.errors.get(rich)) or text
            return ExcelError(code, "the workbook holds this error")
        if kind == "d":
            return self._iso_date(text)
        raise ValueError(kind)

    def _iso_date(self, text: str) -> Scalar:
        moment: datetime.time | datetime.datetime
        if text.startswith("T") or text[2:3] == ":":
            moment = datetime.time.fromisoformat(text)
        else:
            moment = datetime.datetime.fromisoformat(text)
        serial = from_python(moment.replace(tzinfo=None), self._manifest.date1904)
        return serial if isinstance(serial, float) else text


def cell_type(attributes: str) -> str:
    return attributes_of(attributes).get("t", "n")
