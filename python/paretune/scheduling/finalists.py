"""Which trial to run again, so that the pick can be trusted."""

from collections import Counter

import numpy as np

from paretune.history import COMPLETE, DISCARDED, RUNNING, TrialColumns
from paretune.history.baseline import baseline_number
from paretune.history.estimates import estimates_of, mean_metrics
from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.kernels.pareto import is_nondominated, pareto_rank
from paretune.results.best import best_trial, extremes_of
from paretune.results.contenders import LIMIT_MARGIN, front_after_reruns, original_trials
from paretune.results.front import within_limits
from paretune.surrogates.denoise import denoised

# Finalists come from so many of the best trials, and as many that nearly meet the limits.
SHORTLIST = 48
# On average, a finalist gets at least so many reruns.
RERUNS_PER_FINALIST = 4
# What the user will be shown gets so many before anything else: an interval needs them.
FIRST_RERUNS = 2
DRAWS = 200
# The model that takes the luck out of first runs learns from at most so many trials.
MAX_MODELLED = 300
# Before its reruns, a trial is expected at the model's mean, with the certainty of so many runs. That lies at
# most so many standard deviations from its result, since a model takes fine detail for noise too.
PRIOR_RUNS = 5.0
MAX_LUCK = 3.0


class Finalists:
    """Spends `total` reruns on the close calls: trials that may or may not be the best, or on the front.

    Each choice follows from the history alone, so a run that was cut short goes on as it would have.
    """

    def __init__(self, history: TrialColumns, total: int) -> None:
        self._history = history
        self._total = total
        self._shortlisted_for: Indices = np.empty(0, dtype=np.int64)

    @property
    def left(self) -> int:
        history = self._history
        return max(self._total - sum(history.states[number] != DISCARDED for number in history.reruns), 0)

    def choose(self, count: int) -> list[int]:
        """Return up to `count` trials to run again; none if no rerun could change anything."""
        history, chosen = self._history, list[int]()
        if not len(rows := original_trials(history)):
            return chosen
        if not np.array_equal(rows, self._shortlisted_for):
            self._rows, self._expected = self._shortlist(rows)
            self._shortlisted_for = rows
        runs = Counter(
            original for number, original in history.reruns.items() if history.states[number] != DISCARDED
        )
        for _ in range(min(count, self.left)):
            if (number := self._next(runs)) is None:
                break
            chosen.append(number)
            runs[number] += 1
        return chosen

    def _next(self, runs: Counter[int]) -> int | None:
        history = self._history
        shown = self._shown()
        estimates = estimates_of(history)
        is_noisy = any(estimates.noise[name].size > 0 for name in history.goal.required)
        is_measuring = not estimates.runs or (history.states[list(history.reruns)] == RUNNING).any()
        if not is_noisy:
            # Some noise shows only in some trials, so each that is shown is looked at once.
            least = min(shown, key=runs.__getitem__)
            return least if not runs[least] or (is_measuring and runs[least] < FIRST_RERUNS) else None
        if runs[shown[0]] < FIRST_RERUNS and (len(runs) <= 1 or self._total - runs.total() <= FIRST_RERUNS):
            return shown[0]
        for number in shown[1:]:
            if not runs[number] and len(runs) < self._total / 2:
                return number
        counts = np.array([runs[number] for number in self._rows.tolist()])
        doubts = self._doubts(counts, np.random.default_rng([history.seed, runs.total()]))
        finalists = within_limits(history.goal, mean_metrics(history), np.array(list(runs)))
        if len(finalists) >= self._total / RERUNS_PER_FINALIST + len(shown) - 1:
            doubts[counts == 0] = 0
        if not doubts.any():
            return min(shown, key=runs.__getitem__)
        return self._rows.item((doubts / (counts + 1)).argmax())

    def _shown(self) -> list[int]:
        """Return what the summary would show now: the pick, the baseline, and the best in each objective."""
        history, goal = self._history, self._history.goal
        if not len(front := front_after_reruns(history)):
            misses = goal.violations(mean_metrics(history), self._rows)
            return [self._rows.item(misses.argmin())]
        baseline = baseline_number(history)
        baselines = [] if baseline is None or history.states[baseline] != COMPLETE else [baseline]
        extremes = extremes_of(goal, mean_metrics(history), front).values()
        return list(
            dict.fromkeys([best_trial(history, goal, front, None, None, None), *baselines, *extremes])
        )

    def _shortlist(self, rows: Indices) -> tuple[Indices, dict[str, Floats]]:
        """Return the trials that might be best, and what their metrics are expected to be without luck."""
        history, goal = self._history, self._history.goal
        violations = goal.violations(history.metrics, rows)
        losses = goal.losses(history.metrics, rows)
        is_within = violations == 0
        order = _best_first(losses[is_within])
        # Of the trials beyond the limits, the nearest may have missed them by bad luck.
        nearest = np.argsort(violations[~is_within], kind="stable")
        within, beyond = rows[is_within][order], rows[~is_within][nearest]
        modelled = np.concatenate([within[:MAX_MODELLED], beyond[: MAX_MODELLED // 3]])
        is_listed = np.isin(modelled, np.concatenate([within[:SHORTLIST], beyond[: SHORTLIST // 3]]))
        unit, expected = history.space.encode(history.cells[modelled]).clip(0, 1), {}
        for name in goal.required:
            sign = goal.sign_of(name)
            values = history.metrics.numbers(name, modelled)
            expected[name] = (sign * denoised(history.space, unit, sign * values))[is_listed]
        return modelled[is_listed], expected

    def _doubts(self, counts: Indices, rng: "np.random.Generator") -> Floats:
        """Return for each shortlisted trial the variance of its being on the front, in draws of the truth."""
        history, goal, rows = self._history, self._history.goal, self._rows
        estimates = estimates_of(history)
        done = np.array([len(estimates.runs.get(number, ())) for number in rows.tolist()])
        draws, margins = {}, {}
        for name in goal.required:
            first, noise = history.metrics.numbers(name, rows), estimates.noise[name]
            reach = MAX_LUCK * noise.std(first)
            prior = np.clip(self._expected[name], first - reach, first + reach)
            means = prior + np.nan_to_num(estimates.metrics[name][rows] - prior) * done / (PRIOR_RUNS + done)
            stds = noise.std(means) / np.sqrt(PRIOR_RUNS + counts)
            draws[name] = (means + stds * rng.standard_normal((DRAWS, len(rows)))).ravel()
            margins[name] = np.tile(noise.std(means) * LIMIT_MARGIN / np.sqrt(RERUNS_PER_FINALIST), DRAWS)
        everything = np.arange(DRAWS * len(rows))
        losses = goal.losses(draws, everything).reshape(DRAWS, len(rows), -1)
        is_within = np.ones(len(everything), dtype=bool)
        for limit in goal.limits:
            is_within &= limit.holds(draws[limit.metric] + limit.sign * margins[limit.metric])
        chances = np.mean(
            [_on_front(*draw) for draw in zip(losses, is_within.reshape(DRAWS, -1), strict=True)], axis=0
        )
        return np.asarray(chances * (1 - chances))


def _on_front(losses: Floats, is_within: Mask) -> Mask:
    is_on_front = is_within & ~np.isnan(losses).any(axis=1)
    is_on_front[is_on_front] = is_nondominated(losses[is_on_front])
    return is_on_front


def _best_first(losses: Floats) -> Indices:
    """Order by front, and within one at random, so that a part of a wide front is spread over it."""
    return np.lexsort((np.random.default_rng(0).random(len(losses)), pareto_rank(losses)))
