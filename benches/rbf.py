"""The cubic RBF beside SciPy's RBFInterpolator, which has to refit for a new point, and the
steps of the samplers `HORD` and `OPAL`."""

import argparse
import time
import timeit

import numpy as np
from scipy.interpolate import RBFInterpolator

import paretune as pt
from benches.timing import duration, print_table, race

QUICK = [(200, 6), (200, 37), (1000, 6), (1000, 19), (1000, 37), (1500, 15)]
LARGE = [(4000, 6), (4000, 37)]
QUERIES = 2000
ADDED = 20
STEP_TRIALS, STEP_SETTINGS, OPAL_TRIALS = 1000, 19, 200


def waves(x):
    return np.sin(3 * x).sum(axis=-1)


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
    y = waves(x)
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


def our_step(sampler, x):
    """Return a function that asks for a trial and tells its result, in a study that knows the rows of `x`."""
    names = [f"x{index}" for index in range(x.shape[1])]
    study = pt.Study(dict.fromkeys(names, pt.Float(0, 1)), minimize="loss", sampler=sampler, seed=0)
    study.add_trials({**dict(zip(names, x.T, strict=True)), "loss": waves(x)})

    def step():
        trial = study.ask()
        study.tell(trial, waves(np.array(list(trial.params.values()))))

    return step


def pysot_step(x):
    """Return the heart of a DYCORS step: choose among 100·d candidates, and add the result to the RBF."""
    from pySOT.auxiliary_problems import candidate_dycors
    from pySOT.optimization_problems import Sphere
    from pySOT.surrogate import RBFInterpolant

    box = Sphere(x.shape[1])
    box.lb, box.ub = np.zeros(box.dim), np.ones(box.dim)
    model = RBFInterpolant(box.dim, box.lb, box.ub)
    model.add_points(x, waves(x))

    def step():
        point = candidate_dycors(1, box, model, model.X, model.fX, weights=[0.8], prob_perturb=0.5)
        model.add_points(point, waves(point))

    return step


def mean_seconds(step):
    """Time the steps after the first, which fits the model."""
    step()
    return timeit.timeit(step, number=ADDED) / ADDED


def step_rows():
    x = np.random.default_rng(0).random((STEP_TRIALS, STEP_SETTINGS))
    ours, peer = mean_seconds(our_step(pt.samplers.HORD(), x)), mean_seconds(pysot_step(x))
    yield "HORD", STEP_TRIALS, STEP_SETTINGS, duration(ours), duration(peer), f"{peer / ours:.1f}x"
    ours = mean_seconds(our_step(pt.samplers.OPAL(), x[:OPAL_TRIALS]))
    yield "OPAL", OPAL_TRIALS, STEP_SETTINGS, duration(ours), "", ""


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches rbf", description=__doc__)
    parser.add_argument("--large", action="store_true", help="4,000 points instead of 200 and 1,000")
    sizes = LARGE if parser.parse_args(arguments).large else QUICK
    header = ["Work", "n", "d", "paretune", "SciPy", "Speed-up"]
    print_table(header, (row for n, d in sizes for row in kernel_rows(n, d)))
    print_table(["Ask and tell", "n", "d", "paretune", "pySOT", "Speed-up"], step_rows())
