"""scikit-learn's scorers and times as a study's metrics."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from paretune.arguments import suggestion
from paretune.history import Goal
from paretune.integrations.sklearn.rounds import Fit
from paretune.kernels.arrays import Floats, Indices
from paretune.results.best import best_of

# Each time that can be an objective, and scikit-learn's record of it. Scoring is mostly predicting.
TIMES = {"fit_time": "fit_time", "predict_time": "score_time", "score_time": "score_time"}


def listed_scorers(scoring: Any) -> list[str]:
    """Return the scorers' names. A function's scores have names only once it has returned some."""
    if callable(scoring):
        return []
    return ["score"] if scoring is None or isinstance(scoring, str) else list(scoring)


def scores_of(fit: Fit) -> dict[str, Any]:
    scores = fit["test_scores"]
    return scores if isinstance(scores, dict) else {"score": scores}


def mean_metrics(fits: list[Fit], scoring: Any) -> dict[str, float]:
    """Return a candidate's metrics; none if a fit failed, whatever `error_score` stands in for it."""
    if not fits or any(fit["fit_error"] for fit in fits):
        return {}
    rows = [{name: fit[key] for name, key in TIMES.items()} | scores_of(fit) for fit in fits]
    means = {name: sum(float(row.get(name, np.nan)) for row in rows) / len(rows) for name in rows[0]}
    return means | {scoring: means["score"]} if isinstance(scoring, str) else means


class Objectives:
    """What the arguments of a `ParetoSearchCV` ask for, once its scorers' names are known."""

    def __init__(self, search: Any, scorers: list[str]) -> None:
        self.scorers = scorers
        # A single scorer goes by "score", and also by its own name.
        aliases = [search.scoring] if isinstance(search.scoring, str) else []
        #: Every metric of a candidate.
        self.names = [*scorers, *aliases, *TIMES]
        minimized = Goal(search.minimize).minimize if search.minimize else []
        maximized = search.maximize
        if maximized is None:
            maximized = [name for name in aliases or scorers if name not in minimized]
        self.goal = Goal(minimized, maximized, search.at_most, search.at_least)
        refit = [search.refit] if isinstance(search.refit, str) and len(scorers) > 1 else []
        for name in (*self.goal.required, *refit):
            if name not in self.names:
                raise ValueError(f"{name!r} is neither a scorer nor a time; {suggestion(name, self.names)}")

    def main_scorer(self, refit: object) -> str:
        """Return the scorer that `refit` names, or else the first that is an objective, or else the first."""
        preferred = [refit, *self.goal.objectives, *self.scorers]
        return str(next(name for name in preferred if name in self.scorers))

    def best(self, metrics: Mapping[str, Floats], refit: bool | str) -> int:
        """Return the candidate that is best in what `refit` names, or else the knee of the front."""
        goal = self.goal
        if isinstance(refit, str) and refit in metrics and refit not in goal.objectives:
            minimize, maximize = (refit, None) if refit in TIMES else (None, refit)
            goal = Goal(minimize, maximize, goal.at_most, goal.at_least)
        if not len(rows := complete_rows(goal, metrics)):
            return 0  # With no score at all, scikit-learn refits the first candidate.
        return best_of(goal, metrics, rows, str(refit) if refit in goal.objectives else None, "candidate")


def complete_rows(goal: Goal, metrics: Mapping[str, Floats]) -> Indices:
    return np.flatnonzero(~np.isnan([metrics[name] for name in goal.required]).any(axis=0))
