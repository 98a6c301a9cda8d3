"""`extract`: a workbook's named formulas as `.lambda` text that exports to the same names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pylambda.authoring.layout import doc_comment, format_source
from pylambda.exceptions import FormulaSyntaxError, PylambdaError
from pylambda.functions.registry import find, prefix_of
from pylambda.syntax import Definition, SourceFile, parse, parse_file, to_typed, transform
from pylambda.syntax.addresses import quote_sheet
from pylambda.syntax.nodes import Name, Node
from pylambda.syntax.statements import is_spelled_hidden
from pylambda.syntax.walk import walk
from pylambda.xlsx.manifest import StoredName
from pylambda.xlsx.named_formulas import read_named_formulas
from pylambda.xlsx.spelling import stored_text

type _Edit = tuple[int, int, str]  # what replaces the text between two offsets


@dataclass
class Extracted:
    files: dict[str, str] = field(default_factory=dict)  # the text of each, by file name
    names: int = 0
    notes: list[str] = field(default_factory=list)


def extract(book: Path) -> Extracted:
    """A file for each AFE module, and one named after the workbook for all other names."""
    stored, modules = read_named_formulas(book)
    extractor = _Extractor(stored)
    for module, text in modules.items():
        if text.strip():
            extractor.add_module(module, text)
    if extractor.pending:
        texts = [extractor.definition_text(name) for name in extractor.pending.values()]
        extractor.add_file(book.stem, ".lambda", format_source("\n".join(texts)))
    return extractor.result


class _Extractor:
    def __init__(self, stored: list[StoredName]) -> None:
        self.result = Extracted(names=len(stored))
        self.pending = {(name.sheet, name.name.upper()): name for name in stored}
        self._defined = {name.name.upper() for name in stored}

    def add_file(self, stem: str, suffix: str, text: str) -> None:
        stem = re.sub(r"[^\w -]", "_", stem)[:100] or "names"
        while (stem + suffix).lower() in map(str.lower, self.result.files):
            stem += "_"
        self.result.files[stem + suffix] = text

    def definition_text(self, name: StoredName) -> str:
        try:
            text = f"{name.name} = {self._typed(parse(name.formula))};\n"
            if [each.name for each in parse_file(text).definitions] != [name.name]:
                raise FormulaSyntaxError("its name cannot stand in a .lambda file")
        except FormulaSyntaxError as error:
            self.result.names -= 1
            self.result.notes.append(f"{name.name} is kept as a comment: {error.message}")
            return _commented(f"{_doc(name)}{name.name} = {name.formula};")
        return _doc(name) + text

    def _typed(self, formula: Node) -> str:
        """As Excel shows it, but with the stored prefix where that alone tells two things apart."""
        typed = to_typed(formula)
        if self._means(parse(typed), formula):
            return typed

        def prefixed(node: Node) -> Node:
            if isinstance(node, Name) and node.role in ("local", "builtin"):
                is_builtin = prefix_of(node.name) is not None
                clashes = node.name.upper() in self._defined or node.name.upper() in locals_
                if is_builtin == (node.role == "local") or (is_builtin and clashes):
                    return replace(node, name=node.prefix + node.name)
            return node

        locals_ = {n.name.upper() for n in walk(formula) if type(n) is Name and n.role == "local"}
        return to_typed(transform(formula, prefixed))

    def _means(self, typed: Node, stored: Node) -> bool:
        """Whether a workbook would store the two alike, but for the case of names."""
        ours, theirs = (stored_text(n, self._defined).split('"') for n in (typed, stored))
        return (
            ours[1::2] == theirs[1::2]
            and "".join(ours[::2]).upper() == "".join(theirs[::2]).upper()
        )

    def add_module(self, module: str, text: str) -> None:
        """The author's text with its names written in full, so that it loads like any other."""
        before, notes = dict(self.pending), len(self.result.notes)
        try:
            file = parse_file(text, f"module {module}", module=module, is_builtin=find)
            if file.errors:
                raise file.errors[0]
            edits = [edit for each in file.definitions for edit in self._edits(each, file)]
            self.add_file(module, ".lambda", format_source(_edited(file.source.text, edits)))
        except PylambdaError as error:
            self.pending = before
            reason = str(error).partition("\n")[0]
            self.result.notes[notes:] = [f"the module {module} is kept as a .txt file: {reason}"]
            self.add_file(module, ".txt", text)

    def _edits(self, definition: Definition, file: SourceFile) -> Iterator[_Edit]:
        span, doc = definition.span, definition.doc
        stored = self.pending.get((None, definition.name.upper()))
        if stored is None or file.bare or not self._agrees(definition, stored):
            why = "has no such name" if stored is None else "stores another formula"
            self.result.notes.append(
                f"{definition.name}: the workbook {why}, so the module's text is kept as a comment"
            )
            start = doc.span.start if doc.span.text else span.start
            yield start, span.end, "\n" + _commented(file.source.text[start : span.end] + ";")
            return
        del self.pending[None, definition.name.upper()]
        is_told = (
            _letters(stored.comment) in _letters(doc.text) and definition.hidden == stored.hidden
        )
        bare = re.split(r"[\s=/]", span.text, maxsplit=1)[0]
        yield (
            span.start,
            span.start + len(bare),
            ("" if is_told else "\n" + _doc(stored)) + stored.name,
        )
        sides = [side for case in doc.examples for side in (case.formula, case.expected)]
        for node in (node for tree in (definition.formula, *sides) for node in walk(tree)):
            if type(node) is Name and node.name.endswith(f".{node.span.text}"):
                yield node.span.start, node.span.end, node.name

    def _agrees(self, definition: Definition, stored: StoredName) -> bool:
        try:
            return self._means(definition.formula, parse(stored.formula))
        except FormulaSyntaxError:
            return False


def _doc(name: StoredName) -> str:
    # A blank line or a leading @ would end the paragraph that goes back to the Name Manager.
    lines = [" ".join(name.comment.split())]
    if name.sheet is not None:
        lines.append(f"@sheet {quote_sheet(name.sheet)}")
    if name.hidden != is_spelled_hidden(name.name):
        lines.append("@hidden" if name.hidden else "@visible")
    return doc_comment("\n".join(lines))


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text)


def _commented(text: str) -> str:
    return "".join(f"// {line}".rstrip() + "\n" for line in text.splitlines())


def _edited(text: str, edits: Iterable[_Edit]) -> str:
    pieces, done = [], 0
    for start, end, replacement in sorted(edits):
        pieces += [text[done:start], replacement]
        done = end
    return "".join(pieces) + text[done:]
