"""Rules, a baseline, earlier studies, and reruns of the finalists."""

from functools import partial

import numpy as np

import paretune as pt
from benches.scale.case import Case, case
from benches.scale.filled import empty_study, filled_study, learning_curve, metrics_of
from benches.scale.running import SINGLY, objective
from benches.scale.training import more

BASELINE = {"lr": 1e-3, "width": 256, "depth": 4, "optimizer": "adam"}
RULES = ["width % depth == 0", "optimizer != 'sgd' or lr < 0.01"]
RERUNS = 20
GUIDED_TRIALS = 10


def with_rules(require, vectorized, size):
    study = empty_study(require=require)
    return partial(study.optimize, objective, trials=size, vectorized=vectorized, progress=False)


RULED = [
    Case("`optimize` with rules as text", partial(with_rules, RULES, False), SINGLY),
    Case("`optimize` with rules as text, vectorised", partial(with_rules, RULES, True)),
    Case(
        "`optimize` with a function as a rule",
        partial(with_rules, lambda params: params["width"] % params["depth"] == 0, False),
        SINGLY,
    ),
    more("`Halving` and a baseline", learning_curve, stopper=pt.stoppers.Halving(), baseline=BASELINE),
]


@case("`summary` with a baseline")
def baseline_summary(size):
    return filled_study(size, baseline=BASELINE).summary


@case(f"`learn_from` a stored study of this size, and {GUIDED_TRIALS} trials")
def learn_from(size):
    filled_study(size, storage="earlier.db").close()

    def run():
        study = empty_study(learn_from=["earlier.db"], sampler=pt.samplers.Auto())
        study.optimize(lambda trial: metrics_of(trial.params), trials=GUIDED_TRIALS, progress=False)

    return run


def noisy(trial):
    rng = np.random.default_rng(trial.seed)
    return {name: value * rng.normal(1, 0.01) for name, value in metrics_of(trial.params).items()}


def rerunning(size):
    return partial(filled_study(size, stopper=None).rerun_finalists, noisy, trials=RERUNS, progress=False)


def after_reruns(read, size):
    study = filled_study(size, stopper=None)
    study.rerun_finalists(noisy, trials=2, progress=False)
    return partial(read, study)


FINALISTS = [
    Case(f"`rerun_finalists`, {RERUNS} reruns", rerunning),
    Case("`summary` after reruns", partial(after_reruns, pt.Study.summary)),
    Case("`table` after reruns", partial(after_reruns, pt.Study.table)),
]
