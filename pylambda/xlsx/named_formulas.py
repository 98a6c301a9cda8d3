"""A workbook's named formulas, read without its cells."""

import base64
import json
from typing import NamedTuple

from pylambda.exceptions import PylambdaError
from pylambda.xlsx.manifest import Manifest, StoredName
from pylambda.xlsx.package import File, Package


class NamedFormulas(NamedTuple):
    names: list[StoredName]  # without Excel's own, such as print areas
    modules: dict[str, str]  # the source text that the Advanced Formula Environment kept, by module


def read_named_formulas(file: File) -> NamedFormulas:
    manifest = Manifest(Package.open(file))
    names = [name for name in manifest.names() if not name.is_internal]
    modules: dict[str, str] = {}
    for link in manifest.package.relationships(manifest.part):
        if link.kind == "customXml":
            modules |= _modules(manifest.package, link.part)
    return NamedFormulas(names, modules)


def _modules(package: Package, part: str) -> dict[str, str]:
    # The format is undocumented and the names are the authority, so what does not fit is skipped.
    try:
        root = package.xml(part)
        if not root.tag.endswith("}AFEJSONBlob"):
            return {}
        project = json.loads(base64.b64decode(root.text or "").decode("utf-16-le").lstrip("\ufeff"))
        return {
            file["path"].rpartition("/")[2]: file["text"]
            for file in project["files"]
            if isinstance(file["text"], str)
        }
    except PylambdaError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return {}
