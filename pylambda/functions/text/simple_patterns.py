"""The patterns that Python's `re` may match, which is several times quicker than `regex`.

`re` has no time limit, and differs from PCRE2 outside ASCII. So it gets only ASCII, and only
patterns that repeat no group, on texts too short for their backtracking to take long.
"""

import re
from bisect import bisect_right
from functools import lru_cache
from math import comb
from typing import Final, NamedTuple

_MOST_STEPS: Final = 4_000_000
_LONGEST_TEXT: Final = 2000
_LONGEST_PATTERN: Final = 200

_ESCAPE: Final = r"\\[dDwWsSnrt]|\\[^0-9A-Za-z]"
_MEMBER: Final = rf"[0-9A-Za-z]-[0-9A-Za-z]|{_ESCAPE}|[^][\\-]"
_PIECE: Final = rf"""(?x)
    (?: {_ESCAPE} | \[ \^?+ -? (?:{_MEMBER})++ -? \] | [^][\\(){{}}|^$*+?] )
        (?: (?: (?P<run> [*+] | \{{\d\d?,\d?\d?\}} ) | (?P<optional> \? ) | \{{\d\d?\}} ) \?? )?
    | (?P<choice> \| | \)\? ) | \((?:\?:|\?<?[=!])? | [)^$] | \\b"""
_SET_OPERATORS: Final = ("--", "&&", "||", "~~")


class SimplePattern(NamedTuple):
    compiled: re.Pattern[str]
    longest_text: int

    def suits(self, text: str) -> bool:
        return len(text) <= self.longest_text and text.isascii()


@lru_cache(maxsize=256)
def simple_pattern(pattern: str, ignore_case: bool) -> SimplePattern | None:
    if len(pattern) > _LONGEST_PATTERN or not pattern.isascii():
        return None
    pieces = [*re.finditer(_PIECE, pattern)]
    if "".join([piece[0] for piece in pieces]) != pattern:
        return None
    if any(operator in pattern for operator in _SET_OPERATORS):
        return None
    try:
        compiled = re.compile(pattern, re.ASCII | re.IGNORECASE * ignore_case)
    except re.error:
        return None
    kinds = [piece.lastgroup for piece in pieces]
    runs = kinds.count("run") + 1  # the search for a start is one too
    forks = 2 ** kinds.count("optional") * _ways_to_choose(pattern, kinds.count("choice"))
    lengths = range(_LONGEST_TEXT + 1)
    longest = bisect_right(lengths, _MOST_STEPS, key=lambda n: comb(n + runs, runs) * forks) - 1
    return SimplePattern(compiled, longest)


def _ways_to_choose(pattern: str, choices: int) -> int:
    """Alternatives add up within a group, and multiply from one group to the next."""
    ways: int = min((choices + 1) ** max(pattern.count("("), 1), 2**choices)
    return ways
