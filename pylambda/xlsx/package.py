"""The zip container: parts, their content types and the relationships between them."""

import io
import os
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import BinaryIO, Final, NamedTuple
from urllib.parse import unquote

from pylambda.exceptions import PylambdaError
from pylambda.xlsx import markup
from pylambda.xlsx.markup import Damaged, Element

type File = str | os.PathLike[str] | BinaryIO

MAX_UNPACKED_BYTES: Final = 1 << 30
CONTENT_TYPES: Final = "[Content_Types].xml"

_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
_SAVE_AS = "open it in Excel or LibreOffice and save it as .xlsx"


class Relationship(NamedTuple):
    id: str
    kind: str  # the last word of its type, which is the same in strict files
    part: str


class Package:
    """Parts by name, ignoring case. A part is unpacked only when it is read."""

    def __init__(self, label: str, archive: zipfile.ZipFile | None = None) -> None:
        self.label = label
        self._archive = archive
        entries = archive.infolist() if archive else []
        self._parts: dict[str, tuple[str, bytes | zipfile.ZipInfo]] = {
            name.lower(): (name, entry)
            for entry in entries
            if (name := entry.filename.replace("\\", "/")) and not name.endswith("/")
        }
        self.changed: set[str] = set()

    @classmethod
    def open(cls, file: File) -> Package:
        label, data = _contents(file)
        if data.startswith(_COMPOUND_FILE):
            if "EncryptedPackage".encode("utf-16-le") in data:
                raise PylambdaError(f"{label} is encrypted: save a copy without the password")
            raise PylambdaError(f"{label} is in the old .xls format: {_SAVE_AS}")
        try:
            archive = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_FAULTS:
            what = "is damaged: it is not a whole zip archive"
            if not data.startswith(b"PK"):
                what = "is not an .xlsx workbook" if data else "is empty"
            raise PylambdaError(f"{label} {what}") from None
        size = sum(entry.file_size for entry in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise PylambdaError(
                f"{label} unpacks to {size >> 20:,} MiB, "
                f"over the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB"
            )
        package = cls(label, archive)
        if "xl/workbook.bin" in package:
            raise PylambdaError(f"{label} is a binary .xlsb workbook: {_SAVE_AS}")
        if "content.xml" in package and CONTENT_TYPES not in package:
            raise PylambdaError(f"{label} is an OpenDocument (.ods) file: {_SAVE_AS}")
        return package

    def copy(self) -> Package:
        package = Package(self.label)
        package._archive, package._parts = self._archive, dict(self._parts)
        package.changed = set(self.changed)
        return package

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._parts.values())

    @contextmanager
    def reading(self, part: str) -> Iterator[None]:
        """Name this file and part in any fault that is found meanwhile."""
        try:
            yield
        except Damaged as fault:
            raise PylambdaError(f"{self.label} is damaged: {part}: {fault}") from None

    def read(self, part: str) -> bytes:
        with self.reading(part):
            if part not in self:
                raise Damaged("the part is missing")
            content = self._parts[part.lower()][1]
            if isinstance(content, bytes):
                return content
            assert self._archive is not None
            if content.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Damaged("it is compressed in a way that workbooks do not use")
            try:
                with self._archive.open(content) as stream:
                    # Asking for the declared size bounds memory even if that size is false.
                    return stream.read(content.file_size + 1)
            except _ZIP_FAULTS as error:
                raise Damaged(f"it cannot be unpacked ({error})") from None

    def xml(self, part: str) -> Element:
        with self.reading(part):
            return markup.parse(self.read(part))

    def write(self, part: str, content: bytes | Element) -> None:
        name = self._parts.get(part.lower(), (part,))[0]
        data = content if isinstance(content, bytes) else markup.serialise(content)
        self._parts[part.lower()] = name, data
        self.changed.add(name)

    def relationships(self, owner: str) -> list[Relationship]:
        """Those from `owner` to other parts. The package itself is the owner ""."""
        if _links_part(owner) not in self:
            return []
        return [
            Relationship(link.get("Id", ""), link.get("Type", "").rpartition("/")[2], part)
            for link in self.xml(_links_part(owner))
            if (part := self._target(owner, link))
        ]

    def related(self, owner: str, kind: str) -> str | None:
        """The first part of this kind that `owner` points to."""
        links = self.relationships(owner)
        return next((link.part for link in links if link.kind == kind and link.part in self), None)

    def _target(self, owner: str, link: Element) -> str | None:
        target = link.get("Target")
        if not target or target[0] == "#" or link.get("TargetMode") == "External":
            return None
        part = posixpath.normpath(posixpath.join("/", posixpath.dirname(owner), target)).lstrip("/")
        return part if part in self else unquote(part)

    def content_types(self) -> dict[str, str | None]:
        """The type of each part."""
        types = self.xml(CONTENT_TYPES)
        known = {
            (entry.get("PartName") or entry.get("Extension", "")).lower(): entry.get("ContentType")
            for entry in types
        }
        return {
            name: known.get(f"/{key}") or known.get(key.rpartition(".")[2])
            for key, (name, _) in self._parts.items()
            if name != CONTENT_TYPES
        }

    def unused_name(self, pattern: str) -> str:
        """`pattern` with the first number that makes it new."""
        return next(name for n in count(1) if (name := pattern.format(n)) not in self)

    def add(self, part: str, content: bytes, content_type: str, owner: str, link_type: str) -> str:
        """Add a part with its content type, and give the id of the relationship from `owner`."""
        self._forget(part, owner)
        self.write(part, content)
        types = self.xml(CONTENT_TYPES)
        markup.add(types, "Override", PartName=f"/{part}", ContentType=content_type)
        self.write(CONTENT_TYPES, types)
        if _links_part(owner) in self:
            links = self.xml(_links_part(owner))
        else:
            links = markup.parse(f'<Relationships xmlns="{_PACKAGE}/relationships"/>')
        taken = {link.get("Id") for link in links}
        link_id = next(name for n in count(1) if (name := f"rId{n}") not in taken)
        target = posixpath.relpath(f"/{part}", f"/{posixpath.dirname(owner)}")
        markup.add(links, "Relationship", Id=link_id, Type=link_type, Target=target)
        self.write(_links_part(owner), links)
        return link_id

    def remove(self, part: str, owner: str) -> None:
        self._forget(part, owner)
        self._parts.pop(part.lower(), None)
        self.changed.discard(part)

    def _forget(self, part: str, owner: str) -> None:
        """Drop the content type of `part`, and the relationships from `owner` to it."""
        for listing in (CONTENT_TYPES, _links_part(owner)):
            if listing in self:
                root = self.xml(listing)
                for entry in list(root):
                    named = entry.get("PartName", "")[1:] or self._target(owner, entry) or ""
                    if named.lower() == part.lower():
                        root.remove(entry)
                        self.write(listing, root)

    def pack(self, stream: BinaryIO, level: int = 3) -> None:
        """Write the archive. Equal parts give equal bytes, whenever and wherever it is made."""
        with zipfile.ZipFile(stream, "w") as archive:
            for name in self:
                entry = zipfile.ZipInfo(name)
                entry.create_system = 0
                archive.writestr(entry, self.read(name), zipfile.ZIP_DEFLATED, compresslevel=level)


def empty_package(label: str) -> Package:
    package = Package(label)
    types = markup.parse(f'<Types xmlns="{_PACKAGE}/content-types"/>')
    links = "application/vnd.openxmlformats-package.relationships+xml"
    markup.add(types, "Default", Extension="rels", ContentType=links)
    markup.add(types, "Default", Extension="xml", ContentType="application/xml")
    package.write(CONTENT_TYPES, types)
    return package


def check_binary(file: object, method: str) -> None:
    if not hasattr(file, method) or isinstance(file, io.TextIOBase):
        raise PylambdaError(f"expected a path or a binary file, not {type(file).__name__}")


def _links_part(owner: str) -> str:
    folder, name = posixpath.split(owner)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _contents(file: File) -> tuple[str, bytes]:
    if not isinstance(file, str | os.PathLike):
        check_binary(file, "read")
        if file.seekable():
            file.seek(0)
        return str(getattr(file, "name", "the workbook")), file.read()
    label = os.fspath(file)
    try:
        if os.path.getsize(file) > MAX_UNPACKED_BYTES:
            raise PylambdaError(f"{label} is over the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB")
        with open(file, "rb") as stream:
            return label, stream.read()
    except OSError as error:
        raise PylambdaError(f"cannot read {label}: {error.strerror}") from None
