"""From runs to curves of regret, and from two curves to "k times fewer evaluations"."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from benches.quality.task import Run, Task

REGRET_FLOOR = 1e-4
REFERENCE_MARGIN = 1.1


class Scorer:
    """Regret after each evaluation of a task.

    With one objective it is the gap to the optimum over the gap of a typical point. With several it
    is the missing share of the true front's hypervolume. The reference lies a tenth beyond the
    front's worst and the typical point, so that early evaluations count too.
    """

    def __init__(self, task: Task) -> None:
        from moocore import filter_dominated, hypervolume

        front = (
            filter_dominated(task.problem.front)
            if task.objectives > 1
            else task.problem.front.min(keepdims=True)
        )
        self._budget, self._ideal = task.budget, front.min(axis=0)
        self._span = np.maximum(front.max(axis=0), task.problem.typical) - self._ideal
        self._volume = lambda values: hypervolume((values - self._ideal) / self._span, ref=REFERENCE_MARGIN)
        self._whole = self._volume(front) if task.objectives > 1 else None

    def regrets(self, run: Run) -> np.ndarray:
        values = run.values[: self._budget]
        if self._whole is None:
            regrets = np.minimum.accumulate((values - self._ideal)[:, 0] / self._span)
        else:
            regrets = 1 - np.array([self._volume(values[: n + 1]) for n in range(len(values))]) / self._whole
        return np.pad(np.maximum(regrets, 0), (0, self._budget - len(values)), mode="edge")


@dataclass(frozen=True)
class Result:
    """One method on one task: by seed, its regret after each evaluation and its CPU time."""

    regrets: Mapping[int, np.ndarray]
    seconds: Mapping[int, float]

    @property
    def curve(self) -> np.ndarray:
        return geometric_mean(np.array(list(self.regrets.values())) + REGRET_FLOOR)

    @property
    def mean_seconds(self) -> float:
        return float(np.mean(list(self.seconds.values())))

    def on_seeds_of(self, other: "Result") -> "Result":
        seeds = self.regrets.keys() & other.regrets.keys()
        return Result({s: self.regrets[s] for s in seeds}, {s: self.seconds[s] for s in seeds})


def geometric_mean(values: object) -> np.ndarray:
    return np.exp(np.log(values).mean(axis=0))


def times_fewer(ours: Result, peer: Result) -> float:
    """Return the peer's evaluations over ours, to the best regret that both reach on their common seeds."""
    curves = ours.on_seeds_of(peer).curve, peer.on_seeds_of(ours).curve
    level = max(curve[-1] for curve in curves) * (1 + 1e-9)
    our_count, peer_count = (np.argmax(curve <= level) + 1 for curve in curves)
    return float(peer_count / our_count)
