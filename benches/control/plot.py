"""The picture of final validation error against the starting rate."""

from pathlib import Path

import numpy as np

from benches.control.sweeps import DECADES, Method, best_prodigy, errors, shipped
from benches.control.tasks import UNSEEN

FAMILIES = {"rmsprop": "RMSprop", "adam": "AdamW"}
# Each panel shows up to this many times its best error. Worse runs, and diverged ones, leave at the top.
HEIGHT = 3


def draw(path: Path, workers: int) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5.4), layout="constrained")
    panels = figure.subplots(len(FAMILIES), len(UNSEEN), sharex=True)
    for (family, title), row in zip(FAMILIES.items(), panels, strict=True):
        row[0].set_ylabel(f"{title}: validation error")
        for task, panel in zip(UNSEEN, row, strict=True):
            _draw_panel(panel, family, task, workers)
    for task, top, bottom in zip(UNSEEN, *panels, strict=True):
        top.set_title(task)
        bottom.set_xlabel("starting rate")
    figure.legend(
        *panels[-1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "paretune"}):
        figure.savefig(path, metadata={"Date": None})


def _draw_panel(panel, family, task, workers):
    lines = {
        "controller": (shipped(family, "open"), "#0072b2", "-"),
        "controller, total_steps": (shipped(family, "timed"), "#d55e00", "-"),
        "the paper's policy": (shipped(family, "paper"), "#cc79a7", "-"),
        "fixed rate": (Method("fixed", family), "#0072b2", "o:"),
        "cosine decay": (Method("cosine", family), "#d55e00", "o:"),
    }
    if family == "adam":
        lines["Schedule-Free"] = (Method("Schedule-Free"), "#009e73", "o:")
        lines["Prodigy, cosine (takes no rate)"] = (
            best_prodigy(task, "Prodigy, cosine", 1, workers),
            "#000000",
            "--",
        )
    best = np.inf
    for label, (method, colour, style) in lines.items():
        rates = [0.0] if method.name.startswith("Prodigy") else DECADES
        found = np.broadcast_to(errors(task, method, rates, 1, workers)[:, 0], len(DECADES))
        best = min(best, found.min())
        panel.plot(np.power(10, DECADES), found.clip(max=1e3), style, color=colour, label=label, markersize=3)
    panel.set(xscale="log", ylim=(0.9 * best, min(HEIGHT * best, 1)))
