"""Formula text as a stream of tokens."""

import re
from typing import Final

from pylambda.exceptions import FormulaSyntaxError
from pylambda.syntax.addresses import COLUMN, NAME, NAME_CHARACTER, ROW
from pylambda.syntax.limits import MAX_TEXT_LENGTH
from pylambda.syntax.nodes import Source, Span

# A token's kind is one of these, or the text of an operator or a bracket.
NAME_TOKEN: Final = "name"
CELL: Final = "cell"
LINES: Final = "lines"  # whole columns or rows
SHEET: Final = "sheet"
TABLE: Final = "table"
NUMBER: Final = "number"
TEXT: Final = "text"
ERROR: Final = "error"
END: Final = "end"
STRAY: Final = "stray"

ERROR_CODES = (
    *("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A", "#SPILL!", "#CALC!"),
    *("#GETTING_DATA", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!"),
    *("#EXTERNAL!", "#TIMEOUT!"),
)

COMMENT = r"//[^\r\n]*|/\*(?s:.*?)\*/"
GAP = rf"\s*+(?:(?>{COMMENT})\s*+)*+"
STRING = r'"[^"]*+(?:""[^"]*+)*+"'
QUOTED_SHEET = r"'[^'\n]*+(?:''[^'\n]*+)*+'!"
IN_BRACKETS = r"[^\[\]']++|'(?s:.)"
BRACKETS = rf"\[(?:{IN_BRACKETS}|\[(?:{IN_BRACKETS})*+\])*+\]"
_COLON = r"\.?:\.?"
_REFERENCE_END = rf"(?:(?=\.:)|(?!{NAME_CHARACTER}|\[))"
# `A1:Data!B2` is a range, and `Jan:Dec!B2` a run of sheets.
_PLAIN_SHEET = (
    rf"(?:\[[^\[\]']++\])?(?:(?![A-Za-z]{{1,3}}[0-9]+:|_xl){NAME_CHARACTER}++:)?{NAME_CHARACTER}*+!"
)
_DELETED_SHEET = r"#REF!(?:#REF!|[$A-Z0-9]++(?::[$A-Z0-9]++(?![\w.(!]))?)"
_TOKEN = re.compile(
    rf"""({GAP})(?:
      (?P<mark>[-+*^&(),;%{{}}@]|=>?|<[=>]?|>=?|{_COLON}|/(?!\*))
    | (?P<text>{STRING})
    | (?P<sheet>{QUOTED_SHEET}|{_PLAIN_SHEET})
    | (?P<cell>{COLUMN}{ROW}{_REFERENCE_END})
    | (?P<lines>(?:{COLUMN}{_COLON}{COLUMN}|{ROW}{_COLON}{ROW}){_REFERENCE_END}(?![($!]))
    | (?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[Ee][-+]?[0-9]++)?)
    | (?=[^\[\d])(?P<name>{NAME}(?<!\.(?=:)))(?P<columns>{BRACKETS})?
    | (?P<table>{BRACKETS})
    | (?P<error>(?i:{_DELETED_SHEET.replace("#", "[#]")}|{"|".join(map(re.escape, ERROR_CODES))}))
    | (?P<spill>[#])
    | (?P<end>\Z)
    | (?P<stray>/\*|.)
    )""",
    re.VERBOSE,
)
_KINDS = {
    number: {"mark": "", "spill": "", "columns": TABLE}.get(name, name)
    for name, number in _TOKEN.groupindex.items()
}
_GAP = re.compile(GAP)
_UNFINISHED = {
    '"': 'this text has no closing "',
    "/*": "this comment has no closing */",
    "[": "this [ has no closing ]",
    "'": "text goes in double quotes; single quotes are for a sheet's name, as in 'My data'!A1",
    "$": "expected a cell address between $A$1 and $XFD$1048576",
    **dict.fromkeys("“”„‘’", 'text goes in straight double quotes ("), not curly ones'),
}


class Scanner:
    """Stands on one token of `source`: its `kind`, and its `token` text from `start` to `end`.

    `text`, if given, is read in place of the source's own text, offset for offset.
    """

    def __init__(self, source: Source, text: str | None = None, start: int = 0) -> None:
        self.source = source
        self.text = source.text if text is None else text
        if len(self.text) > MAX_TEXT_LENGTH:
            message = f"the text is longer than the limit of {MAX_TEXT_LENGTH:,} characters"
            raise FormulaSyntaxError(message, source.path)
        self.kind = self.token = ""
        self.start = self.end = self.previous_end = start
        self.advance()

    def advance(self) -> None:
        self.previous_end = self.end
        match = _TOKEN.match(self.text, self.end)
        assert match and match.lastindex  # any character is at least a stray one
        self.start = start = match.end(1)
        self.end = end = match.end()
        self.token = token = self.text[start:end]
        self.kind = _KINDS[match.lastindex] or token

    def seek(self, offset: int) -> None:
        self.end = offset
        self.advance()

    def ahead(self) -> Scanner:
        """Another scanner, on the next token."""
        return Scanner(self.source, self.text, self.end)

    def followed_by(self, mark: str) -> bool:
        """Whether the token after this one starts with `mark`."""
        gap = _GAP.match(self.text, self.end)
        return gap is not None and self.text.startswith(mark, gap.end())

    def span_from(self, start: int) -> Span:
        """From `start` to the end of the last token that was passed."""
        return tuple.__new__(Span, (self.source, start, self.previous_end))

    def take(self) -> Span:
        """Pass this token, and say where it stood."""
        span = tuple.__new__(Span, (self.source, self.start, self.end))
        self.advance()
        return span

    def here(self) -> Span:
        if self.kind == END:
            return Span(self.source, self.previous_end, self.previous_end)
        return Span(self.source, self.start, self.end)

    def expected(self, wanted: str) -> FormulaSyntaxError:
        """The error for finding this token in place of `wanted`."""
        span = self.here()
        if self.kind == STRAY and self.token in _UNFINISHED:
            return span.error(_UNFINISHED[self.token])
        shown = span.text if len(span.text) <= 30 else span.text[:27] + "..."
        found = "the end of the text" if self.kind == END else repr(shown)
        return span.error(f"expected {wanted}, found {found}")
