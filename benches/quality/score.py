"""From runs to curves of regret, and from two methods' curves to the evaluations saved."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from benches.quality.task import Run
from paretune.benchmarks import Regret, mean_curve, times_fewer


def regrets_of(run: Run, regret: Regret, budget: int) -> np.ndarray:
    """Return the regret after each evaluation. A run that ended early keeps its last."""
    curve = regret.curve(run.values[:budget])
    return np.pad(curve, (0, budget - len(curve)), mode="edge")


@dataclass(frozen=True)
class Result:
    """One method on one task: by seed, its regret after each evaluation and its CPU time."""

    regrets: Mapping[int, np.ndarray]
    seconds: Mapping[int, float]

    @property
    def curve(self) -> np.ndarray:
        return mean_curve(list(self.regrets.values()))

    @property
    def mean_seconds(self) -> float:
        return float(np.mean(list(self.seconds.values())))

    def on_seeds_of(self, other: "Result") -> "Result":
        seeds = self.regrets.keys() & other.regrets.keys()
        return Result({s: self.regrets[s] for s in seeds}, {s: self.seconds[s] for s in seeds})


def geometric_mean(values: object) -> np.ndarray:
    return np.exp(np.log(values).mean(axis=0))


def saving(ours: Result, peer: Result) -> float:
    """Return how many times fewer evaluations we need, on the seeds that both have."""
    return times_fewer(ours.on_seeds_of(peer).curve, peer.on_seeds_of(ours).curve)
