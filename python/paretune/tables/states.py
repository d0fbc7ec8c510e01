"""The one reading of a row's state, for imports, the command line, reports and lookups."""

import re
from collections.abc import Collection, Iterable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paretune.history import COMPLETE, FAILED, RUNNING, STATE_NAMES, STOPPED
from paretune.history.bookkeeping import (
    COMMON_COLUMNS,
    INTERVAL_SUFFIXES,
    MARK_COLUMNS,
    OUTCOME_COLUMNS,
    OWN_PREFIX,
    own_column,
)
from paretune.kernels.arrays import Mask
from paretune.space import Column
from paretune.tables.memory import Columns
from paretune.tables.names import fold
from paretune.values import PLAIN_TYPES, is_blank, safe_str

#: The states of the rows that are trials. The others are yet to end, or were discarded.
ENDED = (COMPLETE, STOPPED, FAILED)

# Folded names. The first that holds a known word is the state column.
_STATE_COLUMNS = ("trialstate", "state", "trialstatus", "runstate", "runstatus", "jobstatus", "status")
# Ray Tune logs a row after each iteration of a trial.
_RAY_COLUMNS = ("trial_id", "training_iteration")
_WORDS = {
    COMPLETE: "complete completed finished finish done ok success successful succeeded passed pass converged",
    STOPPED: "stopped pruned earlystopped terminated",
    RUNNING: "running waiting pending queued scheduled started inprogress paused preempted discarded",
    FAILED: "fail failed failure error errored crashed killed timeout timedout cancelled canceled aborted "
    "abandoned interrupted diverged oom outofmemory incomplete unfinished",
}
_CODES = {word: state for state, words in _WORDS.items() for word in words.split()}
_CODES |= {name: state for state, name in enumerate(STATE_NAMES)}


class RowStates(NamedTuple):
    states: NDArray[np.uint8]
    #: Why rows failed, where the table says so.
    messages: Column | None
    #: The columns that describe the trials, and are neither settings nor metrics.
    bookkeeping: list[str]


def tells_state(name: str) -> bool:
    """Tell whether `read_states` may need a column."""
    return fold(name) in _STATE_COLUMNS or name in _RAY_COLUMNS


def read_states(columns: Columns, taken: Collection[str]) -> RowStates:
    """Return what a table says of its rows. `taken` are the columns known to be settings or metrics.

    Without a state column every row is complete. With one, only a word that means finished makes it so.
    """
    free = {name: column for name, column in columns.items() if name not in taken}
    found = _from_state_column(free, taken) or RowStates(
        np.full(len(next(iter(columns.values()), ())), COMPLETE, dtype=np.uint8), None, []
    )
    if free.keys() >= set(_RAY_COLUMNS):
        found.states[_has_later_iteration(*(free[name] for name in _RAY_COLUMNS))] = RUNNING
    return found


def has_result(columns: Columns, metrics: Iterable[str]) -> Mask:
    """Tell which rows have every metric, and are complete by their state."""
    names = list(metrics)
    has_all = ~np.any([np.isnan(columns[name]) for name in names], axis=0)
    return np.asarray(has_all & (read_states(columns, names).states == COMPLETE))


def _from_state_column(free: Columns, taken: Collection[str]) -> RowStates | None:
    names = [name for name in free if fold(name) in _STATE_COLUMNS and free[name].dtype == object]
    for name in sorted(names, key=lambda name: _STATE_COLUMNS.index(fold(name))):
        entries = free[name].tolist()
        if not set(map(type, entries)) <= PLAIN_TYPES:
            entries = [entry.name if isinstance(entry, Enum) else safe_str(entry) for entry in entries]
        if codes := _codes_of(set(entries)):
            states = np.fromiter(map(codes.__getitem__, entries), np.uint8, len(entries))
            own = _own_columns(free, taken) if name.removeprefix(OWN_PREFIX) == "state" else {"state": name}
            messages = free[own["error"]].astype(object) if "error" in own else np.full(len(entries), None)
            for row in np.flatnonzero(states == FAILED).tolist():
                if entries[row] != "failed" and is_blank(messages[row]):
                    shown = "empty" if is_blank(entries[row]) else repr(entries[row])
                    messages[row] = f"its {name} is {shown}"
            return RowStates(states, messages, list(own.values()))
    return None


def _codes_of(entries: set[Any]) -> dict[Any, int] | None:
    """Return each entry's state, or None if none is a known word, as in a column of US states."""
    # Python prints an enum as TrialState.PRUNED.
    texts = {entry: re.sub(r"^\w+\.(?=\w)", "", str(entry).strip().rstrip(".!")) for entry in entries}
    codes = {entry: _CODES.get(fold(text)) for entry, text in texts.items()}
    first_words = (re.split(r"[\s:(]", text.casefold(), maxsplit=1)[0] for text in texts.values())
    if set(codes.values()) <= {None} and _CODES.keys().isdisjoint(first_words):
        return None
    if "TERMINATED" in codes and COMPLETE not in codes.values():
        codes["TERMINATED"] = COMPLETE  # Ray Tune has no other word for it.
    return {entry: FAILED if code is None else code for entry, code in codes.items()}


def _own_columns(free: Columns, taken: Collection[str]) -> dict[str, str]:
    """Return the bookkeeping columns that a table has, each with its name there."""
    names = list(COMMON_COLUMNS)
    # Only a study's own table has all of these. Elsewhere "baseline" may well be a setting.
    if all(own_column(name, free) in free for name in ("number", *OUTCOME_COLUMNS)):
        names += MARK_COLUMNS
        if own_column("reruns", free) in free:
            names += [name + suffix for name in (*taken, *free) for suffix in INTERVAL_SUFFIXES]
    sources = {name: source for name in names if (source := own_column(name, free)) in free}
    if "error" in sources and free[sources["error"]].dtype != object:
        del sources["error"]  # Numbers under this name are a metric.
    return sources


def _has_later_iteration(trials: Column, iterations: Column) -> Mask:
    rows = list(zip(map(str, trials.tolist()), iterations.tolist(), strict=True))
    last = dict(rows)
    return np.array(
        [iteration is not last[trial] and iteration != last[trial] for trial, iteration in rows], bool
    )
