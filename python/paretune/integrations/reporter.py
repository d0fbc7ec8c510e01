"""What the frameworks' callbacks share: reporting a training run, saving it, and going on with it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from paretune.errors import MetricError, ParetuneError
from paretune.history import DetachedTrial, Trial
from paretune.history.views import plain_step
from paretune.integrations.checkpoints import RECORD_NAME, Checkpoint
from paretune.values import as_number

#: Finds a name among an evaluation's values; None if it is not there.
Lookup = Callable[[Any, str], Any]


class Reporter:
    """One training run of a trial.

    At each evaluation a callback calls `record`, then `save` if it has written a checkpoint, and `report`.
    A kill between any two of them leaves a checkpoint from which the curve can be made whole.
    """

    def __init__(
        self,
        trial: Trial | DetachedTrial,
        names: Mapping[str, str] | None,
        extra: Mapping[str, float] | None,
        lookup: Lookup,
    ) -> None:
        if not isinstance(trial, Trial | DetachedTrial):
            raise TypeError(f"trial must be the trial that the objective was given, not {trial!r:.80}")
        if not isinstance(names, Mapping | None):
            raise TypeError(f"names must map the study's metrics to the framework's, not {names!r:.80}")
        if not isinstance(extra, Mapping | None) or None in map(as_number, (extra or {}).values()):
            raise TypeError(f"extra must map metrics to numbers, as in {{'size': 1e6}}, not {extra!r:.80}")
        self.trial = trial
        self._extra = {name: float(value) for name, value in (extra or {}).items()}
        self._given_names = dict(names or {})
        self._names = {name: name for name in trial.metric_names if name not in self._extra}
        self._names |= self._given_names
        self._lookup = lookup
        #: The latest whole checkpoint.
        self.saved = self._checkpoint_to_resume()
        self.curve = list(self.saved.curve) if self.saved else []
        #: Whether the study has said not to go on.
        self.is_halted = False
        self._reported_step = trial.start_step
        self._has_recorded = self._has_given_path = False

    @property
    def is_over(self) -> bool:
        """Whether there is nothing more to train, record or save."""
        return self.is_halted or (self.saved is not None and self.saved.is_final)

    def path_to_resume(self) -> str | None:
        """Return the checkpoint that the user has to hand to the framework; None at a trial's first run."""
        self._has_given_path = True
        return str(self.trial.directory / self.saved.name) if self.saved else None

    def start(self, is_resumed: Callable[[Checkpoint], bool], remedy: str | None = None) -> None:
        """Check that training goes on from the checkpoint, if there is one, and tell the study all up to it.

        `remedy` is the code by which the user hands the checkpoint to the framework.
        """
        trial = self.trial
        is_anew = trial.resumable and self.saved is None
        earlier = Checkpoint.read(trial.directory) if is_anew else None
        if self._has_recorded or (earlier and trial.metrics):
            raise ParetuneError(
                "a TrialCallback follows one training run, and a resumable trial has only one. "
                "Give the callback to one of them, or call trial.report yourself"
            )
        if earlier:
            # The trial is being retried, or was killed before its first report was stored.
            (trial.directory / RECORD_NAME).unlink()
            earlier.delete_files(trial.directory)
        if is_anew and remedy and not self._has_given_path:
            warnings.warn(f"the study is resumable, so a paused trial will need {remedy}", stacklevel=2)
        if self.saved is not None and not is_resumed(self.saved):
            raise ParetuneError(
                f"trial {trial.number} has reached step {trial.start_step}, but training does not go on from "
                f"its checkpoint. {f'Pass {remedy}' if remedy else 'Start from the same model as at first'}"
            )
        self.report()

    def record(self, step: float, values: Mapping[str, Any]) -> bool:
        """Add an evaluation to the curve, and tell whether it is new. Frameworks may repeat one."""
        if self.is_over or step <= (self.curve[-1][0] if self.curve else 0):
            return False
        self.curve.append((plain_step(step), self._row(values)))
        # Training may have gone back to a checkpoint from before the trial's last report.
        self._reported_step = min(self._reported_step, self.curve[-2][0] if len(self.curve) > 1 else 0)
        self._has_recorded = True
        return True

    def save(self, path: Path, *, is_final: bool, is_temporary: bool = True, **state: Any) -> None:
        """Make a checkpoint that has just been written the one to resume from."""
        directory, previous = self.trial.directory, self.saved
        name = path.resolve().relative_to(directory.resolve()).as_posix()
        self.saved = Checkpoint(name, list(self.curve), is_final, is_temporary, state)
        self.saved.write(directory)
        if previous is not None and previous.is_temporary and previous.name != name:
            previous.delete_files(directory)

    def report(self) -> None:
        """Report the rows that the study lacks."""
        first = len(self.curve)
        while first and self.curve[first - 1][0] > self._reported_step:
            first -= 1
        for step, row in self.curve[first:]:
            self.is_halted |= not self.trial.report_replayable(row, step)
            self._reported_step = step

    def report_kept_model(self, values: Mapping[str, Any]) -> None:
        """End the curve with the metrics of an earlier model, the one that the framework keeps."""
        if self.is_halted or not self.curve:
            return
        row = self._row(values)
        # Reporting it twice could pause the trial at its last step for ever.
        if not row.items() <= self.trial.metrics.items():
            self.is_halted = not self.trial.report(row, step=self.curve[-1][0])

    def require_a_report(self, remedy: str) -> None:
        """Refuse a run that has ended without an evaluation."""
        if not self.curve:
            raise MetricError(f"training has ended with nothing to report; {remedy}")

    def __getstate__(self) -> dict[str, Any]:
        # A model may hold its callbacks when it is pickled, and a worker's channel cannot be.
        trial = self.trial.detach() if isinstance(self.trial, Trial) else self.trial
        return vars(self) | {"trial": replace(trial, channel=None)}

    def _row(self, values: Mapping[str, Any]) -> dict[str, float]:
        found = {name: as_number(self._lookup(values, own)) for name, own in self._names.items()}
        row = {name: value for name, value in found.items() if value is not None}
        missing = [own for name, own in self._given_names.items() if name not in row]
        if missing or not row:
            wanted = " or ".join(map(repr, missing or self._names.values()))
            raise MetricError(
                f"training has no metric named {wanted}; it has {list(values)}. Use one of those in the "
                "study, or map the study's name to it with TrialCallback(trial, names={...})"
            )
        return row | self._extra

    def _checkpoint_to_resume(self) -> Checkpoint | None:
        trial = self.trial
        if not (trial.resumable and trial.start_step):
            return None
        saved = Checkpoint.read(trial.directory)
        if saved is None or not (trial.directory / saved.name).exists():
            raise ParetuneError(
                f"trial {trial.number} has reached step {trial.start_step}, but its checkpoint is not in "
                f"{trial.directory}. Every worker must see that folder; study.retry runs a trial anew"
            )
        return saved


def require_one_process(processes: int) -> None:
    """Refuse distributed training, whose other processes have no way to the study."""
    if processes > 1:
        raise ParetuneError(
            f"a TrialCallback needs training to run in the trial's own process, not in {processes}. "
            "Give each trial one device, with optimize(gpus=...), or tune the script with `paretune run`"
        )
