"""A trial or a batch on its way to a worker. Both travel as plain tuples, which pickle fastest."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from paretune.errors import WorkerError
from paretune.execution.pickling import by_value
from paretune.history import Batch, DetachedTrial, Trial
from paretune.kernels.arrays import Floats, Indices
from paretune.space import Column


@dataclass
class WorkerTrial(DetachedTrial):
    """A trial in a worker. Until it reports, `metrics` are those of the step that it goes on from."""

    #: Records a step that was taken before the verdict to pause could take hold.
    report_late: Callable[[Any, float | None], bool] = field(init=False, repr=False, compare=False)


@dataclass
class DetachedBatch:
    """A batch away from its study, as a worker gets it."""

    numbers: Indices
    seeds: Indices
    _names: list[str]
    _matrix: Floats
    #: The columns that the matrix does not hold as they are.
    _other_columns: dict[str, Column]

    @cached_property
    def params(self) -> dict[str, Column]:
        """A NumPy column for each setting."""
        return dict(zip(self._names, self._matrix.T.copy(), strict=True)) | self._other_columns

    @cached_property
    def matrix(self) -> Floats:
        """The settings as floats, with a row for each trial."""
        return self._matrix.copy()

    def __len__(self) -> int:
        return len(self.numbers)


def pack(work: Trial | Batch) -> bytes:
    """Return work as bytes. Its settings may be any objects, such as classes that a script defines."""
    if isinstance(work, Batch):
        parts: tuple[object, ...] = work.numbers, work.seeds, _settings_of(work)
    else:
        trial = work.detach()
        terms = trial.start_step, trial.resumable, trial.metric_names
        last = _plain(trial.metrics) if trial.start_step else {}
        parts = trial.number, trial.seed, trial.params, str(trial.folder), last, *terms
    try:
        return by_value(parts)
    except Exception as error:
        raise WorkerError(
            f"the settings {work.params!r:.300} cannot be pickled, so they cannot be sent to workers: "
            f"{error}. Choose among names, and look the objects up in the objective"
        ) from error


def unpack(packed: bytes) -> WorkerTrial | DetachedBatch:
    """Undo `pack`."""
    number, seed, params, *rest = pickle.loads(packed)
    if not rest:
        return DetachedBatch(number, seed, *params)
    folder, last, *terms = rest
    return WorkerTrial(number, params, seed, Path(folder), last, "running", None, *terms)


def _settings_of(batch: Batch) -> tuple[list[str], Floats, dict[str, Column]]:
    """Return the floats as one matrix, which pickles far faster than a column for each."""
    space = batch.history.space
    cells = batch.history.cells.take(batch.numbers, axis=0)
    others = {space.names[index]: cells[:, index].copy() for index in space.non_floats}
    columns = {name: space.settings[name].column(column) for name, column in others.items()}
    return space.names, space.matrix(cells), columns


def _plain(metrics: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metrics.items() if type(value) in (float, str)}
