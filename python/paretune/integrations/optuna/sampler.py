"""The adapter that Optuna calls."""

import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from paretune.arguments import flag, whole_number
from paretune.history import Goal, History
from paretune.history.budget import Budget
from paretune.integrations.optuna.mirror import Mirror, value_at
from paretune.samplers import Auto, Sampler
from paretune.scheduling import Scheduler
from paretune.space import Space


class OptunaSampler(BaseSampler):
    """A paretune sampler for an Optuna study: `optuna.create_study(sampler=OptunaSampler())`.

    It learns the space from finished trials, so a parameter's first value is drawn at random. It learns
    from every trial in the storage, whoever ran it, and steers away from those that failed.

    Args:
        sampler: The search method; `Auto` by default.
        seed: Makes a search with one worker repeatable.
        trials: How many trials the study will have in all. Optuna does not tell its samplers.
        allow_repeats: Lets the same parameters be tried again, for noisy objectives.
        constraints_func: As for Optuna's samplers. Constraints set with `trial.set_constraint` need none.
    """

    def __init__(
        self,
        sampler: Sampler | None = None,
        *,
        seed: int | None = None,
        trials: int | None = None,
        allow_repeats: bool = False,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        if sampler is not None and not isinstance(sampler, Sampler):
            raise TypeError(
                f"sampler must be one of paretune's, such as paretune.samplers.GP(), not {sampler!r}"
            )
        self._sampler = Auto() if sampler is None else sampler
        self._seed = (
            np.random.SeedSequence().generate_state(1).item()
            if seed is None
            else whole_number(seed, "seed", 0)
        )
        self._budget = None if trials is None else whole_number(trials, "trials", 1)
        self._allow_repeats = flag(allow_repeats, "allow_repeats")
        self._constraints_func = constraints_func
        self._lock = Lock()
        self._mirrors: dict[tuple[Any, ...], Mirror] = {}
        self._last_asker: tuple[Any, ...] = ()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        with self._lock:
            return dict(self._followed(study, trial).distributions)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with self._lock:
            mirror = self._followed(study, trial)
            proposal = mirror.propose(trial.number)
            known = mirror.distributions
        if not proposal:
            return {
                name: value_at(own, self._random_position(trial, name)) for name, own in search_space.items()
            }
        return {name: proposal[name] for name in search_space if name in proposal and name in known}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        with self._lock:
            position = self._followed(study, trial).position(trial.number, param_name)
        if position is None:
            position = self._random_position(trial, param_name)
        return value_at(param_distribution, position)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func is not None:
            self._recorder.after_trial(study, trial, state, values)

    @cached_property
    def _recorder(self) -> BaseSampler:
        """Optuna has no public call that stores a function's constraints, but its own samplers do it."""
        return TPESampler(constraints_func=self._constraints_func)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_lock", "_mirrors")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Lock(), _mirrors={}, _last_asker=())

    def _random_position(self, trial: FrozenTrial, name: str) -> float:
        key = zlib.crc32(name.encode(errors="replace"))
        return np.random.default_rng([self._seed, trial.number, key]).random()

    def _followed(self, study: Study, trial: FrozenTrial) -> Mirror:
        """Return the study's mirror. A trial's further calls spare the storage another query."""
        asker = (study.study_name, trial.number, trial.datetime_start)
        if asker != self._last_asker:
            # Under Hyperband, `study` is a subclass whose own method shows only one bracket.
            trials = Study.get_trials(study, deepcopy=False)
            if trials and trials[-1].number != len(trials) - 1:
                raise RuntimeError("OptunaSampler needs all of a study's trials, but this Optuna hides some")
            # A study that was deleted and created again has the same name.
            key = (study.study_name, *(first.datetime_start for first in trials[:1]))
            if key not in self._mirrors:
                self._mirrors = {key: Mirror(study.directions, self._start)}
            self._mirrors[key].follow(trials, trial.number)
            self._last_asker = asker
        (mirror,) = self._mirrors.values()
        return mirror

    def _start(self, space: Space, goal: Goal, number: int) -> Scheduler:
        # With the trial's number in the seed, processes that share a study and a seed still differ.
        seed = np.random.SeedSequence([self._seed, number]).generate_state(1).item()
        scheduler = Scheduler(
            History(space, goal, seed), self._sampler, seed=seed, repeats=self._allow_repeats
        )
        scheduler.budget = Budget(self._budget)
        return scheduler
