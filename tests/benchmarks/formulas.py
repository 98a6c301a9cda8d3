"""Time formulas beside other engines, and check every answer.

    python tests/benchmarks/formulas.py [SUITE.toml | SUITE.json ...] [--only WORD] [--alone]

pylambda is timed from formula text and NumPy arrays to a NumPy result, with nothing cached. The
peers are timed on recalculation alone. An answer counts when another engine gives it too; if none
does, ours is checked against our own element-by-element path.
"""

import argparse
import json
import math
import statistics
import time
import tomllib
from pathlib import Path

import numpy as np
from formula_peers import PEERS, measure

import pylambda
from pylambda.engine import switches

HERE = Path(__file__).parent
REPEATS = 3
WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath", "inlet", "juniper"]


def draw(kind, rows, seed, cols=1, high=100):
    rng, shape = np.random.default_rng(seed), (rows, cols)
    if kind == "uniform":
        return rng.random(shape).round(6)
    if kind in ("int", "text"):
        numbers = rng.integers(0, high, shape)
    elif kind in ("int_perm", "text_perm"):
        numbers = rng.permutation(rows).reshape(-1, 1)
    elif kind == "phrase":
        phrases = [" ".join(rng.choice(WORDS, rng.integers(2, 5))) + f"-{n}" for n in range(rows)]
        return np.array(phrases).reshape(-1, 1)
    elif kind == "gappy":  # one cell in fifty is blank, and one in a hundred an error
        cells, chance = rng.random(shape).round(6).astype(object), rng.random(shape)
        cells[chance < 0.02] = None
        cells[chance > 0.99] = pylambda.ExcelError("#N/A")
        return cells
    return np.char.add("k", numbers.astype(str)) if "text" in kind else numbers.astype(float)


def read_suite(path):
    if path.suffix == ".json":
        return json.loads(path.read_text(encoding="utf-8"))
    suite = tomllib.loads(path.read_text(encoding="utf-8"))
    for workload in suite["workload"]:
        if not isinstance(given := workload.get("inputs", []), dict):  # names of the suite's inputs
            workload["inputs"] = {name: suite["inputs"][name] for name in given}
    return suite["workload"]


def evaluate(workload, inputs):
    source = "".join(f"{name} = {body};" for name, body in workload.get("names", {}).items())
    return pylambda.loads(source).evaluate(workload["formula"], **inputs)


def time_ours(workload, inputs):
    times = []
    while len(times) < 2 or (len(times) < 2 * REPEATS and sum(times) < 2):
        start = time.perf_counter()
        result = evaluate(workload, inputs)
        times.append(time.perf_counter() - start)
    return min(times), result


def sample(result):
    """Up to 500 cells spread over a result, by position."""
    grid = np.array(result, object, ndmin=2)
    flat = np.unique(np.linspace(0, grid.size - 1, 500).astype(int))
    return {divmod(int(n), grid.shape[1]): grid.flat[n] for n in flat}


def agree(ours, theirs):
    def same(a, b):
        if type(a) is float and type(b) in (int, float):
            return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12)
        return str(a) == str(b)

    return all(map(same, ours, theirs))


def for_peers(array):
    def cell(value):
        return {"error": value.code} if isinstance(value, pylambda.ExcelError) else value

    return [list(map(cell, row)) for row in array.tolist()]


def _fault(first_cell):
    is_error = isinstance(first_cell, dict) or str(first_cell).startswith("#")
    return "error" if is_error else "differs"


def run(workload, peers):
    """One row of the table, and the ratio to the fastest peer that is right."""
    inputs = {name: draw(**spec) for name, spec in workload["inputs"].items()}
    seconds, result = time_ours(workload, inputs)
    cells = sample(result)
    assert "#NAME?" not in map(str, cells.values()), workload["name"]
    plain = {name: for_peers(array) for name, array in inputs.items()} if peers else {}
    row, right = [workload["name"], f"{seconds * 1000:.2f}"], []
    for peer in peers:
        outcome = measure(peer, workload, plain, list(cells), REPEATS)
        if not isinstance(outcome, str) and agree(cells.values(), outcome[1]):
            right.append(outcome[0])
            row.append(f"{outcome[0] * 1000:.1f}")
        else:
            row.append(outcome if isinstance(outcome, str) else _fault(outcome[1][0]))
    if peers and not right:
        with switches.plain():
            assert agree(cells.values(), sample(evaluate(workload, inputs)).values()), row
    ratio = min(right) / seconds if right else None
    return [*row, f"{ratio:.1f}" if ratio else "-"], ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", type=Path, default=sorted(HERE.glob("*.toml")))
    parser.add_argument("--only", action="append", help="workloads whose name holds this")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    peers = [] if options.alone else list(PEERS)
    for suite in options.suites:
        print(f"\n| {suite.stem} (ms) |", " | ".join(["pylambda", *peers, "Ratio"]), "|")
        print("|---|" + "--:|" * (len(peers) + 2))
        ratios = []
        for workload in read_suite(suite):
            if not options.only or any(word in workload["name"] for word in options.only):
                row, ratio = run(workload, peers)
                print("|", " | ".join(row), "|", flush=True)
                ratios += [ratio] if ratio else []
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"\nGeometric mean {mean:.1f}x over {len(ratios)}; lowest {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
