"""Lines of text on the trials that a user chooses among, for the summary and the report."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from paretune.history import COMPLETE, STATE_NAMES, TrialColumns
from paretune.history.baseline import baseline_number, baseline_params
from paretune.history.estimates import CONFIDENCE, estimates_of, mean_metrics
from paretune.kernels.arrays import Indices
from paretune.results.best import best_trial, extremes_of
from paretune.results.gains import gains_over


class Picks(NamedTuple):
    """What a report shows of the trials to choose among, beyond their metrics."""

    best: int | None = None
    baseline: int | None = None
    reruns: Sequence[int] = ()
    #: For each finalist, the interval of each mean.
    intervals: Mapping[int, Mapping[str, tuple[float, float]]] = {}
    #: As in the summary.
    lines: Sequence[str] = ()


def picks_of(history: TrialColumns, front: Indices) -> Picks:
    finalists = estimates_of(history).runs if history.reruns else ()
    return Picks(
        best_trial(history, history.goal, front, None, None, None) if len(front) else None,
        baseline_number(history),
        list(history.reruns),
        {number: estimates_of(history).intervals(number) for number in finalists},
        pick_lines(history, front),
    )


def describe_trial(history: TrialColumns, number: int) -> str:
    """Give a complete trial's objectives and limited metrics, and say what they rest on."""
    metrics = mean_metrics(history)
    values = {name: f"{metrics[name][number]:.4g}" for name in history.goal.required if name in metrics}
    basis = ""
    if history.reruns:
        estimates = estimates_of(history)
        for name, (low, high) in estimates.intervals(number).items():
            if name in values and high > low:
                values[name] += f" ± {high / 2 - low / 2:.2g}"
        runs = len(estimates.runs.get(number, ()))
        failures = estimates.failures.get(number, 0)
        basis = f"mean of {runs:,} rerun{'s' * (runs > 1)}" if runs else "not rerun"
        basis = f" ({basis}; {failures:,} failed)" if failures else f" ({basis})"
    return f"trial {number}, {', '.join(f'{name} = {value}' for name, value in values.items())}{basis}"


def pick_lines(history: TrialColumns, front: Indices) -> list[str]:
    """Describe the best in each objective, the baseline with the gains over it, and the reruns."""
    extremes = extremes_of(history.goal, mean_metrics(history), front)
    lines = [f"Best {name}: {describe_trial(history, number)}" for name, number in extremes.items()]
    return lines + _baseline_lines(history, front) + _rerun_lines(history)


def listed(values: Mapping[str, Any]) -> str:
    shown = (
        f"{name} = {f'{value:.4g}' if isinstance(value, float) else repr(value)}"
        for name, value in values.items()
    )
    return ", ".join(shown)


def _baseline_lines(history: TrialColumns, front: Indices) -> list[str]:
    if (number := baseline_number(history)) is None:
        return [] if baseline_params(history) is None else ["Baseline: not run yet"]
    if history.states[number] != COMPLETE:
        return [f"Baseline: trial {number}, {STATE_NAMES[history.states[number]]}"]
    finalists = estimates_of(history).runs if history.reruns else ()
    gains = (
        gains_over(number, history.goal, mean_metrics(history), front, finalists=finalists)
        if len(front)
        else []
    )
    return [f"Baseline: {describe_trial(history, number)}", *gains]


def _rerun_lines(history: TrialColumns) -> list[str]:
    if not history.reruns:
        return []
    estimates = estimates_of(history)
    line = (
        f"Reruns: {len(history.reruns):,}, of {len(set(history.reruns.values())):,} finalists, whose means "
        f"count, with {CONFIDENCE:.0%} intervals; any other trial must lead by more than noise explains"
    )
    return [line] + [
        f"Left out: trial {number}, whose reruns mostly failed" for number in estimates.unreliable
    ]
