"""From finished runs to regret against cost, and from two methods' regrets to the training saved."""

from collections.abc import Iterable, Sequence

import numpy as np

import paretune as pt
from benches.quality.cache import cached_array
from benches.quality.score import geometric_mean
from benches.quality.task import Run
from benches.training.task import Mode, Task
from paretune.benchmarks import Regret, times_fewer

# Regret is read at so many even steps of the budget.
POINTS = 240
SHARES = (0.25, 0.5, 1.0)
# Smaller regrets are within the noise of a validation loss.
FLOOR = 0.01
RESAMPLES = 300

#: For each task, the regrets of one method: a row per seed.
Regrets = Sequence[np.ndarray]


def random_runs(task: Task) -> np.ndarray:
    """Return the loss and size of whole runs with random settings."""

    def train() -> np.ndarray:
        study = pt.Study(task.space, minimize="loss", sampler=pt.samplers.Random(), seed=0)
        seeds = range(40 if task.is_trained else 1000)
        return np.array([task.start(study.ask().params, seed).advance(task.steps) for seed in seeds])

    return cached_array(f"random-{task.name}", train)


def regret_of(task: Task, mode: Mode, runs: Iterable[Run]) -> Regret:
    """Regret is 0 at the best that any of `runs` or a random run reached, and 1 at the median random run."""
    random = np.nan_to_num(random_runs(task)[:, : len(mode.objectives)], nan=np.inf)
    points = np.concatenate([random, *(run.values[:, 1:] for run in runs)])
    typical = np.median(random, axis=0)
    # A tiny model that has learned nothing is on the front, but must not set its scale.
    return Regret(points[points[:, 0] <= typical[0]], typical)


def regrets_by_cost(run: Run, regret: Regret, budget: int) -> np.ndarray:
    """Return the regret of the runs that had finished at each point of the budget; at most 1."""
    found = regret.curve(run.values[:, 1:]) if len(run.values) else []
    costs = np.linspace(0, budget, POINTS + 1)[1:]
    return np.minimum(np.append(1, found), 1)[np.searchsorted(run.values[:, 0], costs + 1e-9)]


def mean_regret(regrets: np.ndarray) -> np.ndarray:
    return geometric_mean(regrets + FLOOR)


def savings(ours: np.ndarray, peer: np.ndarray) -> list[float]:
    """Return the peer's cost over ours, to the best regret that both reach in each share of the budget."""
    own, other = mean_regret(ours), mean_regret(peer)
    return [times_fewer(own[: round(share * POINTS)], other[: round(share * POINTS)]) for share in SHARES]


def mean_savings(ours: Regrets, peer: Regrets) -> np.ndarray:
    return geometric_mean([savings(*pair) for pair in zip(ours, peer, strict=True)])


def interval(ours: Regrets, peer: Regrets) -> np.ndarray:
    """Return a 90% interval of the mean saving, by resampling the tasks and each side's seeds."""
    rng = np.random.default_rng(0)

    def resampled() -> np.ndarray:
        tasks = rng.integers(len(ours), size=len(ours))
        sides = ([rng.choice(side[task], len(side[task])) for task in tasks] for side in (ours, peer))
        return geometric_mean(mean_savings(*sides))

    return np.quantile([resampled() for _ in range(RESAMPLES)], [0.05, 0.95])
