"""Sorting, searching and criteria on arrays large enough for an index, against plain Python."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pylambda
from pylambda.values.collation import sort_key
from pylambda.values.ranking import places_in, smallest_first, stable_order
from tests.support import assert_same, assert_same_batched, rows_of

seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)

WHOLE = [float(n) for n in range(-20, 60)]
FRACTIONS = [n / 7 for n in range(-40, 40)] + [1e300]
SHORT = [f"{letter}{n}" for letter in "kK_" for n in range(30)]
LONG = [f"Customer number {n}" for n in range(40)] + ["customer NUMBER 7"]
UNUSUAL = [*SHORT[:20], "é1", "É1", "k-1", "k'1", "ß"]
HYPHENED = [*SHORT[:20], *[f"{start}{n}" for start in ("k-", "K-", "k'", "-k") for n in range(20)]]
MIXTURE = [*WHOLE[:30], *SHORT[:30], True, False]
VOCABULARIES = [WHOLE, FRACTIONS, SHORT, LONG, UNUSUAL, HYPHENED, MIXTURE]


@st.composite
def columns(draw, count=400):
    words = draw(st.sampled_from(VOCABULARIES))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    used = random.permutation(len(words))[: draw(st.sampled_from([3, 20, 200]))]
    return [words[at] for at in random.choice(used, count)]


def order(cell):
    if type(cell) is str:
        return 1, sort_key(cell)
    return 2 * (type(cell) is bool), cell


def as_input(cells, fixed_width):
    return np.array(cells) if fixed_width and {type(c) for c in cells} == {str} else cells


def flat(result):
    return [row[0] for row in rows_of(result)]


@seeded
@given(seed=st.integers(0, 1000), kinds=st.sampled_from([3, 50, 10**9]), count=st.integers(1, 200))
def test_partial_order_begins_the_stable_order(seed, kinds, count):
    keys = np.random.default_rng(seed).integers(0, kinds, (5, 200 + seed)) / (1 + seed % 2 * 2)
    want = keys.argsort(kind="stable")
    assert np.array_equal(stable_order(keys), want)
    assert np.array_equal(smallest_first(keys, count), want[:, :count])


@seeded
@given(cells=columns(), other=columns(), fixed_width=st.booleans())
def test_sort_and_unique(cells, other, fixed_width):
    x = as_input(cells, fixed_width)
    assert flat(pylambda.evaluate("=SORT(x,,-1)", x=x)) == sorted(cells, key=order, reverse=True)
    want = sorted(range(1, 401), key=lambda n: (order(cells[n - 1]), order(other[n - 1])))
    assert flat(pylambda.evaluate("=SORTBY(SEQUENCE(400),x,1,y)", x=x, y=other)) == want
    assert (
        flat(pylambda.evaluate("=TAKE(SORTBY(SEQUENCE(400),x,1,y),-7)", x=x, y=other)) == want[-7:]
    )
    firsts = {order(cell): cell for cell in reversed(cells)}
    want = [firsts[key] for key in dict.fromkeys(map(order, cells))]
    assert flat(pylambda.evaluate("=UNIQUE(x)", x=x)) == want


@seeded
@given(st.lists(st.text("aB1 -'", max_size=11)))
def test_hyphens_and_apostrophes_only_break_ties(texts):
    cells = [*texts, *map("".join, itertools.product("aB-'", repeat=4))]
    assert flat(pylambda.evaluate("=SORT(x)", x=cells)) == sorted(cells, key=sort_key)


@seeded
@given(cells=columns(1200), keys=columns(1200), fixed_width=st.booleans())
def test_comparison(cells, keys, fixed_width):
    result = pylambda.evaluate(
        "=(x<y)+2*(x=y)+4*(x>=INDEX(y,1))", x=as_input(cells, fixed_width), y=keys
    )
    pairs = zip(map(order, cells), map(order, keys))
    assert flat(result) == [(a < b) + 2 * (a == b) + 4 * (a >= order(keys[0])) for a, b in pairs]


@settings(seeded, max_examples=80)
@given(cells=columns(40), keys=columns(), ordered=st.booleans())
def test_many_keys_among_few_cells(cells, keys, ordered):
    assert_same_batched(f"=MAP(k,LAMBDA(q,XMATCH(q,x,{int(ordered)})))", x=cells, k=keys)


@seeded
@given(cells=columns(), keys=columns(70), mode=st.integers(-1, 1), backward=st.booleans())
def test_xmatch(cells, keys, mode, backward):
    keys, ranks = keys + cells[:10], list(map(order, cells))

    def position(key):
        usable = [r for r in ranks if r == key or (mode and (r > key) == (mode > 0))]
        places = (
            [n for n, r in enumerate(ranks, 1) if r == best]
            if (best := usable and (min if mode > 0 else max)(usable))
            else [0]
        )
        return places[-backward]

    search = f"IFNA(XMATCH({{}},x,{mode},{-1 if backward else 1}),0)"
    want = [position(order(key)) for key in keys]
    assert flat(pylambda.evaluate("=" + search.format("k"), x=cells, k=keys)) == want
    assert (
        flat(assert_same_batched(f"=MAP(k,LAMBDA(q,{search.format('q')}))", x=cells, k=keys))
        == want
    )


def halving(key, cells):
    """The older lookups' binary search, a step at a time."""
    own = [at for at, cell in enumerate(cells) if type(cell) is type(key)]
    low, high, best = 0, len(cells) - 1, -1
    while low <= high:
        middle = (low + high) // 2
        at = next((at for at in own if middle <= at <= high), None)
        if at is None or order(cells[at]) > order(key):
            high = middle - 1
        elif order(cells[at]) < order(key):
            best, low = at, at + 1
        else:
            after = own[own.index(at) :]
            return next(
                (a for a, b in itertools.pairwise(after) if order(cells[b]) != order(key)), own[-1]
            )
    return best


@seeded
@given(cells=columns(45), keys=columns(20), ascending=st.booleans())
def test_binary_search_of_sorted_and_unsorted_cells(cells, keys, ascending):
    keys, cells = keys + cells[:10], sorted(cells, key=order) if ascending else cells
    result = pylambda.evaluate("=IFNA(MATCH(k,x),0)", x=cells, k=keys)
    assert flat(result) == [halving(key, cells) + 1 for key in keys]


@pytest.mark.parametrize(
    "call",
    [
        "COUNTIF(x,{0})",
        'COUNTIF(x,"<>"&{0})',
        'SUMIF(x,">"&{0},amounts)',
        'AVERAGEIFS(amounts,x,{0},y,"<="&{1})',
        'MAXIFS(amounts,x,">="&{0},x,"<"&{1})',
        'MINIFS(amounts,x,{0},y,{1},amounts,">0")',
        'COUNTIFS(x,">"&{0},y,"<"&{1})',
        'SUMIFS(amounts,y,"<>"&{1},x,{0})',
        'COUNTIF(x,IF(ISTEXT({1}),"<",">=")&{0})',
        'SUMIF(x,LEFT({0},2)&"*",amounts)',
    ],
)
@settings(seeded, max_examples=10)
@given(x=columns(60), y=columns(60), strangers=columns(10))
def test_many_criteria_equal_each_alone(call, x, y, strangers):
    amounts = [*np.linspace(-5, 9, 57).tolist(), "n/a", None, pylambda.ExcelError("#NUM!")]
    inputs = {
        "x": x,
        "y": y,
        "amounts": amounts,
        "a": x[:30] + strangers,
        "b": strangers + y[10:40],
    }
    each = assert_same_batched(f"=MAP(a,b,LAMBDA(p,q,{call.format('p', 'q')}))", **inputs)
    assert_same(pylambda.evaluate("=" + call.format("a", "b"), **inputs), each)


@pytest.mark.parametrize(
    "call",
    [
        "COUNTIF(INDEX(x,1):cell,cell)",
        'COUNTIF(TAKE(x,i),">"&cell)',
        'COUNTIF(TAKE(x,i),"k*")',
        "COUNTIF(TAKE(x,i),INDEX(y,i))",
        "COUNTIFS(TAKE(x,i),cell,TAKE(y,i),INDEX(y,i))",
        "COUNTIFS(TAKE(x,i),cell,TAKE(y,61-i),cell)",
        "COUNTBLANK(TAKE(amounts,i))",
        'SUMIF(TAKE(amounts,i),">0")',
        "SUMIF(TAKE(x,i),cell,TAKE(amounts,i))",
        "SUMIF(TAKE(x,i),cell,amounts)",
        'AVERAGEIFS(TAKE(amounts,i),TAKE(x,i),"<>"&cell)',
        'MAXIFS(TAKE(amounts,i),TAKE(x,i),cell,TAKE(amounts,i),"<5")',
        "SUM(COUNTIF(TAKE(x,i),TAKE(y,3)))",
        "SUM(MAP(TAKE(y,5),LAMBDA(k,COUNTIF(TAKE(x,i),k))))",
    ],
)
@settings(seeded, max_examples=8)
@given(x=columns(60), y=columns(60))
def test_criteria_over_a_growing_range(call, x, y):
    amounts = [*np.linspace(-5, 9, 55).tolist(), "", None, pylambda.ExcelError("#NUM!"), 1.0, None]
    formula = f"=MAP(x,SEQUENCE(60),LAMBDA(cell,i,{call}))"
    assert_same_batched(formula, x=x, y=y, amounts=amounts)


@pytest.mark.parametrize("values", [np.arange(-3.0, 9), np.arange(5, 400), np.array([0, 0.5, 2])])
def test_places_among_consecutive_numbers(values):
    keys = np.array([*np.arange(-9, 420, 0.5), np.nan, np.inf, -np.inf, 1e-300, -1e-300, 1e300])
    places, equal = places_in(values, keys)
    assert np.array_equal(places, values.searchsorted(keys))
    assert np.array_equal(equal, np.isin(keys, values))


@pytest.mark.parametrize("stack", ["VSTACK(a,HSTACK({}))", "HSTACK(a,VSTACK({}))"])
@pytest.mark.parametrize("cells", ["i,-i", '"r"&i,"s"', 'i,IF(MOD(i,7),"r"&i,NA())'])
def test_appending_again_and_again(stack, cells):
    step = stack.format(cells)
    first = f"LET(i,1,{step.partition(',')[2][:-1]})"
    grown = pylambda.evaluate(f"=REDUCE({first},SEQUENCE(1199,,2),LAMBDA(a,i,{step}))")
    want = pylambda.evaluate(f"=LET(i,SEQUENCE(1200),CHOOSE({{1,2}},{cells}))")
    assert_same(grown if stack[0] == "V" else grown.T, want)
