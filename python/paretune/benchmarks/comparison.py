"""Samplers side by side on a lookup table."""

import html
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from time import process_time
from typing import Any

import numpy as np

from paretune.arguments import whole_number
from paretune.benchmarks.lookup import LookupTable
from paretune.benchmarks.regret import mean_curve, times_fewer
from paretune.extras import needs_extra
from paretune.kernels.arrays import Floats, Indices
from paretune.samplers import Auto, Random, Sampler
from paretune.tables import Columns, as_columns

SINGLE_OBJECTIVE_METRICS = ("ftb", "ftc", "fb")
# Random search costs nothing, so its baseline gets enough runs to have little noise of its own.
BASELINE_RUNS = 200


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each sampler's runs on one table."""

    lookup: LookupTable
    #: For each sampler and seed, the rows in the order in which they were looked up.
    orders: dict[str, list[Indices]]
    #: Each sampler's CPU time for one run.
    seconds: dict[str, float]
    trials: int
    initial: int

    def curves(self) -> dict[str, Floats]:
        """Return each sampler's regret + 1e-4 after each look-up, as a geometric mean over seeds."""
        return {name: self._curve(self._completed(orders)) for name, orders in self.orders.items()}

    def table(self, *, tolerance: float | None = None, budget: int = 20, pareto_budget: int = 50) -> Columns:
        """Return a row of figures for each sampler.

        They are its final regret, how many times fewer look-ups than random search it needs, and the mean and
        population standard deviation of each of `lookup_metrics`. For those metrics, a run that ended before
        the table did goes on through the other rows at random.

        Args:
            tolerance: As for `lookup_metrics`. By default, 1% of the main objective's best value.
            budget: As for `lookup_metrics`.
            pareto_budget: As for `lookup_metrics`.
        """
        rng = np.random.default_rng(0)
        baseline = self._curve(rng.choice(len(self.lookup), self.trials, False) for _ in range(BASELINE_RUNS))
        options = {"budget": budget, "pareto_budget": pareto_budget, "initial": self.initial}
        rows = []
        for name, curve in self.curves().items():
            runs = [
                self.lookup.metrics(o, tolerance=tolerance, **options)
                for o in self._completed(self.orders[name])
            ]
            row = {"sampler": name, "regret": curve[-1], "times_fewer": times_fewer(curve, baseline)}
            for metric in runs[0] if len(self.lookup.objectives) > 1 else SINGLE_OBJECTIVE_METRICS:
                values = [run[metric] for run in runs]
                row |= {metric: np.mean(values), f"{metric}_std": np.std(values)}
            rows.append(row | {"seconds": self.seconds[name]})
        return as_columns(rows)

    def plot(self) -> Any:
        """Return a plotly figure of `curves`. It needs the extra `plot`."""
        with needs_extra("plot", "a figure"):
            from plotly import graph_objects

        look_ups = np.arange(1, self.trials + 1)
        figure = graph_objects.Figure(
            [
                graph_objects.Scatter(x=look_ups, y=curve, name=html.escape(name), mode="lines")
                for name, curve in self.curves().items()
            ]
        )
        several = len(self.lookup.objectives) > 1
        regret = (
            "missing share of the front's hypervolume"
            if several
            else "gap to the best row / the median's gap"
        )
        seeds = len(next(iter(self.orders.values())))
        return figure.update_layout(
            title=f"Regret on {len(self.lookup):,} rows, as a geometric mean over {seeds} seeds",
            xaxis={"title": "look-ups"},
            yaxis={"title": f"{regret}, + 1e-4", "type": "log"},
            template="plotly_white",
            hovermode="x unified",
            showlegend=True,
        )

    def __repr__(self) -> str:
        return f"Comparison({list(self.orders)} on {self.lookup!r})"

    def _completed(self, orders: list[Indices]) -> Iterable[Indices]:
        for seed, order in enumerate(orders):
            rest = self.lookup.shuffled(seed)
            yield np.concatenate([order, rest[~np.isin(rest, order)]])

    def _curve(self, orders: Iterable[Indices]) -> Floats:
        return mean_curve([self.lookup.regret(order[: self.trials]) for order in orders])


def compare(
    lookup: LookupTable,
    samplers: Iterable[Sampler] | Mapping[str, Sampler] | None = None,
    *,
    seeds: int = 10,
    trials: int | None = 100,
    initial: int = 3,
    after_run: Callable[[], object] = lambda: None,
) -> Comparison:
    """Run each sampler on a lookup table, once per seed.

    Args:
        lookup: The table.
        samplers: A list, or a dict that names them. By default, `Auto` and `Random`.
        seeds: How many runs each sampler gets.
        trials: Look-ups in a run; None for the whole table.
        initial: How many of them are random, and the same for every sampler.
        after_run: Called after each run, to show progress.
    """
    if not isinstance(lookup, LookupTable):
        raise TypeError(f"lookup must be a LookupTable(table, minimize=...), not {lookup!r:.80}")
    seeds = whole_number(seeds, "seeds", 1)
    total = len(lookup) if trials is None else min(whole_number(trials, "trials", 1), len(lookup))
    orders: dict[str, list[Indices]] = {}
    seconds = {}
    for name, sampler in _named([Auto(), Random()] if samplers is None else samplers).items():
        orders[name] = []
        start = process_time()
        for seed in range(seeds):
            orders[name].append(lookup.search(sampler, trials=total, seed=seed, initial=initial))
            after_run()
        seconds[name] = (process_time() - start) / seeds
    return Comparison(lookup, orders, seconds, total, initial)


def _named(samplers: Iterable[Sampler] | Mapping[str, Sampler]) -> Mapping[str, Sampler]:
    if not isinstance(samplers, Mapping):
        listed = list(samplers) if isinstance(samplers, Iterable) else [samplers]
        samplers = {type(sampler).__name__: sampler for sampler in listed}
        if len(samplers) < len(listed) and all(isinstance(sampler, Sampler) for sampler in listed):
            raise ValueError("two samplers are of one kind; name them in a dict")
    if not samplers or not all(isinstance(sampler, Sampler) for sampler in samplers.values()):
        raise TypeError("samplers must hold one or more samplers, such as [paretune.samplers.Random()]")
    return samplers
