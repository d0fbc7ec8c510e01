"""The report, and each of its figures."""

from functools import partial

from benches.scale.case import Case
from benches.scale.filled import filled_study
from paretune import report


def _drawing(name: str, size: int):
    from plotly.graph_objects import Figure

    Figure({"type": "scatter"})  # Loads plotly's validators, which a notebook does once.
    return partial(getattr(report, name), filled_study(size))


FIGURES = [
    Case(f"`report.{name}`", partial(_drawing, name)) for name in report.__all__ if name != "from_table"
]
