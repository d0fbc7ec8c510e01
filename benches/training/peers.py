"""The methods that we compare with, each with its default options.

Those that train in stages go on from a checkpoint, and pay only for the new steps. No repeat is charged.
"""

import logging
import math
import tempfile
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benches.quality.peers import _decode, _suggest
from benches.training.search import Job, Search
from benches.training.task import Params
from paretune import Choice, Int

# No model that has learned anything has a loss near this.
CEILING = 5.0


def _capped(loss: float) -> float:
    """Show a peer a diverged run as a bad one, so that it learns from it and its model is not wrecked."""
    return loss if loss < CEILING else CEILING


def _parents(setting: Any) -> dict[str, list[Any]]:
    return {name: wanted if isinstance(wanted, list) else [wanted] for name, wanted in setting.when.items()}


def _is_active(setting: Any, params: Params) -> bool:
    return all(params[parent] in values for parent, values in _parents(setting).items())


def _optuna(sampler: str, pruner: str | None, search: Search) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space, steps, states = search.task.space, search.task.steps, optuna.trial.TrialState
    options = {"max_resource": steps} if pruner == "HyperbandPruner" else {}
    study = optuna.create_study(
        # Hyperband derives each trial's bracket from the study's name.
        study_name=f"seed{search.seed}",
        directions=["minimize"] * len(search.mode.objectives),
        sampler=getattr(optuna.samplers, sampler)(seed=search.seed),
        pruner=getattr(optuna.pruners, pruner or "NopPruner")(**options),
    )

    def ask() -> Job:
        trial, params = study.ask(), {}
        for name, setting in space.items():
            if _is_active(setting, params):
                params |= _decode(space, {name: _suggest(trial, name, setting)})

        def report(step: int, values: list[float]) -> bool:
            values = [_capped(values[0]), *values[1:]]
            if step == steps:
                study.tell(trial, values)
                return False
            trial.report(values[0], step)
            if is_pruned := trial.should_prune():
                study.tell(trial, state=states.PRUNED)
            return not is_pruned

        return Job(trial.number, params, report, 1 if pruner else steps)

    search.run(ask)


def _config_space(search: Search) -> Any:
    import ConfigSpace as cs

    space = cs.ConfigurationSpace(seed=search.seed)
    for name, setting in search.task.space.items():
        if isinstance(setting, Choice):
            space.add(cs.Categorical(name, list(setting.values)))
        else:
            kind = cs.Integer if isinstance(setting, Int) else cs.Float
            space.add(kind(name, (setting.low, setting.high), log=setting.log))
        for parent, values in _parents(setting).items():
            space.add(cs.InCondition(space[name], space[parent], values))
    return space


def _active_params(search: Search, config: Any) -> Params:
    params = {name: np.asarray(value).item() for name, value in dict(config).items()}
    return {name: params[name] for name, setting in search.task.space.items() if _is_active(setting, params)}


def _staged(search: Search, config: Any, steps: float, tell: Callable[[float], object]) -> Job:
    """Return the job of training some settings up to a step, after which `tell` gets the loss."""
    params = _active_params(search, config)

    def report(step: int, values: list[float]) -> bool:
        tell(_capped(values[0]))
        return False

    return Job(tuple(params.items()), params, report, round(steps))


def _smac(facade: str, search: Search) -> None:
    import smac
    from smac.runhistory import TrialValue

    steps, runs = search.task.steps, search.mode.budget(search.task)
    is_staged = facade == "MultiFidelityFacade"
    # The trials that the budget pays for, from which SMAC sizes its first design.
    stages = {"min_budget": 1, "max_budget": steps, "n_trials": 8 * runs} if is_staged else {"n_trials": runs}
    with tempfile.TemporaryDirectory() as folder:
        scenario = smac.Scenario(
            _config_space(search),
            deterministic=True,
            seed=search.seed % 2**31,
            output_directory=Path(folder),
            **stages,
        )
        optimizer = getattr(smac, facade)(
            scenario, lambda config, seed=0, budget=0: math.nan, logging_level=logging.ERROR, overwrite=True
        )

        def ask() -> Job:
            info = optimizer.ask()
            return _staged(
                search,
                info.config,
                info.budget or steps,
                lambda loss: optimizer.tell(info, TrialValue(loss), save=False),
            )

        search.run(ask)


def _dehb(search: Search) -> None:
    from dehb import DEHB

    with tempfile.TemporaryDirectory() as folder:
        optimizer = DEHB(
            cs=_config_space(search),
            dimensions=len(search.task.space),
            min_fidelity=1,
            max_fidelity=search.task.steps,
            n_workers=1,
            seed=search.seed,
            output_path=folder,
            save_freq="end",
            log_level="ERROR",
        )

        def ask() -> Job:
            info = optimizer.ask()
            return _staged(
                search,
                info["config"],
                info["fidelity"],
                lambda loss: optimizer.tell(info, {"fitness": loss, "cost": info["fidelity"]}),
            )

        search.run(ask)


def _hebo(search: Search) -> None:
    import torch
    from hebo.design_space.design_space import DesignSpace
    from hebo.optimizers.hebo import HEBO

    def described(setting: Any) -> dict[str, Any]:
        if isinstance(setting, Choice):
            return {"type": "cat", "categories": list(setting.values)}
        linear, logarithmic = ("int", "pow_int") if isinstance(setting, Int) else ("num", "pow")
        return {"type": logarithmic if setting.log else linear, "lb": setting.low, "ub": setting.high}

    np.random.seed(search.seed)  # noqa: NPY002 (it draws from the global generator)
    torch.manual_seed(search.seed)
    settings = [{"name": name} | described(setting) for name, setting in search.task.space.items()]
    optimizer = HEBO(DesignSpace().parse(settings), scramble_seed=search.seed)

    def ask() -> Job:
        rows = optimizer.suggest()
        config = rows.to_dict("records")[0]
        return _staged(
            search, config, search.task.steps, lambda loss: optimizer.observe(rows, np.array([[loss]]))
        )

    search.run(ask)


def _syne_tune(search: Search) -> None:
    from syne_tune import config_space
    from syne_tune.backend.trial_status import Trial
    from syne_tune.optimizer.baselines import ASHACQR

    def domain(setting: Any) -> Any:
        if isinstance(setting, Choice):
            return config_space.choice(list(setting.values))
        kind = ("log" if setting.log else "") + ("randint" if isinstance(setting, Int) else "uniform")
        return getattr(config_space, kind)(setting.low, setting.high)

    np.random.seed(search.seed)  # noqa: NPY002 (it draws from the global generator)
    space = {name: domain(setting) for name, setting in search.task.space.items()}
    scheduler = ASHACQR(space, "loss", "step", search.task.steps, random_seed=search.seed % 2**31)
    numbers = count()

    def ask() -> Job:
        trial = Trial(next(numbers), scheduler.suggest().config, datetime.now())
        scheduler.on_trial_add(trial)

        def report(step: int, values: list[float]) -> bool:
            return scheduler.on_trial_result(trial, {"loss": _capped(values[0]), "step": step}) == "CONTINUE"

        return Job(trial.trial_id, _active_params(search, trial.config), report, 1)

    search.run(ask)


class Peer(NamedTuple):
    run: Callable[[Search], None]
    modes: tuple[str, ...]


PEERS = {
    "random": Peer(partial(_optuna, "RandomSampler", None), ("whole", "size")),
    "tpe": Peer(partial(_optuna, "TPESampler", None), ("whole", "size")),
    "tpe-median": Peer(partial(_optuna, "TPESampler", "MedianPruner"), ("epochs",)),
    "tpe-hyperband": Peer(partial(_optuna, "TPESampler", "HyperbandPruner"), ("epochs",)),
    "optuna-gp": Peer(partial(_optuna, "GPSampler", None), ("whole", "size")),
    "dehb": Peer(_dehb, ("epochs",)),
    "smac": Peer(partial(_smac, "HyperparameterOptimizationFacade"), ("whole",)),
    "smac-mf": Peer(partial(_smac, "MultiFidelityFacade"), ("epochs",)),
    "hebo": Peer(_hebo, ("whole",)),
    "syne-tune": Peer(_syne_tune, ("epochs",)),
}
