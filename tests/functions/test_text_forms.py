"""Each text, date and information function gives on an array what it gives on each cell."""

import fnmatch
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pylambda.functions import wildcards
from pylambda.functions.registry import find
from pylambda.functions.text import fitting
from pylambda.functions.text.characters import characters_of
from pylambda.functions.text.forms import Declined
from pylambda.values import text_to_number
from pylambda.values.arrays import Array
from pylambda.values.batches import lane
from pylambda.values.coercion import attempt, to_number, to_numbers, to_text, to_texts
from pylambda.values.errors import ExcelError
from pylambda.values.scalars import OMITTED
from tests.functions.test_quicker_forms import body_alone

quickly = settings(max_examples=40, deadline=None, derandomize=True, database=None)

ODD = st.sampled_from([None, True, 7.0, "3", "x", ExcelError("#N/A"), ExcelError("#REF!")])
TEXTS = [
    st.text("abAB ,", max_size=6),
    st.text("0123456789", min_size=1, max_size=3),
    st.text("01.-+ e", max_size=4),
    st.text("aA éßΣ😀\0*?~", max_size=4),
    st.text("ab, ", min_size=1, max_size=9),
    st.text("aZ z@[`{1\t\1é", max_size=6),
    st.text("ab ", max_size=3).map(lambda text: text * 40),
]
POOLS = {
    "t": [*TEXTS, TEXTS[0] | ODD],
    "n": [
        st.integers(1, 5).map(float),
        st.sampled_from([-1, -0.5, 0.0, 0.5, 2.5, 70, 1e300]).map(float),
    ],
    "c": [st.integers(0, 300).map(float), st.sampled_from([0.5, 955.0, 55296.0, 128512.0])],
    "d": [st.floats(0, 70), st.floats(40000, 47000), st.floats(-1e7, 1e7), st.floats(1e9, 1e300)],
    "i": [st.integers(-2, 22).map(float), st.floats(-40000, 40000)],
    "y": [st.floats(-5, 10005)],
    "f": [
        st.sampled_from(["0.00", "#,##0", "000", "yyyy-mm-dd", "ddd", "0%", "0.0;(0.0)", "[", "@"])
    ],
    "e": [st.sampled_from([1.0, -1.0])],
    "a": [ODD],
    "s": [st.sampled_from(["a", "b", " ", ",", "A", "ab", "aa", ", ", "é", "0", ""])],
    "l": [
        st.sampled_from([[" ", ","], ["a", "ab"], ["b", " a"], ["a", "A"]]).map(
            lambda row: Array.of_rows([row])
        )
    ],
    "k": [st.sampled_from([1.0, 2.0, 3.0, -1.0, -2.0, -1.5, 0.5])],
    "m": [st.sampled_from([0.0, 1.0, OMITTED])],
    "o": [st.just(OMITTED)],
}
CALLS = """
    LEN:t LEFT:t LEFT:tn RIGHT:tn MID:tnn FIND:tt FIND:ttn SEARCH:tt SEARCH:ttn EXACT:tt UPPER:t
    LOWER:t PROPER:t TRIM:t SUBSTITUTE:ttt REPLACE:tnnt REPT:tn CODE:t UNICODE:t CHAR:c UNICHAR:c
    VALUE:t TEXT:df TEXT:if TEXTBEFORE:tT TEXTAFTER:tT TEXTAFTER:tTE
    CLEAN:t SUBSTITUTE:tSSE SUBSTITUTE:tSS SUBSTITUTE:tStn FIND:Stn TEXTAFTER:tSi TEXTBEFORE:tSkMMt
    TEXTAFTER:tSkMMa TEXTAFTER:tLkMM TEXTBEFORE:tLOMM
    TEXTBEFORE:tTE REPT:Tn CONCATENATE:tnt
    ISBLANK:a ISNA:a ISERR:a ISNUMBER:a ISEVEN:i ISODD:d N:a T:a ERROR.TYPE:a
    DATE:yii YEAR:d MONTH:d DAY:d EDATE:di EOMONTH:di WEEKDAY:di WEEKNUM:di ISOWEEKNUM:d DAYS:dd
    DAYS360:ddi YEARFRAC:ddi TIME:iii HOUR:d MINUTE:d SECOND:d NETWORKDAYS:dd WORKDAY:di
""".split()  # noqa: SIM905
SIZE = 8


def draw_argument(data, letter, shape):
    """A scalar or an array; always a scalar for a capital letter."""
    cells = data.draw(st.sampled_from(POOLS[letter.lower()]))
    if letter.isupper() or data.draw(st.integers(0, 2)) == 0:
        return data.draw(cells)
    distinct = data.draw(st.sampled_from([2, SIZE]))
    drawn = data.draw(st.lists(cells, min_size=distinct, max_size=distinct))
    array = Array.of_cells(drawn, (distinct,))
    if all(type(cell) is str and "\0" not in cell for cell in drawn) and data.draw(st.booleans()):
        array = Array.of_texts(np.array(drawn))
    return array[(np.arange(np.prod(shape)) % distinct).reshape(shape)]


def call(name, arguments):
    with np.errstate(all="ignore"):
        return find(name).call(list(arguments))


def call_plainly(name, arguments):
    with np.errstate(all="ignore"):
        return body_alone(name).call(list(arguments))


def typed(value):
    cells = value.cells() if isinstance(value, Array) else [value]
    return [(type(cell), cell) for cell in cells]


@pytest.mark.parametrize("signature", CALLS)
@quickly
@given(st.data())
def test_an_array_gives_what_its_cells_give(signature, data):
    name, letters = signature.split(":")
    size = data.draw(st.sampled_from([6 * SIZE, SIZE]))
    arguments = [draw_argument(data, letter, (size, 1)) for letter in letters]
    lifts = [isinstance(each, Array) and each.rows == size for each in arguments]
    count = size if any(lifts) else 1
    rows = zip(*[each.cells() if lift else [each] * count for each, lift in zip(arguments, lifts)])
    rows = list(rows)
    alone = [typed(call(name, row))[0] for row in rows]
    assert typed(call(name, arguments)) == alone
    assert [typed(call_plainly(name, row))[0] for row in rows[:SIZE]] == alone[:SIZE]


@quickly
@given(st.lists(ODD | st.floats(-1e20, 1e20) | TEXTS[1] | TEXTS[2], min_size=1, max_size=6))
def test_a_long_mixed_column_is_converted_as_its_cells_are(cells):
    column = Array.of_cells(cells * 200, (200 * len(cells), 1))
    assert to_texts(column).cells() == [attempt(to_text, cell) for cell in cells] * 200
    assert to_numbers(column).cells() == [attempt(to_number, cell) for cell in cells] * 200


@quickly
@given(st.lists(st.integers(-(10**15), 10**15), max_size=6), st.integers(0, 15), st.integers(0, 5))
def test_many_decimals_are_spelled_as_each_is(wholes, shift, places):
    cells = [whole // 10**shift / 10**places for whole in wholes] + [0.5, -0.0, -10.0, 0.0001]
    column = Array.of_cells(cells * 60, (60 * len(cells), 1))
    assert to_texts(column).cells() == [*map(to_text, cells)] * 60


@settings(quickly, max_examples=1000)
@given(st.lists(st.sampled_from([*"1125  -/:,.$%()eEapx", "PM", "am", "Sept", "may"]), max_size=7))
def test_no_number_is_ruled_out_by_its_letters(pieces):
    text = "".join(pieces)
    got = text_to_number.parse_number(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_to_number, "_likely", lambda: re.compile(r".*\d.*"))
        assert got == text_to_number.parse_number(text)


@pytest.mark.parametrize(("count", "at"), [(20, 7), (500, 0)])
def test_an_error_names_a_text_that_is_not_a_number(count, at):
    texts = Array.of_texts(np.array([[f"k{number}", f"{number}%"] for number in range(count)]))
    numbers = to_numbers(texts)
    assert numbers.cells() == [attempt(to_number, text) for text in texts.cells()]
    assert f'"k{at}"' in numbers.cell(7, 0).why


def assert_same_by_lane(name, arguments):
    batch = call(name, arguments)
    for index in range(4 * SIZE):
        own = [lane(argument, (index,)) for argument in arguments]
        got, alone = lane(batch, (index,)), call_plainly(name, own)
        assert typed(got) == typed(alone) == typed(call(name, own))
        assert getattr(got, "shape", None) == getattr(alone, "shape", None)


@settings(quickly, max_examples=100)
@given(st.data(), st.sampled_from(["", ", "]), st.booleans(), st.integers(1, 3))
def test_a_batch_is_joined_as_each_lane_is(data, delimiter, skip_empty, count):
    texts = [draw_argument(data, "t", (4 * SIZE, 1, 3)) for _ in range(count)]
    assert_same_by_lane("TEXTJOIN", [delimiter, skip_empty, *texts])
    assert_same_by_lane("CONCAT", texts)


@settings(quickly, max_examples=300)
@given(st.data(), st.sampled_from(["S", "OS", "L", "SS", "SOMM", "OLMM", "LSMM", "SLMMA"]))
def test_a_batch_is_split_as_each_lane_is(data, letters):
    text = draw_argument(data, "t", (4 * SIZE, 1, 1))
    text = text.flagged(True) if isinstance(text, Array) else text
    others = [draw_argument(data, letter, ()) for letter in letters]
    assert_same_by_lane("TEXTSPLIT", [text, *others])


@settings(quickly, max_examples=300)
@given(st.text("ab*?", max_size=6), st.text("aB\n", max_size=6))
def test_wildcards_match_as_backtracking_would(pattern, text):
    assert bool(wildcards.matcher(pattern)(text)) == fnmatch.fnmatchcase(text.lower(), pattern)
    found = re.search(pattern.replace("?", ".").replace("*", ".*"), text, re.I | re.S)
    assert wildcards.locate(pattern, text) == (found.start() if found else -1)


@settings(quickly, max_examples=500)
@given(
    st.text("aaB*?", max_size=7),
    st.lists(st.text("aAb\n", max_size=6), min_size=1),
    st.integers(0, 2),
)
def test_wildcards_fit_many_texts_as_they_fit_each(pattern, texts, start):
    characters = fitting.folded(characters_of(Array.of_texts(np.array(texts))))
    with suppress(Declined):
        fits = [bool(wildcards.matcher(pattern)(text)) for text in texts]
        assert fitting.which_fit(pattern, characters).tolist() == fits
        places = [
            wildcards.locate(pattern, text, start) if start <= len(text) else -1 for text in texts
        ]
        assert fitting.locate_in_all(pattern, characters, np.array(start)).tolist() == places
