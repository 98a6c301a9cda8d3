"""Formulas as files hold them: ordinary, array, shared, and those that we cannot compute."""

import pytest

from pylambda import PylambdaError
from pylambda.syntax import parse, to_typed
from pylambda.values.context import TableArea
from pylambda.workbook import DefinedName, Entry
from pylambda.workbook.intersection import needs_array, with_intersections
from tests.workbook.building import column, count_evaluations, loaded, model_of, shown

NAMES = {"Prices": "=$A$1:$A$3", "Rate": "=$B$1", "Steps": "={1,2}", "Half": "=LAMBDA(x,x/2)"}


@pytest.mark.parametrize(
    "dynamic",
    [
        "A1+Rate",
        "@A1:A3*2",
        "@Prices+1",
        "SUM(Prices)",
        "SUM(@A1:A3*2)",
        "SUM(LEN(@A:A))",
        'SUM(LEN({"a","bb"}))',
        "SUM(COUNTIF(A:A,Steps))",
        "SUMPRODUCT(LEN(A1:A3)*(B1:B3>0))",
        "SUMPRODUCT(IF(@A1:A3>0,1,0))",
        "SUMPRODUCT(ROW(A1:A3))",
        "COVARIANCE.S(LN(A1:A3),B1:B3*2)",
        "SUM(@ROW(A1:A3))",
        "SUM(IF(A1,B1:B3,C1:C3))",
        "IF(A1,@B1:B3,0)",
        "VLOOKUP(@A:A,B:C,2,0)",
        "MATCH(1,(@A1:A3=2)*1,0)",
        "MAX(INDEX((A1:A3=2)*B1:B3,0))",
        "LOOKUP(2,1/(A1:A3>0),B1:B3)",
        "SUM(OFFSET(A1,0,0,3))",
        "@OFFSET(A1,0,0,3)+1",
        "SUM(A1:INDEX(A:A,3))",
        "@A1#",
        "@Steps",
        "@MMULT(A1:B2,A1:B2*2)",
        "@Half(A1:A3*2)",
        "@LET(x,A1:A3*2,SUM(x))",
        "SUM(FILTER(A1:A3,B1:B3>0))",
    ],
)
def test_where_an_ordinary_formula_intersects(dynamic):
    model = model_of({}, NAMES)
    stored = parse(dynamic.replace("@", ""))
    assert to_typed(with_intersections(stored, model, model.sheets()[0])) == dynamic
    assert needs_array(stored, model, model.sheets()[0]) == ("@" in dynamic or "FILTER" in dynamic)


@pytest.mark.parametrize("formula", ["SUM(Half(A1:A3))", "SUM(LET(x,A1:A3,x*2))", "COUNT(A1#)"])
def test_modern_formulas_are_stored_as_dynamic_ones(formula):
    model = model_of({}, NAMES)
    assert needs_array(parse(formula), model, model.sheets()[0])


def test_intersection_takes_the_cell_in_line():
    formulas = {f"C{row}": "$A$1:$A$30*2" for row in range(1, 32)} | {"B40": "A1:C1", "D1": "{4,5}"}
    model = loaded({"A1": [[n, -n] for n in range(1, 31)]}, formulas)
    assert column(model, "C29:C31") == [58, 60, "#VALUE!"]
    assert (model.value("B40"), shown(model, "D1:E1")) == (-1, [[4, None]])
    assert model.formula("C2") == "=@$A$1:$A$30*2"


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("7", [[7, 7], [7, 7], [7, 7]]),
        ("{1,2,3}", [[1, 2], [1, 2], [1, 2]]),
        ("{1;2}", [[1, 1], [2, 2], ["#N/A", "#N/A"]]),
        ("SEQUENCE(9,9)", [[1, 2], [10, 11], [19, 20]]),
        ("ROW()*10+COLUMN()", [[22, 23], [32, 33], [42, 43]]),
    ],
)
def test_an_array_formula_fills_exactly_its_area(formula, expected):
    model = loaded({}, {"B2": (formula, Entry.ARRAY, "B2:C4")})
    assert shown(model, "B2:D5") == [[*row, None] for row in [*expected, [None, None]]]


def test_part_of_an_array_formula_cannot_be_changed():
    model = loaded({}, {"A1": ("{1;2}", Entry.ARRAY, "A1:A2")})
    assert model.formula("A2") == "{={1;2}}"
    with pytest.raises(PylambdaError, match="part of the array formula in A1:A2"):
        model.set_value("A2", 5)
    model.set_value("A1", 5)
    assert column(model, "A1:A2") == [5, None]


def test_a_stored_formula_is_shown_as_it_was_typed():
    model = loaded({}, {f"B{n}": f"_xlfn.IFNA( INDEX(D:D, A{n}),\n 0 )" for n in (1, 2)})
    assert model.formula("B2") == "=IFNA( INDEX(D:D, A2),\n 0 )"


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Grow( _xlfn.ANCHORARRAY(D1), _xlfn.ANCHORARRAY('A b'!E1) )", "Grow( D1#, 'A b'!E1# )"),
        ("1 + _xlfn.SINGLE(INDEX(D:D, (1))) ", "1 + @INDEX(D:D, (1)) "),
        ("SUM( _xlfn._TRO_ALL(D1:D9), _xlfn._TRO_LEADING(D:D) )", "SUM( D1.:.D9, D.:D )"),
        ("0.00001*{-0.000002}", "0.00001*{-0.000002}"),
        ("SUM(Sales[], Sales[Net], Sales[[#This Row],[Net]])", "SUM(Sales, [Net], [@Net])"),
        ("Other[[#This Row],[Net]]", "Other[@Net]"),
    ],
)
def test_the_formula_bar_keeps_spaces_and_numerals(stored, typed):
    table = TableArea("Sales", None, 1, 1, 3, ("Net",))
    model = loaded({}, {"A2": (stored, Entry.DYNAMIC, "A2")}, tables=[table])
    assert model.formula("A2") == f"={typed}"


@pytest.mark.parametrize("formula", ["LET(x, 1, x)", "-(LET(x,1,x))", "Sales[[#Totals],[Net]]+1"])
def test_an_ordinary_formula_shows_no_needless_intersection(formula):
    assert loaded({}, {"A1": formula}).formula("A1") == f"={formula}"


@pytest.mark.parametrize(
    ("area", "message"),
    [("A1:B2", "covers another formula"), ("A1:XFD1048576", "limit"), ("A2:A3", "cannot fill")],
)
def test_an_impossible_array_is_refused(area, message):
    with pytest.raises(PylambdaError, match=message):
        loaded({}, {"A1": ("1", Entry.ARRAY, area), "B2": "2"})


def test_a_shared_formula_moves_in_both_directions():
    model = loaded({"A1": [[1, 2], [3, 4]]}, {})
    sheet = model.sheets()[0]
    shared = sheet.load_formula(1, 4, "A1*$A$2", Entry.ORDINARY)
    for cell in (1, 5), (2, 4), (2, 5):
        sheet.load_shared(*cell, shared)
    model.finish_loading()
    assert (shown(model, "D1:E2"), model.formula("E2")) == ([[3, 6], [9, 12]], "=B2*$A$2")
    model.set_value("B2", 10)
    assert model.value("E2") == 30


def test_saved_values_stand_until_an_edit_reaches_them():
    formulas = {"B1": "A1+1", "B2": "A2+1", "B3": "B2*2", "B4": 'INDIRECT("A1")'}
    model = loaded({"A1": [[1, -1], [2, -2], [None, None], [None, -4]]}, formulas)
    assert column(model, "B1:B4")[:3] == [-1, -2, -4]
    model.set_value("A1", 5)
    assert column(model, "B1:B4") == [6, -2, -4, 5]
    model.recalculate()
    assert column(model, "B1:B4") == [6, 3, 6, 5]
    changed = model.sheets()[0].changed_cells()
    assert list(zip(*changed)) == [(1, 1, 5), (1, 2, 6), (2, 2, 3), (3, 2, 6), (4, 2, 5)]


def test_opening_computes_nothing():
    model = loaded({"A1": 2, "B1": 4}, {"B1": "A1*2"})
    calls = count_evaluations(model)
    assert (model.value("B1"), calls) == (4, [])


@pytest.mark.parametrize(
    "formula",
    [
        "[1]Prices!A1",
        "IFERROR([1]Prices!A1,0)",
        "_xll.Quote(C1)",
        "MyMacro(C1)",
        'CUBEVALUE("sales")',
        "Broken+1",
        "1+(",
    ],
)
def test_what_we_cannot_compute_keeps_its_saved_value(formula):
    names = [DefinedName("Broken", None, text="1+(")]
    model = loaded({"A1": 42, "B1": -1}, {"A1": formula, "B1": "A1+C1"}, stale=True, names=names)
    model.set_value("C1", 1)
    assert shown(model, "A1:B1") == [[42, 43]]
    assert [(p.kind, p.cell) for p in model.problems()] == [("unsupported", "Sheet1!A1")]
    model.set_formula("A1", "=2")
    assert (model.value("B1"), model.problems()) == (3, [])


def test_saved_values_stand_in_runs_spills_and_data_tables():
    formulas = {f"A{row}": f"[1]Data!A{row}" for row in range(1, 41)}
    formulas |= {"B1": ("[1]Data!A1:A2", Entry.DYNAMIC, "B1:B2"), "E1": "SUM(A:C)"}
    formulas |= {"C1": ("", Entry.DATA_TABLE, "C1:C2")}
    values = {"A1": [[n] for n in range(40)], "B1": [[1, 10], [2, 20]]}
    model = loaded(values, formulas, stale=True)
    assert model.value("E1") == 780 + 33
    assert len(model.problems()) == 42


def test_a_branch_not_taken_is_no_problem():
    model = loaded({"A1": 42}, {"A1": "IF(TRUE,1,[1]Data!A1)"}, stale=True)
    assert (model.value("A1"), model.problems()) == (1, [])


def test_the_last_subtraction_is_snapped_under_an_implied_intersection():
    model = loaded({"A1": 0.3}, {"B1": "Tenth*3-A1", "B2": "(Tenth*3-A1)"}, stale=True)
    model.define("Tenth", "=1/10")
    assert (model.value("B1"), model.value("B2")) == (0, 0.1 * 3 - 0.3)
