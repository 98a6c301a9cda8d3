"""Random folds over small arrays, mostly free of errors, so that compiled loops run for long."""

import pylambda

# `s` stands for a scalar, `a` for an array, `k` for a count and `i` for a position.
SCALARS = [
    "{s}+{s}", "{s}-{s}", "({s})*0.5", "({s})/({s})", "({s})^2", "2^({s})", "({s})>({s})",
    "({s})=({s})", '({s})&"x"', '({s})="a"', "IF(({s})>1,{s},{s})", "IF({s},{s},{s})",
    "IFERROR({s},{s})", "CHOOSE({i},{s},{s})", "MOD({s},3)", "ABS({s})", "MIN({s},{s},{s})",
    "ROUND({s},1)", "ISNUMBER({s})", "ISREF({s})", "LEN({s})", "Twice({s})", "Default({s})",
    "SUM({a})", "SUM({a},{s})", "MAX({a})", "MIN({a})", "AVERAGE({a})", "MEDIAN({a})", "COUNT({a})",
    "SUMSQ({a})", "PRODUCT({a})", "COUNTA({a})", "OR({a})", "AND(({a})>0)", "OR(({a})=({s}))",
    "ROWS({a})", "COLUMNS({a})", "Spread({a})", "SUMPRODUCT({a},{a})", "SUMPRODUCT({a})",
    "INDEX({a},{i})", "INDEX({a},{i},{i})", "INDEX(state,1,1)", "INDEX(state,ROWS(state),1)",
    "INDEX(xs,{i})", "LARGE({a},{i})", "SMALL({a},{i})", "XMATCH({s},{a})", "MATCH({s},{a},0)",
    "MATCH({s},{a})", "XMATCH({s},{a},-1)", "XMATCH({s},{a},1)", "XLOOKUP({s},{a},{a},{s})",
    "XLOOKUP({s},{{0;1;1;3}},{{4;5;6;7}},,{k})", "LOOKUP({s},{{0,1,1,3}},{{4,5,6,7}})",
    "VLOOKUP({s},{a},{i})", "VLOOKUP({s},{a},1,0)",
    "VLOOKUP({s},grid,2)", "XMATCH({s},xs,{k})", "FIND({s},{s})",
    "XMATCH({s},SORT({a}),{k},2)", "LOOKUP({s},SORT({a}),{a})", "near({s})", "both({s},{s})",
    "REDUCE({s},{a},LAMBDA(p,q,p*0.5+q+({s})))", "REDUCE(,{a},MAX)",
    "REDUCE(0,{a},LAMBDA(p,q,p+ISREF(q)))",
    "LET(q,{s},q*q+{s})", "@({a})", 'TEXTJOIN("|",{k},{a})', 'TEXTJOIN("|",TRUE,{s},{a})',
    "XMATCH({s},{a},0,-1)", "XMATCH(TRUE,({a})>v)", "XLOOKUP(v,TAKE(state,,1),TAKE({a},,-1))",
    "XLOOKUP({s},state,state,{s})", "VLOOKUP(v,state,{i},FALSE)", "SWITCH({s},1,{s},2,v)",
    "CONCAT({a})", "LET(q,{s},f,LAMBDA(p,IF(p>q,p,v)),f({s})+f(v))",
]  # fmt: skip
ARRAYS = [
    "({a})+({s})", "({a})-({a})", "({a})*({a})", "({a})>({s})", "ABS({a})", "MOD({a},2)",
    "IF(({a})>1,{a},{s})", "IF({a},{s},{s})", "IF(({s})>1,{a},{a})", "IFERROR({a},{s})",
    "CHOOSE({{1,2}},{s},{s})", "CHOOSE({{2;1}},{s},{a})", "HSTACK({s},{s})", "VSTACK({s},{s})",
    "VSTACK({a},{s})", "HSTACK({a},{s})", "VSTACK({s},{a})", "VSTACK({a},TAKE({a},{k}))",
    "VSTACK({a},HSTACK({s},{s}))", "HSTACK({a},{s},{s})", "TAKE({a},{k})", "TAKE({a},,{k})",
    "TAKE({a},{k},{k})", "DROP({a},{k})", "DROP({a},,{k})", "SORT({a})", "SORT({a},1,-1)",
    "SORT({a},,,TRUE)", "TAKE(SORT({a},,-1),3)", "CHOOSEROWS({a},{k})", "CHOOSECOLS({a},{i})",
    "INDEX({a},{i},0)", "INDEX({a},,{i})", "TRANSPOSE({a})", "TOCOL({a})", "WRAPROWS({a},2)",
    "MMULT({a},{a})", "MMULT({a},{{0.5,1;0.25,0}})", "LARGE({a},{{1,2}})", "FILTER({a},({a})>0)",
    "SEQUENCE({i},{i},{k},{k})", "INDEX(grid,{i},0)", "Twice({a})", "LET(r,{a},r-{s})",
    "({a})/({a})", "({a})^({s})", "SQRT({a})", "ROUND({a},{s})", "({a})*(({a})>{s})", "long*v",
    "SCAN({s},{a},LAMBDA(p,q,p*0.5+q))", "SCAN(,{a},LAMBDA(p,q,IF(q>1,p,{s})))", "INDEX({a},{a})",
    "INDEX({a},{a},{i})", "LET(r,{a},IF(r>1,v/(r-1),IF(state=0,LEFT(r,v),r&state)))",
    "LET(q,{s},f,LAMBDA(p,[o],p*q+v),g,LAMBDA(p,f(p)-1),g({a})+MAP({s},f))",
    "TAKE({a},{s})", "DROP({a},,{s})", "UNIQUE({a})", "IF(long=v,{s},state)", "({a})&long",
    "HSTACK({a},{a})", "SORT({a},2)", "({a})&({s})", "({a})=({s})", "near({a})",
    "BYCOL({a},MAX)", "BYROW({a},LAMBDA(p,SUM(p)-({s})))", "MAP({a},LAMBDA(p,IF(p>1,p,{s})))",
    "MAKEARRAY({i},2,LAMBDA(p,q,INDEX(state,p,1)+q*({s})))", "MAP({a},{a},LAMBDA(p,q,p-q))",
    "VSTACK({a},IF({s},{s},TAKE({a},-1)))", "HSTACK(IF({a},{s},{a}),{s})", '({a})&"x"',
    "LET(r,{a},FILTER(r,r<>v))", "LET(r,{a},FILTER(r,TAKE(r,,1)-1,0))", "SORT({a},{i},{k},TRUE)",
    'TEXTSPLIT({s},"|")', '--TEXTSPLIT(({s})&"|"&v,,"|")', "CHOOSECOLS({a},{a})",
]  # fmt: skip
TURNS = [
    "IF(long=v,HSTACK({s},v),state)", "VSTACK(DROP(state,v),TAKE({a},v))",
    "REDUCE(state,{{1,2}},LAMBDA(p,q,Twice({a})-q))", "UNIQUE(VSTACK({s},state))",
    "REDUCE(state,SEQUENCE({i}),LAMBDA(state,w,({a})*0.5+w))", "MAX(0,state+1/v)",
    "REDUCE(state,IF(v>1,pair,v*{{1,2}}),LAMBDA(state,w,VSTACK(w+v,TAKE({a},2))))",
    "IF(v=3,1,v/state)", "LET(r,{a},IF(OR(r=v),r*(r=v),IF(v>1,state+v,r*(state+v))))",
    'REDUCE(state,TEXTSPLIT(v*2.5,{{0,"."}},,TRUE),LAMBDA(state,v,{s}))',
    "{a}", "state*0.5+{s}", "state-({a})", "VSTACK(state,{s})", "HSTACK(state,{s})",
    "VSTACK(state,HSTACK({s},{s}))", "VSTACK(state,TAKE(state,-1)+{s})", "HSTACK({s},{s})",
    "VSTACK({s},{s})", "IF({s},state,{a})", "IF(({s})>1,VSTACK(state,v),state)", "{s}",
    "TAKE(VSTACK({s},state),3)", "VSTACK(DROP(state,1),{s})", "HSTACK(DROP(state,,1),{s})",
    "TAKE(SORT(VSTACK(state,{s})),{k})", "IF(({s})>1,v,state)",
    "TAKE(SORT(VSTACK(state,HSTACK(v,{s})),{i},{k}),4)", "VSTACK({a},v)",
    "IF(ISNA(XMATCH(v,TAKE(state,,1))),VSTACK(state,HSTACK(v,1)),{a})",
    "IF(ISNUMBER(MATCH(v,state,0)),{a},VSTACK(state,v))",
    'TEXTJOIN("|",FALSE,TAKE(TEXTSPLIT(state,"|"),,-2),{s})',
    'LET(r,TEXTSPLIT(state,"|"),INDEX(r,{i})+v&"|"&SUM(--r)+{s})',
    "TAKE(VSTACK(v,FILTER(state,state<>v)),3)", "state*0.5+({a})", "IF(state>v,{a},state+{s})",
    "VSTACK(DROP(state,{i}),TAKE({a},{k})/v)", "SUM(long/(1+ABS({s}))^({a}))+SUM(state)",
    "VSTACK(HSTACK(CHOOSECOLS(state,1),DROP(state,,1)+(INDEX(state,,1)=v)),HSTACK(v,{s}))",
]  # fmt: skip
STARTS = [
    "0", "{1,2}", "{1;2}", "{1;2}", "{3;1;2}", "{1,2;3,4}", '{"a",1}', '{"h";2}', "{TRUE,0}", '""',
    'long&"x"', 'HSTACK(long&"",long)', "long>3",
    "long", "long-7", "SEQUENCE(40,2)", "SEQUENCE(1,50)",
    "TAKE(xs,2)", "INDEX(xs,1)", '{"a",1;"b",2}', '{"b";"A"}', '"1|2"', '"0|3|1"',
]  # fmt: skip
LEAVES = {
    "s": ["v", "v", "v", "1", "2", "0.1", "n", "INDEX(state,1,1)"],
    "a": ["state", "state", "state", "state", "{1,2}", "{2;1}", "pair", "long"],
    "k": ["1", "-1", "-1", "2", "-2", "n", "-n", "0", "1.5"],
    "i": ["1", "1", "2", "n", "MOD(v,2)+1", "MOD(INT(SUM(state)),2)+1", "v"],
}
NUMBERS = [1.0, 2.0, 3.0, 0.0, -1.0, 0.1, 0.2, -0.3, 0.30000000000000004, 1.5, 1e308]
ODDITIES = [None, True, "a", "A", "2", pylambda.ExcelError("#N/A")]


def data(random):
    odd = random.choice([0, 0, 0, 0.1, 1])
    numbers = NUMBERS[: random.choice([3, 5, len(NUMBERS) - 1, len(NUMBERS)])]
    oddities = random.choice([ODDITIES, ["a", "A", "2"]])

    def table(rows, columns):
        return [
            [random.choice(oddities if random.random() < odd else numbers) for _ in range(columns)]
            for _ in range(rows)
        ]

    return {"xs": table(9, 1), "grid": table(3, 2), "pair": table(2, 1), "n": random.choice([1, 2])}


def formula(random, depth=2):
    turn = random.choice(TURNS).format_map(_Fields(random, depth))
    fold = f"({random.choice(STARTS)},{random.choice(['xs', 'xs', '+xs'])},LAMBDA(state,v,{turn}))"
    helpers = (
        "long,SEQUENCE(40),scaled,LAMBDA(by,LAMBDA(p,p*(by+1))),near,scaled(-0.5),far,scaled(n),"
        "both,LAMBDA(p,[q],near(p)+far(q))"
    )
    if random.random() < 0.1:
        return f"LET({helpers},SCAN{fold})"
    return f"LET({helpers},last,REDUCE{fold},VSTACK(ISREF(last),TYPE(last),last))"


class _Fields:
    def __init__(self, random, depth):
        self.random, self.depth = random, depth

    def __getitem__(self, field):
        if field in "ki" or self.depth == 0 or self.random.random() < 0.3:
            return self.random.choice(LEAVES[field])
        template = self.random.choice(SCALARS if field == "s" else ARRAYS)
        return template.format_map(_Fields(self.random, self.depth - 1))
