"""What trials that were rerun give on average, and how sure that is.

The first run is left out of a mean, since it was chosen for its result.
"""

import math
from collections import defaultdict
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from paretune.history.columns import COMPLETE, FAILED, STOPPED, TrialColumns
from paretune.history.goal import MetricColumns
from paretune.kernels.arrays import Floats

CONFIDENCE = 0.95
# A trial's own variance is drawn towards that of all finalists, as if those added so many runs.
BORROWED_RUNS = 4


class Noise(NamedTuple):
    """How much a metric varies between the runs of one trial, judged from all finalists together."""

    #: The standard deviation: itself, or as a share of the value.
    size: float
    is_relative: bool
    #: The degrees of freedom behind it.
    freedom: int

    def std(self, values: Floats) -> Floats:
        return self.size * np.where(np.isfinite(values), np.abs(values) if self.is_relative else 1.0, 0.0)


class Estimates:
    """The means of every numeric metric over each finalist's complete reruns."""

    def __init__(self, history: TrialColumns) -> None:
        runs: dict[int, list[int]] = defaultdict(list)
        failures: dict[int, int] = defaultdict(int)
        for number, original in history.reruns.items():
            if history.states[original] in (COMPLETE, STOPPED):
                if history.states[number] == COMPLETE:
                    runs[original].append(number)
                elif history.states[number] == FAILED:
                    failures[original] += 1
        #: The complete reruns of each trial that has some.
        self.runs = dict(runs)
        self.failures = dict(failures)
        #: The history's metrics, with the means in the finalists' rows.
        self.metrics: dict[str, Floats] = {}
        self.noise: dict[str, Noise] = {}
        self._values: dict[str, dict[int, Floats]] = {}
        with np.errstate(all="ignore"):
            for name, column in history.metrics.columns.items():
                self._add(name, column[: history.count])

    @property
    def unreliable(self) -> list[int]:
        """The trials whose reruns failed more often than not."""
        return [number for number, count in self.failures.items() if count > len(self.runs.get(number, ()))]

    def means(self, number: int) -> dict[str, float]:
        """Return a finalist's mean of each metric; nothing for any other trial."""
        return {name: self.metrics[name].item(number) for name, own in self._values.items() if number in own}

    def intervals(self, number: int) -> dict[str, tuple[float, float]]:
        """Return Student's interval of each mean."""
        intervals = {}
        for name, mean in self.means(number).items():
            margin = self._margin(self._values[name][number], mean, self.noise[name])
            intervals[name] = mean - margin, mean + margin
        return intervals

    def _add(self, name: str, column: Floats) -> None:
        values = {number: column[runs][~np.isnan(column[runs])] for number, runs in self.runs.items()}
        self._values[name] = values = {number: own for number, own in values.items() if len(own)}
        groups = list(values.values())
        if all(len(group) < 2 for group in groups):
            groups = [np.append(own, column[number]) for number, own in values.items()]
        self.noise[name] = _pooled_noise([own for own in groups if len(own) > 1 and np.isfinite(own).all()])
        self.metrics[name] = column.copy()
        self.metrics[name][list(values)] = list(map(_mean, values.values()))

    @staticmethod
    def _margin(values: Floats, mean: float, noise: Noise) -> float:
        from scipy.special import stdtrit

        if not (math.isfinite(mean) and noise.freedom):
            return 0.0
        own = len(values) - 1
        borrowed = min(BORROWED_RUNS, max(noise.freedom - own, 0))
        with np.errstate(over="ignore"):
            squares = np.square(values - mean).sum() + borrowed * np.square(noise.std(np.array(mean)))
        freedom = own + borrowed
        return float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(squares / freedom / len(values)))


_cache: WeakKeyDictionary[TrialColumns, tuple[tuple[int, ...], Estimates]] = WeakKeyDictionary()


def estimates_of(history: TrialColumns) -> Estimates:
    """Return the estimates as they stand, which are worked out once for each change of the history."""
    version = history.revision, history.count, history.ended, len(history.updated), len(history.notes)
    if _cache.get(history, (None,))[0] != version:
        _cache[history] = version, Estimates(history)
    return _cache[history][1]


def mean_metrics(history: TrialColumns) -> MetricColumns:
    """Return the metrics, with the mean of its reruns in the row of each trial that has some."""
    if not history.reruns:
        return history.metrics
    means = estimates_of(history).metrics
    return {name: means[name] if name in means else history.metrics[name] for name in history.metrics}


def _mean(values: Floats) -> float:
    """Equal values give exactly that value."""
    return values.item(0) if (values == values[0]).all() else float((values / len(values)).sum())


def _pooled_noise(groups: list[Floats]) -> Noise:
    """Take the noise to be constant, or in proportion to the value, whichever is likelier."""
    freedoms = np.array([len(own) - 1 for own in groups])
    means = np.array(list(map(_mean, groups)))
    squares = np.array([np.square(own - mean).sum() for own, mean in zip(groups, means, strict=True)])
    freedom = int(freedoms.sum())
    constant = float(np.sqrt(squares.sum() / max(freedom, 1)))
    if constant > 0 and all((own > 0).all() for own in groups):
        relative = float(np.sqrt((squares / means**2).sum() / freedom))
        if np.log(relative) + freedoms @ np.log(means) / freedom < np.log(constant) - 1e-9:
            return Noise(relative, True, freedom)
    return Noise(constant, False, freedom)
