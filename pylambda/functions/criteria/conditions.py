"""What a criterion such as `">=5"` or `"a*"` means, and which cells meet it."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, Final, NamedTuple

import numpy as np

from pylambda.functions import wildcards
from pylambda.functions.text.characters import Characters, characters_of
from pylambda.functions.text.fitting import folded, which_fit
from pylambda.functions.text.forms import Declined
from pylambda.values.arrays import Array, Indexes, Mask, Plane, choose
from pylambda.values.comparison import worth_indexing
from pylambda.values.errors import ERROR_NUMBERS, ExcelError
from pylambda.values.pool import Pool
from pylambda.values.scalars import BLANK, LOGICAL, NUMBER, TEXT, Scalar
from pylambda.values.scale import scale_of
from pylambda.values.text_to_number import parse_number

# The tests. ALIKE takes "5" for 5 and "" for a blank; SAME and the others do not.
ALIKE, SAME, BELOW, UP_TO, ABOVE, FROM, NEVER, OTHER, FITS, MISFITS = range(10)

_TESTS: Final = {
    "": ALIKE,
    "=": ALIKE,
    "<>": OTHER,
    "<": BELOW,
    "<=": UP_TO,
    ">": ABOVE,
    ">=": FROM,
}
_SIGN: Final = re.compile("<>|[<>]=?|=?")
# Of up to 15 digits, which `float` reads as Excel does.
_SIGN_AND_DECIMAL: Final = re.compile(
    rf"({_SIGN.pattern})(-?(?:0\.0{{0,20}}\d{{1,15}}|\d{{1,15}}|(?=.{{3,16}}\Z)\d+\.\d+))", re.ASCII
)
_FEW_TEXTS: Final = 200
_HAS_DIGIT: Final = re.compile(r"\d")
_LOGICALS: Final = {"TRUE": True, "FALSE": False}


def parse_criterion(text: str) -> tuple[int, Scalar]:
    """The test and what it compares with."""
    if plain := _SIGN_AND_DECIMAL.fullmatch(text):  # as `">" & x` gives, often in every lane
        return _TESTS[plain[1]], float(plain[2]) + 0.0
    sign = _SIGN.match(text)[0]  # type: ignore[index]
    test, rest = _TESTS[sign], text[len(sign) :]
    if not rest:
        return (SAME if sign == "=" else test if test in (ALIKE, OTHER) else NEVER), None
    if (number := parse_number(rest)) is not None:
        return test, number
    if (upper := rest.upper()) in _LOGICALS:
        return test, _LOGICALS[upper]
    if upper in ERROR_NUMBERS:
        return test, ExcelError(upper)
    if test in (ALIKE, OTHER) and ("*" in rest or "?" in rest):
        return FITS if test == ALIKE else MISFITS, rest
    return test, rest


class Criteria(NamedTuple):
    """An array of criteria, parsed."""

    tests: Indexes
    operands: Array

    def chosen(self, shape: tuple[int, ...], positions: Indexes) -> Criteria:
        """Those at these flat positions of `shape`, as a column."""
        if self.tests.size == 1:
            return Criteria(self.tests.reshape(1, 1), self.operands.rearranged(_as_one))
        at = tuple(axis[:, None] for axis in np.unravel_index(positions, shape))
        return Criteria(np.broadcast_to(self.tests, shape)[at], self.operands.broadcast(shape)[at])

    def forms(self) -> Indexes:
        """A number for each criterion. One `Condition` takes criteria of one form."""
        forms = np.where(self.tests > NEVER, self.tests, np.minimum(self.tests, SAME))
        if self.tests.max() < FITS:
            return forms
        patterns = scale_of(self.operands, False).codes
        return np.where(self.tests >= FITS, forms + 2 * patterns, forms)

    def take_blanks(self) -> Mask:
        """Which of them a blank cell meets."""
        blank = self.operands.where(BLANK)
        met: Mask = np.where(self.tests == OTHER, ~blank, blank & (self.tests != NEVER))
        met |= self.tests == MISFITS
        return met


def _as_one(plane: Plane) -> Plane:
    return plane.reshape(1, 1)


@lru_cache(maxsize=1024)
def _one_text(text: str) -> Criteria:
    test, operand = parse_criterion(text)
    return Criteria(np.full((1, 1), test), Array.of_scalar(operand))


def criteria_of(array: Array | Criteria) -> Criteria:
    if isinstance(array, Criteria):
        return array
    if array.kind == TEXT and array.shape == (1, 1):
        return _one_text(str(array.cell(0)))
    tests = np.broadcast_to(np.intp(ALIKE), array.shape)
    if array.has(BLANK):  # an empty cell asks for 0
        array = choose(array.where(BLANK), Array.of_scalar(0.0), array)
    if not array.has(TEXT):
        return Criteria(tests, array)
    array = array.compact()
    assert array.pool is not None
    texts, numbers = array.pool.cached(_distinct_texts)
    item_tests, item_operands = zip(*map(parse_criterion, texts))
    items, is_text = numbers[array.codes()], array.where(TEXT)
    operands = Array.of_cells(item_operands, (len(item_operands),))[items]
    if array.kind != TEXT:
        operands = choose(is_text, operands, array)
    return Criteria(np.where(is_text, np.take(item_tests, items), tests), operands)


class Condition(NamedTuple):
    """A cell meets a criterion if its key is from `low` to `high` or, if `negated`, is not."""

    keys: Plane  # for the cells, in the shape (*lanes, count)
    low: Plane  # for the criteria, in their shape
    high: Plane
    negated: bool = False

    @property
    def is_equality(self) -> bool:
        return self.low is self.high and not self.negated

    def met(self) -> Mask:
        """In the shape (*criteria, count)."""
        keys = self.keys[..., None, None, :]
        if self.low is self.high:
            inside = keys == self.low[..., None]
        else:
            inside = (keys >= self.low[..., None]) & (keys <= self.high[..., None])
        met: Mask = ~inside if self.negated else inside
        return met


def condition(cells: Array, criteria: Criteria) -> Condition:
    """For criteria of one form."""
    tests, operands = criteria
    first = tests.item(0)
    if first >= FITS:
        yes = np.ones(tests.shape, np.bool_)
        fitting = _fitting(cells, str(operands.cell(0)))
        return Condition(fitting.reshape(*cells.lanes, -1), yes, yes, first == MISFITS)
    if first == ALIKE and cells.pool is not None:
        cells = cells.cached(_alike) or cells
    equality = first in (ALIKE, OTHER)
    if cells.kind == NUMBER:
        keys = cells.data
        at = operands.data
        if operands.kind != NUMBER:
            at = np.where(operands.where(NUMBER), at, np.nan)
        lowest: Any = -np.inf
        highest: Any = np.inf
    else:
        scale = scale_of(cells, not equality and operands.has(TEXT))
        places, equal = scale.locate(operands)
        keys, at = scale.codes, places - 0.5 * ~equal
        if not equality:
            starts = np.array(scale.starts)
            lowest, highest = starts[operands.kinds], starts[operands.kinds + 1] - 1
    keys = keys.reshape(*cells.lanes, -1)
    if equality:
        return Condition(keys, at, at, first == OTHER)
    return Condition(keys, *_bounds(tests, at, lowest, highest))


def _bounds(tests: Indexes, at: Plane, lowest: Any, highest: Any) -> tuple[Plane, Plane]:
    """Inequalities compare within one kind, whose keys run from `lowest` to `highest`."""
    before, after = np.nextafter(at, -np.inf), np.nextafter(at, np.inf)
    lows: Any = (at, at, lowest, lowest, after, at, np.nan)
    highs: Any = (at, at, before, at, highest, highest, np.nan)
    if tests.size == 1:
        return at * 0 + lows[tests.item()], at * 0 + highs[tests.item()]
    return np.choose(tests, lows), np.choose(tests, highs)


def _alike(cells: Array) -> Array | None:
    """The cells with numbers for text that spells them and blanks for "", if there is any such."""
    if not cells.has(TEXT):
        return None
    array = worth_indexing(cells)
    assert array.pool is not None
    readings = array.pool.cached(_readings)
    if readings is None:
        return None
    read = readings[array.codes()]
    changed = array.where(TEXT) & ~read.where(LOGICAL)
    return choose(changed, read, array) if changed.any() else None


def _readings(pool: Pool) -> Array | None:
    """For each item a number, a blank, or FALSE where it stays text. None if all do."""
    texts = pool.texts()
    found = {text: parse_number(text) for text in set(texts) if _HAS_DIGIT.search(text)}
    readings: dict[str, Scalar] = {text: n for text, n in found.items() if n is not None}
    if not readings and "" not in texts:
        return None
    readings[""] = None
    return Array.of_cells([readings.get(text, False) for text in texts], (pool.size,))


def _fitting(cells: Array, pattern: str) -> Mask:
    cells = cells.compact()
    if cells.pool is None:
        return np.zeros(cells.shape, np.bool_)
    fitting: Mask = _fitting_items(cells.pool, pattern)[cells.codes()] & cells.where(TEXT)
    return fitting


def _fitting_items(pool: Pool, pattern: str) -> Mask:
    if pool.size > _FEW_TEXTS and (characters := pool.cached(_folded_items)) is not None:
        with suppress(Declined):
            return which_fit(pattern, characters)
    texts, items = pool.cached(_distinct_texts)
    fits = np.fromiter(map(bool, map(wildcards.matcher(pattern), texts)), np.bool_, len(texts))
    return fits[items]


def _folded_items(pool: Pool) -> Characters | None:
    with suppress(Declined):
        return folded(characters_of(Array(np.arange(pool.size), TEXT, pool)))
    return None


def _distinct_texts(pool: Pool) -> tuple[list[str], Indexes]:
    """The texts without repeats, and each item's place among them."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(pool.texts()))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, pool.texts()), np.intp, pool.size)
