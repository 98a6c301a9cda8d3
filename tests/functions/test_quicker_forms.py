"""A built-in's quicker forms give what its body alone gives."""

import copy
import re
from contextlib import suppress
from math import isfinite, nan
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from pylambda import ExcelError, evaluate
from pylambda.functions.calling import REFUSALS
from pylambda.functions.criteria.conditions import parse_criterion
from pylambda.functions.registry import builtins, find
from pylambda.functions.text import patterns
from pylambda.functions.text.simple_patterns import simple_pattern
from pylambda.values.arrays import Array
from pylambda.values.context import active
from pylambda.values.references import range_of
from pylambda.values.scalars import OMITTED
from pylambda.values.text_to_number import parse_number
from tests.support import assert_same, assert_same_batched

quickly = settings(max_examples=300, deadline=None, derandomize=True, database=None)

WORDS = ["a", "A", "b", "ab", "", "2", "a b,a"]
ERRORS = [ExcelError("#N/A"), ExcelError("#REF!")]
NUMBERS = [0.0, 1.0, 2.0, 2.0, 3.0, -1.0, 0.25, 0.5, 0.9, -2.5, 7.0, 1e300]


def column(random, cells, rows=6):
    return Array.of_cells(random.choices(cells, k=rows), (rows, 1))


def matrix(random, rows, columns):
    cells = random.choice([NUMBERS, NUMBERS[:4], [random.uniform(-1, 1) for _ in range(20)]])
    return Array.of_cells(random.choices(cells, k=rows * columns), (rows, columns))


DRAWS = {
    "a": lambda r: r.choice([2.0, 2.0, DRAWS["j"](r)]),
    "j": lambda r: r.choice([*ERRORS, range_of(column(r, [None, None, *ERRORS], 1))]),
    "n": lambda r: r.choice(NUMBERS),
    "w": lambda r: r.choice(
        [float(r.randrange(-3, 600)), float(r.getrandbits(r.randrange(1, 50)))]
    ),
    "i": lambda r: r.choice([float(r.randint(-30, 30)), r.uniform(-30, 30), r.uniform(-4e4, 4e4)]),
    "x": lambda r: round(r.uniform(-1, 1) * 10 ** r.randint(-6, 9), r.randint(0, 9)),
    "d": lambda r: r.choice(
        [
            r.uniform(-2, 70),
            float(r.randint(45000, 45090)),
            r.uniform(0, 3e6),
            r.randint(0, 120_000) - r.choice([0.0, 1e-6, 0.5]),
        ]
    ),
    "m": lambda r: r.choice(["Y", "m", "D", 1.0]),
    "y": lambda r: r.choice([r.uniform(1895, 1915), r.uniform(1900, 2210), r.uniform(-5, 10005)]),
    "b": lambda r: r.choice([True, False, 1.0]),
    "t": lambda r: r.choice([*WORDS, 12.5, range_of(column(r, WORDS, 1))]),
    "u": lambda r: r.choice([column(r, WORDS), r.choice(WORDS), 3.0]),
    "v": lambda r: column(r, NUMBERS, r.randint(1, 7)),
    "r": lambda r: range_of(
        column(r, r.choice([NUMBERS, WORDS, ["a", "B"]]), r.choice([6] * 9 + [5]))
    ),
    "s": lambda r: range_of(column(r, NUMBERS)),
    "c": lambda r: r.choice(
        [2.0, "2", ">0.5", "<=2", "<>2", "a", "<>A", "=b", ">a", "a*", "", "="]
    ),
    "z": lambda r: r.choice(["", "i", "-j", "3-4i", "1.5e308+1.5e308i", "2j", "x", 0.0, 2.0]),
    "g": lambda r: column(r, [*NUMBERS[:4], None, "2", True, ExcelError("#N/A")], r.randint(1, 4)),
    "k": lambda r: r.randint(-9999, 9999) / r.choice([1, 2, 200]) * (1 + r.randint(-9, 9) * 7e-16),
    "q": lambda r: matrix(r, *r.choice([(1, 1), (2, 2), (2, 2), (3, 3), (3, 3), (5, 5), (2, 3)])),
    "o": lambda r: matrix(r, r.randint(1, 3), r.randint(1, 7)),
    "f": lambda r: r.choice(["0.00", "#,##0", "yyyy-mm-dd", "@", "", "0/0/0", 0.0]),
    "e": lambda r: r.choice([1.0, 7.0, 11.0, 9.0, "0101011", "1111111", OMITTED]),
    "h": lambda r: r.choice([column(r, [45003.0, 45004.5, 45005.0, 45030.0, None]), 45010.0]),
}
PLAIN_CALLS = """
    DATEDIF:ddm WEEKDAY:d WEEKDAY:dn DATE:yii YEAR:d MONTH:d DAY:d EDATE:di EOMONTH:di WORKDAY:di
    WORKDAY:dih WORKDAY.INTL:die WORKDAY.INTL:dieh NETWORKDAYS:dd NETWORKDAYS:ddh
    NETWORKDAYS.INTL:ddeh BITAND:ww BITOR:wn BITXOR:ww BITLSHIFT:wi BITRSHIFT:wi ROUND:xi
    ROUNDUP:xn TRUNC:xi EVEN:x ODD:x MROUND:xn LCM:ww COMBIN:wi COMBINA:ni PERMUT:wn DEC2HEX:ww
    NORM.DIST:nnnb NORM.S.DIST:nb NORM.INV:nnn NORMSINV:n LOGNORM.DIST:nnnb LOGINV:nnn
    EXPON.DIST:nnb PHI:n NORMSDIST:n STDEV.S:v VAR.P:v STDEV:nnn MEDIAN:v LARGE:vn SMALL:sn
    PERCENTILE:vn QUARTILE:vn COUNTIF:rc COUNTIFS:rcrc SUMIF:rc SUMIF:rcs SUMIFS:src AVERAGEIF:rcs
    AVERAGEIFS:srcrc MAXIFS:src MINIFS:src CONCAT:tu CONCATENATE:tt TEXTJOIN:tbut VALUE:t LEN:t
    LEFT:tt SUBSTITUTE:tttn TEXTAFTER:ttn TEXTBEFORE:ttn IMSUM:zz IMPRODUCT:zzz IMDIV:zz
    IMABS:z IMEXP:z MEDIAN:g SMALL:gn QUARTILE:gn COMPLEX:nx WEEKNUM:d WEEKNUM:dn YEARFRAC:dd
    YEARFRAC:ddn DAYS360:dd TIME:iin NETWORKDAYS.INTL:dde GCD:wwn INT:k ROUND:kn ROUNDUP:kn
    ROUNDDOWN:kn CEILING:kn NPV:nv NPV:nxxn MDETERM:q MINVERSE:q MMULT:qq MMULT:qv MMULT:ov
    BINOM.DIST:bbbb GAMMALN:b
    POISSON.DIST:inb BINOM.DIST:ninb GAMMALN:i GAMMA.DIST:niib GAMMA.INV:nnn WEIBULL:nnnb FIXED:xi
    DOLLAR:xn TEXT:xf TEXTBEFORE:tt TEXTAFTER:tt RANK:nr RANK:nsn RANK:nv
""".split()  # noqa: SIM905


def body_alone(name):
    function = copy.copy(find(name))
    function.quick = function.shortcut = function.floats = None
    function.exact, function.plans = (), {}
    return function


@pytest.mark.parametrize("signature", PLAIN_CALLS)
def test_plain_arguments(signature):
    assert_same_as_the_body(signature)


@pytest.mark.parametrize("signature", [each for each in PLAIN_CALLS if re.search(":[dy]", each)])
def test_plain_dates_from_1904(signature, monkeypatch):
    context = SimpleNamespace(host=SimpleNamespace(date1904=True), deadline=None)
    monkeypatch.setattr(active, "context", context)
    assert_same_as_the_body(signature)


def test_errors_and_empty_cells_among_numbers():
    for function in builtins().values():
        for count in filter(function.accepts, range(1, 7) if function.floats else ()):
            for at in range(count):
                assert_same_as_the_body(f"{function.name}:{'a' * at}j{'a' * (count - at - 1)}", 8)


def assert_same_as_the_body(signature, calls=300):
    name, letters = signature.split(":")
    random, plain = Random(signature), body_alone(name)
    for _ in range(calls):
        arguments = [DRAWS[letter](random) for letter in letters]
        with np.errstate(all="ignore"):
            got, want = find(name).call(arguments), plain.call(arguments)
        if type(got) is type(want) is Array:
            got, want = got.objects().tolist(), want.objects().tolist()
        assert (type(got), got) == (type(want), want), arguments


@pytest.mark.parametrize("name", ["FV", "PV", "PMT", "IPMT", "PPMT", "NPER"])
def test_annuities_of_plain_numbers(name):
    """NumPy's `exp` may differ in the last bit, so this runs the body on the floats too."""
    random, function = Random(name), find(name)
    results = 0
    for _ in range(1000):
        count = random.randint(function.signature.fewest, function.signature.most)
        numbers = [DRAWS[random.choice("nni")](random) for _ in range(count)]
        got = nan
        with suppress(*REFUSALS):
            got = function.floats(*numbers)
        if isfinite(got):
            results += 1
            assert got == function.body(*numbers), numbers
    assert results > 50


def iso_date(r):
    return f"{r.randint(1904, 2100)}-{r.randint(1, 12):02}-{r.randint(1, 28):02}"


COLUMNS = [
    lambda r: float(r.randrange(500)),
    lambda r: float(r.randrange(12)),
    lambda r: r.uniform(0, 2 ** r.randrange(39)),
    lambda r: r.choice([DRAWS["x"](r), 0.0, -0.001, 9.995, 999.9999999999999, 1000.0]),
    lambda r: format(r.getrandbits(r.randint(1, 10)), "b"),
    lambda r: format(r.getrandbits(r.randint(1, 40)), r.choice("xX")),
    lambda r: r.choice(["", "7", "XIV", "xiv", "12:30", "1.5", " 2", "2024-02-30", "0x1"]),
    iso_date,
    lambda r: r.choice([iso_date(r), "2024-02-29", "2023-02-29"]),
]


@pytest.mark.parametrize(
    "call",
    """
    BASE(x,2) BASE(x,36,7) DECIMAL(x,2) DECIMAL(x,16) DEC2BIN(x) DEC2BIN(x,9) DEC2HEX(x,10)
    DEC2OCT(x) BIN2DEC(x) HEX2DEC(x) ROMAN(x) ARABIC(x) COMBIN(x,3) PERMUT(x,x) DATEVALUE(x)
    TIMEVALUE(x) NUMBERVALUE(x) FIXED(x) FIXED(x,0,TRUE) DOLLAR(x,3) TEXT(x,"0.00E+00")
    TEXT(x,"#.#e-0") TEXT(x,"0E+0") ARRAYTOTEXT(HSTACK(x,1)) WORKDAY(x,-3,{4,9}) NETWORKDAYS(9,x,5)
    BINOM.DIST(x,20,0.3,TRUE)
    """.split(),  # noqa: SIM905
)
def test_long_columns(call):
    random = Random(call)
    for draw in COLUMNS:
        cells = [[draw(random)] for _ in range(250)]
        assert_same_batched(f"=MAP(cells, LAMBDA(x, {call}))", cells=cells)


@pytest.mark.parametrize(
    "call",
    [
        *[f"SUBTOTAL({number}, r)" for number in (1, 2, 3, 4, 9, 107)],
        *[f"AGGREGATE({number}, {option}, r)" for number in (1, 3, 9, 12, 13) for option in (4, 6)],
        "AGGREGATE(9, 6, INDEX(r, 1))",
        "AGGREGATE(14, 6, r, 2)",
        "AGGREGATE(16, 4, r, 0.3)",
        "CONCAT(FREQUENCY(r, {2,0,2,1}))",
        "CONCAT(FREQUENCY(r, r))",
        "CONCAT(FREQUENCY(IF(r > 1, COLUMN(r)), IF(r <= 1, COLUMN(r))))",
        "CONCAT(FREQUENCY({0,1,2,5}, r))",
        "SUM(LINEST(r))",
        "SUM(LOGEST(r, {1,2,4,8}, FALSE))",
        "SUM(TREND({1,2,4,8}, r, 3))",
        "SUM(GROWTH(r, r > 1, INDEX(r, 1)))",
        "SUM(LINEST({1,2,4,8}, VSTACK(SIGN(r), r * r)))",
        "SUM(LINEST(r, {1,1,1,1}))",
        "INDEX(LINEST({1,2,4,9}, SIGN(r), TRUE, TRUE), 3, 1)",
        "COUNTBLANK(r)",
        "MATCH(INDEX(r, 2), r, -1)",
        'CONCAT(IFNA(MATCH({0.4,2,"",TRUE}, r, -1), "-"))',
        'MATCH("?*", r, 0)',
        'CONCAT(IFNA(XMATCH(HSTACK("*5", INDEX(r, 1) & "*", "a", 2), r & "", 2, -1), "-"))',
        'XLOOKUP("^[aA]", r, {1,2,3,4}, 0, 3)',
        "CONCAT(MODE.MULT(r))",
        "MODE(r, r * 2)",
        'CONCAT(FREQUENCY(r, {"a"}))',
        *[f"T.TEST(r, {{1,2,2,5}}, 2, {kind})" for kind in (1, 2, 3)],
        "T.TEST(TAKE(r,,2), DROP(r,,2), 1, 2)",
        'T.TEST(r, {"a"}, 1, 2)',
        "F.TEST(TAKE(r,,2), r)",
        "Z.TEST(r, 1)",
        "Z.TEST(r, INDEX(r, 1), INDEX(r, 2))",
        "CHISQ.TEST(TAKE(r,,2), DROP(r,,2))",
        "HYPGEOM.DIST(INDEX(r, 1), 3 * INDEX(r, 2), 9, 20, INDEX(r, 3) > 1)",
        "SUM(MINVERSE(WRAPROWS(r, 2)))",
        "SUM(MMULT(WRAPROWS(r, 2), {1;1E+308}))",
        "FVSCHEDULE(INDEX(r, 1), r)",
        "XNPV(INDEX(r, 1), r, r * 100)",
        "XNPV(0.1, r, {1,50,400,900})",
        "XIRR(r, {1,50,400,900})",
        "XIRR(r - 1.5, {1,366,731,9000}, INDEX(r, 2))",
        "XIRR({-3,1,0,2}, r * 100 + {0,400,800,1200})",
        "XNPV(0.1, {1,2,3,4}, r * 100)",
        "XNPV(0.1, r, r * 0 + {1,50,400,900})",
    ],
)
@pytest.mark.parametrize("others", [[], [None, "a", True], [None, ExcelError("#N/A")]])
def test_rows(call, others):
    random = Random(call)
    rows = [random.choices([*NUMBERS[:-1], *others], k=4) for _ in range(40)]
    assert_same_batched(f"=BYROW(data, LAMBDA(r, {call}))", data=rows)


@quickly
@given(
    st.integers(45000, 45030), st.integers(-25, 25), st.sets(st.integers(44990, 45040), min_size=1)
)
def test_working_days_agree_with_numpy(start, steps, holidays):
    first, off = np.datetime64(start, "D"), np.array([*holidays], "M8[D]")
    week = "1110110"  # NumPy's day 0 is a Thursday, and Excel's a Saturday
    shifted = week[-2:] + week[:-2]
    weekend = shifted.translate(str.maketrans("01", "10"))
    inputs = {"s": start, "n": steps, "w": weekend, "h": [[day] for day in holidays]}
    end = np.busday_offset(first, steps, "backward" if steps > 0 else "forward", week, off)
    assert evaluate("=WORKDAY.INTL(s, n, w, h)", **inputs) == (end.astype(int) if steps else start)
    ends = [np.datetime64(start + days, "D") for days in (min(steps, 0), max(steps, 0) + 1)]
    count = np.busday_count(*ends, week, off)
    assert evaluate("=NETWORKDAYS.INTL(s, s + n, w, h)", **inputs) == (
        -count if steps < 0 else count
    )


@quickly
@given(st.from_regex(r"-?[0-9]{0,17}\.?0{0,3}[0-9]{1,17}", fullmatch=True))
def test_a_criterion_reads_a_number_as_text_does(text):
    assert parse_criterion(f">{text}")[1] == parse_number(text)


PIECES = r"""
    a b B . \d \w \s \W \S \b \. [ab] [^a] [a-c1] [\s,-] [^\W] ( ) (a) (?:b|) (a|ab) (b)? | ^ $
    * + ? *? +? {2} {1,2} {0,} (?=a) (?!(b)) (?<=a) (?<!\w) (?= (?! (?=(a+))
""".split()  # noqa: SIM905
PATTERNS = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
TEXTS = st.text("aabB1. ,\n\x1c\x0b", max_size=8)


@settings(quickly, max_examples=1500)
@given(PATTERNS, TEXTS, st.booleans())
def test_a_simple_pattern_matches_as_any_other(pattern, text, ignore_case):
    if simple := simple_pattern(pattern, ignore_case):
        both = simple.compiled, regex.compile(pattern, regex.I * ignore_case)
        got, want = ([(m.span(), m.groups()) for m in each.finditer(text)] for each in both)
        assert got == want


@pytest.mark.parametrize(
    "pattern", ["(a+)+$", "(a|a)*b", r"(a)\1", "a++", "(?i)a", "[[:alpha:]]", "é"]
)
def test_patterns_that_are_not_simple(pattern):
    assert simple_pattern(pattern, False) is None


def test_much_backtracking_leaves_only_short_texts():
    assert not simple_pattern(".*" * 8 + "b", False).suits("a" * 30)
    assert not simple_pattern("a?" * 30 + "a{30}", False).suits("a" * 30)


@settings(quickly, max_examples=60)
@given(
    PATTERNS,
    st.lists(TEXTS, min_size=1, max_size=4),
    st.sampled_from(["", "{x}", "<$1>", "$12", "$0"]),
)
def test_patterns_in_a_batch(pattern, texts, new):
    calls = "REGEXTEST(t, p, 1), REGEXEXTRACT(t, p), REGEXREPLACE(t, p, new)"
    calls += ', TEXTJOIN("|", 0, REGEXEXTRACT(t, p, 1)), TEXTJOIN("|", 0, REGEXEXTRACT(t, p, 2, 1))'
    formula = f"=MAP(texts, LAMBDA(t, ARRAYTOTEXT(HSTACK({calls}))))"
    inputs = {"texts": [[text] for text in texts * 12], "p": pattern, "new": new}
    got = evaluate(formula, **inputs)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patterns, "simple_pattern", lambda *_: None)
        assert_same(got, evaluate(formula, **inputs))


@pytest.mark.parametrize(
    "call",
    [
        "TEXTAFTER(t, d)",
        "TEXTBEFORE(t, d, -1, 1, 0, t)",
        'TEXTJOIN("|", 0, TEXTSPLIT(t, d))',
        "TEXTJOIN(d, 1, t, 2, t)",
        'SUBSTITUTE(t, d, "x")',
        'CONCAT(SUBSTITUTE(t, HSTACK(LEFT(t & "b"), d & "a"), "xy"))',
        'SUBSTITUTE(t, "a", d, 2)',
        'CONCAT(SUBSTITUTE(t, {"a","b";" ",1}, d))',
        'CONCAT(REGEXTEST(t, {"a+","(","^b"}))',
        'REGEXREPLACE(t, d, "-")',
        'TEXT(LEN(t) & "", d & "0")',
        'CONCAT(TEXT(LEN(t), {"0.0","0%"}))',
        'LEN(CONCAT(TEXTSPLIT("😀" & t, "a")))',
    ],
)
def test_a_setting_that_varies(call):
    random = Random(call)
    texts = [["".join(random.choices("ab A,", k=random.randint(0, 8)))] for _ in range(500)]
    settings = [[random.choice(["a", " ", "b,", ""])] for _ in texts]
    assert_same_batched(f"=MAP(ts, ds, LAMBDA(t, d, {call}))", ts=texts, ds=settings)


@pytest.mark.parametrize(
    "name", ["SUM", "AVERAGE", "COUNT", "MIN", "MEDIAN", "STDEV.S", "PERCENTOF"]
)
def test_groups_of_many_sizes(name):
    random = Random(name)
    keys = [[float(int(random.expovariate(0.2)))] for _ in range(300)]
    inputs = {"keys": keys, "amounts": [[random.uniform(-1, 5)] for _ in keys]}
    names = "part, whole" if name == "PERCENTOF" else "part"
    wrapped = evaluate(f"=GROUPBY(keys, amounts, LAMBDA({names}, {name}({names})))", **inputs)
    assert_same(evaluate(f"=GROUPBY(keys, amounts, {name})", **inputs), wrapped, 0)
