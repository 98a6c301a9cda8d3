r"""REGEXREPLACE's replacement text, in PCRE2's extended syntax: `$1`, `\U$1`, `${1:+yes:no}`."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Final

from pylambda.functions.text.forms import check_length
from pylambda.values.errors import VALUE, Fault

_CHOICE: Final = r"(?:\\.|\$\{\w+\}|[^\\}%s])*+"
_PIECE: Final = (
    r"(?s)\$(?P<bare>\d+|[A-Za-z_]\w*|&)|\\(?P<digit>[1-9])|\$\{(?P<braced>\w+)"
    rf"(?::-(?P<default>{_CHOICE % ''})"
    rf"|:\+(?P<yes>{_CHOICE % ':'})(?::(?P<no>{_CHOICE % ''}))?)?\}}"
    r"|\\.|\$\$|(?P<stray>[$\\])|[^$\\]+"
)
_ESCAPES: Final = {"$$": "$", r"\n": "\n", r"\r": "\r", r"\t": "\t"}
_CASES: Final = {r"\U": str.upper, r"\L": str.lower, r"\E": str}
_FIRST_LETTER_CASES: Final = {r"\u": str.upper, r"\l": str.lower}


def simple_replacement(replacement: str, groups: int) -> str | Callable[[Any], str] | None:
    """What `re.sub` takes for a replacement of plain text and numbered groups; else None."""
    parts = re.split(r"\$([1-9])(?!\d)", replacement)
    literals, numbers = parts[::2], [*map(int, parts[1::2])]
    if any("$" in each or "\\" in each for each in literals) or max(numbers, default=0) > groups:
        return None
    if not numbers:
        return replacement
    parts[::2] = [each.replace("{", "{{").replace("}", "}}") for each in literals]
    parts[1::2] = [f"{{{number - 1}}}" for number in numbers]
    fill = "".join(parts).format
    return lambda match: fill(*match.groups(""))


def expanded(replacement: str, match: Any) -> str:
    if "$" not in replacement and "\\" not in replacement:
        return replacement
    result = ""
    case: Any = str
    first_case: Any = None
    for text, is_escape in _pieces(replacement, match):
        if is_escape and text in _CASES:
            case = _CASES[text]
        elif is_escape and text in _FIRST_LETTER_CASES:
            first_case = _FIRST_LETTER_CASES[text]
        elif text:
            text = case(_ESCAPES.get(text, text[1]) if is_escape else text)
            result += first_case(text[0]) + text[1:] if first_case else text
            first_case = None
            check_length(len(result))
    return result


@lru_cache(maxsize=256)
def _parsed(replacement: str) -> list[re.Match[str]]:
    return [*re.finditer(_PIECE, replacement)]


def _pieces(replacement: str, match: Any) -> Iterator[tuple[str, bool]]:
    """Each text, with groups filled in, and whether it is an escape."""
    for piece in _parsed(replacement):
        if piece["stray"]:
            raise Fault(VALUE, f"the replacement has a stray {piece[0]}")
        name = piece["bare"] or piece["digit"] or piece["braced"]
        if name is None:
            yield piece[0], piece[0][0] in "$\\"
            continue
        try:
            text = match[0 if name == "&" else int(name[:9]) if name.isdecimal() else name]
        except IndexError:
            raise Fault(VALUE, f"the pattern has no group {name}") from None
        if text is None:
            yield from _pieces(piece["default"] or piece["no"] or "", match)
        elif piece["yes"] is None:
            yield text, False
        else:
            yield from _pieces(piece["yes"], match)
