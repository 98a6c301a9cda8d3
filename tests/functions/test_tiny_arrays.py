"""Going through a tiny array cell by cell gives what NumPy's way does."""

from random import Random

import pytest

from pylambda import ExcelError
from pylambda.functions.calling import plan_of
from pylambda.functions.registry import builtins
from tests.support import assert_same_batched

NUMBERS = [0.0, 1.0, 2.0, 2.0, 3.0, -1.0, 0.5, 2.9]
TEXTS = ["a", "A", "b", "a*", "", "2", "0.0", "TRUE", "m"]
ANYTHING = [*NUMBERS, *TEXTS, True, False, None, None, ExcelError("#N/A"), ExcelError("#REF!")]
SHAPES = [(1, 1), (1, 1), (3, 1), (3, 1), (3, 1), (1, 2), (3, 2), (2, 1)]
SPELLINGS = ["{}", "+{}", "VSTACK({})", "@TAKE({}, 1, 1) + 0"]

BY_CELL = [
    f"{name}({', '.join(['{}'] * count)})"
    for name, function in builtins().items()
    for count in filter(function.accepts, range(1, 5))
    if plan_of(function, count).by_cell
]
OTHERS = [
    *[f"({{}}) {sign} ({{}})" for sign in ("+", "/", "^", "&", "=", "<>", "<", ">=")],
    *["IF({}, {}, {})", "IF({}, {}, )", "IFERROR({}, {})", "IFNA({}, {})", "CHOOSE({}, {}, {})"],
    *["ISNA({})", "ISERR({})", "MAP({}, {}, LAMBDA(x, y, IF(ISBLANK(x), y, x & ISREF(y))))"],
]


def table(random):
    cells, (rows, columns) = random.choice([NUMBERS, TEXTS, ANYTHING]), random.choice(SHAPES)
    return [random.choices(cells, k=columns) for _ in range(rows)]


@pytest.mark.parametrize("call", [*BY_CELL, *OTHERS])
def test_any_cells_in_any_shapes(call):
    random = Random(call)
    for _ in range(150 if call in OTHERS else 30):
        inputs = {f"given.{number}": table(random) for number in range(call.count("{}"))}
        arguments = [random.choice(SPELLINGS).format(name) for name in inputs]
        assert_same_batched(call.format(*arguments), **inputs)
