"""The picture of final validation error against the peak rate."""

from pathlib import Path

from benches.control.sweeps import SCALES, controlled, schedules_of, tried_powers
from benches.control.tasks import UNSEEN
from paretune.control import Policy

SCHEDULES = {"cosine": ("cosine, 5% warm-up", "#0072b2"), "linear": ("linear, 20% warm-up", "#009e73")}
# Each panel shows up to this many times its best error. Worse runs, and diverged ones, leave at the top.
HEIGHT = 1.8


def draw(path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5), layout="constrained")
    panels = figure.subplots(2, len(UNSEEN) // 2)
    for task, panel in zip(UNSEEN, panels.flat, strict=True):
        _draw_panel(panel, task)
    figure.supylabel("validation error", fontsize="medium")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    figure.supxlabel("the schedule's peak rate", fontsize="medium")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "paretune"}):
        figure.savefig(path, metadata={"Date": None})


def _draw_panel(panel, task):
    ours = [controlled(task, Policy.shipped("adam", "timed"), scale, 0) for scale in SCALES]
    panel.axhline(ours[0], color="#d55e00", label="controller, one run")
    panel.axhline(min(ours), color="#d55e00", linestyle=":", label="controller, best of three scales")
    everything = list(ours)
    for schedule in schedules_of(task):
        label, colour = SCHEDULES[schedule]
        powers, errors = zip(*sorted(tried_powers(task, "adam", schedule).items()), strict=True)
        panel.plot(
            [10**power for power in powers],
            [min(error, 1e3) for error in errors],
            "o-",
            color=colour,
            label=label,
            markersize=3,
        )
        everything += errors
    best = min(everything)
    top = max(1.05 * ours[0], min(HEIGHT * best, 1.02 * max(everything)))
    panel.set(title=task, xscale="log", ylim=(0.96 * best, top))
    panel.minorticks_off()
