"""The web functions that need no network."""

from typing import Any
lazy from urllib.parse import quote

lazy from lxml import etree

from pylambda.functions.kinds import Text
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.errors import VALUE, ExcelError, Fault
from pylambda.values.scalars import Scalar
from pylambda.values.text_to_number import parse_number

_LONGEST_PATH = 1024


@builtin("ENCODEURL", XLFN)
def encode_url(text: Text) -> str:
    return quote(text, safe="", errors="replace").replace("~", "%7E")


def _typed(text: str) -> Scalar:
    if not text:
        return ExcelError(VALUE, "the node is empty")
    if text.upper() in ("TRUE", "FALSE"):
        return text.upper() == "TRUE"
    number = parse_number(text)
    return text if number is None else number


@builtin("FILTERXML", XLFN)
def filter_xml(xml: Text, xpath: Text) -> Value:
    """A column of the matching nodes' text, read as if it were typed."""
    if len(xpath) > _LONGEST_PATH:
        raise Fault(VALUE, f"the XPath is longer than {_LONGEST_PATH:,} characters")
    if "<!DOCTYPE" in xml:
        raise Fault(VALUE, "the XML has a document type declaration")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        document = etree.fromstring(xml.encode(), parser).getroottree()
        nodes = document.xpath(xpath if xpath.lstrip()[:1] in "/(" else f"/{xpath}")
    except (etree.LxmlError, ValueError) as error:
        raise Fault(VALUE, f"the XML or the XPath is not valid: {error}") from None
    if not isinstance(nodes, list) or not nodes:
        raise Fault(VALUE, "the XPath selects no node")
    cells = [_typed(_text_of(node).strip()) for node in nodes]
    return Array.of_cells(cells, (len(cells), 1)) if len(cells) > 1 else cells[0]


def _text_of(node: Any) -> str:
    if isinstance(node, str | tuple):  # an attribute, a text node or a namespace
        return str(node if isinstance(node, str) else node[1])
    return "".join(node.itertext()) if isinstance(node.tag, str) else node.text or ""
