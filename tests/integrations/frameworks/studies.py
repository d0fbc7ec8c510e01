"""Studies of one trial, whose stopper acts at chosen steps."""

import numpy as np

import paretune as pt
from paretune.stoppers import Decision


class At(pt.stoppers.Stopper):
    def __init__(self, pause=(), stop=()):
        self.pause, self.stop = pause, stop

    def start(self):
        pass

    def observe(self, number, step, metrics):
        pass

    def may_continue(self, number, step, metrics):
        return step not in self.stop

    def decide(self, number, step, metrics):
        return Decision.PAUSE if step in self.pause else super().decide(number, step, metrics)

    def next_to_resume(self, may_start):
        return min(self.history.paused)


class Cut(BaseException):
    """Ends a run as abruptly as a kill, but leaves the process."""


def study_of(metric, pause=(), stop=(), **arguments):
    arguments = {"resumable": bool(pause), "sampler": pt.samplers.Random(), "seed": 0} | arguments
    return pt.Study({"x": pt.Float(0, 1)}, minimize=metric, stopper=At(pause, stop), **arguments)


def run(objective, metric, pause=(), stop=(), **arguments):
    """Return the one trial of a study. The objective's own result is dropped, and its error raised."""
    study = study_of(metric, pause, stop, **arguments)
    errors = []

    def silent(trial):
        try:
            objective(trial)
        except Exception as error:
            errors.append(error)
            raise

    study.optimize(silent, trials=1)
    for error in errors:
        raise error
    return study.trials[0]


def values(trial, metric):
    return [row[metric] for row in trial.curve]


def regression(rows, seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, 4))
    return features, features[:, 0] - features[:, 1] + rng.normal(size=rows)
