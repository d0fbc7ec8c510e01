"""Whole curves to learn from, in the order in which searches made them. None is from a task set aside."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import paretune as pt
from benches.quality.cache import cached_array
from benches.stopping import DATA
from benches.training.task import Task
from benches.training.tasks import TASKS

RUNS = 48
# A search follows the loss after this share of the steps, and perhaps the size.
SEARCHES = ((1.0, ["loss"]), (0.15, ["loss"]), (0.4, ["loss", "size"]))


class Search(NamedTuple):
    curves: list[np.ndarray]
    #: The codes of each run's settings.
    unit: np.ndarray


def _search(task: Task, share: float, objectives: list[str], seed: int) -> np.ndarray:
    """Return a row per run: the curves of two losses, and the codes of its settings."""
    study, curves = pt.Study(task.space, minimize=objectives, seed=seed), []

    def objective(trial: pt.Trial) -> dict[str, float]:
        training = task.start(trial.params, RUNS * seed + trial.number)
        rows = [(*training.advance(step), training.other_loss()) for step in range(1, task.steps + 1)]
        curves.append(np.array(rows)[:, ::2].T.ravel())
        loss, size, _ = rows[round(share * task.steps) - 1]
        return {"loss": min(1e6, loss), "size": size}

    study.optimize(objective, trials=RUNS, progress=False)
    history = study.columns
    return np.hstack([curves, history.space.encode(history.cells[:RUNS])])


def searches() -> Iterator[tuple[str, Search]]:
    """Yield each search with the name of its family."""
    for task in TASKS:
        if task.steps > 1 and not task.is_set_aside:
            for seed, (share, objectives) in enumerate(SEARCHES):
                table = cached_array(
                    f"curves-{task.name}-{seed}", partial(_search, task, share, objectives, seed)
                )
                *losses, unit = np.split(table, [task.steps, 2 * task.steps], axis=1)
                yield from ((task.family, Search(list(curves), unit)) for curves in losses)
    corpora = defaultdict(list)
    for record in map(json.loads, DATA.read_text().splitlines()):
        if record["task"] == "scratch":
            corpora[record["dataset_name"]].append(record)
    for corpus in corpora.values():
        settings = np.log1p([list(record["hyperparams"].values()) for record in corpus])
        unit = (settings - settings.min(axis=0)) / np.ptp(settings, axis=0).clip(min=1e-9)
        yield "translation", Search([np.array(record["perplexity_curve"]) for record in corpus], unit)
