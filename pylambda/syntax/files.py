"""Reading `.lambda` files: definitions, test cases and their comments."""

import os
import re
from collections.abc import Callable
from pathlib import Path, PurePath

from pylambda.exceptions import FormulaSyntaxError, PylambdaError
from pylambda.syntax.addresses import NAME
from pylambda.syntax.doc_comments import is_doc_comment, parse_doc
from pylambda.syntax.lexer import CELL, END, NAME_TOKEN, Scanner
from pylambda.syntax.limits import MAX_ERRORS, MAX_TEXT_LENGTH
from pylambda.syntax.modules import qualify
from pylambda.syntax.nodes import Node, Source, Span
from pylambda.syntax.parser import Parser
from pylambda.syntax.regional import to_standard
from pylambda.syntax.statements import NO_DOC, Case, Definition, SourceFile, find_comments

_NAME = re.compile(NAME)
_LINE_END = re.compile(r"\r\n?")


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a `.lambda` file, with its line ends and any byte-order mark as they are."""
    try:
        with Path(path).open(encoding="utf-8", newline="") as file:
            return file.read(MAX_TEXT_LENGTH + 1)  # enough for the parser to refuse it
    except UnicodeDecodeError:
        raise PylambdaError(f"{path}: this is not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise PylambdaError(f"{path}: cannot read the file: {error.strerror}") from None


def read_file(
    path: str | os.PathLike[str],
    module: str | bool | None = False,
    *,
    is_builtin: Callable[[str], object] = lambda name: False,
) -> SourceFile:
    """As `parse_file`, for a file on disk."""
    return parse_file(read_text(path), path, module=module, is_builtin=is_builtin)


def parse_file(
    text: str,
    path: str | os.PathLike[str] | None = None,
    *,
    module: str | bool | None = None,
    is_builtin: Callable[[str], object] = lambda name: False,
) -> SourceFile:
    """Every statement of a `.lambda` file. A bad one goes to `errors`, and the rest are read.

    `module` is the name of the module that the file is, or True for the file's own name. There,
    `is_builtin` (given a name in capitals) tells `SUM(x)` from a call of a sibling named `Sum`.
    """
    source = Source(text, None if path is None else os.fspath(path))
    if len(text) <= MAX_TEXT_LENGTH:
        source = source._replace(text=_LINE_END.sub("\n", text.removeprefix("\ufeff")))
    reader = _FileParser(source).read()
    if reader.errors or reader.doubled_ends:
        regional = _FileParser(source, to_standard(source.text)).read()
        # Where both readings do equally well, `;;` decides.
        readings = (regional, reader) if reader.doubled_ends else (reader, regional)
        reader = max(readings, key=_FileParser.score)
    file = reader.result()
    if not module or file.bare:
        return file
    name = _stem(source) if module is True else module
    if not _NAME.fullmatch(name):
        raise PylambdaError(
            f"{path or '<text>'}: a module takes its file's name, "
            f"and {name!r} cannot be part of a name in Excel"
        )
    return qualify(file, name, is_builtin)


def _stem(source: Source) -> str:
    return PurePath(source.path or "").stem


def _at_definition(scanner: Scanner) -> bool:
    return (
        scanner.kind in (NAME_TOKEN, CELL)
        and "$" not in scanner.token
        and scanner.followed_by("=")
        and not scanner.followed_by("=>")
    )


class _FileParser(Parser):
    def __init__(self, source: Source, standard_text: str | None = None) -> None:
        super().__init__(source, standard_text)
        self.comma_decimal = standard_text is not None
        self.definitions: list[Definition] = []
        self.cases: list[Case] = []
        self.errors: list[FormulaSyntaxError] = []
        self.broken_names: list[str] = []
        self.doubled_ends = self.is_bare = False

    def read(self) -> _FileParser:
        while self.kind != END and len(self.errors) < MAX_ERRORS:
            if self.kind == ";":
                self.doubled_ends |= self.text.startswith(";;", self.start)
                self.advance()
                continue
            start = self.start
            name = self.token if _at_definition(self) else None
            try:
                self.statement(name)
            except FormulaSyntaxError as error:
                if name:
                    self.broken_names.append(name)
                message = f"in {name}: {error.message}" if name else error.message
                self.errors.append(FormulaSyntaxError(message, *error.args[1:]))
                self.skip_statement(start)
        return self

    def score(self) -> tuple[int, ...]:
        """How well the text reads with these separators."""
        reached = (self.errors[0].line, self.errors[0].column) if self.errors else ()
        return len(self.definitions) + len(self.cases), -len(self.errors), *reached

    def result(self) -> SourceFile:
        return SourceFile(
            self.source,
            tuple(self.definitions),
            tuple(self.cases),
            tuple(self.errors),
            tuple(self.broken_names),
            self.comma_decimal,
            self.is_bare,
        )

    def expected(self, wanted: str) -> FormulaSyntaxError:
        if self.comma_decimal:
            wanted = wanted.replace("or ';'", "or ';;'").replace("','", "';'")
        return super().expected(wanted)

    def starts_statement(self) -> bool:
        if self.kind == CELL and self.depth > 1:  # inside a call, an intersection is likelier
            return False
        return "\n" in self.text[self.previous_end : self.start] and _at_definition(self)

    def statement(self, name: str | None) -> None:
        start, preamble = self.start, Span(self.source, self.previous_end, self.start)
        if name:
            self.advance()
            self.advance()
            formula = self.formula()
            if self.kind != "=>":
                return self.define(name, formula, preamble)
            self.seek(start)  # `x = 1 => TRUE` is a test
        formula = self.formula()
        if self.kind == "=>":
            self.advance()
            case = Case(formula, self.formula(), self.span_from(start))
            self.require_end()
            self.cases.append(case)
        else:
            self.define(self.name_of_bare_formula(formula), formula, preamble)
            self.is_bare = True

    def require_end(self) -> None:
        if self.kind == ";" or self.kind == END:
            return
        if self.starts_statement():
            end = Span(self.source, self.previous_end, self.previous_end)
            raise end.error(f"expected '{';' * (1 + self.comma_decimal)}' after the formula")
        raise self.expected_end("';'")

    def define(self, name: str, formula: Node, preamble: Span) -> None:
        self.require_end()
        doc = NO_DOC
        if docs := [span for span in find_comments(preamble) if is_doc_comment(span.text)]:
            doc = parse_doc(docs[-1], comma_decimal=self.comma_decimal)
        self.definitions.append(Definition(name, formula, doc, self.span_from(preamble.end)))

    def name_of_bare_formula(self, formula: Node) -> str:
        self.require_end()
        ahead = self.ahead()
        while ahead.kind == ";":
            ahead.advance()
        name = _stem(self.source)
        alone = ahead.kind == END and not (self.definitions or self.cases or self.errors)
        if not alone or not name or name.lower().endswith(".test"):
            raise formula.span.error(
                "expected a definition, 'name = formula;', or a test, 'formula => expected;'"
            )
        if not _NAME.fullmatch(name):
            raise formula.span.error(
                f"a bare formula takes its file's name, but {name!r} is not a name in Excel; "
                "rename the file, or write 'name = formula;'"
            )
        return name

    def skip_statement(self, start: int) -> None:
        """Move from the fault in the statement at `start` to the next statement."""
        fault = max(self.start, start + 1)
        self.seek(start)
        depth = 0
        while self.kind != END:
            kind, past_fault = self.kind, self.end >= fault
            if self.start >= fault and self.text[self.start - 1] == "\n" and _at_definition(self):
                return
            if self.token == "/*":  # never closed, so the rest is comment
                return self.seek(len(self.text))
            depth += (kind in ("(", "{")) - (kind in (")", "}"))
            if kind == "=>":
                depth = 0
            if kind == ";" and past_fault and (depth <= 0 or _at_definition(self.ahead())):
                return
            self.advance()
