"""The results of an earlier search as plain columns, wherever they come from."""

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from paretune.connection_strings import is_store
from paretune.history import COMPLETE, FAILED, STOPPED, Goal, TrialColumns
from paretune.kernels.arrays import Floats
from paretune.presets import Preset
from paretune.results.view import StudyView
from paretune.space import Column, Space
from paretune.study.earlier.matching import UNKNOWN, preset_metrics

# What other tools call their objectives, and whether those are minimised. Optuna's tables do not say.
TOOL_OBJECTIVES = {"mean_test_score": -1.0, "value": UNKNOWN} | {f"values_{i}": UNKNOWN for i in range(10)}
# scikit-learn's columns for the metrics of `ParetoSearchCV`.
SKLEARN_TIMES = {
    "fit_time": "mean_fit_time",
    "predict_time": "mean_score_time",
    "score_time": "mean_score_time",
}


#: A study's `storage` and `name`.
Stored: TypeAlias = tuple[Any, str | None]


class Earlier(NamedTuple):
    name: str
    settings: dict[str, Column]
    #: NaN where a trial failed.
    metrics: dict[str, Floats]
    #: Which metrics it searched by: 1 for a minimised one, -1 for a maximised one, or `UNKNOWN`.
    objectives: dict[str, float]
    #: Whether a metric that has one of this study's names is also in its units.
    has_own_units: bool = True


class Converted(NamedTuple):
    """A source whose settings are those of another space, as an estimator's are for its search."""

    source: Any
    space: Space
    convert: Callable[[dict[str, Column]], dict[str, Column]]


def read_earlier(given: Any, space: Space, goal: Goal, learner: Stored) -> Iterator[Earlier]:
    """Yield the one search that `given` is, or each in a preset, or each in a store but the `learner`."""
    if isinstance(given, Converted):
        for earlier in read_earlier(given.source, given.space, goal, learner):
            yield earlier._replace(settings=given.convert(earlier.settings))
    elif isinstance(given, Preset):
        for name, settings, metrics in given.studies():
            yield Earlier(name, settings, preset_metrics(metrics, goal), {}, has_own_units=False)
    elif isinstance(given, StudyView):
        with given.reading():
            yield _of_history(getattr(given, "name", None) or "", given.columns, goal)
    elif hasattr(given, "get_trials") and hasattr(given, "directions"):
        yield _of_optuna(given, space, goal)
    elif isinstance(given, str | os.PathLike) and is_store(os.fspath(given)):
        yield from _of_store(given, goal, learner)
    else:
        yield _of_table(getattr(given, "cv_results_", given), space, goal)


def _of_store(storage: str | os.PathLike[str], goal: Goal, learner: Stored) -> Iterator[Earlier]:
    from paretune.storage.location import locate
    from paretune.storage.opening import DEFAULT_NAME, load_journal, study_names

    is_shared = learner[0] is not None and locate(learner[0]) == locate(storage)
    for name in study_names(storage):
        if not (is_shared and name == (learner[1] or DEFAULT_NAME)):
            opened = load_journal(storage, name)
            opened.journal.close()
            yield _of_history("" if name == DEFAULT_NAME else name, opened.history, goal)


def _of_history(name: str, history: TrialColumns, goal: Goal) -> Earlier:
    """Stopped trials count with the values at which they would have ended."""
    own, states = history.goal, history.states[: history.count]
    numbers = np.flatnonzero(np.isin(states, (COMPLETE, STOPPED, FAILED)))
    numbers = numbers[~np.isin(numbers, list(history.excused))]
    metrics = {metric: history.metrics.numbers(metric, numbers) for metric in history.metrics}
    if len(stopped := np.flatnonzero(states[numbers] == STOPPED)) and history.curves:
        from paretune.surrogates.learning_curves.forecaster import Forecaster

        (forecaster := Forecaster(history, None)).catch_up()
        for metric in metrics.keys() & {*own.required, *goal.required}:
            sign = (own if metric in own.required else goal).sign_of(metric)
            ends = sign * forecaster.last_values(metric, sign, numbers[stopped])
            metrics[metric][stopped] = np.where(np.isnan(ends), metrics[metric][stopped], ends)
    for column in metrics.values():
        column[states[numbers] == FAILED] = np.nan
    objectives = dict(zip(own.objectives, own.signs.tolist(), strict=True))
    return Earlier(name, history.space.columns(history.cells[numbers]), metrics, objectives)


def _of_optuna(study: Any, space: Space, goal: Goal) -> Earlier:
    names = study.metric_names or [f"values_{index}" for index in range(len(study.directions))]
    trials = [trial for trial in study.get_trials(deepcopy=False) if trial.state.name == "COMPLETE"]
    rows = [trial.user_attrs | dict(zip(names, trial.values, strict=True)) | trial.params for trial in trials]
    signs = [1.0 if direction.name == "MINIMIZE" else -1.0 for direction in study.directions]
    return _of_table(rows, space, goal, dict(zip(names, signs, strict=True)))


def _of_table(
    table: Any, space: Space, goal: Goal, objectives: dict[str, float] = TOOL_OBJECTIVES
) -> Earlier:
    """Rows that were stopped are left out, since a table does not show where they were heading."""
    from paretune.tables import read_table
    from paretune.tables.states import read_states

    aliases = {SKLEARN_TIMES.get(name, f"mean_test_{name}"): name for name in goal.required}
    wanted = [name for name in (*goal.required, *aliases, *objectives) if name not in space.settings]
    columns = read_table(table, settings=[*space.names, *wanted])
    found = [name for name in dict.fromkeys(wanted) if name in columns]
    # A file is read again, since knowing its columns of numbers tells how it writes them.
    columns = read_table(table if isinstance(table, str | os.PathLike) else columns, found, space.names)
    states = read_states(columns, [*space.names, *found]).states
    rows = np.flatnonzero((states == COMPLETE) | (states == FAILED))
    metrics = {name: np.where(states == FAILED, np.nan, columns[name])[rows] for name in found}
    metrics = {name: metrics[alias] for alias, name in aliases.items() if alias in metrics} | metrics
    settings = {name: column[rows] for name, column in columns.items() if name not in found}
    return Earlier("", settings, metrics, {name: objectives[name] for name in objectives if name in metrics})
