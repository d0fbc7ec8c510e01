"""A study, or any table of results, as one offline HTML page or as single plotly figures.

```python
study.report("report.html")
report.write(report.from_table("results.csv", maximize="BLEU", minimize="ms"), "report.html")
report.plot_front(study).show()
```
"""

import os
from pathlib import Path

from paretune.report.effects import importances
from paretune.report.figures import (
    plot_curves,
    plot_front,
    plot_front_3d,
    plot_generations,
    plot_importance,
    plot_pairs,
    plot_parallel,
    plot_progress,
    plot_settings,
    require_plotly,
)
from paretune.report.page import page_of, replaceable
from paretune.report.source import Reportable, from_table, report_data

__all__ = [
    "from_table",
    "importance_of",
    "plot_curves",
    "plot_front",
    "plot_front_3d",
    "plot_generations",
    "plot_importance",
    "plot_pairs",
    "plot_parallel",
    "plot_progress",
    "plot_settings",
    "write",
]


def write(study: Reportable, path: str | os.PathLike[str] | None = None, *, title: str | None = None) -> Path:
    """Write a report as one HTML page, which works offline, and return its path.

    Args:
        study: A study, or what `from_table` returns.
        path: The file to write, which is replaced if it is a page. Missing folders are created. By default it
            is report.html, which is replaced only if it is an earlier report.
        title: The page's heading. By default, the file's name.
    """
    require_plotly()
    target = replaceable(Path("report.html")) if path is None else Path(path).expanduser()
    # A slip such as report("tune.db") must not cost the study.
    if target.suffix.lower() not in (".html", ".htm") and target.is_file() and target.stat().st_size:
        raise FileExistsError(f"{target} exists and is not an .html file; give the report a name of its own")
    if target.suffix.lower() in (".pdf", ".png", ".svg"):
        raise ValueError(f"the report is a web page, not a {target.suffix} file; name it {target.stem}.html")
    page = page_of(report_data(study), target.stem if title is None else str(title))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(page)
    return target


def importance_of(study: Reportable) -> dict[str, dict[str, float]]:
    """Return, for each objective, the share of its variation that each setting explains.

    It is empty with fewer than 12 complete or stopped trials. It needs no plotly.

    Args:
        study: A study, or what `from_table` returns.
    """
    results = report_data(study)
    return importances(results, results.goal.objectives)
