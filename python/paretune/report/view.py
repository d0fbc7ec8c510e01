"""The trials that are drawn: all of a small study, and a sample of a large one."""

from enum import IntEnum
from functools import cached_property

import numpy as np

from paretune.arguments import suggestion
from paretune.history import COMPLETE, STATE_NAMES
from paretune.kernels.arrays import Floats, Indices
from paretune.report.source import ReportData
from paretune.report.variables import Variable, variable_of_numbers

MAX_ROWS = 3_000
MIN_ROWS = 20
MAX_CELLS = 45_000
# Each kind of trial gets at least this share of a sample, so that a rare kind is not missed.
RARE_SHARE = 0.02


class Role(IntEnum):
    """What became of a trial, from the best outcome down."""

    PICK = 0
    FRONT = 1
    DOMINATED = 2
    BEYOND_LIMITS = 3
    STOPPED = 4
    FAILED = 5
    RUNNING = 6
    PAUSED = 7
    DISCARDED = 8
    RERUN = 9


class View:
    """`rows` are the numbers of the trials shown. `roles` and every variable have an entry for each.

    It holds about `limit` trials, unless it `is_whole`.
    """

    def __init__(self, results: ReportData, limit: int = MAX_ROWS, *, is_whole: bool = False) -> None:
        self.results = results
        self.goal = results.goal
        self.noun = results.noun
        self.is_single = len(self.goal.objectives) == 1
        roles = _roles(results)
        self.counts = np.bincount(roles, minlength=len(Role))
        chosen = _chosen(results, roles, len(roles) if is_whole else room_for(results, limit))
        self.rows = results.numbers[chosen]
        self.roles = roles[chosen]
        self.settings = results.settings(self.rows)
        #: Sentences on what was left out, which the figures add to.
        self.omissions: list[str] = []
        if len(self.rows) < len(results.numbers):
            front = len(results.front)
            shown = int((self.roles <= Role.FRONT).sum())
            kept = f"all {front:,}" if shown == front else f"{shown:,} of the {front:,}"
            self.omit(
                f"The figures and the table are thinned to {len(self.rows):,} of {len(results):,} "
                f"{self.noun}s: {kept} on the front, and a random sample of the rest. The counts, the "
                "front and the recommendation come from all of them."
            )

    def omit(self, sentence: str) -> None:
        if sentence not in self.omissions:
            self.omissions.append(sentence)

    def metric(self, name: str) -> Floats:
        return self.results.metrics[name][self.rows]

    def objective(self, name: str | None) -> str:
        """Check an objective's name; None stands for the first."""
        if name is not None and name not in self.goal.objectives:
            raise ValueError(f"{name!r} is not an objective; {suggestion(name, self.goal.objectives)}")
        return name or self.goal.objectives[0]

    def role_name(self, role: Role) -> str:
        if role <= Role.DOMINATED:
            return (
                ("Best", "Equally good", "Complete")
                if self.is_single
                else ("Recommended", "Front", "Dominated")
            )[role]
        return role.name.replace("_", " ").capitalize()

    def subsample(self, limit: int) -> Indices:
        """Return about `limit` positions in `rows`: the pick, then up to half from the front, then others."""
        front = spread(np.flatnonzero(self.roles == Role.FRONT), limit // 2)
        rest = sample(np.flatnonzero(self.roles > Role.FRONT), limit - len(front))
        chosen = np.concatenate([np.flatnonzero(self.roles == Role.PICK), front, rest])
        return np.arange(len(self.rows)) if len(self.rows) <= limit else np.sort(chosen)

    def front_by(self, objective: str) -> Indices:
        """Return the positions of the front's trials, from the best in an objective to the worst."""
        at = np.flatnonzero(self.roles <= Role.FRONT)
        return at[np.argsort(self.goal.sign_of(objective) * self.metric(objective)[at])]

    @cached_property
    def metrics(self) -> list[Variable]:
        """Every numeric metric, the objectives and the limited ones first."""
        return [variable_of_numbers(name, self.metric(name)) for name in self.results.metrics]


def room_for(results: ReportData, limit: int) -> int:
    """Return how many trials can be shown: `limit`, or fewer if they have many settings and metrics."""
    width = len(results.settings(np.arange(0))) + len(results.metrics)
    return max(MIN_ROWS, min(limit, MAX_CELLS // width))


def sample(rows: Indices, count: int) -> Indices:
    """Return up to `count` of the rows, in order. Every n-th row would keep step with a grid."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), max(count, 0), replace=False))]


def spread(rows: Indices, count: int) -> Indices:
    """Return up to `count` evenly spaced rows, among them the first and the last."""
    return rows if len(rows) <= count else rows[np.linspace(0, len(rows) - 1, count).round().astype(np.int64)]


def _roles(results: ReportData) -> Indices:
    """Return the role of each of `results.numbers`."""
    numbers = results.numbers
    states = results.states[numbers]
    roles = np.full(len(numbers), Role.BEYOND_LIMITS.value, dtype=np.int64)
    for state, name in enumerate(STATE_NAMES):
        if state != COMPLETE:
            roles[states == state] = Role[name.upper()]
    roles[(states == COMPLETE) & np.isin(numbers, results.picks.reruns)] = Role.RERUN
    roles[_positions(results, results.eligible)] = Role.DOMINATED
    roles[_positions(results, results.front)] = Role.FRONT
    if isinstance(results.pick, int):
        roles[numbers == results.pick] = Role.PICK
    return roles


def _positions(results: ReportData, rows: Indices) -> Indices:
    """Return where in `results.numbers` some trials are, leaving out those that are not."""
    subset = results.subset
    return rows if subset is None else subset.searchsorted(rows[np.isin(rows, subset)])


def _chosen(results: ReportData, roles: Indices, limit: int) -> Indices:
    """Return the positions in `results.numbers` to show."""
    if len(roles) <= limit:
        return np.arange(len(roles))
    is_chosen = (roles == Role.PICK) | (results.numbers == results.picks.baseline)
    front = _positions(results, results.front)
    if len(front):
        is_chosen[front[results.goal.losses(results.metrics, results.numbers[front]).argmin(axis=0)]] = True
        is_chosen[spread(front, max(limit // 2, limit - (len(roles) - len(front))))] = True
    for role in range(Role.DOMINATED, len(Role)):
        is_chosen[sample(np.flatnonzero(roles == role), int(RARE_SHARE * limit))] = True
    is_chosen[sample(np.flatnonzero(~is_chosen & (roles > Role.FRONT)), limit - int(is_chosen.sum()))] = True
    return np.flatnonzero(is_chosen)
