"""Figures of how the search advanced."""

from collections.abc import Callable

import numpy as np

from paretune.history import DISCARDED
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import is_nondominated
from paretune.report.canvas import BLUE, Canvas
from paretune.report.scales import Scale, objective_scale
from paretune.report.view import View, spread
from paretune.report.volumes import reference_of, volume_history

MAX_STEPS = 1_000
# Past this many trials, nearly all the gain would stand at the left edge of a linear axis.
LONG_SEARCH = 10_000
MAX_GENERATIONS = 24
DOUBLINGS = 5
EARLIEST, LATEST = np.array([196, 214, 242]), np.array([16, 56, 132])


def best_value(view: View, name: str, by_time: bool = False) -> Canvas:
    """Draw one objective's value in each trial, under the line of the best so far."""
    results = view.results
    canvas = Canvas(440)
    clock, x = _clock(view, by_time)
    scale = objective_scale(view, name)
    canvas.axes(x, scale)
    canvas.limits(view, "y", name, scale)
    if len(results.eligible):
        rows, best = best_so_far(view, name)
        line = {"color": BLUE, "width": 2, "shape": "hv"}
        canvas.add(
            {"x": clock(rows), "y": scale.place(best), "mode": "lines", "name": "Best so far", "line": line}
        )
    canvas.trials(view, clock(view.rows), scale.place(view.metric(name)))
    return canvas


def best_so_far(view: View, name: str) -> tuple[Indices, Floats]:
    """Return the trials that set a record in an objective, and those records. Some trial must be eligible."""
    results = view.results
    record = np.maximum if name in view.goal.maximize else np.minimum
    return corners(results.eligible, record.accumulate(results.metrics[name][results.eligible]), len(results))


def progress(view: View, by_time: bool = False) -> Canvas:
    """Draw the hypervolume of the front as trials were added; with one objective, its best value."""
    if not len(view.results.eligible):
        return Canvas.with_message(f"No {view.noun} is on the front yet.")
    if view.is_single:
        return best_value(view, view.objective(None), by_time)
    clock, x = _clock(view, by_time)
    rows, volumes = corners(*volume_history(view, reference_of(view)), len(view.results))
    places = clock(rows)
    if len(view.results) > LONG_SEARCH and not by_time:
        places = places.clip(1)
        x = Scale(x.title, 0, np.log10(len(view.results)), log=True)
    y = Scale.of("hypervolume", volumes, log=False)
    canvas = Canvas(380)
    canvas.axes(x, y)
    line = {"color": BLUE, "width": 2, "shape": "hv"}
    hover = {
        "hoverinfo": None,
        "hovertemplate": f"%{{y:.6g}} at {view.noun} %{{text}}<extra></extra>",
        "text": rows.tolist(),
    }
    canvas.add({"x": places, "y": y.place(volumes), "mode": "lines", "line": line, **hover})
    return canvas


def generations(view: View, names: tuple[str, str], size: int | None = None) -> Canvas:
    """Draw the front of two objectives after every `size` trials; without one, after each doubling."""
    results = view.results
    count = len(view.results)
    if not len(results.eligible):
        return Canvas.with_message(f"No {view.noun} is on the front yet.")
    if size is None:
        ends = np.unique([max(count >> halvings, 1) for halvings in range(DOUBLINGS)])
    else:
        ends = spread(np.append(np.arange(size, count, size), count), MAX_GENERATIONS)
    signs = np.array([view.goal.sign_of(name) for name in names])
    parts = np.split(results.eligible, np.searchsorted(results.eligible, ends[:-1]))
    points = np.empty((0, 2))
    fronts = []
    for part in parts:
        points = np.concatenate([points, np.column_stack([results.metrics[name][part] for name in names])])
        points = points[is_nondominated(points * signs)]
        fronts.append(points[spread(np.argsort(points[:, 0] * signs[0]), MAX_STEPS // 4)])
    every = np.concatenate(fronts)
    x, y = (
        Scale.of(titled.title, every[:, axis], titled.log and bool((every[:, axis] > 0).all())).around_front(
            fronts[-1][:, axis], fronts[-1][:, axis]
        )
        for axis, titled in enumerate(objective_scale(view, name) for name in names)
    )
    canvas = Canvas(380)
    canvas.axes(x, y)
    for index, (end, points) in enumerate(zip(ends.tolist(), fronts, strict=True)):
        share = (index + 1) / len(ends)
        color = "rgb({:.0f},{:.0f},{:.0f})".format(*(EARLIEST + share**1.5 * (LATEST - EARLIEST)))
        name = f"{end:,}" if size is None else f"{-(-end // size):,}"
        style = {
            "line": {"color": color, "width": 1.5, "shape": "hv"},
            "marker": {"size": 5},
            "hoverinfo": "x+y+name",
        }
        canvas.add(
            {
                "x": x.place(points[:, 0]),
                "y": y.place(points[:, 1]),
                "mode": "lines+markers",
                "name": name,
                **style,
            }
        )
    title = f"{view.noun.capitalize()}s" if size is None else "Generation"
    canvas.layout["legend"] = {
        "title": {"text": title},
        "orientation": "v",
        "x": 1.01,
        "y": 0,
        "yanchor": "bottom",
    }
    return canvas


def _clock(view: View, by_time: bool) -> tuple[Callable[[Indices], Floats], Scale]:
    """Return what tells where trials stand on the horizontal axis."""
    results = view.results
    if not by_time:
        return lambda rows: rows.astype(np.float64), Scale(view.noun, 0, len(results))
    if results.durations is None:
        raise ValueError("a table has no durations; leave out by_time")
    seconds = np.nancumsum(np.where(results.states == DISCARDED, 0, results.durations))
    unit, length = next(
        (pair for pair in (("hours", 3600), ("minutes", 60)) if seconds[-1] > 3 * pair[1]), ("seconds", 1)
    )
    return lambda rows: seconds[rows] / length, Scale(f"{unit} of evaluation", 0, seconds[-1] / length)


def corners(rows: Indices, values: Floats, count: int) -> tuple[Indices, Floats]:
    """Keep the corners of a staircase, and carry its last value on to the last trial."""
    kept = spread(np.flatnonzero(np.append(True, values[1:] != values[:-1])), MAX_STEPS)
    return np.append(rows[kept], count - 1), np.append(values[kept], values[-1])
