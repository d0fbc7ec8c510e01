"""The tables of validation errors."""

import numpy as np
from scipy.stats import gmean

from benches.control.sweeps import Method, best_prodigy, errors, shipped, tuned
from benches.control.tasks import DEVELOPMENT, UNSEEN
from benches.timing import print_table
from paretune.control import Policy

ENDS = [-6.0, 0.0]


def show(families: list[str], seeds: int, workers: int) -> None:
    print(f"Validation errors, as means over {seeds} seeds. Pairs are from starting rates of 1e-6 and 1.\n")
    header = ["Optimiser", "Task", "Fixed: best of 7", "refined", "Cosine: best of 7", "refined"]
    header += ["Open", "Timed", "Paper", "Open / fixed", "Timed / cosine"]
    print_table(header, (_row(family, task, seeds, workers) for family in families for task in UNSEEN))
    if "adam" in families:
        header = [
            "Task",
            "Open",
            "Prodigy",
            "Timed",
            "Prodigy, cosine",
            "Schedule-Free: best of 7",
            "refined",
        ]
        print_table(header, (_rivals_row(task, seeds, workers) for task in UNSEEN))


def show_features(families: list[str], seeds: int, workers: int) -> None:
    print("Errors on the development tasks without each feature, over those with it.\n")
    rows = (row for family in families for row in _feature_rows(family, seeds, workers))
    print_table(["Optimiser", "Policy", "Without", *DEVELOPMENT, "Geometric mean"], rows)


def _row(family, task, seeds, workers):
    fixed, cosine = (tuned(task, Method(name, family), seeds, workers) for name in ("fixed", "cosine"))
    ours = [errors(task, shipped(family, kind), ENDS, seeds, workers) for kind in ("open", "timed", "paper")]
    ratios = [
        " / ".join(f"{found.mean(axis=1).max() / error:.2f}" for error in rival)
        for found, rival in zip(ours, (fixed, cosine), strict=False)
    ]
    return [family, task, *(f"{error:.4f}" for error in (*fixed, *cosine)), *map(_cell, ours), *ratios]


def _rivals_row(task, seeds, workers):
    plain, cosine = (best_prodigy(task, name, seeds, workers) for name in ("Prodigy", "Prodigy, cosine"))
    methods = shipped("adam", "open"), plain, shipped("adam", "timed"), cosine
    cells = [_cell(errors(task, method, [0.0], seeds, workers)) for method in methods]
    return [task, *cells, *(f"{error:.4f}" for error in tuned(task, Method("Schedule-Free"), seeds, workers))]


def _cell(found):
    """Each rate's mean and deviation between seeds; once, if all rates gave the same."""
    texts = [f"{row.mean():.4f} ± {row.std():.4f}" if np.isfinite(row).all() else "diverges" for row in found]
    return ", ".join(texts) if (found != found[0]).any() else texts[0]


def _feature_rows(family, seeds, workers):
    def means(policy):
        method = Method("controller", family, policy)
        return np.array([errors(task, method, [0.0], seeds, workers).mean() for task in DEVELOPMENT])

    for kind, names in (
        ("open", ["age"]),
        ("timed", ["length", "slack", "growth", "depth", "remaining", "horizon"]),
    ):
        policy = Policy.shipped(family, kind)
        for name in names:
            ratios = means(_without(policy, name)) / means(policy)
            yield [family, kind, name, *(f"{ratio:.2f}" for ratio in (*ratios, gmean(ratios)))]


# A dropped feature is held at a typical value, so that the rates keep their overall level.
TYPICAL = {
    "age": 1.2,
    "length": 0.7,
    "slack": 0.5,
    "growth": 0.6,
    "depth": 0.0,
    "remaining": -0.7,
    "horizon": 1.8,
}


def _without(policy, name):
    weights = dict(policy.weights)
    weights["bias"] += weights.pop(name) * TYPICAL[name]
    return Policy(policy.optimizer, weights)
