"""A table of settings and results as a search problem."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from paretune.arguments import suggestion, whole_number
from paretune.benchmarks.inference import infer_space, likely_settings
from paretune.benchmarks.measures import lookup_metrics
from paretune.benchmarks.regret import Regret
from paretune.errors import ExhaustedError
from paretune.history import COMPLETE, Goal
from paretune.history.goal import Names
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import is_nondominated
from paretune.samplers import Sampler
from paretune.space import Setting, Space
from paretune.space.given import cells_of_columns
from paretune.study import Study
from paretune.tables import Columns, read_table
from paretune.tables.states import ENDED, read_states

# The default of ftc's tolerance, as a share of the best value.
CLOSE_SHARE = 0.01


class LookupTable:
    """Old results as a benchmark: a sampler chooses among the unevaluated rows, and each is looked up.

    Args:
        table: A file or a table in memory, as `paretune.tables.read_table` takes it.
        minimize: The columns to minimise.
        maximize: The columns to maximise. The main objective is the first of these, or else of `minimize`.
        settings: The columns to search, as names or as a space. By default they are those that another tool
            marks as settings, or else the columns before the first objective, without labels and constants.

    Rows with equal settings become one, with their mean results. A row with no result, or whose
    state says that it was cut short, is a trial that fails. Interim and discarded results are left out.
    """

    def __init__(
        self,
        table: Any,
        *,
        minimize: Names = None,
        maximize: Names = None,
        settings: Mapping[str, Setting] | Iterable[str] | None = None,
    ) -> None:
        self._goal = goal = Goal(minimize, maximize)
        #: The objectives' names, the main one first.
        self.objectives = goal.maximize + goal.minimize
        self._signs = np.array([-1.0] * len(goal.maximize) + [1.0] * len(goal.minimize))
        given = [settings] if isinstance(settings, str) else settings or []
        given = given if isinstance(given, Mapping) else list(given)
        columns = read_table(table, self.objectives, given)
        states, _, bookkeeping = read_states(columns, [*self.objectives, *given])
        results = np.column_stack([columns[name] for name in self.objectives])
        lacks_result = np.isnan(results).any(axis=1)
        results[lacks_result | (states != COMPLETE)] = np.nan
        is_kept = lacks_result | np.isin(states, ENDED)
        columns = {name: column[is_kept] for name, column in columns.items()}
        results = results[is_kept]
        if np.isnan(results).all():
            raise ValueError(f"no row of the table has a result for {' and '.join(self.objectives)}")
        for name in self.objectives:
            if name in given:
                raise ValueError(f"{name!r} cannot be both a setting and an objective")
        if not isinstance(given, Mapping):
            names = given or likely_settings(columns, self.objectives, bookkeeping)
            given = infer_space({name: _column(columns, name) for name in names})
        #: The settings, as given or as inferred from the columns.
        self.space: dict[str, Setting] = dict(given)
        space = Space(self.space)
        cells = cells_of_columns(space, columns, len(results))
        self._row_of: dict[bytes, int] = {}
        keys = np.ascontiguousarray(cells).view(f"V{cells[0].nbytes}").ravel().tolist()
        groups = np.array([self._row_of.setdefault(key, len(self._row_of)) for key in keys])
        distinct = cells[np.unique(groups, return_index=True)[1]]
        results = _means(results, groups)
        #: The distinct rows, to which row numbers refer.
        self.rows: Columns = space.columns(distinct) | dict(zip(self.objectives, results.T, strict=True))
        self._losses = results * self._signs
        complete = np.flatnonzero(~np.isnan(results).any(axis=1))
        #: The numbers of the rows that no other dominates.
        self.pareto_rows: Indices = complete[is_nondominated(self._losses[complete])]
        finite = self._losses[np.isfinite(results).all(axis=1)]
        if not len(finite):
            raise ValueError(f"no row of the table has a finite result for {' and '.join(self.objectives)}")
        self._regret = Regret(finite, np.median(finite, axis=0))
        self._tolerance = CLOSE_SHARE * abs(finite[:, 0].min())

    def __len__(self) -> int:
        return len(self._losses)

    def __repr__(self) -> str:
        return f"LookupTable({len(self):,} rows of {list(self.space)} and {self.objectives})"

    def search(
        self, sampler: Sampler | None = None, *, trials: int | None = None, seed: int = 0, initial: int = 3
    ) -> Indices:
        """Return the numbers of the rows in the order in which a sampler looks them up.

        Args:
            sampler: The search method; `Auto` by default.
            trials: How many rows to look up. By default, the whole table.
            seed: Makes the search repeatable.
            initial: How many of the first rows are random, and the same for every sampler under one seed.
        """
        total = len(self) if trials is None else min(whole_number(trials, "trials", 1), len(self))
        study = Study(self.space, **self._goal.arguments(), sampler=sampler, seed=seed, candidates=self.rows)
        order = self.shuffled(seed)[: min(whole_number(initial, "initial", 0), total)].tolist()
        study.add_trials({name: column[order] for name, column in self.rows.items()})
        study.plan(trials=total)
        # Unlike `optimize`, this neither warns of the rows that failed nor gives up after many.
        with suppress(ExhaustedError):
            while len(order) < total:
                trial = study.ask()
                order.append(row := self._row_of[study.columns.cells[trial.number].tobytes()])
                study.tell(trial, {name: self.rows[name][row] for name in self.objectives})
        return np.array(order, dtype=np.int64)

    def shuffled(self, seed: int) -> Indices:
        """Return every row's number, in the order of a random search with this `seed`."""
        return np.random.default_rng(whole_number(seed, "seed", 0)).permutation(len(self))

    def regret(self, order: Indices) -> Floats:
        """Return the normalised regret after each look-up; see `Regret`.

        Args:
            order: Row numbers, as `search` returns them.
        """
        return self._regret.curve(self._losses[order])

    def metrics(self, order: Indices, *, tolerance: float | None = None, **options: Any) -> dict[str, float]:
        """Return `lookup_metrics` of an order.

        Args:
            order: Row numbers, as `search` returns them.
            tolerance: By default, 1% of the main objective's best value.
            **options: Passed on to `lookup_metrics`.
        """
        tolerance = self._tolerance if tolerance is None else tolerance
        return lookup_metrics(order, self._losses, tolerance=tolerance, **options)


def _column(columns: Columns, name: str) -> Any:
    if name not in columns:
        raise ValueError(f"the table has no column for the setting {name!r}; {suggestion(name, columns)}")
    return columns[name]


def _means(results: Floats, groups: Indices) -> Floats:
    """Return the mean of each group's runs that did not fail."""
    is_complete = ~np.isnan(results).any(axis=1)
    counts = np.bincount(groups, is_complete)
    sums = [np.bincount(groups, np.where(is_complete, column, 0)) for column in results.T]
    return np.column_stack(sums) / np.where(counts, counts, np.nan)[:, None]
