"""Stopped and paused trials as they would have ended, so that all compare whatever their length."""

from dataclasses import replace

import numpy as np

from paretune.history import Goal
from paretune.kernels.arrays import Floats, Indices
from paretune.samplers.base.observed import Results
from paretune.surrogates.learning_curves.forecaster import Forecaster

# Limits are forecast for the latest so many unfinished trials, which is more than any model learns from.
MAX_FORECAST_LIMITS = 500


def final_losses(forecaster: Forecaster, goal: Goal, results: Results) -> Floats:
    if not len(rows := _unfinished(results)):
        return results.losses
    forecaster.catch_up()
    losses = results.losses.copy()
    for column, name, sign in zip(losses.T, goal.objectives, goal.signs.tolist(), strict=True):
        ends = forecaster.last_values(name, sign, results.numbers[rows])
        column[rows] = np.where(np.isnan(ends), column[rows], ends)
    return losses


def with_final_limits(forecaster: Forecaster, goal: Goal, results: Results) -> Results:
    """Early on every run misses a limit such as a least accuracy, which says nothing of its settings."""
    if not goal.limits or not len(rows := _unfinished(results)[-MAX_FORECAST_LIMITS:]):
        return results
    forecaster.catch_up()
    excesses, violations = results.excesses.copy(), results.violations.copy()
    for column, limit in zip(excesses.T, goal.limits, strict=True):
        ends = limit.sign * forecaster.last_values(limit.metric, limit.sign, results.numbers[rows])
        column[rows] = np.where(np.isnan(ends), column[rows], limit.excess(ends))
    totals = np.maximum(excesses[rows], 0).sum(axis=1)
    violations[rows] = np.where(np.isnan(totals), violations[rows], totals)
    return replace(results, excesses=excesses, violations=violations)


def _unfinished(results: Results) -> Indices:
    return np.flatnonzero(results.stopped & ~results.failed)
