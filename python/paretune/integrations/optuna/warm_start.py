"""An Optuna study as the start of one of ours."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from paretune.history import COMPLETE, FAILED, STATE_NAMES
from paretune.history.bookkeeping import OWN_PREFIX
from paretune.integrations.optuna.outcomes import constraints_of, default_names, goal_of, outcome_of
from paretune.integrations.optuna.spaces import SeenSpace, setting_of
from paretune.space import Setting, Space
from paretune.space.given import cells_of_columns
from paretune.space.listed import Listed
from paretune.space.numeric import Range
from paretune.study import Study
from paretune.tables import as_columns

Params = dict[str, Any]


def from_optuna(
    source: optuna.Study,
    space: Mapping[str, Setting] | None = None,
    *,
    objectives: str | Sequence[str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    **options: Any,
) -> Study:
    """Return a study that holds an Optuna study's finished trials, ready to go on.

    Args:
        source: The Optuna study, which is only read.
        space: By default, one that spans every range that the trials used, with the conditions they show.
        objectives: Names for Optuna's values, in its order. By default its `metric_names`, or else "value",
            or "values_0", "values_1" and so on.
        defaults: Values of settings for the trials that ran before those were tuned.
        options: Further arguments of `Study`, such as `storage` and `sampler`.
    """
    if not isinstance(source, optuna.Study):
        raise TypeError(f"source must be an Optuna study, as from optuna.load_study, not {source!r:.80}")
    given = [objectives] if isinstance(objectives, str) else objectives
    names = list(given or source.metric_names or default_names(len(source.directions)))
    if len(names) != len(source.directions):
        raise ValueError(f"objectives must name the study's {len(source.directions)} values, not {names}")
    trials = [trial for trial in source.get_trials(deepcopy=False) if trial.state.is_finished()]
    goal = goal_of(
        names, source.directions, dict.fromkeys(key for trial in trials for key in constraints_of(trial))
    )
    checked = Space(_space_of(trials, defaults or {}) if space is None else space)
    fitted = _fitted(checked, {trial.number: {**(defaults or {}), **trial.params} for trial in trials})
    rows, left_out = [], []
    for trial in trials:
        state, metrics = outcome_of(trial, names, goal)
        if isinstance(params := fitted[trial.number], ValueError):
            if state == COMPLETE:
                left_out.append(f"trial {trial.number}: {params}")
            continue
        reason = "pruned before it reported" if trial.state == TrialState.PRUNED else "failed in Optuna"
        # A parameter or a user attribute may be called "state" or "error".
        outcome = {
            OWN_PREFIX + "state": STATE_NAMES[state],
            OWN_PREFIX + "error": reason if state == FAILED else None,
        }
        rows.append(trial.user_attrs | outcome | dict.fromkeys(goal.required) | metrics | params)
    if left_out:
        warnings.warn(
            f"{len(left_out):,} complete trials do not fit the space and are left out, as is {left_out[0]}. "
            "defaults= gives values to settings that they lack.",
            stacklevel=2,
        )
    limits = goal.at_most | dict(options.pop("at_most", None) or {})
    study = Study(checked.settings, minimize=goal.minimize, maximize=goal.maximize, at_most=limits, **options)
    study.add_trials(rows)
    return study


def _fitted(space: Space, given: Mapping[int, Params]) -> dict[int, Params | ValueError]:
    """Return each trial's params as the space has them, or why they do not fit it."""

    def fit(numbers: list[int]) -> list[Params | ValueError]:
        try:
            cells = cells_of_columns(space, as_columns(given[number] for number in numbers), len(numbers))
        except ValueError as error:
            return [error] if len(numbers) == 1 else [fit([number])[0] for number in numbers]
        return [space.params(cells, row) for row in range(len(numbers))]

    # Among trials with the same names, a choice of None cannot be taken for a missing value.
    alike = defaultdict(list)
    for number, params in given.items():
        alike[frozenset(params)].append(number)
    return {n: params for numbers in alike.values() for n, params in zip(numbers, fit(numbers), strict=True)}


def _space_of(trials: Sequence[FrozenTrial], defaults: Mapping[str, Any]) -> dict[str, Setting]:
    seen = SeenSpace()
    spans: dict[str, Setting] = {}
    for trial in trials:
        for name, distribution in trial.distributions.items():
            if distribution != seen.distributions.get(name):
                spans[name] = _spanning(spans.get(name), distribution)
        seen.add(trial)
    if not spans:
        raise ValueError("the Optuna study has no finished trial with parameters; give a space")
    return {
        name: span if name in defaults else span.replace(when=seen.condition(name))
        for name, span in spans.items()
    }


def _spanning(earlier: Setting | None, distribution: BaseDistribution) -> Setting:
    setting = setting_of(distribution)
    if isinstance(earlier, Range) and isinstance(setting, Range):
        return setting.replace(low=min(earlier.low, setting.low), high=max(earlier.high, setting.high))
    if isinstance(earlier, Listed) and isinstance(setting, Listed):
        return setting.replace(values=earlier.with_retired(setting.values).known)
    return setting
