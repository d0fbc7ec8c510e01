"""Each of the report's figures, as a plotly figure to show, restyle or save."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

from paretune.arguments import flag, suggestion, whole_number
from paretune.extras import needs_extra
from paretune.report import comparison, curves, effects, fronts, progress
from paretune.report.canvas import Canvas, hover_texts
from paretune.report.effects import importances
from paretune.report.source import Reportable, report_data
from paretune.report.view import View

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

EFFECT_POINTS = 8_000


def plot_front(
    study: Reportable | Sequence[Reportable] | Mapping[str, Reportable],
    objectives: Sequence[str] | None = None,
) -> "Figure":
    """Draw the front and the recommended trial.

    One objective is drawn by trial, two or three in pairs, and more as a line per trial across them.

    Args:
        study: A study, or what `from_table` returns. Several, as a list or as a dict by label, get a colour
            each, in the objectives that they share.
        objectives: The objectives to draw. By default, all.
    """
    if _is_several(study):
        views = {label: _view(own) for label, own in comparison.labelled(study).items()}
        names = None if objectives is None else _objectives(next(iter(views.values())), objectives, 1)
        canvas = comparison.fronts(views, comparison.shared_objectives(views, names))
        return _plotly_figure(canvas, [line for view in views.values() for line in view.omissions])
    view = _view(study)
    return _figure(view, fronts.front(view, _objectives(view, objectives, 1)))


def plot_pairs(study: Reportable, objectives: Sequence[str] | None = None) -> "Figure":
    """Draw each objective against each other one.

    Args:
        study: A study, or what `from_table` returns.
        objectives: Two or more objectives. By default, all.
    """
    view = _view(study)
    return _figure(view, fronts.pairs(view, _objectives(view, objectives, 2)))


def plot_front_3d(study: Reportable, objectives: Sequence[str] | None = None) -> "Figure":
    """Draw three objectives in space.

    Args:
        study: A study, or what `from_table` returns.
        objectives: The three to draw. By default, the first three.
    """
    view = _view(study)
    return _figure(view, fronts.cube(view, _objectives(view, objectives, 3)[:3]))


def plot_progress(study: Reportable, *, by_time: bool = False) -> "Figure":
    """Draw the hypervolume, or a single objective's best value, as the search went on.

    Args:
        study: A study, or what `from_table` returns.
        by_time: Puts the time spent evaluating on the horizontal axis, in place of the trials' numbers.
    """
    view = _view(study)
    return _figure(view, progress.progress(view, flag(by_time, "by_time")))


def plot_generations(
    study: Reportable, objectives: Sequence[str] | None = None, *, size: int | None = None
) -> "Figure":
    """Draw how the front has moved, as a line for each generation.

    Args:
        study: A study, or what `from_table` returns.
        objectives: The objectives to draw, by default all. Of more than two, the first and the last are used.
        size: The number of trials in a generation. By default, each has as many as all before it.
    """
    view = _view(study)
    x, *_, y = _objectives(view, objectives, 2)
    return _figure(
        view, progress.generations(view, (x, y), None if size is None else whole_number(size, "size", 1))
    )


def plot_parallel(study: Reportable) -> "Figure":
    """Draw parallel coordinates: a line per complete trial, through its settings and objectives.

    Args:
        study: A study, or what `from_table` returns.
    """
    view = _view(study)
    return _figure(view, effects.parallel(view, importances(view.results, view.goal.objectives)))


def plot_settings(study: Reportable, objective: str | None = None) -> "Figure":
    """Draw an objective against each setting, with that setting's importance.

    Args:
        study: A study, or what `from_table` returns.
        objective: The one to draw. By default, the first.
    """
    view = _view(study)
    name = view.objective(objective)
    return _figure(view, effects.effects(view, name, importances(view.results, [name]), EFFECT_POINTS))


def plot_importance(study: Reportable) -> "Figure":
    """Draw the share of each objective's variation that each setting explains.

    Args:
        study: A study, or what `from_table` returns.
    """
    view = _view(study)
    return _figure(view, effects.importance(view, importances(view.results, view.goal.objectives)))


def plot_curves(study: Reportable, metrics: str | Sequence[str] | None = None) -> "Figure":
    """Draw learning curves, with a cross where a trial was stopped.

    Args:
        study: A study, or what `from_table` returns.
        metrics: The reported metrics to draw. By default, those that change from step to step.
    """
    view = _view(study)
    names = [metrics] if isinstance(metrics, str) else metrics
    if names and view.results.curves:
        reported = view.results.curves.metrics
        for name in names:
            if name not in reported:
                raise ValueError(f"no trial has reported {name!r}; {suggestion(name, reported)}")
    return _figure(view, curves.learning_curves(view, names))


def require_plotly() -> None:
    with needs_extra("plot", "a report or a figure"):
        import plotly  # noqa: F401


def _is_several(study: Any) -> TypeGuard[Sequence[Reportable] | Mapping[str, Reportable]]:
    return isinstance(study, list | tuple | Mapping)


def _view(study: Any) -> View:
    require_plotly()
    return View(report_data(study))


def _objectives(view: View, names: Sequence[str] | None, needed: int) -> list[str]:
    if isinstance(names, Reportable):
        raise TypeError("give several studies as one list, as in plot_front([first, second])")
    given = view.goal.objectives if names is None else [names] if isinstance(names, str) else names
    checked = list(dict.fromkeys(map(view.objective, given)))
    if len(checked) < needed:
        raise ValueError(f"this figure needs at least {needed} objectives, not {checked}")
    return checked


def _figure(view: View, canvas: Canvas) -> "Figure":
    hovered = [trace for trace in canvas.data if "customdata" in trace]
    hovers = hover_texts(view) if hovered else {}
    for trace in hovered:
        trace["hovertext"] = [hovers[row] for row in trace["customdata"]]
    return _plotly_figure(canvas, view.omissions)


def _plotly_figure(canvas: Canvas, omissions: list[str]) -> "Figure":
    from plotly.graph_objects import Figure

    return Figure(canvas.data, canvas.layout | {"meta": {"left_out": omissions}})
