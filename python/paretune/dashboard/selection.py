"""Which trials of a study the figures show. Their number does not grow with the study."""

from dataclasses import replace

import numpy as np

from paretune.dashboard.counts import NO_ROWS
from paretune.dashboard.live import LiveStudy
from paretune.dashboard.page import Page
from paretune.dashboard.summary import SAMPLE
from paretune.history import PAUSED, RUNNING
from paretune.kernels.arrays import Indices
from paretune.report.source import ReportData, from_history
from paretune.report.view import View, room_for, spread
from paretune.results.picks import Picks, picks_of

MAX_FRONT = 500
MAX_RUNNING_CURVES = 64
# From the front, and of the paused trials. The latest get twice as many.
CURVES_OF_A_KIND = 16


def results_now(page: Page, study: LiveStudy) -> ReportData:
    """Return the study with none of its trials chosen."""

    def choices() -> tuple[Indices, Picks]:
        front = study.front.numbers
        return front, picks_of(study.columns, front)

    front, picks = page.cached(f"front of {study.name}", study, choices, study.results_version)
    return replace(from_history(study.columns, front, picks, study.spent), subset=NO_ROWS)


def view_of(results: ReportData, *groups: Indices) -> View:
    """Return a view of some trials and the recommended one."""
    pick = np.array([] if results.picks.best is None else [results.picks.best], dtype=np.int64)
    subset = np.unique(np.concatenate([pick, *groups]))
    return View(replace(results, subset=subset), is_whole=True)


def sampled_view(study: LiveStudy, results: ReportData, *further: Indices) -> View:
    """Return the front with its ends, the baseline, the latest trials and a random sample."""
    front, baseline = results.front, results.picks.baseline
    room = room_for(results, SAMPLE)
    marked = [] if baseline is None else [baseline]
    if len(front):
        marked += front[results.goal.losses(results.metrics, front).argmin(axis=0)].tolist()
    groups = (
        np.array(marked, dtype=np.int64),
        spread(front, min(room, MAX_FRONT)),
        study.running_summary.sample(room),
    )
    return view_of(results, *groups, *further)


def curves_view(study: LiveStudy, results: ReportData) -> View:
    """Return the running trials, and some of each other kind to hold them against."""
    running = study.state_counts.unfinished(RUNNING)[:MAX_RUNNING_CURVES]
    paused = study.state_counts.unfinished(PAUSED)[-CURVES_OF_A_KIND:]
    latest = study.running_summary.latest[-2 * CURVES_OF_A_KIND :]
    return view_of(results, running, paused, spread(results.front, CURVES_OF_A_KIND), latest)


def sampling_note(study: LiveStudy, view: View) -> str:
    """Say how many trials a sampled view shows, unless that is all."""
    total = study.state_counts.counts["complete"] + study.state_counts.counts["stopped"]
    return (
        f" A sample of {len(view.rows):,} of the {total:,} trials is drawn." if len(view.rows) < total else ""
    )
