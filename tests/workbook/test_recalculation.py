"""Order, circles, and how little is computed."""

import numpy as np
import pytest

from pylambda import TimeLimitError
from pylambda.workbook import Iteration, Model
from tests.workbook.building import column, count_evaluations, loaded, model_of, shown

LONG = 100_000


@pytest.mark.parametrize(
    ("start", "cells", "formula", "end"),
    [
        ("A1", f"A2:A{LONG}", "=A1+1", f"A{LONG}"),
        (f"A{LONG}", f"A1:A{LONG - 1}", "=A2+1", "A1"),
    ],
)
def test_a_long_chain_in_either_direction(start, cells, formula, end):
    model = model_of({start: 1, cells: formula})
    assert model.value(end) == LONG
    model.set_value(start, 11)
    assert model.value(end) == LONG + 10


def test_a_chain_that_no_plan_can_foresee_uses_no_recursion():
    model = model_of({"A1:A19999": '=INDIRECT("A"&ROW()+1)+1', "A20000": 1})
    calls = count_evaluations(model)
    assert model.value("A1") == 20_000
    assert len(calls) <= 2 * 20_000


def test_a_chain_of_formulas_that_all_differ():
    model = model_of({f"A{row}": f"=A{row + 1}+{row}" for row in range(1, 3001)})
    assert model.value("A1") == 3000 * 3001 / 2
    model.set_value("A3001", 1)
    assert model.value("A1") == 3000 * 3001 / 2 + 1


def test_needs_that_show_up_one_at_a_time_are_not_retried_each():
    total = '=REDUCE(0,SEQUENCE(300),LAMBDA(sum,n,sum+INDIRECT("B"&n)))'
    model = model_of({"A1": total, "B1:B300": '=INDIRECT("C1")*ROW()', "C1": 2})
    calls = count_evaluations(model)
    assert model.value("A1") == 300 * 301
    assert calls.count((1, 1)) < 10


def test_formulas_set_one_by_one_are_one_batch():
    model = model_of({"A1": list(range(500))})
    for row in np.random.default_rng(1).permutation(500) + 1:
        model.set_formula(f"B{row}", f'=A{row}*2&"A1"')
        model.set_formula(f"C{row}", f"=SUM($A$1:A{row})")
    calls = count_evaluations(model)
    assert (model.value("B500"), model.value("C500")) == ("998A1", 499 * 250)
    assert len(calls) == 2


def test_a_number_that_changes_from_row_to_row_is_no_filled_copy():
    model = model_of({"A1": 5, "A2": 5} | {f"B{row}": f"=A{row}*{row}" for row in (1, 2)})
    assert column(model, "B1:B2") == [5, 10]


def test_formulas_from_a_file_that_were_filled_to_the_right_are_one():
    formulas = {"B1": "A1*2+$A2", "C1": "B1*2+$A2", "D1": "C1*2+$A2", "E1": "C1*2+$A2"}
    model = loaded({"A1": 1, "A2": 3}, formulas | {"B2": "A2*2+$A3", "C2": "A2*2+$A3"}, stale=True)
    assert shown(model, "B1:E2") == [[5, 13, 29, 29], [6, 6, None, None]]
    sheet = model.sheets()[0]
    assert [sheet.formula_at(1, at).count for at in (2, 3, 4, 5)] == [4, 4, 4, 1]
    assert sheet.formula_text(1, 4) == "=C1*2+$A2"


@pytest.mark.parametrize(
    ("formula", "last"),
    [
        ("=+B1+A2", 600),
        ("=N(B1)+A2", 600),
        ("=SUM(B1,A2,C2)", 600),
        ("=@LET(above,B1,IF(A2>1,above+A2,above))", 600),
        ("=IF(AND(A2>1,B1<500),B1+A2,B1)", 500),
        ('=IF(MOD(ROW(),3),"",MAX(B$1:B1)+1)', ""),
        ("=COUNT(B$1:B1)+A2", 302),
        ("=SUBTOTAL(9,A$2:A2)", 600),
    ],
)
def test_a_running_total_is_not_computed_cell_by_cell(formula, last):
    model = model_of({"A2": [2] * 300, "B1": 0, "B2:B301": formula})
    calls = count_evaluations(model)
    assert model.value("B301") == last
    assert len(calls) < 10


def test_a_loan_schedule_is_one_loop():
    model = model_of(
        {
            "A1": [["Opening", "Interest", "Payment", "Closing"]],
            "A2": "=Loan",
            "A3:A361": "=D2",
            "B2:B361": "=A2*Rate/12",
            "C2:C361": "=-MIN(SUM(A2:B2),600)",
            "D2:D361": "=SUM(A2:C2)",
        },
        {"Loan": "=100000", "Rate": "=0.06"},
    )
    calls = count_evaluations(model)
    owed, balances = 100_000, []
    for _ in range(360):
        owed = max(owed * 1.005 - 600, 0)
        balances.append(owed)
    assert column(model, "D2:D361") == pytest.approx(balances)
    assert len(calls) < 30


def test_an_edit_computes_only_its_dependants():
    model = model_of({"A1": list(range(1000)), "B1:B1000": "=A1*2", "C2:C1000": "=B1+B2"})
    model.set_formula("D1", "=SUM(A1:A10)")
    model.settle()
    calls = count_evaluations(model)
    model.set_value("A500", 0)
    assert column(model, "C500:C501") == [996, 1000]
    assert sorted(calls) == [(500, 2), (500, 3), (501, 3)]


def test_computed_references_depend_on_what_they_read():
    model = model_of(
        {
            "A1": [1, 2, 3],
            "Data!C7": 10,
            "B1": '=INDIRECT("Data!C"&7)',
            "B2": "=SUM(OFFSET(A1,1,0,2))",
            "B3": '=SUMIF(A1:A3,">1",D1)',
        }
    )
    assert column(model, "B1:B3") == [10, 5, 0]
    for address in "Data!C7", "A3", "D3":
        model.set_value(address, 20)
        model.settle()
    assert column(model, "B1:B3") == [20, 22, 20]


def test_a_new_name_or_sheet_reaches_only_the_formulas_that_use_it():
    model = model_of({"A1": "=Outer(1)", "A2": "=Later!A1", "A3": "=1+1"})
    model.define("Outer", "=LAMBDA(x,x+Inner)")
    assert column(model, "A1:A3") == ["#NAME?", "#REF!", 2]
    calls = count_evaluations(model)
    model.define("Inner", "=4")
    model.set_value("Later!A1", 7)
    assert column(model, "A1:A3") == [5, 7, 2]
    assert (3, 1) not in calls
    model.remove_name("inner")
    assert column(model, "A1") == ["#NAME?"]


def test_volatile_cells_change_with_each_edit_and_not_with_reading():
    model = model_of({"A1:A50": "=Draw()", "B1": "=A1"}, {"Draw": "=LAMBDA(RAND())"})
    first = column(model, "A1:A50")
    assert len(set(first)) == 50
    assert column(model, "A1:A50") == first
    model.set_value("Z9", 1)
    assert model.value("B1") == model.value("A1") != first[0]


def test_a_circle_names_its_cells_and_can_be_mended():
    model = model_of({"A1": "=Other!B2+1", "Other!B2": "=Sheet1!A1", "C1": "=A1*2", "D1": "=3"})
    problems = model.problems()
    assert [(p.kind, p.cell) for p in problems] == [
        ("circular", "Sheet1!A1"),
        ("circular", "Other!B2"),
    ]
    assert "Sheet1!A1 -> Other!B2 -> Sheet1!A1" in model.value("C1").reason
    assert model.value("D1") == 3
    model.set_value("Other!B2", 1)
    assert (model.value("C1"), model.problems()) == (4, [])


@pytest.mark.parametrize("formula", ["=A2", "=SUM(A:A)", "=OFFSET(A1,1,0)", "=A2:A4*1", "=A3:A4"])
def test_a_cell_that_reads_itself_or_its_spill_is_a_circle(formula):
    assert [p.cell for p in model_of({"A2": formula}).problems()] == ["Sheet1!A2"]


def test_a_long_circle_has_a_short_message():
    model = model_of({"A1": "=A5000", "A2:A5000": "=A1+1"})
    assert len(model.problems()) == 5000
    assert "4,988 more" in model.problems()[0].message


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=ROW(A2)", 2),
        ("=ROWS(A1:A9)+COLUMNS(A:C)", 12),
        ("=INDEX(A1:A9,1)", 5),
        ("=INDEX(A:A,ROW()-1)", 5),
        ("=SUM(A1:INDEX(A:A,1))", 5),
        ("=OFFSET(A2,-1,0)", 5),
        ("=IF(A1>0,1,A2)", 1),
        ("=IFERROR(A1,A2)", 5),
        ("=CHOOSE(1,A1,A2)", 5),
        ("=LET(me,A2,ROW(me))", 2),
        ("=LAMBDA(area,ROWS(area))(A1:A3)", 3),
        ("=SUM(TAKE(A1:A9,1))", 5),
        ('=CELL("row",A2)', 2),
        ("=ISFORMULA(A2)", True),
        ("=LEN(FORMULATEXT(A2))", 21),
    ],
)
def test_mentioning_itself_is_no_circle(formula, expected):
    model = model_of({"A1": 5, "A2": formula})
    assert (model.value("A2"), model.problems()) == (expected, [])


def test_filled_cells_that_index_their_own_column():
    model = model_of({"A1": 1, "A2:A200": "=INDEX($A$1:$A$200,ROWS($A$2:A2))+1"})
    assert (model.value("A200"), model.problems()) == (200, [])


def test_iteration_settles_a_circle():
    model = loaded({"A1": 1000}, {"B1": "A1+C1", "C1": "0.1*B1", "D1": "D1+1"})
    model.iteration = Iteration(passes=40, delta=1e-9)
    assert model.value("B1") == pytest.approx(1000 / 0.9)
    assert (model.value("D1"), model.problems()) == (40, [])


def test_an_error_knows_the_first_cell_that_held_it():
    model = model_of({"A1": list(range(-20, 20)), "B1:B40": "=1/A1", "C1": "=SUM(B:B)"})
    model.set_formula("D1", "=1/{1;0}")
    assert model.value("C1").cell == "Sheet1!B21"
    assert model.value("D2").cell == "Sheet1!D1"


def test_a_time_limit_stops_the_calculation_and_loses_nothing():
    model = Model(time_limit=0.05)
    model.define("Slow", "=LAMBDA(n,IF(n<2,n,Slow(n-1)+Slow(n-2)+0*RAND()))")
    model.set_value("A1", 60)
    model.set_formula("B1", "=Slow(A1)")
    model.set_formula("C1", "=B1+1")
    with pytest.raises(TimeLimitError):
        model.value("C1")
    model.time_limit = None
    model.set_value("A1", 10)
    assert model.value("C1") == 56
