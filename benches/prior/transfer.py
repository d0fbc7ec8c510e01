"""Trials saved by learning from earlier studies on other data sets, against starting cold."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from benches.quality.cache import cached_array
from benches.quality.task import Run
from benches.training import ours
from benches.training.search import Search
from benches.training.task import MODES, Task
from benches.training.tasks import TASKS
from paretune.space import Space

# The benchmark has too few data sets for some models, so their earlier studies may also come from these.
MORE_DATASETS = {
    "lightgbm": ["clusters", "cancer"],
    "xgboost": ["friedman", "odd_digits"],
}
SOURCE_SEEDS = 2

Table = dict[str, np.ndarray]


def _other_tasks(task: Task) -> list[Task]:
    """Return the tasks of its family that are not set aside."""
    kin = [own for own in TASKS if own.family == task.family and not own.is_set_aside]
    more = MORE_DATASETS.get(task.family, [])
    kin += [replace(kin[0], dataset=name, start=partial(kin[0].start.func, name)) for name in more]
    return [own for own in kin if own.dataset != task.dataset]


def _earlier(task: Task, seed: int) -> Table:
    """Return a cold study with the usual budget, as a table."""
    space = Space(task.space)

    def search() -> np.ndarray:
        study = ours.run("", Search(task, MODES["whole"], 1000 + seed))
        return np.column_stack(
            [space.encode(study.columns.cells[: len(study.trials)]), study.table()["loss"]]
        )

    rows = cached_array(f"earlier-{task.name}-{seed}", search)
    return space.columns(space.decode(rows[:, :-1])) | {"loss": rows[:, -1]}


def related(count: int, task: Task, seed: int) -> list[Table]:
    others, rng = _other_tasks(task), np.random.default_rng([seed, *task.name.encode()])
    chosen = np.resize(rng.permutation(len(others)), count)
    return [
        _earlier(others[index], (seed + turn // len(others)) % SOURCE_SEEDS)
        for turn, index in enumerate(chosen)
    ]


def reversed_(task: Task, seed: int) -> list[Table]:
    """The related studies, with their results negated."""
    return [table | {"loss": -table["loss"]} for table in related(3, task, seed)]


def same(task: Task, seed: int) -> list[Table]:
    """Studies of the very same task, which bound what those of other data sets can save."""
    return [_earlier(task, source_seed) for source_seed in range(SOURCE_SEEDS)]


def unrelated(task: Task, seed: int) -> list[Table]:
    """Studies of bowls with their bottoms at random."""
    space, rng = Space(task.space), np.random.default_rng([seed, *task.name.encode()])
    tables = []
    for _ in range(3):
        cells = space.decode(rng.random((60, len(space))))
        gaps = np.nan_to_num(space.encode(cells) - rng.random(len(space)))
        tables.append(space.columns(cells) | {"loss": gaps**2 @ rng.exponential(size=len(space))})
    return tables


CASES: dict[str, Callable[[Task, int], list[Table] | None]] = {
    "cold": lambda task, seed: None,
    "three": partial(related, 3),
    "one": partial(related, 1),
    "same": same,
    "unrelated": unrelated,
    "reversed": reversed_,
}


def search(case: str, task: Task, seed: int) -> Run:
    method = partial(ours.run, "", learn_from=CASES[case](task, seed))
    return Search(task, MODES["whole"], seed).record(method)
