"""Open, recalculate, edit and save workbooks of 50,000 filled-down formulas, beside other engines.

    python tests/benchmarks/workbooks.py [--rows N] [--repeats N] [WORKLOAD ...] [--engines ...]

Each measurement is the CPU time of a fresh process, after its imports; the best is shown. The
files come from openpyxl, so every formula is stored in full and has no saved value.
"""

import argparse
import importlib
import json
import math
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

SHEET = "Sheet1"
STEPS = ("open", "recalculate", "edit", "save")
SECONDS = 300


def quantity(row):
    return float(row * 7 % 23 + 1)


def price(row):
    return (row * 13 % 101 + 50) / 4


def ledger(running_total):
    """Five formulas to a row. An edit six rows from the end has ten dependants."""

    def make(count):
        rows = range(2, count + 2)
        cells = [["Quantity", "Price", "Net", "Discount", "Due", "Size", 0]] + [
            [
                quantity(r),
                price(r),
                f"=A{r}*B{r}",
                f"=IF(A{r}>10,C{r}*0.05,0)",
                f"=C{r}-D{r}",
                f'=IF(E{r}>400,"large","small")',
                running_total.format(row=r, above=r - 1),
            ]
            for r in rows
        ]

        def total(quantities):
            return sum(q * price(r) * (0.95 if q > 10 else 1) for r, q in zip(rows, quantities))

        edited = [99.0 if r == rows[-6] else quantity(r) for r in rows]
        return cells, (rows[-1], 7), total(map(quantity, rows)), (rows[-6], 1, 99.0), total(edited)

    return make


def loan(count):
    """Five columns that feed each other row by row."""
    rows = range(2, count + 2)
    cells = [["Extra", "Opening", "Interest", "Payment", "Principal", 1e7, 0.0012]] + [
        [
            quantity(r),
            f"=F{r - 1}",
            f"=B{r}*$G$1/12",
            f"=MIN(B{r}+C{r},1010+A{r})",
            f"=D{r}-C{r}",
            f"=B{r}-E{r}",
        ]
        for r in rows
    ]

    def balance(extras):
        def month(owed, extra):
            return max(owed + owed * 0.0012 / 12 - 1010 - extra, 0)

        return list(accumulate(extras, month, initial=1e7))[-1]

    edited = [99.0 if r == rows[-2] else quantity(r) for r in rows]
    return cells, (rows[-1], 6), balance(map(quantity, rows)), (rows[-2], 1, 99.0), balance(edited)


WORKLOADS = {
    "above-plus": ledger("=G{above}+E{row}"),
    "growing-sum": ledger("=SUM($E$2:E{row})"),
    "loan": loan,
}


class Pylambda:
    modules = ("pylambda.book", "pylambda.xlsx.reading", "pylambda.xlsx.saving")

    def __init__(self):
        import pylambda

        self.cell_name = sys.modules["pylambda.syntax.addresses"].cell_name
        self.open_book = pylambda.Workbook.open
        sys.modules["pylambda.functions.registry"].builtins()  # imports them

    def open(self, path):
        self.book = self.open_book(path)

    def recalculate(self):
        self.book.recalculate()

    def edit(self, row, column, value):
        self.book.set_value(self.cell_name(row, column), value)

    def value(self, row, column):
        return self.book.value(self.cell_name(row, column))

    def save(self, path):
        self.book.save(path)


class Openpyxl:
    """It computes nothing: this is the cost of a bare load and save."""

    modules = ("openpyxl",)

    def open(self, path):
        self.book = sys.modules["openpyxl"].load_workbook(path)

    def save(self, path):
        self.book.save(path)


class IronCalc:
    modules = ("ironcalc",)

    def open(self, path):
        self.book = sys.modules["ironcalc"].load_from_xlsx(path)

    def recalculate(self):
        self.book.evaluate()

    def edit(self, row, column, value):
        self.book.update_cell_with_number(0, row, column, value)
        self.book.evaluate()

    def value(self, row, column):
        return self.book.get_cell_value(0, row, column)

    def save(self, path):
        self.book.save_to_xlsx(path)


class Formulon:
    modules = ("formulon",)

    def open(self, path):
        self.book = sys.modules["formulon"].Workbook.load(Path(path).read_bytes())

    def recalculate(self):
        self.book.recalc()

    def edit(self, row, column, value):
        self.book.set_number(0, row - 1, column - 1, value)
        self.book.recalc()

    def value(self, row, column):
        return self.book.get_value(0, row - 1, column - 1).to_python()

    def save(self, path):
        Path(path).write_bytes(self.book.save())


class Formualizer:
    modules = ("formualizer",)

    def open(self, path):
        self.book = sys.modules["formualizer"].load_workbook(path)

    def recalculate(self):
        self.book.evaluate_all()

    def edit(self, row, column, value):
        self.book.set_value(SHEET, row, column, value)
        self.book.evaluate_all()

    def value(self, row, column):
        return self.book.get_value(SHEET, row, column)

    def save(self, path):
        Path(path).write_bytes(self.book.to_xlsx_bytes())


ENGINES = {
    "pylambda": Pylambda,
    "openpyxl": Openpyxl,
    "ironcalc": IronCalc,
    "formualizer": Formualizer,
    "formulon": Formulon,
}


def imported(name):
    for module in ENGINES[name].modules:
        importlib.import_module(module)
    return ENGINES[name]()


def recalculated(name, path):
    """The engine with that workbook, and the seconds that its recalculation took."""
    engine = imported(name)
    engine.open(path)
    start = time.process_time()
    engine.recalculate()
    return engine, time.process_time() - start


def measure(name, path, cell, before, edit, after):
    """Seconds for each step. It runs in the child."""
    engine, seconds = imported(name), {}

    def timed(step, *arguments, expected=None):
        start = time.process_time()
        getattr(engine, step)(*arguments)
        got = None if expected is None else engine.value(*cell)
        seconds[step] = time.process_time() - start
        if expected is not None and not math.isclose(got, expected, rel_tol=1e-9):
            sys.exit(f"wrong answer: {got}, not {expected}")

    timed("open", path)
    if hasattr(engine, "recalculate"):
        timed("recalculate", expected=before)
        timed("edit", *edit, expected=after)
    with tempfile.TemporaryDirectory() as folder:
        timed("save", str(Path(folder, "saved.xlsx")))
    return seconds


def write_workbook(cells, path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.title = SHEET
    for row in cells:
        book.active.append(row)
    book.save(path)


def best_times(name, job, repeats):
    """The least seconds for each step, or why there are none."""
    runs = []
    for _ in range(repeats):
        command = [sys.executable, __file__, "--child", json.dumps([name, *job])]
        try:
            child = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
        except subprocess.TimeoutExpired:
            return f"over {SECONDS} s"
        if child.returncode:
            return (child.stderr.strip().splitlines() or ["the process died"])[-1][:60]
        runs.append(json.loads(child.stdout.splitlines()[-1]))
    return {step: min(run[step] for run in runs) for step in runs[0]}


def table_row(workload, name, times):
    if isinstance(times, str):
        return f"| {workload} | {name} | {times} | | | | |"
    total = sum(times.get(step, 0) for step in STEPS if step != "edit")
    shown = [f"{times[step] * 1000:,.1f}" if step in times else "" for step in STEPS]
    return f"| {workload} | {name} | {' | '.join(shown)} | {total * 1000:,.0f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measure(*json.loads(options.child))))
        return
    print("| Workload | Engine | Open | Recalculate | Edit | Save | Open to save (ms) |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for workload in options.workloads:
            cells, *checks = WORKLOADS[workload](options.rows)
            path = str(Path(folder, f"{workload}.xlsx"))
            write_workbook(cells, path)
            for name in options.engines:
                times = best_times(name, [path, *checks], options.repeats)
                print(table_row(workload, name, times), flush=True)


if __name__ == "__main__":
    main()
