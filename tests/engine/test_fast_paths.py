"""Batching, hoisting, folding and compiling never change a result."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pylambda
from pylambda.engine import switches
from pylambda.functions.registry import builtins
from pylambda.values import batches, limits
from tests.engine import generating, generating_folds
from tests.support import assert_same, assert_same_batched

LIBRARY = pylambda.loads(generating.LIBRARY)
QUICK = [function for function in builtins().values() if function.quick]


@settings(max_examples=1500, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32), depth=st.integers(1, 4))
def test_generated_formulas(seed, depth):
    source = random.Random(seed)
    assert_same_batched(generating.formula(source, depth), LIBRARY, **generating.data(source))


@settings(max_examples=1500, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32), depth=st.integers(1, 3))
def test_generated_folds_over_small_arrays(seed, depth):
    source = random.Random(seed)
    formula, inputs = generating_folds.formula(source, depth), generating_folds.data(source)
    expected = assert_same_batched(formula, LIBRARY, **inputs)
    with switches.plain(), pytest.MonkeyPatch.context() as patch:
        for function in QUICK:
            patch.setattr(function, "quick", None)
        assert_same(expected, LIBRARY.evaluate(formula, **inputs), 0, formula)


@pytest.mark.parametrize("recursion", [generating.search, generating.halving])
@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32))
def test_generated_recursions(recursion, seed):
    source = random.Random(seed)
    definition, call = recursion(source)
    library = pylambda.loads(generating.LIBRARY + definition)
    assert_same_batched(call, library, **generating.data(source))


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32), cells=st.sampled_from([8, 40, 150]))
def test_batches_that_must_go_in_chunks(seed, cells):
    source = random.Random(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "BATCH_CELLS", cells)
        patch.setattr(batches, "BATCH_CELLS", cells)
        assert_same_batched(generating.formula(source), LIBRARY, **generating.data(source))


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32))
def test_ragged_batches_that_are_always_regrouped(seed):
    source = random.Random(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "MANY_PARTS", 0)
        assert_same_batched(generating.formula(source), LIBRARY, **generating.data(source))


@pytest.mark.parametrize(
    "formula",
    [
        "MAP(SEQUENCE(500),LAMBDA(i,RAND()))",
        "MAKEARRAY(25,20,LAMBDA(i,j,IF(i>0,RAND()+1,0)))",
        "BYROW(SEQUENCE(500),LAMBDA(i,SUM(MAP({1,2,3},LAMBDA(j,RAND())))))",
        "SCAN(0,SEQUENCE(500),LAMBDA(a,i,0*a+RAND()))",
        "LET(k,2,MAP(SEQUENCE(500),LAMBDA(i,LET(r,RAND(),r*k))))",
        "MAP(SEQUENCE(500),LAMBDA(i,Noise))",
        "LET(f,LAMBDA(RAND()),MAP(SEQUENCE(500),LAMBDA(i,f()*2)))",
        "MAP(MAP(SEQUENCE(500),LAMBDA(i,LAMBDA(0*i+RAND()))),LAMBDA(thunk,thunk()))",
    ],
)
def test_every_element_draws_its_own_random_number(formula):
    assert len(np.unique(pylambda.loads("Noise = RAND();").evaluate(formula))) == 500


def test_every_half_draws_its_own_random_number():
    library = pylambda.loads(
        "Drawn = LAMBDA(x, LET(h, INT(ROWS(x) / 2),"
        "    IF(h, VSTACK(Drawn(TAKE(x, h)), Drawn(DROP(x, h))), RAND())));"
    )
    assert len(np.unique(library.evaluate("Drawn(SEQUENCE(512))"))) == 512


def test_long_lines_that_many_lanes_pick():
    grid = np.arange(9000.0).reshape(-1, 3)
    formula = "MAKEARRAY(9,3,LAMBDA(r,c,SUM(INDEX(grid,0,c)*r)+MAX(COLUMN(INDEX(grid,,c)))))"
    expected = np.arange(1, 10)[:, None] * grid.sum(0) + [1, 2, 3]
    assert np.array_equal(assert_same_batched(formula, grid=grid), expected)


def test_a_name_keeps_the_one_number_drawn_for_it():
    assert len(np.unique(pylambda.evaluate("LET(r,RAND(),MAP(SEQUENCE(99),LAMBDA(i,r+0)))"))) == 1


def test_a_running_sum_snaps_to_zero_as_each_step_would():
    totals = assert_same_batched("SCAN(0,xs,LAMBDA(a,v,a+v))", xs=[0.1, 0.2, -0.3] * 30)
    assert not totals[2::3].any()


def test_results_are_right_across_chunks():
    numbers = np.arange(150_000.0)
    doubled = pylambda.evaluate('MAP(xs,LAMBDA(v,IF(v=70000,"x",v*2+ROW(v))))', xs=numbers)
    assert doubled[70_000, 0] == "x"
    assert doubled[-1, 0] == 149_999 * 2 + 150_000
    totals = pylambda.evaluate("SCAN(0,xs,LAMBDA(a,v,IF(v>0,a+v,0)))", xs=numbers)
    assert np.array_equal(totals[:, 0], numbers.cumsum())


def test_sums_that_restart_keep_their_last_digit():
    formula = "SCAN(0,xs,LAMBDA(a,v,IF(v>0.98,0.1,a+v)))"
    xs = np.random.default_rng(5).random(9000)
    with switches.plain():
        expected = pylambda.evaluate(formula, xs=xs)
    assert np.array_equal(pylambda.evaluate(formula, xs=xs), expected)


@pytest.mark.parametrize("rows", [3, 50])
@pytest.mark.parametrize("days", ["grid", "INDEX(grid,0,v)", "INDEX(grid,v,0)"])
def test_a_range_stays_a_range_within_a_fold(rows, days):
    formula = f"SCAN(0,{{1,2,1}},LAMBDA(a,v,a+ISERROR(SUM(EDATE({days},a)))))"
    assert np.array_equal(
        assert_same_batched(formula, LIBRARY, grid=np.ones((rows, 2))), [[1, 2, 3]]
    )
