"""Recalculate 10,000 formulas of each of many patterns, beside IronCalc.

    python tests/benchmarks/fills.py

Each measurement is the CPU time of a fresh process, after its imports; the best of three is shown.
The last cell is checked against a value computed here.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from openpyxl.utils import get_column_letter

from workbooks import quantity, recalculated, write_workbook

COUNT = 10_000
NAMES = ("pylambda", "ironcalc")
ROWS = range(2, COUNT + 2)
TOTAL = sum(map(quantity, ROWS))
WIDTH = 100


def down(*formulas):
    """Column B takes these in turn."""
    cells = [[quantity(r), formulas[r % len(formulas)].format(row=r, above=r - 1)] for r in ROWS]
    return [["Quantity", 0], *cells]


def across():
    """Each row has a formula of its own, filled to the right."""
    lefts = [*map(get_column_letter, range(1, WIDTH + 1))]
    return [[0, *[f"={left}{r}+{r}" for left in lefts]] for r in range(1, COUNT // WIDTH + 1)]


PATTERNS = {
    "`=B1+A2`": (down("=B{above}+A{row}"), TOTAL),
    "`=SUM(B1,A2)`": (down("=SUM(B{above},A{row})"), TOTAL),
    "`=N(B1)+A2`": (down("=N(B{above})+A{row}"), TOTAL),
    "`=IF(AND(A2>0,B1>=0),B1+A2,0)`": (
        down("=IF(AND(A{row}>0,B{above}>=0),B{above}+A{row},0)"),
        TOTAL,
    ),
    "`=MAX(B$1:B1)+1`": (down("=MAX(B$1:B{above})+1"), COUNT),
    "`=SUBTOTAL(9,A$2:A2)`": (down("=SUBTOTAL(9,A$2:A{row})"), TOTAL),
    "`=OFFSET(B2,-1,0)+A2`": (down("=OFFSET(B{row},-1,0)+A{row}"), TOTAL),
    "Two formulas in turn": (down("=B{above}+A{row}", "=A{row}+B{above}"), TOTAL),
    "Filled to the right": (across(), COUNT),
    "All different": (down("=B{above}+{row}"), sum(ROWS)),
}


def measure(name, path, row, column, expected):
    """Seconds to recalculate. It runs in the child."""
    engine, seconds = recalculated(name, path)
    assert math.isclose(engine.value(row, column), expected, rel_tol=1e-9)
    return seconds


def outcome(*job):
    command = [sys.executable, __file__, json.dumps(job)]
    children = [subprocess.run(command, capture_output=True, text=True) for _ in range(3)]
    if any(child.returncode for child in children):
        return "fails"
    return f"{1000 * min(float(child.stdout) for child in children):,.1f}"


def main():
    if sys.argv[1:]:
        print(measure(*json.loads(sys.argv[1])))
        return
    print(f"| Pattern (ms) | {' | '.join(NAMES)} |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "fill.xlsx"))
        for pattern, (cells, expected) in PATTERNS.items():
            write_workbook(cells, path)
            times = [outcome(name, path, len(cells), len(cells[-1]), expected) for name in NAMES]
            print(f"| {pattern} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
