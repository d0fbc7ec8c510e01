"""Scoring the chosen trial on held-out data, once."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from paretune.history import Trial
from paretune.history.events import Noted
from paretune.history.metrics import read_metrics
from paretune.study.manager import TrialManager


def final_notes(notes: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the note of each use of the test set."""
    return [note for note in notes if note["kind"] == "final"]


def score_final(
    manager: TrialManager, score: Callable[[Trial], Any], trial: Trial, *, override: bool
) -> dict[str, Any]:
    """Do the work of `Study.evaluate_final`."""
    history = manager.history
    with manager.journal.reading():
        if not len(history.with_result(np.array([trial.number]))):
            raise ValueError(f"trial {trial.number} is {trial.state}; choose a complete one")
        if (earlier := final_notes(history.notes)) and not override:
            raise ValueError(
                f"the test set was already used, on trial {earlier[0]['trial']}, which scored "
                f"{earlier[0]['metrics']}; read that as study.final_score, or pass override=True to use it "
                "again and record that"
            )
    result = score(trial)
    metrics = read_metrics(result if isinstance(result, Mapping) else {"score": result}, history.goal)
    with manager.journal.transaction():
        note = {
            "kind": "final",
            "trial": trial.number,
            "metrics": metrics,
            "use": len(final_notes(history.notes)) + 1,
            "trials": history.count,
            "seconds": float(np.nansum(history.durations[: history.count])),
        }
        history.apply(Noted([note]))
    return dict(metrics)
