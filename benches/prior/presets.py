"""Trials that presets save against Optuna's default sampler and FLAML, on the same spaces, really trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import paretune as pt
from benches.prior.datasets import LEARNED, split
from benches.prior.models import train
from benches.training.peers import PEERS
from benches.training.search import Search
from benches.training.task import Mode, Params, Task
from paretune.presets.preset import Preset

MODE = Mode("presets", ("loss",), False, 40, 40)
# FLAML's names for the models that it has learned defaults for.
ZERO_SHOT = {"xgboost": "xgb_limitdepth", "lightgbm": "lgbm"}


@dataclass
class _Training:
    model: str
    dataset: str
    params: Params
    seed: int

    def advance(self, step: int) -> tuple[float, float]:
        return train(self.model, self.dataset, self.params, self.seed)["loss"], 0.0


def task_of(model: str, dataset: str) -> Task:
    space = dict(getattr(pt.presets, model)())
    return Task(
        f"preset_{model}", dataset, space, 1, partial(_Training, model, dataset), dataset not in LEARNED
    )


def tasks(models: Sequence[str], datasets: Sequence[str]) -> list[Task]:
    return [task_of(model, dataset) for dataset in datasets for model in models]


def _preset_of(search: Search) -> Preset:
    return getattr(pt.presets, search.task.family.removeprefix("preset_"))()


def with_preset(search: Search) -> None:
    study = pt.Study(_preset_of(search), minimize="loss", seed=search.seed)
    study.optimize(
        lambda trial: search.train(trial.number, trial.params, 1)[0], trials=search.budget, progress=False
    )


def _flaml(search: Search) -> None:
    """Its default local search, from the model's defaults and from its zero-shot choice, moved into range."""
    from flaml import CFO, tune
    from flaml.default import suggest_config

    preset, data = _preset_of(search), split(search.task.dataset)
    starts = [preset.defaults]
    if preset.model in ZERO_SHOT:
        kind = {0: "regression", 2: "binary"}.get(data.classes, "multiclass")
        suggested = suggest_config(kind, data.x, data.y, ZERO_SHOT[preset.model], k=1)[0]["hyperparameters"]
        own = {
            name: min(max(value, preset[name].low), preset[name].high)
            for name, value in suggested.items()
            if name in preset
        }
        starts += [starts[0] | own] * bool(own)
    space: dict[str, Any] = {}
    for name, setting in preset.items():
        if isinstance(setting, pt.Ordinal | pt.Choice):
            indices = list(range(setting.size))
            space[name] = (
                tune.choice(indices) if isinstance(setting, pt.Choice) else tune.randint(0, setting.size)
            )
            starts = [start | {name: setting.cell(start[name])} for start in starts]
        elif isinstance(setting, pt.Int):
            draw = tune.lograndint if setting.log else tune.randint
            space[name] = draw(setting.low, setting.high + 1) if setting.size > 1 else setting.low
        else:
            space[name] = (tune.loguniform if setting.log else tune.uniform)(setting.low, setting.high)

    def objective(config: Params) -> dict[str, float]:
        params = {
            name: own.values[config[name]] if isinstance(own, pt.Ordinal | pt.Choice) else config[name]
            for name, own in preset.items()
        }
        return {"loss": search.train(search.spent, params, 1)[0]}

    method = CFO(metric="loss", mode="min", space=space, points_to_evaluate=starts, seed=search.seed)
    tune.run(objective, search_alg=method, num_samples=search.budget, verbose=0)


METHODS = {"preset": with_preset, "tpe": PEERS["tpe"].run, "flaml": _flaml}
