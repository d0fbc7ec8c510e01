"""Forecasts for a study's trials. They depend on its history alone, so a resumed study makes the same."""

from collections.abc import Callable, Hashable

import numpy as np

from paretune.history import COMPLETE, DISCARDED, FAILED, Cursor, TrialColumns
from paretune.history.curves import UNALIGNED
from paretune.history.growth import grown
from paretune.history.metric_table import is_present
from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.surrogates.learning_curves.features import BEST_EXAMPLES, RECENT
from paretune.surrogates.learning_curves.forecast import CERTAIN, Forecast
from paretune.surrogates.learning_curves.grid import END, SHARES, GridCurves, reports_on_grid

# Lengths vary if the lower quartile of the complete runs' lengths is under this share of the longest.
SAME_LENGTH = 0.9
LATEST_LENGTHS = 200
# A run that has reported no number for a metric has reached this point.
UNREPORTED = -1
NO_TRIALS = np.empty(0, dtype=np.int64)


class _Table:
    """One metric on the grid, a row per trial. A row is read from the history when it is needed."""

    def __init__(self) -> None:
        self.values: Floats = np.empty((0, len(SHARES)))
        self.progress: Floats = np.empty((0, len(SHARES)))
        self.reached: Indices = np.empty(0, dtype=np.int64)
        self.is_read: Mask = np.empty(0, dtype=bool)

    def reserve(self, count: int) -> None:
        if count > len(self.is_read):
            columns = (self.values, self.progress, self.reached, self.is_read)
            self.values, self.progress, self.reached, self.is_read = (
                grown(old, 2 * count) for old in columns
            )


class Forecaster:
    """Follows a history. Call `catch_up` after it has changed."""

    _has_curve: Mask

    def __init__(self, history: TrialColumns, max_steps: float | None) -> None:
        self.history = history
        self._max_steps = max_steps
        self._cursor = Cursor(history)
        self._forget()

    @property
    def has_outcomes(self) -> bool:
        """Whether a trial has paused or finished since `catch_up`, so that `length` may be out of date."""
        return self._cursor.has_outcomes

    def catch_up(self) -> None:
        history, curves = self.history, self.history.curves
        with self._cursor as changes:
            if changes.is_reset:
                self._forget()
            rows = slice(changes.reports.start, changes.reports.stop)
            if history.count > len(self._has_curve):
                self._has_curve = grown(self._has_curve, 2 * history.count)
            has_new_runs = not self._has_curve[curves.trials[rows]].all()
            self._has_curve[curves.trials[rows]] = curves.step_kinds[rows] != UNALIGNED
            changed = np.concatenate([curves.trials[rows], changes.with_outcome()])
            for table in self._tables.values():
                table.reserve(history.count)
                table.is_read[changed] = False
            completed = changes.completed(history)
            if changes.is_reset or has_new_runs or len(changes.ended) or changes.updated:
                self._list_runs()
            if len(completed):
                for key, (chosen, unseen) in self._shortlists.items():
                    self._shortlists[key] = chosen, np.append(unseen, completed)
            if not len(self.complete) or len(completed):
                self._measure_length()

    def shortlist(self, key: Hashable, choose: Callable[[Indices], Indices]) -> Indices:
        """Return what `choose` picks of the complete trials, such as the best few or the front.

        The answer is kept under `key`, and later only compared with the trials that have completed since.
        """
        if key not in self._shortlists:
            self._shortlists[key] = NO_TRIALS, self.history.numbers_in(COMPLETE)
        chosen, unseen = self._shortlists[key]
        if len(unseen):
            chosen = choose(np.sort(np.concatenate([chosen, unseen])))
            self._shortlists[key] = chosen, NO_TRIALS
        return chosen

    def forecast(self, metric: str, sign: float, numbers: Indices) -> Forecast:
        """Forecast `sign * metric`, which is to be minimised, for some trials."""
        history = self.history

        def best_of(complete: Indices) -> Indices:
            runs = complete[self._has_curve[complete]]
            order = np.argsort(sign * history.metrics.numbers(metric, runs), kind="stable")
            return runs[order[:BEST_EXAMPLES]]

        best = self.shortlist((metric, sign), best_of)
        context = np.concatenate([self.runs[-RECENT:], self.complete[-RECENT:], best])
        runs = np.unique(np.concatenate([context, numbers[self._has_curve[numbers]]]))
        table = self._read(metric, sign, runs)
        runs = runs[table.reached[runs] != UNREPORTED]
        unit = history.space.encode(history.cells.take(runs, axis=0))
        unit[np.isnan(unit)] = 0.5
        curves = GridCurves(
            table.values[runs], table.progress[runs], table.reached[runs], unit, self.lengths_vary
        )
        is_reported = self._has_curve[numbers] & (table.reached[numbers] != UNREPORTED)
        warp, *known = Forecast.of(curves, np.searchsorted(runs, numbers[is_reported]))
        columns = np.repeat([[np.nan], [CERTAIN], [CERTAIN]], len(numbers), axis=1)
        columns[:, is_reported] = known
        return Forecast(warp, *columns)

    def last_values(self, metric: str, sign: float, numbers: Indices) -> Floats:
        """Return the median forecasts, to be compared with the last values of complete trials."""
        medians = self.forecast(metric, sign, numbers).medians
        if not self.lengths_vary:
            return medians
        latest = self.complete[-RECENT:]
        setbacks = sign * self.history.metrics.numbers(metric, latest) - self.ends(metric, sign, latest)
        return np.asarray(medians + np.median(np.nan_to_num(setbacks, posinf=0)))

    def ends(self, metric: str, sign: float, numbers: Indices) -> Floats:
        """Return `sign * metric` of complete trials, as forecasts mean it."""
        ends = sign * self.history.metrics.numbers(metric, numbers)
        if self.lengths_vary:
            has_curve = self._has_curve[numbers]
            table = self._read(metric, sign, numbers[has_curve])
            is_reported = has_curve & (table.reached[numbers] == END)
            ends[is_reported] = table.values[numbers[is_reported], END]
        return ends

    def _forget(self) -> None:
        self._has_curve = np.empty(0, dtype=bool)
        self._tables: dict[tuple[str, float], _Table] = {}
        self._shortlists: dict[Hashable, tuple[Indices, Indices]] = {}
        #: The last step of a usual whole run, as far as that is known.
        self.length: float = 0.0
        self.lengths_vary = False

    def _list_runs(self) -> None:
        states = self.history.states[: self.history.count]
        has_curve = self._has_curve[: len(states)]
        #: The trials whose curves can be compared, and the complete among them.
        self.runs: Indices = np.flatnonzero(has_curve & (states != FAILED) & (states != DISCARDED))
        self.complete: Indices = np.flatnonzero(has_curve & (states == COMPLETE))

    def _measure_length(self) -> None:
        last_step = self.history.curves.last_step
        lengths = sorted(map(last_step, self.complete[-LATEST_LENGTHS:].tolist()))
        # One run may have ended early, but several show the length better than `max_steps` does.
        given = self._max_steps if len(lengths) < 2 else None
        longest = given or max(lengths or map(last_step, self.runs[-RECENT:].tolist()), default=0.0)
        lengths_vary = len(lengths) >= 2 and lengths[len(lengths) // 4] < SAME_LENGTH * longest
        length = lengths[len(lengths) // 2] if lengths_vary else longest
        if (length, lengths_vary) != (self.length, self.lengths_vary):
            self._tables = {}
            # The ends of complete trials depend on this, but not on the length.
            if lengths_vary != self.lengths_vary:
                self._shortlists = {}
            self.length, self.lengths_vary = length, lengths_vary

    def _read(self, metric: str, sign: float, numbers: Indices) -> _Table:
        history, curves = self.history, self.history.curves
        if (table := self._tables.get((metric, sign))) is None:
            table = self._tables[metric, sign] = _Table()
            table.reserve(history.count)
        for number in numbers[~table.is_read[numbers]].tolist():
            rows = curves.rows_of(number)
            rows = rows[is_present(curves.metrics[metric][rows])]
            table.reached[number] = UNREPORTED
            if len(rows) and self.length > 0:
                values, progress = sign * curves.metrics[metric][rows], curves.steps[rows] / self.length
                values[np.isnan(values)] = np.inf
                if self.lengths_vary and (values < values[0]).any():
                    # Runs that end by themselves have waited in vain for a better value, and keep their best.
                    values = np.minimum.accumulate(values)
                reports, table.reached[number] = reports_on_grid(progress, history.states[number] == COMPLETE)
                table.values[number], table.progress[number] = values[reports], progress[reports]
            table.is_read[number] = True
        return table
