"""Recalculate workbooks that Excel saved, beside other engines.

    python tests/benchmarks/saved_workbooks.py BOOK.xlsx ...

Each engine runs in a fresh process, and the best CPU time of three is shown, with the share of the
formula cells' saved numbers and texts that it then holds. An engine that skips a cell keeps the
saved value, so the share can flatter it.
"""

import compileall
import json
import math
import subprocess
import sys
from pathlib import Path

import openpyxl
from openpyxl.utils import get_column_letter, quote_sheetname

from workbooks import recalculated

NAMES = ("pylambda", "ironcalc", "formulon")


def saved_results(path):
    formulas, values = (openpyxl.load_workbook(path, data_only=only) for only in (False, True))
    return [
        (number, sheet.title, cell.row, cell.column, saved)
        for number, sheet in enumerate(formulas.worksheets)
        for row in sheet.iter_rows()
        for cell in row
        if cell.data_type == "f"
        and values[sheet.title][cell.coordinate].data_type in "ns"
        and (saved := values[sheet.title][cell.coordinate].value) is not None
    ]


def read(name, book, number, title, row, column):
    if name == "pylambda":
        return book.value(f"{quote_sheetname(title)}!{get_column_letter(column)}{row}")
    if name == "ironcalc":
        return book.get_cell_value(number, row, column)
    return book.get_value(number, row - 1, column - 1).to_python()


def same(got, saved):
    if isinstance(got, float) and not isinstance(saved, str):
        return math.isclose(got, saved, rel_tol=1e-9, abs_tol=1e-12)
    return got == saved


def measure(name, path):
    """Seconds to recalculate, and the share that is as saved. It runs in the child."""
    engine, seconds = recalculated(name, path)
    right = [same(read(name, engine.book, *at), saved) for *at, saved in saved_results(path)]
    return seconds, sum(right) / max(len(right), 1)


def outcome(name, path):
    runs = []
    for _ in range(3):
        command = [sys.executable, __file__, "--child", name, path]
        child = subprocess.run(command, capture_output=True, text=True, timeout=300)
        if child.returncode:
            return "fails"
        runs.append(json.loads(child.stdout.splitlines()[-1]))
    seconds, share = min(runs)
    return f"{seconds * 1000:,.1f} ({share:.0%})"


def main():
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(*sys.argv[2:])))
        return
    compileall.compile_dir(Path(__file__).parents[2] / "pylambda", quiet=1)  # as when installed
    print(f"| Workbook (ms, share as saved) | {' | '.join(NAMES)} |\n|---|--:|--:|--:|")
    for path in sys.argv[1:]:
        print(f"| {Path(path).stem} | {' | '.join(outcome(name, path) for name in NAMES)} |")


if __name__ == "__main__":
    main()
