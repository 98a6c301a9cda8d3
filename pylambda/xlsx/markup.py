"""XML, and the escapes that workbooks use inside it."""

import re
from collections.abc import Iterable
from itertools import count

from lxml import etree

type Element = etree._Element

DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\r\n'
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_UNWRITABLE = r"\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(rf"[{_UNWRITABLE}\r]|_(?=x[0-9A-Fa-f]{{4}}[_{_UNWRITABLE}\r])")
_SPECIAL = re.compile(rf"[{_UNWRITABLE}\r&<>_]")
_ENTITY = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#([0-9]{1,7})|#x([0-9A-Fa-f]{1,6}));")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


class Damaged(Exception):
    """A part that cannot be understood. `Package.reading` adds the name of the file."""


def parse(data: bytes | str) -> Element:
    """A tree, read without entities, DTDs or the network."""
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(data.encode() if isinstance(data, str) else data, parser)
    except etree.XMLSyntaxError as error:
        raise Damaged(f"its XML is malformed ({error.msg})") from None
    if root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
        raise Damaged("it has a document type declaration, which workbooks may not have")
    return root


def serialise(root: Element) -> bytes:
    return (DECLARATION + etree.tostring(root, encoding="unicode")).encode()


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def add(parent: Element, tag: str, /, **attributes: str) -> Element:
    """A new last child, in the namespace of its parent."""
    return etree.SubElement(parent, parent.tag[: parent.tag.find("}") + 1] + tag, attributes)


def add_in_order(
    parent: Element, tag: str, order: tuple[str, ...], /, **attributes: str
) -> Element:
    """A new child, ahead of the first one that the schema's `order` puts after it."""
    later = order[order.index(tag) + 1 :]
    child = add(parent, tag, **attributes)
    for sibling in parent:
        if local_name(sibling) in later:
            sibling.addprevious(child)
            break
    return child


def ensure(parent: Element, tag: str, order: tuple[str, ...]) -> Element:
    found = parent.find("{*}" + tag)
    return add_in_order(parent, tag, order) if found is None else found


def recount(element: Element) -> None:
    element.set("count", str(len(element)))


def is_true(value: str | None) -> bool:
    return value in ("1", "true")


def integer(text: str | None, what: str) -> int:
    try:
        return int(text or "")
    except ValueError:
        raise Damaged(f"{what} is {text!r:.40}, not a whole number") from None


def next_id(elements: Iterable[Element], attribute: str, first: int) -> str:
    """A number, from `first` on, that none of the elements has as this attribute."""
    taken = {element.get(attribute) for element in elements}
    return next(str(number) for number in count(first) if str(number) not in taken)


def decode(text: str) -> str:
    """Undo `_x000D_`, the escape for characters that XML cannot hold."""
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def encode(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def escape(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace("\r", "&#13;")


def to_content(text: str) -> str:
    """Any text, as it stands between two tags."""
    return escape(encode(text)) if _SPECIAL.search(text) else text


def inline_string(text: str) -> str:
    return f'<is><t xml:space="preserve">{to_content(text)}</t></is>'


def from_content(content: str) -> str:
    """The text that stands between two tags, as an XML parser and then `decode` would give it."""
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    return decode(_ENTITY.sub(_character, content) if "&" in content else content)


def _character(entity: re.Match[str]) -> str:
    name, decimal, hexadecimal = entity.groups()
    if name:
        return _ENTITIES[name]
    return chr(min(int(decimal) if decimal else int(hexadecimal, 16), 0x10FFFF))


def string_item(item: Element) -> str:
    """The text of a shared or inline string: its runs, without the phonetic guide."""
    if len(item) == 1 and item[0].tag.endswith("}t"):
        return decode(item[0].text or "")
    runs = (t for t in item.iter("{*}t") if next(t.iterancestors("{*}rPh"), None) is None)
    return "".join(decode(run.text or "") for run in runs)
