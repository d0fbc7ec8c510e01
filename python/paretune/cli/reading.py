"""The commands that read a study, also while it runs, or a table of results."""

from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from paretune.cli.options import (
    NO_LIMITS,
    NO_TABLE_OPTIONS,
    FormatOption,
    LimitOptions,
    Source,
    StudyName,
    StudySource,
    TableOptions,
)
from paretune.cli.output import Format, note, show
from paretune.cli.sources import all_rows, chosen_rows, is_study, load_study, open_source
from paretune.connection_strings import is_server
from paretune.history import Goal
from paretune.kernels.arrays import Indices
from paretune.results.best import best_of
from paretune.results.front import front_of
from paretune.tables import Columns, write_table
from paretune.tables.names import fold

Output = Annotated[Path | None, Parameter(alias="-o")]


def front(
    source: Source,
    /,
    *,
    table: TableOptions = NO_TABLE_OPTIONS,
    limits: LimitOptions = NO_LIMITS,
    name: StudyName = None,
    format: FormatOption = "table",
) -> None:
    """Print the Pareto front of a study or of any table of results.

    Example: paretune front results.csv --maximize BLEU --minimize ms
    """
    data, goal = open_source(source, name, table, limits)

    def choose(metrics: Columns, rows: Indices) -> Indices:
        if not len(found := front_of(goal, metrics, rows)):
            within = " within the limits" if goal.limits else ""
            note(f"the front is empty: no row has a whole result{within}")
        return found

    show(chosen_rows(data, goal, table, choose), format)


def best(
    source: Source,
    /,
    metric: str | None = None,
    *,
    table: TableOptions = NO_TABLE_OPTIONS,
    limits: LimitOptions = NO_LIMITS,
    name: StudyName = None,
    format: FormatOption = "table",
) -> None:
    """Print the best in one objective, or else the knee of the front.

    Example: paretune best tune.db accuracy --at-most latency=10

    Args:
        metric: The objective to be best in.
    """
    data, goal = open_source(source, name, table, limits)
    metric = metric and _objective(metric, goal)
    noun = "row" if isinstance(data, str) else "trial"
    drawn = None if isinstance(data, str) else data.columns.with_result()
    found = chosen_rows(
        data, goal, table, lambda m, rows: np.array([best_of(goal, m, rows, metric, noun, drawn)])
    )
    show(found, format)


def report(
    source: Source,
    /,
    output: Output = None,
    *,
    table: TableOptions = NO_TABLE_OPTIONS,
    limits: LimitOptions = NO_LIMITS,
    name: StudyName = None,
) -> None:
    """Write a study or a table of results as one offline HTML page.

    Args:
        output: The page. By default it is named after the source, and lies beside it.
    """
    from paretune import report as reports
    from paretune.report.page import replaceable

    beside = Path("report.html") if is_server(source) else Path(source).expanduser().with_suffix(".html")
    output = output or replaceable(beside)
    if is_study(source) and (table, limits) == (NO_TABLE_OPTIONS, NO_LIMITS):
        print(reports.write(load_study(source, name), output))
        return
    data, goal = open_source(source, name, table, limits)
    print(reports.write(reports.from_table(all_rows(data, goal, table), **goal.arguments()), output))


def export(
    source: StudySource,
    /,
    output: Output = None,
    *,
    front: bool = False,
    name: StudyName = None,
    format: Format | None = None,
) -> None:
    """Write a study's trials as CSV or JSON.

    Args:
        output: A .csv, .tsv or .json file. By default, standard output.
        front: Only the trials on the front.
        format: For standard output; CSV by default. JSON is a list of row objects.
    """
    if output and format and output.suffix.lower() != f".{format}":
        raise ValueError(f"--format {format} does not fit {output}; a file's ending decides its format")
    study = load_study(source, name)
    columns = study.table(study.front if front else None, times=True)
    if output:
        write_table(columns, output)
    else:
        show(columns, format or "csv")


def _objective(metric: str, goal: Goal) -> str:
    alike = [name for name in goal.objectives if fold(name) == fold(metric)]
    return alike[0] if len(alike) == 1 else metric
