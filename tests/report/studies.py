"""Small studies of every shape that a report has to show."""

import math

import numpy as np

import paretune as pt
from paretune.stoppers import Stopper

MARKUP = '</script><img src=x onerror="window.injected=1"><b>$a$ &amp; %{x}</b><!--'
MIXED = [0, False, 0.0, None, "0"]
SPACE = {
    "lr": pt.Float(1e-5, 1e-1, log=True),
    "width": pt.Int(32, 512, log=True),
    "batch": pt.Ordinal([16, 32, 64]),
    "optimizer": pt.Choice(["sgd", "adam"]),
    "momentum": pt.Float(0.5, 0.99, when={"optimizer": "sgd"}),
}


def network(trial):
    params = trial.params
    if params["lr"] > 0.05:
        raise FloatingPointError("the loss diverged")
    miss = 0.03 * (math.log10(params["lr"]) + 3) ** 2 + 0.1 * abs(params.get("momentum", 0.9) - 0.9)
    return {
        "accuracy": 0.99 - 4 / params["width"] - miss,
        "latency": params["width"] / 40 + 64 / params["batch"],
        "memory": params["width"] * params["batch"] / 100,
    }


def searched(objective=network, space=SPACE, trials=60, **goal):
    study = pt.Study(space, sampler=pt.samplers.Random(), seed=0, **goal)
    study.optimize(objective, trials=trials)
    return study


def sphere(objectives, trials, settings=None):
    """DTLZ2, whose front is part of a sphere."""
    names = [f"f{index}" for index in range(objectives)]
    space = {f"x{index}": pt.Float(0, 1) for index in range(settings or objectives + 1)}

    def objective(batch):
        x = np.column_stack(list(batch.params.values()))
        angles, radius = (
            x[:, : objectives - 1] * np.pi / 2,
            1 + ((x[:, objectives - 1 :] - 0.5) ** 2).sum(axis=1),
        )
        cosines = np.column_stack([radius, np.cos(angles)]).cumprod(axis=1)
        return dict(zip(names, (cosines * np.column_stack([np.sin(angles), np.ones(len(x))])).T, strict=True))

    study = pt.Study(space, minimize=names, sampler=pt.samplers.Random(), seed=0)
    study.optimize(objective, trials=trials, vectorized=True)
    return study


class EveryOther(Stopper):
    """Stops odd trials at their third step."""

    def start(self):
        pass

    def observe(self, number, step, metrics):
        pass

    def may_continue(self, number, step, metrics):
        return number % 2 == 0 or step < 3


def trained(trials=20, steps=8):
    def objective(trial):
        for epoch in range(1, steps + 1):
            yield {"loss": trial.params["x"] + 1 / epoch, "size": 1 - trial.params["x"]}

    return searched(objective, {"x": pt.Float(0, 1)}, trials, minimize=["loss", "size"], stopper=EveryOther())


def awkward():
    """Markup in every text, choices that look alike, infinities, and trials in every state."""
    loss, cost = f"loss{MARKUP}", f"cost{MARKUP}"

    def objective(trial):
        if trial.number % 10 == 9:
            raise ValueError(f"broke{MARKUP}\nsecond line \ud800")
        x = trial.params[f"x{MARKUP}"]
        first = {3: math.inf, 4: -math.inf}.get(trial.number, x)
        trial.report({loss: x + 1, cost: 0.0})
        return {loss: first, cost: 1.2 - x * x + trial.number % 3 / 10, MARKUP: MARKUP}

    space = {f"x{MARKUP}": pt.Float(0, 1), "mixed": pt.Choice(MIXED), "text": pt.Choice([MARKUP, "<i>b"])}
    study = searched(objective, space, 40, minimize=[loss, cost])
    study.ask()
    return study


def hopeless():
    study = pt.Study(SPACE, minimize=["a", "b"], sampler=pt.samplers.Random(), seed=0)
    study.tell(study.ask(), RuntimeError("out of memory"))
    study.ask()
    return study


def rounded(trial):
    return {"a": 1.0, "b": float(trial.number > 2) * 1e308 - 1e308 * (trial.number == 1)}


STUDIES = {
    "one": lambda: searched(maximize="accuracy"),
    "two": lambda: searched(maximize="accuracy", minimize="latency", at_most={"latency": 9, "memory": 200}),
    "three": lambda: searched(maximize="accuracy", minimize=["latency", "memory"]),
    "nine": lambda: sphere(9, 200),
    "curves": trained,
    "awkward": awkward,
    "empty": lambda: pt.Study(SPACE, minimize=["a", "b"]),
    "hopeless": hopeless,
    "out of limits": lambda: searched(maximize="accuracy", minimize="latency", at_least={"accuracy": 2}),
    "single trial": lambda: searched(trials=1, maximize="accuracy", minimize=["latency", "memory"]),
    "extreme": lambda: searched(rounded, trials=15, minimize=["a", "b"]),
    "all infinite": lambda: searched(lambda _: (math.inf, -math.inf), trials=15, minimize=["a", "b"]),
}
