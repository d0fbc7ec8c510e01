"""The cubic RBF beside SciPy's RBFInterpolator, which has to refit for a new point."""

import argparse
import time

import numpy as np
from scipy.interpolate import RBFInterpolator

import paretune as pt
from benches.timing import duration, print_table, race

QUICK = [(200, 6), (200, 37), (1000, 6), (1000, 19), (1000, 37)]
LARGE = [(4000, 6), (4000, 37)]
QUERIES = 2000
ADDED = 20


def scipy_fit(x, y):
    return RBFInterpolator(x, y, kernel="cubic", degree=1)


def seconds_per_add(x, y, n):
    """Time a new point together with a prediction, since the weights are solved for only then."""
    model = pt.CubicRBF(x[:n], y[:n])
    start = time.perf_counter()
    for row in range(n, len(x)):
        model.add(x[row], y[row])
        model.predict(x[0])
    return (time.perf_counter() - start) / (len(x) - n)


def kernel_rows(n, d):
    rng = np.random.default_rng(0)
    x = rng.random((n + ADDED, d))
    y = np.sin(3 * x).sum(axis=1)
    queries = list(rng.random((3, QUERIES, d)))
    ours, theirs = pt.CubicRBF(x[:n], y[:n]), scipy_fit(x[:n], y[:n])
    np.testing.assert_allclose(ours.predict(queries[0]), theirs(queries[0]), atol=1e-7)

    fits = {"ours": lambda xy: pt.CubicRBF(*xy).predict(x[0]), "peer": lambda xy: scipy_fit(*xy)}
    times = {"fit": race(fits, [(x[start : start + n], y[start : start + n]) for start in range(3)])}
    times[f"predict {QUERIES:,}"] = race({"ours": ours.predict, "peer": theirs}, queries)
    times["add"] = {"ours": min(seconds_per_add(x, y, n) for _ in range(2)), "peer": times["fit"]["peer"]}
    for work, seconds in times.items():
        ratio = seconds["peer"] / seconds["ours"]
        yield work, n, d, duration(seconds["ours"]), duration(seconds["peer"]), f"{ratio:.1f}x"


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches rbf", description=__doc__)
    parser.add_argument("--large", action="store_true", help="4,000 points instead of 200 and 1,000")
    sizes = LARGE if parser.parse_args(arguments).large else QUICK
    header = ["Work", "n", "d", "paretune", "SciPy", "Speed-up"]
    print_table(header, (row for n, d in sizes for row in kernel_rows(n, d)))
