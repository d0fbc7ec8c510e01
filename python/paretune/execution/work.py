"""A trial or a batch on its way to a worker. Both travel as plain tuples, which pickle fastest."""

import pickle
from dataclasses import dataclass
from pathlib import Path

from paretune.errors import WorkerError
from paretune.execution.pickling import by_value
from paretune.history import Batch, DetachedTrial, Trial
from paretune.kernels.arrays import Indices
from paretune.space import Column


@dataclass
class DetachedBatch:
    """A batch away from its study, as a worker gets it."""

    numbers: Indices
    seeds: Indices
    params: dict[str, Column]

    def __len__(self) -> int:
        return len(self.numbers)


def pack(work: Trial | Batch) -> bytes:
    """Return work as bytes. Its settings may be any objects, such as classes that a script defines."""
    if isinstance(work, Batch):
        parts: tuple[object, ...] = work.numbers, work.seeds, work.params
    else:
        trial = work.detach()
        terms = trial.start_step, trial.resumable, trial.metric_names
        parts = trial.number, trial.seed, trial.params, str(trial.folder), *terms
    try:
        return by_value(parts)
    except Exception as error:
        raise WorkerError(
            f"the settings {work.params!r:.300} cannot be pickled, so they cannot be sent to workers: "
            f"{error}. Choose among names, and look the objects up in the objective"
        ) from error


def unpack(packed: bytes) -> DetachedTrial | DetachedBatch:
    """Undo `pack`."""
    number, seed, params, *rest = pickle.loads(packed)
    if not rest:
        return DetachedBatch(number, seed, params)
    folder, *terms = rest
    return DetachedTrial(number, params, seed, Path(folder), {}, "running", None, *terms)
