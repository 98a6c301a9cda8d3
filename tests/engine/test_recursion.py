"""Deep recursion works, and a runaway ends in #NUM! with the process as it was."""

import math
import subprocess
import sys
import textwrap

import pytest

import pylambda
from pylambda import ExcelError
from tests.support import assert_same, assert_same_batched

NUM = ExcelError("#NUM!")
SOURCE = """
Down = LAMBDA(n, IF(n = 0, 0, 1 + Down(n - 1)));
Evens = LAMBDA(n, IF(n = 0, TRUE, Uneven(n - 1)));
Uneven = LAMBDA(n, IF(n = 0, FALSE, Evens(n - 1)));
ByMap = LAMBDA(n, IF(n = 0, 0, 1 + SUM(MAP(n - 1, LAMBDA(m, ByMap(m))))));
ByReduce = LAMBDA(n, IF(n = 0, 0, REDUCE(1, n - 1, LAMBDA(a, m, a + ByReduce(m)))));
Fork = LAMBDA(n, Fork(n + 1) + Fork(n + 2));
Guarded = LAMBDA(n, IFERROR(Guarded(n + 1), Guarded(n + 2)));
Wide = LAMBDA(n, SUM(MAP(n + SEQUENCE(20), Wide)));
Grouped = LAMBDA(n, GROUPBY({1;2}, {1;2}, LAMBDA(v, SUM(Grouped(n + 1)))));
"""
LIBRARY = pylambda.loads(SOURCE)
SELF_PASSING = "LET(f,LAMBDA(self,n,IF(n=0,0,1+self(self,n-1))),f(f,{}))"


@pytest.mark.parametrize(
    "formula",
    ["Down(5000)", "5000*Evens(5000)", "ByMap(5000)", "ByReduce(5000)", SELF_PASSING.format(5000)],
)
def test_five_thousand_deep(formula):
    assert assert_same_batched(formula, LIBRARY) == 5000


@pytest.mark.parametrize(
    "runaway",
    [
        "Down(-1)",
        "Evens(-1)",
        "Fork(1)",
        "Guarded(1)",
        "ByMap(-1)",
        "Wide(1)",
        SELF_PASSING.format(-1),
    ],
)
def test_a_runaway_spoils_only_its_own_cell(runaway):
    limit = sys.getrecursionlimit()
    assert LIBRARY.evaluate(f"HSTACK({runaway},Down(3))").tolist() == [[NUM, 3]]
    assert sys.getrecursionlimit() == limit


def test_one_runaway_element_of_a_batch():
    result = assert_same_batched("MAP(SEQUENCE(20)-2,LAMBDA(v,IFERROR(Down(v),-9)))", LIBRARY)
    assert result[:3, 0].tolist() == [-9, 0, 1]


def test_a_formula_full_of_runaways_gives_up():
    assert_same(LIBRARY.evaluate("MAP(-SEQUENCE(100000),Down)"), NUM)


def test_recursion_needs_little_native_stack():
    """Windows and threads have far less than Linux's main thread."""
    script = f"""
        import threading, pylambda
        library = pylambda.loads({SOURCE!r})
        def work():
            for formula in ("ByMap(5000)", "ByReduce(5000)", "Down(-1)", "@Grouped(1)"):
                print(library.evaluate(formula))
        threading.stack_size(1 << 20)
        threading.Thread(target=work).start()
    """
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True
    )
    assert done.stdout.split() == ["5000.0", "5000.0", "#NUM!", "#NUM!"], done.stderr


@pytest.mark.parametrize(
    "formula", ["Slow(60)", "REDUCE(0,SEQUENCE(1e6),LAMBDA(a,i,a+Slow(9+0*a)))"]
)
def test_the_time_limit(formula):
    library = pylambda.loads(
        "Slow = LAMBDA(n, IF(n < 2, n, Slow(n-1) + Slow(n-2)));", time_limit=0.05
    )
    with pytest.raises(pylambda.TimeLimitError):
        library.evaluate(formula)
    library.time_limit = None
    assert library.evaluate("Slow(10)") == 55


BRANCHING = pylambda.loads(
    """
    Paths = LAMBDA(r, c, IF(r * c = 0, 1, SUM(MAP({0,1}, LAMBDA(k, Paths(r - k, c + k - 1))))));
    Kinds = LAMBDA(n, v, IF(n = 0, TYPE(v), Kinds(n - 1, 1) + Kinds(n - 1, TRUE)));
    Weighed = LAMBDA(n, ws, IF(n = 0, SUM(ws), Weighed(n - 1, ws) + Weighed(n - 1, TOROW(ws) + 1)));
    Drawn = LAMBDA(n, IF(n = 0, RAND() & " ", Drawn(n - 1) & Drawn(n - 1)));
    Leaves = LAMBDA(n, IF(n = 0, INDEX(step, 1), Leaves(n - 1) + Leaves(n - 1)));
    """,
    time_limit=30,
)


def test_a_branching_recursion_makes_each_call_once():
    assert BRANCHING.evaluate("Paths(25,25)") == math.comb(50, 25)
    counts = BRANCHING.evaluate("MAP(MOD(SEQUENCE(200),26),LAMBDA(n,Paths(n,n)))")
    assert counts[:, 0].tolist() == [math.comb(2 * (n % 26), n % 26) for n in range(1, 201)]


def test_remembered_calls_are_told_apart():
    assert assert_same_batched("Kinds(9,0)", BRANCHING) == 256 * (1 + 4)
    assert assert_same_batched("Weighed(9,{0,0})", BRANCHING) == 2 * 9 * 256
    assert len(set(BRANCHING.evaluate("Drawn(9)").split())) == 512
    assert [BRANCHING.evaluate("Leaves(9)", step=step) for step in (1, 2)] == [512, 1024]
