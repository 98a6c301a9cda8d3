"""How time and memory grow when the rows grow tenfold.

python tests/benchmarks/scaling.py

The small job runs on ten inputs in turn, so that both sizes read as much memory. Run on one input
again and again, it finds that in the processor's cache; the table gives that growth too.
"""

import time
import tracemalloc

import numpy as np

import pylambda

SMALL, LARGE = 104_857, 1_048_576
FORMULAS = {
    "arithmetic": "=SUM((xs*2+1)^2/(xs+3))",
    "MAP with IF": "=MAP(xs,LAMBDA(v,IF(v>0.5,v*2,v-1)))",
    "MAP on text": '=MAP(keys,LAMBDA(k,LEN(k&"-")))',
    "BYROW": "=BYROW(grid,LAMBDA(r,SQRT(SUMSQ(r))))",
    "nested BYROW": "=BYROW(grid,LAMBDA(r,MIN(BYROW(TAKE(grid,20),LAMBDA(c,SUM((r-c)^2))))))",
    "SCAN": "=SCAN(0,xs,LAMBDA(a,v,a*0.9+v))",
    "recursion in MAP": "=MAP(keys,LAMBDA(k,Digits(k)))",
    "FILTER": "=FILTER(grid,xs>0.5)",
    "SORT (n log n)": "=SORT(xs)",
    "UNIQUE": "=UNIQUE(keys)",
    "XLOOKUP in MAP": "=MAP(keys,LAMBDA(k,XLOOKUP(k,keys,xs)))",
    "COUNTIF of each": "=COUNTIF(keys,keys)",
}
LIBRARY = pylambda.loads("Digits = LAMBDA(n, IF(n < 10, 1, 1 + Digits(INT(n / 10))));")


def inputs_for(formula, rows, seed=0):
    rng = np.random.default_rng(seed)
    inputs = {
        "xs": rng.random(rows),
        "grid": rng.random((rows, 4)),
        "keys": rng.integers(0, 10_000, rows).astype(float),
    }
    return {name: array for name, array in inputs.items() if name in formula}


def bare_sum(formula, grid):
    """No engine, for comparison: one pass over the input."""
    return grid.sum()


def milliseconds(work, formula, *input_sets):
    """For one call: the mean over the sets, in the best of five rounds."""
    times = []
    for _ in range(5):
        start = time.perf_counter()
        for inputs in input_sets:
            work(formula, **inputs)
        times.append(time.perf_counter() - start)
    return 1000 * min(times) / len(input_sets)


def main():
    print(f"| Job | {SMALL:,} rows, ms | {LARGE:,} rows, ms | Growth | From cache | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    jobs = [(name, LIBRARY.evaluate, formula) for name, formula in FORMULAS.items()]
    for name, work, formula in [*jobs, ("NumPy's own `sum` of FILTER's table", bare_sum, "grid")]:
        tenths = [inputs_for(formula, SMALL, seed) for seed in range(10)]
        small, cached = milliseconds(work, formula, *tenths), milliseconds(work, formula, tenths[0])
        large = milliseconds(work, formula, whole := inputs_for(formula, LARGE))
        tracemalloc.start()
        work(formula, **whole)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        growth = f"{large / small:.1f}x | {large / cached:.1f}x"
        print(f"| {name} | {small:.1f} | {large:.1f} | {growth} | {peak:.0f} |")


if __name__ == "__main__":
    main()
