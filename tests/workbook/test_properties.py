"""Quick ways of recalculating give what the plain way does."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pylambda import ExcelError
from pylambda.engine import switches
from pylambda.syntax import parse, shift, to_typed
from pylambda.workbook import Model
from pylambda.workbook.areas import AreaIndex, overlap
from pylambda.workbook.stencils import Stencil
from tests.support import assert_same

SEEDED = settings(max_examples=150, derandomize=True, deadline=None)
LETTERS = "ABCDE"
FIRST, LAST = 4, 20  # the rows that are written to
EVERYTHING = "A1:E30"

values = st.sampled_from([0, 1, 2, 3, -1, 0.1, 0.2, -0.3, 1e308, None, "7", "x", True])
values |= st.just(ExcelError("#N/A")) | st.integers(1, 9)

SCALARS = [
    "{a}+{b}",
    "{a}-{b}",
    "{a}*0.5-{b}/{c}",
    "{a}",
    "IF({a}>1,{b},{c}+1)",
    "IFERROR({a}/{b},{c})",
    "MAX({a},{b})",
    "SUM({a},{b})",
    "N({a})+ROW()",
    'LEFT({a}&"-"&{b},9)',
    "ISBLANK({a})+{b}",
    "LET(x,{a},x+SUM(x,{b}))",
    "Twice({a})+Rate",
    "Left+1",
    "SUM({window})",
    "COUNT({window})+{a}",
    "{running}({growing})",
    "{running}({growing})-{a}",
    "COUNTIF({growing},{a})",
    "ROWS({growing})+{a}",
    "INDEX($A$1:$E$30,ROW()-1,COLUMN())",
    "OFFSET({a},-1,0)",
    'INDIRECT("A"&ROW()-1)',
    "SUM($A:$A)",
    "IFERROR(SUM({a}#),-1)",
    "+{a}++{b}",
    "+{a}",
    "@LET(x,{a},IF({b}>1,x+1,x))",
    "IF(AND({a}>1,{b}<>2),{c},{a}+1)",
    "SUM({a},{b}>1,-{c})",
    "SUM({a},{{1}}={b})+ROW({c})",
    'IF({a}>1,{running}({growing})+1,"")',
    "SUBTOTAL({number},{growing})",
]
SPILLS = ["SEQUENCE(1+MOD(COUNT({window}),4))", "{window}", "IF({a}>1,SEQUENCE(3),{b})"]


@st.composite
def formulas(draw, row, place, shapes, direction):
    """Mostly it reads columns to its left, or any column in earlier rows, which is no circle."""

    def cell():
        other = draw(st.integers(0, len(LETTERS) - 1))
        back = draw(st.sampled_from([0, 0, 1] if other < place else [1, 1, 1, 2, 3]))
        return f"{LETTERS[other]}{row - back * direction}"

    letter = draw(st.sampled_from(LETTERS[: max(place, 1)] + LETTERS[place]))
    end = row - (letter == LETTERS[place])
    return "=" + draw(st.sampled_from(shapes)).format(
        a=cell(),
        b=cell(),
        c=draw(st.sampled_from(["$A$2", "2", cell()])),
        window=f"{letter}{end - 2}:{letter}{end}",
        growing=f"{draw(st.sampled_from(['A', letter]))}$2:{letter}{end}",
        number=draw(st.sampled_from([1, 3, 7, 9, 104])),
        running=draw(
            st.sampled_from(["SUM", "AVERAGE", "MIN", "MAX", "COUNT", "COUNTA", "PRODUCT"])
        ),
    )


@st.composite
def edits(draw, direction=1):
    place, row = draw(st.integers(0, len(LETTERS) - 1)), draw(st.integers(FIRST, LAST))
    letter = LETTERS[place]
    match draw(st.sampled_from(["value", "value", "formula", "spill", "fill", "name"])):
        case "value":
            return "set_value", f"{letter}{row}", draw(values)
        case "formula":
            return "set_formula", f"{letter}{row}", draw(formulas(row, place, SCALARS, direction))
        case "spill":
            return "set_formula", f"{letter}{row}", draw(formulas(row, place, SPILLS, direction))
        case "fill":
            formula = draw(formulas(row, place, SCALARS, direction))
            return "set_formula", f"{letter}{row}:{letter}{LAST}", formula
    return "define", "Rate", draw(st.sampled_from(["=2", "=$A$5", "=SUM($A$1:$A$9)"]))


@st.composite
def filled_sheets(draw):
    direction = draw(st.sampled_from([1, 1, 1, -1]))
    data = draw(st.lists(values, min_size=LAST, max_size=LAST) | st.just(list(range(LAST))))
    steps = [("set_value", "A1", data), ("set_value", "B1:E3", draw(values))]
    for place in range(1, draw(st.integers(2, len(LETTERS)))):
        formula = draw(formulas(FIRST, place, SCALARS, direction))
        steps.append(("set_formula", f"{LETTERS[place]}{FIRST}:{LETTERS[place]}{LAST}", formula))
    return steps


def built(steps):
    model = Model()
    model.define("Twice", "=LAMBDA(x,2*x)")
    model.define("Rate", "=0.5")
    model.define("Left", "=XFD1")
    for method, *arguments in steps:
        getattr(model, method)(*arguments)
    return model


def assert_as_plain(model, steps):
    with switches.plain():
        plain = built(steps)
    assert bool(model.problems()) == bool(plain.problems())
    if not plain.problems():  # which cells of a tangle of circles are named depends on the order
        assert_same(model.value(EVERYTHING), plain.value(EVERYTHING), 1e-12, steps)


@SEEDED
@given(filled_sheets())
def test_runs_match_cell_by_cell(steps):
    with switches.eager():
        model = built(steps)
    assert_as_plain(model, steps)


@SEEDED
@given(filled_sheets(), st.lists(edits(), min_size=1, max_size=8))
def test_edits_match_a_full_recalculation(start, later):
    with switches.eager():
        model = built(start)
    for method, *arguments in later:
        model.settle()
        getattr(model, method)(*arguments)
    assert_as_plain(model, start + later)


@SEEDED
@given(
    formulas(9, 2, [*SCALARS, '"A1"&{a}%', "'B2 x'!{a}+LOG10(3:$7)", "d7+SUM(d:$E,s4.:.D$9)"], 1),
    st.integers(1, 2000),
    st.integers(1, 5) | st.integers(1, 16_384),
)
def test_a_stencil_spells_the_shifted_tree(formula, row, column):
    shifted = to_typed(shift(parse(formula), row - 9, column - 3))
    text = Stencil(formula, 9, 3).at(row, column)
    assert "#REF!" in shifted if text is None else to_typed(parse(text)) == shifted


corners = st.tuples(*[st.integers(1, 40) | st.integers(1, 16_384)] * 4)
areas = corners.map(lambda c: (min(c[:2]), min(c[2:]), max(c[:2]), max(c[2:])))


@SEEDED
@given(st.lists(areas), areas)
def test_the_area_index_finds_what_a_scan_does(held, wanted):
    index = AreaIndex()
    for number, area in enumerate(held):
        index.add(number, area)
    assert set(index.overlapping(wanted)) == {n for n, a in enumerate(held) if overlap(a, wanted)}
