"""`paretune compare`: samplers side by side on a table of old results."""

import sys
from pathlib import Path

import numpy as np

from paretune import samplers as methods
from paretune.cli.declarations import build
from paretune.cli.options import (
    NO_LIMITS,
    NO_TABLE_OPTIONS,
    FormatOption,
    Names,
    Source,
    StudyName,
    TableOptions,
    split_names,
)
from paretune.cli.output import note, show
from paretune.cli.sources import all_rows, open_source
from paretune.space import Column
from paretune.study import Study

LEGEND = """
regret: what is still missing at the end
times_fewer: look-ups of random search over the sampler's. Random's distance from 1 is noise; add --seeds
ftb, ftc: look-ups to the best row, and to a close one; fb: the gap after 20 look-ups"""
PARETO_LEGEND = "\nfto, fta: look-ups to the first and the last Pareto row; fbp: Pareto rows in {} look-ups"


def compare(
    source: Source,
    /,
    *,
    table: TableOptions = NO_TABLE_OPTIONS,
    settings: Names = None,
    samplers: Names = None,
    seeds: int = 10,
    trials: int = 100,
    tolerance: float | None = None,
    pareto_budget: int = 50,
    plot: Path | None = None,
    name: StudyName = None,
    format: FormatOption = "table",
) -> None:
    """Compare samplers on a table of old results, with no training.

    Each sampler chooses among the table's rows, whose results are looked up.

    Example: paretune compare runs.csv --maximize BLEU --minimize ms

    Args:
        settings: The columns to search. By default, those before the first objective.
        samplers: Their names. By default, Auto and Random.
        seeds: Runs of each sampler.
        trials: Look-ups in a run.
        tolerance: How near the best a row counts as close. By default, 1% of the best.
        pareto_budget: Look-ups within which Pareto rows are counted.
        plot: An .html file for a plot of regret against look-ups.
    """
    from rich.console import Console
    from rich.progress import Progress

    from paretune import benchmarks

    if plot and plot.suffix.lower() != ".html":
        raise ValueError(f"--plot must name an .html file, not {plot}")
    built = [
        build(methods, methods.Sampler, kind, "sampler")
        for kind in split_names(samplers) or ("Auto", "Random")
    ]
    data, goal = open_source(source, name, table, NO_LIMITS)
    searched = split_names(settings) or (data.space if isinstance(data, Study) else None)
    lookup = benchmarks.LookupTable(
        all_rows(data, goal, table), minimize=goal.minimize, maximize=goal.maximize, settings=searched
    )
    note(f"{len(lookup):,} distinct rows; settings: {', '.join(lookup.space)}")
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("runs", total=len(built) * seeds)
        found = benchmarks.compare(
            lookup, built, seeds=seeds, trials=trials, after_run=lambda: bar.advance(task)
        )
    result = found.table(tolerance=tolerance, pareto_budget=pareto_budget)
    if format == "table":
        show({name: _rounded(column) for name, column in result.items() if not name.endswith("_std")}, format)
        note(LEGEND + (PARETO_LEGEND.format(pareto_budget) if "fto" in result else ""))
    else:
        show(result, format)
    if plot:
        found.plot().write_html(plot)


def _rounded(column: Column) -> Column:
    """Means over a few seeds do not deserve more than three digits."""
    return column if column.dtype == object else np.array([float(f"{value:.3g}") for value in column])
