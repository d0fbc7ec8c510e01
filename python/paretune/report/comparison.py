"""Several studies in one figure, each in a colour of its own."""

from collections.abc import Mapping, Sequence
from itertools import combinations, cycle
from typing import Any, TypeAlias

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.report.canvas import BLUE, ORANGE, PURPLE, RED, TEAL, Canvas, hover_texts, marker
from paretune.report.fronts import MAX_PAIRED
from paretune.report.progress import LONG_SEARCH, best_so_far, corners
from paretune.report.scales import Scale, plain, scale_of_objective
from paretune.report.source import Reportable
from paretune.report.view import Role, View
from paretune.report.volumes import volume_history
from paretune.results.reference import default_reference

Views: TypeAlias = Mapping[str, View]

COLORS = [BLUE, ORANGE, TEAL, PURPLE, RED, "#7a5c3e", "#d668b0", "#4b5563"]
# About how many markers a panel has, for all studies together.
POINTS = 3_000


def labelled(studies: Sequence[Reportable] | Mapping[str, Reportable]) -> dict[str, Reportable]:
    """Label studies by their keys, their names where those differ, or else their places."""
    if not studies:
        raise ValueError("give at least one study")
    if isinstance(studies, Mapping):
        return {str(label): study for label, study in studies.items()}
    names = [getattr(study, "name", None) for study in studies]
    return {
        name if name and names.count(name) == 1 else f"Study {place}": study
        for place, (name, study) in enumerate(zip(names, studies, strict=True), 1)
    }


def shared_objectives(views: Views, names: Sequence[str] | None = None) -> list[str]:
    """Return the objectives that all studies have in one direction, or check that given ones are such."""
    directions = {
        label: {name: name in view.goal.maximize for name in view.goal.objectives}
        for label, view in views.items()
    }
    first = next(iter(directions.values()))
    shared = [name for name in first if all(own.get(name) == first[name] for own in directions.values())]
    if not shared or not set(names or ()) <= set(shared):
        goals = "; ".join(
            f"{label} {' and '.join(('maximizes ' if own[name] else 'minimizes ') + name for name in own)}"
            for label, own in directions.items()
        )
        raise ValueError(
            f"the studies do not share {f'the objectives {names}' if names else 'an objective'}: {goals}"
        )
    return list(names or shared)


def fronts(views: Views, names: Sequence[str]) -> Canvas:
    """Draw each study's front over its other complete trials, in pairs of objectives or one by trial."""
    if not any(len(view.results.eligible) for view in views.values()):
        return Canvas.with_message("No study has a trial on its front yet.")
    if len(names) > MAX_PAIRED:
        next(iter(views.values())).omit(
            f"Pairs are drawn for the first {MAX_PAIRED} of {len(names)} objectives."
        )
    scales = {name: _scale(views, name, near_front=len(names) > 1) for name in names[:MAX_PAIRED]}
    panels: list[tuple[str | None, str]] = [*combinations(scales, 2)] or [(None, names[0])]
    canvas = Canvas(480) if len(panels) == 1 else Canvas(340, len(panels), 3)
    canvas.layout["legend"] = {"traceorder": "normal"}
    for panel, (across, up) in enumerate(panels):
        canvas.axes(_by_trial(views) if across is None else scales[across], scales[up], panel)
    for (label, view), color in zip(views.items(), cycle(COLORS), strict=False):
        at = view.subsample(max(POINTS // len(views) // len(panels), 100))
        at = at[view.roles[at] <= Role.DOMINATED]
        if len(at) < view.counts[: Role.BEYOND_LIMITS].sum():
            view.omit(f"{label} is thinned to {len(at):,} {view.noun}s.")
        hovers = {row: f"{plain(label)}<br>{text}" for row, text in hover_texts(view, at).items()}
        for panel, (across, up) in enumerate(panels):
            x = view.rows.astype(np.float64) if across is None else scales[across].place(view.metric(across))
            y = scales[up].place(view.metric(up))
            for role in (Role.DOMINATED, Role.FRONT, Role.PICK):
                if len(own := at[view.roles[at] == role]):
                    texts = [hovers[row] for row in view.rows[own].tolist()]
                    canvas.add({"x": x[own], "y": y[own], **_markers(label, role, color, texts)}, panel)
            if across is None and len(view.results.eligible):
                rows, best = best_so_far(view, up)
                canvas.add({"legendgroup": label, **_staircase(rows, scales[up].place(best), color)})
            elif across is not None and len(view.goal.objectives) == 2:
                steps = view.front_by(across)
                canvas.add({"legendgroup": label, **_staircase(x[steps], y[steps], color)})
    return canvas


def common_reference(views: Views) -> Floats | None:
    """Return one reference for all hypervolumes, as losses; None unless the objectives are the same."""
    goals = {(tuple(view.goal.minimize), tuple(view.goal.maximize)) for view in views.values()}
    losses = [view.goal.losses(view.results.metrics, view.results.eligible) for view in views.values()]
    return default_reference(np.concatenate(losses)) if len(goals) == 1 else None


def progress(views: Views, reference: Floats) -> Canvas:
    """Draw each study's hypervolume by trial."""
    canvas = Canvas(380)
    x = _by_trial(views)
    if x.high > LONG_SEARCH:
        x = Scale(x.title, 0, np.log10(x.high), log=True)
    canvas.axes(x, Scale("hypervolume", 0, 1))
    canvas.layout["legend"] = {"traceorder": "normal"}
    for (label, view), color in zip(views.items(), cycle(COLORS), strict=False):
        if len(view.results.eligible):
            rows, volumes = corners(*volume_history(view, reference), len(view.results))
            line = _staircase(rows.clip(int(x.log)), volumes, color)
            canvas.add(line | {"name": plain(label), "hoverinfo": "x+y", "opacity": 1})
    return canvas


def _scale(views: Views, name: str, near_front: bool) -> Scale:
    values = np.concatenate([view.metric(name) for view in views.values()])
    roles = np.concatenate([view.roles for view in views.values()])
    is_drawn = roles <= Role.DOMINATED
    goal = next(iter(views.values())).goal
    return scale_of_objective(goal, name, values[is_drawn], roles[is_drawn], near_front)


def _by_trial(views: Views) -> Scale:
    return Scale(next(iter(views.values())).noun, 0, max(len(view.results) for view in views.values()))


def _markers(label: str, role: Role, color: str, texts: list[str]) -> dict[str, Any]:
    style = marker(role, len(texts)) | {"color": color}
    trace = {"mode": "markers", "legendgroup": label, "hovertext": texts, "hoverinfo": "text"}
    if role == Role.DOMINATED:
        # Having no name keeps these faint markers out of the legend.
        return trace | {"marker": style | {"opacity": 0.22}}
    return trace | {"marker": style, "name": plain(label)}


def _staircase(x: Floats | Indices, y: Floats, color: str) -> dict[str, Any]:
    return {
        "x": x,
        "y": y,
        "mode": "lines",
        "line": {"color": color, "width": 2, "shape": "hv"},
        "opacity": 0.6,
    }
