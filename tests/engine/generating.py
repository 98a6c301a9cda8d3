"""Random formulas and data, of the kinds that reach the engine's fast paths."""

import re

import pylambda

LIBRARY = """
Twice = LAMBDA(v, v * 2);
Countdown = LAMBDA(n, IF(IFERROR(AND(n > 0, n < 9), FALSE), n + Countdown(n - 1), n));
Halve = LAMBDA(n, k,
    IF(IFERROR(AND(n > 1, n < 9), 0), IF(MOD(n, 2), Halve(n - 1, k), Halve(n / 2, k & n)), k)
);
Default = LAMBDA(v, [d], IF(ISOMITTED(d), v, d));
Adder = LAMBDA(a, LAMBDA(b, a + b));
Spread = LAMBDA(values, MAX(values) - MIN(values));
"""

NUMBERS = [0.0, 1.0, 2.0, 3.0, -1.0, 0.5, 0.1, 0.2, -0.3, 0.30000000000000004, 7.1, 71 * 0.1, 1e308]
ODDITIES = [None, True, False, "a", "B", "2", "", pylambda.ExcelError("#N/A")]
LITERALS = ["0", "1", "2", "3", "-1", "0.5", "0.3", "7.1", "1E+308", "TRUE", '"a"', '"2"', "1/0"]

# `s` stands for a scalar, `a` for an array, `i` for a small position; `{v}` and `{w}` are new
# names, which the fields in capitals may use as scalars (`S`) or arrays (`R`).
SCALARS = [
    "{s}+{s}", "{s}-{s}", "({s})*({s})", "({s})/({s})", "({s})^2", "({s})^({s})", "-({s})",
    "({s})&({s})", "({s})=({s})", "({s})<({s})", "({s})>=({s})", "({s})>0.3", "({s})<>7.1",
    "IF({s},{s},{s})", "IF(({s})>1,{s},{s})", "IF(({s})<1,{s})", "IFERROR({s},{s})",
    "IFNA({s},{s})", "CHOOSE({s},{s},{s},{s})", "IFS(({s})>2,{s},({s})>0,{s})",
    "SWITCH({s},1,{s},2,{s},{s})", "ABS({s})", "SQRT({s})", "MOD({s},{s})", "ROUND({s},1)",
    "INT({s})", "MAX({s},{s})", "MIN({s},{s})", "SUM({s},{s})", "AND({s},{s})", "NOT({s})",
    "ISNUMBER({s})", "ISBLANK({s})", "ISREF({s})", "TYPE({s})", "LEN({s})", "LEFT({s},{i})",
    "UPPER({s})", "COUNTA({s})", "SUM({a})", "MAX({a})", "AVERAGE({a})", "COUNT({a})",
    "COUNTA({a})", "ROWS({a})", "OR({a})", "INDEX({a},{i},1)", "INDEX(xs,{i})", "XMATCH({s},{a})",
    "CONCAT({a})", "@({a})", "SUM(ROW({s}))", "COUNTIF(xs,{s})", "XLOOKUP({s},xs,ys,{s})",
    "Twice({s})", "Countdown({s})", "Default({s})", "Default({s},{s})", "Adder({s})({s})",
    "Spread({a})", "LET({v},{s},{S})", "LET({v},{a},{R})", "LAMBDA({v},{S})({s})",
    "REDUCE({s},{a},LAMBDA({v},{w},{SS}))", "IF(({s})>1,Twice,ABS)({s})", "Halve({s},{s})",
    "IF({s},Default({s},{s}),Default({s},))", "CHOOSE({s},Spread({a}),Spread({s}))",
    "INDEX({a},{i})+1", "OR(({s})>1,({s})<0)", "--({s})", "---({s})",
]  # fmt: skip
ARRAYS = [
    "({a})+({s})", "({a})*({a})", "({a})>({s})", "IF({a},{s},{a})", "IFERROR({a},{s})",
    "IF(({s})>1,{a},{a})", "HSTACK({s},{s})", "VSTACK({a},{s})", "TRANSPOSE({a})", "SORT({a})",
    "TAKE(SORT({a}),{i})", "UNIQUE({a})", "SEQUENCE({i})", "TAKE({a},{i})", "DROP({a},{i})",
    "FILTER(ys,xs>({s}))", "INDEX(grid,{i},0)", "INDEX(xs,{i}):INDEX(xs,{i})", "OFFSET(xs,{i},0,2)",
    "CHOOSEROWS({a},{i})", "MAP({a},LAMBDA({v},{S}))", "MAP(xs,ys,LAMBDA({v},{w},{SS}))",
    "BYROW({a},LAMBDA({v},{R}))", "BYCOL({a},LAMBDA({v},{R}))",
    "SCAN({s},{a},LAMBDA({v},{w},{SS}))", "MAKEARRAY({i},2,LAMBDA({v},{w},{SS}))",
    "MAP(MAP({a},LAMBDA({v},LAMBDA({S}))),LAMBDA({w},{w}()))", "SEQUENCE({i},,{s},{i})",
    "EXPAND({a},{i}+2,,{s})", "CHOOSEROWS({a},{a})", '({a})="a"',
]  # fmt: skip
LOOPS = [
    "MAP(xs,LAMBDA({v},{S}))", "MAP(grid+0,LAMBDA({v},{S}))", "MAP(xs,ys,LAMBDA({v},{w},{SS}))",
    "BYROW(grid,LAMBDA({v},{R}))", "BYCOL(grid,LAMBDA({v},{R}))",
    "MAKEARRAY(3,4,LAMBDA({v},{w},{SS}))", "SCAN({s},xs,LAMBDA({v},{w},{SS}))",
    "REDUCE({s},ys,LAMBDA({v},{w},{SS}))", "SCAN(0.1,xs,LAMBDA(total,{v},total+({S})))",
    "SCAN(1,xs,LAMBDA(total,{v},({S})*total))", "REDUCE(0,ys,LAMBDA(total,{v},total-{v}))",
    "REDUCE({{1,2}},xs,LAMBDA(rest,{v},VSTACK(rest,{A})))",
    "REDUCE({s},xs,LAMBDA(rest,{v},VSTACK(rest,{A},{S})))",
    "REDUCE({a},xs,LAMBDA(rest,{v},HSTACK(rest,{S},{A})))",
    "REDUCE({s},xs,LAMBDA(rest,{v},IF({S},VSTACK({A},rest),IF(({S})>1,{A},rest))))",
    "REDUCE({a},ys,LAMBDA(rest,{v},IF(({S})>1,HSTACK(rest,{A}),HSTACK(rest,{S}))))",
    "REDUCE({s},xs,LAMBDA(rest,{v},IF(ISNUMBER({S}),IFNA(VSTACK(rest,{A}),{s}),rest)))",
    "REDUCE({s},xs,LAMBDA(rest,{v},IFERROR(HSTACK({A},rest),{s})))",
    "REDUCE({a},xs,LAMBDA(rest,{v},UNIQUE(VSTACK(rest,{A}))))",
    "REDUCE({s},xs,LAMBDA(rest,{v},IFERROR({S},SORT(VSTACK({A},rest)))))",
    "REDUCE({a},xs,LAMBDA(rest,{v},SORT(VSTACK({A},rest))))",
    "REDUCE({{1,2}},xs,LAMBDA(rest,{v},rest+({A})))",
    "MAP(ys,SEQUENCE(18),LAMBDA({w},size,@REDUCE({w},{u},LAMBDA(total,{v},total&({SS})))))",
    "MAP(SEQUENCE(18),LAMBDA(size,LET({v},{u},{R})))",
    "MAP(xs,SEQUENCE(18),LAMBDA({w},size,LET({v},{u},{c}({SS}))))",
    "MAP(SEQUENCE(18),LAMBDA(size,LET({v},{u},{c}(IF({S},{S},{s})))))",
    "MAP(SEQUENCE(18),LAMBDA(size,LET({v},{u},{c}(FILTER({v},{v}<>({S}))))))",
    'MAP(SEQUENCE(18),LAMBDA(size,LET({v},{u},TEXTJOIN("-",{i},{S})&TEXTJOIN("-",,{v}))))',
    "MAP(SEQUENCE(18),LAMBDA(size,{c}(MAP({u},LAMBDA({v},size+({S}))))))",
    "MAP({{1,2}},LAMBDA({w},CONCAT(MAP(SEQUENCE(18),LAMBDA(size,LET({v},{u},{c}({SS})))))))",
    "MAP(SEQUENCE(18),LAMBDA(size,SUM(REDUCE({s},{u},LAMBDA({v},{w},IF({SS},{v},{A}))))))",
    "REDUCE({{1,2}},xs,LAMBDA(pair,{v},LET({w},INDEX(pair,2),HSTACK({SS},SUM(pair)))))",
    "REDUCE({{1,2}},xs,LAMBDA(pair,{v},MMULT(pair,{{0.5,1;0.25,0}})-({S})))",
    "ISREF(REDUCE(0,xs,LAMBDA(best,{v},IF(({S})>best,{v},best))))",
    "SCAN({s},xs,LAMBDA(total,{v},IF({S},total+({S}),IF(({S})>1,total,{S}))))",
    "REDUCE({s},xs,LAMBDA(total,{v},IF(ISNUMBER({v}),total-{v},{S})))",
    "SCAN({s},xs,LAMBDA(last,{v},IF(ISNUMBER({S}),last,{v})))",
    "BYROW(grid,LAMBDA(line,CONCAT(SCAN({s},line,LAMBDA(run,{v},IF(({S})>1,run+1,{S}))))))",
    "MAP(ys,LAMBDA({w},REDUCE({w},{a},LAMBDA(total,{v},total+({SS})))))",
    "MAP(ys,LAMBDA({w},ISREF(REDUCE({w},TAKE(xs,4),LAMBDA(last,{v},IF({SS},last,{v}))))))",
    "BYCOL(grid,LAMBDA(line,SUM(SCAN(,line,LAMBDA(most,{v},MAX(most,{S}))))))",
    "MAP(SEQUENCE(20),LAMBDA(upto,LET({v},TAKE({a},upto),{R})))",
    "MAP(ys,LAMBDA(upto,LET({v},INDEX(ys,1):upto,SUM({v})&MIN({v})&COUNTA({v})&{R})))",
    "MAP(SEQUENCE(9),LAMBDA(upto,LET({v},OFFSET(grid,0,0,upto),AVERAGE({v})&MAX({v})&{R})))",
    "MAP(MAP(xs,LAMBDA({v},LAMBDA({w},{SS}))),ys,LAMBDA(call,given,call(given)))",
    "MAP(BYROW(grid,LAMBDA({v},LAMBDA({R}))),LAMBDA(call,call()))",
    "MAP(MAP(xs,LAMBDA({w},LET({v},{A},LAMBDA({v})))),LAMBDA(call,{c}(call())))",
    "LET(kept,MAP(SEQUENCE(18),LAMBDA(size,LET({v},{u},LAMBDA({w},{w}&{R})))),"
    "    MAKEARRAY(18,2,LAMBDA(down,across,INDEX(kept,down,1)(IF(across>1,{s},down)))))",
    "MAP(SCAN(LAMBDA(0),xs,LAMBDA(last,{w},LET({v},last(),LAMBDA({SS})))),LAMBDA(call,call()))",
    "MAP(SEQUENCE(72),LAMBDA({w},LET(size,MOD({w},18)+1,{v},TAKE({u},MOD({w},7)+1),{R})))",
    "REDUCE({{1;2}},ys,LAMBDA(pair,{v},IF(({S})>1,pair*{v},ABS(pair-{{2;1}}))))",
]  # fmt: skip
# Arrays whose size differs from lane to lane.
UNEVEN = [
    "SEQUENCE(size)", "SEQUENCE(size-2,2)", "+TAKE(xs,size)", "TAKE(xs,-size)",
    "FILTER(grid,SEQUENCE(9)<size/2)", "IF(size>15,{{1,2}},DROP(ys&1,size))",
    "TAKE(xs,size)", "DROP(xs,size)", "SEQUENCE(size+0.5,,0.1,0.1)", "IF(size>2,SEQUENCE(size),2)",
]  # fmt: skip
# A fold that recurses for each element. `deeper` is the recursive call.
SEARCHES = [
    "REDUCE(0,source,LAMBDA(acc,{v},IF({S},acc,acc+deeper)))",
    "REDUCE(,source,LAMBDA(acc,{v},IF(({S})>1,VSTACK(acc,deeper),IFERROR({S},acc))))",
    'DROP(REDUCE("",source,LAMBDA(acc,{v},VSTACK(acc,({S})&deeper))),1)',
    "SUM(SCAN({s},source,LAMBDA(acc,{v},LET({w},{S},CHOOSE({w},acc,MAX(acc,deeper),{SS})))))",
    "REDUCE(1,source,LAMBDA(acc,{v},IF(acc>2,{S},IF(path>1,acc,deeper))))",
    "SUM(MAP(source,LAMBDA({v},IF({S},0,SUM(deeper)))))",
    "CONCAT(MAP(source,LAMBDA({v},@deeper)))",
    "LET({v},{s},IF({S},deeper,0)&TYPE(last)&deeper)",
]
SOURCES = ["{{1,2,3}}", "SEQUENCE({i})", "SEQUENCE(level+ROWS(path))", "TAKE(cells,3)", "path"]


def data(random):
    """Inputs that are all numbers as often as not."""
    odd = random.choice([0, 0, 0.1, 0.4])
    numbers = NUMBERS[: random.choice([4, len(NUMBERS) - 1, len(NUMBERS)])]

    def table(rows, columns):
        return [
            [random.choice(ODDITIES if random.random() < odd else numbers) for _ in range(columns)]
            for _ in range(rows)
        ]

    return {"xs": table(18, 1), "ys": table(18, 1), "grid": table(9, 3)}


def formula(random, depth=3):
    return _Fields(random, depth + 1, [], ["xs", "grid", "{1;2;3}"]).fill(random.choice(LOOPS))


def search(random):
    """The definition of `Explore(level, last, path, cells)`, and a call of it."""
    deeper = "Explore(level-1,{S}," + random.choice(["path", "VSTACK(path,{v})", "{A}"]) + ",cells)"
    body = random.choice(SEARCHES).replace("deeper", deeper)
    fields = _Fields(random, random.choice([2, 3]), ["last", "level"], ["path"])
    body = fields.fill(body.replace("source", random.choice(SOURCES)))
    body = re.sub(r"\b(xs|ys|grid)\b", "cells", body)
    call = random.choice(["Explore(3,1,{1;2},xs)", "MAP(ys,LAMBDA(y,@Explore(2,y,{2;1},xs)))"])
    return f"Explore = LAMBDA(level,last,path,cells,IF(level=0,last,{body}));", call


def halving(random):
    """The definition of `Halves(part, last, cells)`, and a call of it."""
    first, second = random.choice(
        [
            ("TAKE(part,half)", "DROP(part,half)"),
            ("TAKE(part,-half)", "+DROP(part,-half)"),
            ("TAKE(part,1)", "DROP(part,1)"),
        ]
    )
    stack = random.choice(["VSTACK", "HSTACK"])
    both = f"{stack}(Halves({first},{{s}},cells),Halves({second},last,cells))"
    both = random.choice([both, f"TAKE({both},2,2)", f"SUM({both})"])
    body = f"LET(half,INT(ROWS(part)/2),IF(half,{both},{random.choice(['{A}', '{S}', 'part'])}))"
    body = _Fields(random, random.choice([2, 3]), ["last"], ["part"]).fill(body)
    body = re.sub(r"\b(xs|ys|grid)\b", "cells", body)
    call = random.choice(
        ["Halves(xs,1,ys)", "Halves(grid&1,1,ys)", "MAP(ys,LAMBDA(y,CONCAT(Halves(grid,y,xs))))"]
    )
    return f"Halves = LAMBDA(part,last,cells,{body});", call


class _Fields:
    def __init__(self, random, depth, scalars, arrays):
        self.random, self.depth, self.scalars, self.arrays = random, depth, scalars, arrays
        self.first, self.second = f"p_{depth}", f"q_{depth}"

    def fill(self, template):
        return template.format_map(self)

    def __getitem__(self, field):
        if field in ("v", "w"):
            return self.first if field == "v" else self.second
        names = {"S": [self.first], "A": [self.first], "SS": [self.first, self.second]}.get(
            field, []
        )
        scalars = self.scalars + names * 3
        arrays = self.arrays + [self.first] * 6 * (field == "R")
        inner = _Fields(self.random, self.depth - 1, scalars, arrays)
        choice = self.random.choice
        if field == "c":
            return choice(
                ["SUM", "SUM", "AVERAGE", "MAX", "MIN", "COUNTA", "CONCAT", "TYPE", "PRODUCT"]
            )
        if field == "u":
            return choice(UNEVEN).format()
        if field == "i":
            return choice(["1", "2", *[f"IFERROR(MOD(INT({s}),4),1)" for s in scalars]])
        is_leaf = self.depth <= 1 or (field in "sa" and self.random.random() < 0.35)
        if field in "aA":
            return choice(arrays) if is_leaf else inner.fill(choice(ARRAYS))
        if is_leaf:
            return choice(scalars if scalars and self.random.random() < 0.7 else LITERALS)
        return inner.fill(choice(SCALARS))
