"""Studies caught midway, made from whole curves: what the network sees, and the ends to forecast."""

from collections import defaultdict

import numpy as np

from benches.forecaster.curves import Search, searches
from paretune.surrogates.learning_curves.features import AsinhWarp, features
from paretune.surrogates.learning_curves.grid import END, GridCurves, reports_on_grid

# The share of the examples from each family.
SHARES = {
    "network": 0.3,
    "lightgbm": 0.15,
    "xgboost": 0.12,
    "cnn": 0.1,
    "lcbench": 0.2,
    "translation": 0.1,
    "flat": 0.03,
}
# The curves of these have no schedule, so that any first part of them is a whole run too.
UNSCHEDULED = ("lightgbm", "xgboost", "cnn")
MAX_RUNS = 64
MAX_QUERIES = 16


def _flat(rng: np.random.Generator) -> Search:
    """A metric that training does not change, measured with noise, like a latency."""
    levels = rng.lognormal(size=(MAX_RUNS, 1))
    noise = 10 ** rng.uniform(-3, -0.7) * rng.standard_normal((MAX_RUNS, 40))
    return Search(list(levels * np.exp(noise)), rng.random((MAX_RUNS, 6)))


def _varied(family: str, curves: list[np.ndarray], rng: np.random.Generator) -> tuple[list[np.ndarray], bool]:
    """Return the curves as another user might report them, and whether their lengths vary."""
    curves = [np.where(np.isnan(curve), np.inf, curve) for curve in curves]
    if family == "translation":
        return [np.minimum.accumulate(curve) for curve in curves], True
    steps = len(curves[0])
    if family in UNSCHEDULED and rng.random() < 0.3:
        steps = rng.integers(steps // 2, steps)
    every = rng.choice([1, 1, 1, 1, 2, 3, steps // 5])
    curves = [curve[:steps][::-every][::-1] for curve in curves]
    if (kind := rng.random()) < 0.25:
        curves = [np.minimum.accumulate(curve) for curve in curves]
    if kind < 0.08:
        patience = max(len(curves[0]) // 6, 2)
        return [curve[: curve.argmin() + 1 + patience] for curve in curves], True
    return curves, False


def _study(family: str, search: Search, rng: np.random.Generator) -> tuple[GridCurves, np.ndarray]:
    """Cut some runs short, by nothing that lies past the cut, and return them with their true ends."""
    count = int(rng.choice([2, 4, 8, 12, 16, 24, 32, 40, 48, 48]))
    runs = np.arange(count) if rng.random() < 0.7 else np.sort(rng.permutation(48)[:count])
    if family == "translation":
        runs = rng.permutation(len(search.curves))[:count]
    curves, lengths_vary = _varied(family, [search.curves[run] for run in runs], rng)
    length = np.median([len(curve) for curve in curves])
    first = max(round(length * rng.choice([0.03, 0.06, 0.06, 0.12, 0.25])), 1)
    early = np.array([curve[min(first, len(curve)) - 1] for curve in curves])
    ranks = np.array([np.mean(early[: run + 1] < value) for run, value in enumerate(early)])
    goes_on = ranks + rng.choice([0.1, 0.3, 1]) * rng.standard_normal(count) < rng.uniform(-0.1, 0.5)
    goes_on[0] |= rng.random() < 0.5
    cuts = np.where(goes_on, first * (length / first) ** rng.uniform(0, 1.6, count), first)
    cuts = np.where(rng.random(count) < 0.15, length ** rng.random(count), cuts)
    cuts = np.where(cuts >= length, np.inf, cuts.round().clip(min=1))
    values, progress, reached = [], [], []
    for curve, cut in zip(curves, cuts, strict=True):
        shares = np.arange(1, min(cut, len(curve)) + 1) / length
        reports, point = reports_on_grid(shares, cut >= len(curve))
        values.append(curve[reports])
        progress.append(shares[reports])
        reached.append(point)
    # Settings do not always tell anything about the curves.
    unit = search.unit[runs] if rng.random() < 0.9 else rng.random((count, rng.integers(1, 4)))
    grid = GridCurves(np.array(values), np.array(progress), np.array(reached), unit, lengths_vary)
    return grid, np.array([curve[-1] for curve in curves])


def examples(studies: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return features, warped ends and families."""
    rng, by_family = np.random.default_rng(seed), defaultdict(list)
    for family, search in searches():
        by_family[family].append(search)
    inputs, targets, families = [], [], []
    for family in rng.choice(list(SHARES), studies, p=list(SHARES.values())):
        search = _flat(rng) if family == "flat" else by_family[family][rng.integers(len(by_family[family]))]
        curves, ends = _study(family, search, rng)
        # Few runs get far, so they are chosen first.
        rows = np.flatnonzero((curves.reached < END) & np.isfinite(curves.values[:, END]))
        rows = rows[np.argsort(-curves.reached[rows] + 4 * rng.standard_normal(len(rows)))[:MAX_QUERIES]]
        warp = AsinhWarp.of(curves)
        inputs.append(features(curves, warp, rows))
        targets.append(np.arcsinh(warp.scaled(ends[rows])))
        families += [family] * len(rows)
    return np.concatenate(inputs), np.concatenate(targets), np.array(families)
