"""Runs as curves of a score that falls, and the cache of the peers' runs."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache

import numpy as np

import paretune as pt
from benches.quality.cache import array_path, cached_array
from benches.suites.families import FAMILIES
from benches.suites.peers import PEERS
from benches.suites.task import BUDGETS, FinishedError, Run, Task, best_losses, hypervolume_gaps

#: The peers do not plan for a budget, so a long run also serves as a short one. Only the first seed runs to
#: the larger budget, unless the peer is the fast one.
PEER_SEEDS = (0, 1, 2)
FAST_PEER = "modcma-bipop"

Search = Callable[[Run, int], None]


@cache
def task_of(family: str, name: str) -> Task:
    return FAMILIES[family].tasks[name]()


def losses_of(search: Search, task: Task, budget: int, seed: int) -> np.ndarray:
    run = Run(task, budget)
    with suppress(FinishedError):
        search(run, seed)
    return run.losses()


def curve_of(family: str, name: str, losses: np.ndarray) -> np.ndarray:
    task = task_of(family, name)
    return (
        best_losses(task, losses) if task.objectives == 1 else hypervolume_gaps(losses, *_ends(family, name))
    )


def names_at(family: str, budget: int) -> list[str]:
    """Return the family's problems for a budget. The larger one gets every third."""
    return list(FAMILIES[family].tasks)[:: 1 if budget <= BUDGETS[0] else 3]


def peer_budget(family: str, name: str, peer: str, seed: int) -> int:
    is_long = name in names_at(family, BUDGETS[1]) and (seed == PEER_SEEDS[0] or peer == FAST_PEER)
    return BUDGETS[1] if is_long else BUDGETS[0]


def fill(family: str, name: str, peer: str, seed: int) -> np.ndarray:
    """Return a peer's curve, from the cache or from a new run."""
    return cached_array(
        f"suites-{name}-{peer}-{seed}", lambda: curve_of(family, name, _peer_losses(family, name, peer, seed))
    )


def peer_curves(family: str, name: str, budget: int) -> dict[str, np.ndarray]:
    """Return by peer a row for each of its cached runs that reach `budget`."""
    curves = {
        peer: [
            fill(family, name, peer, seed)
            for seed in PEER_SEEDS
            if peer_budget(family, name, peer, seed) >= budget
            and array_path(f"suites-{name}-{peer}-{seed}").exists()
        ]
        for peer in FAMILIES[family].peers
    }
    return {peer: np.array(rows) for peer, rows in curves.items() if rows}


@lru_cache(maxsize=8)
def _peer_losses(family: str, name: str, peer: str, seed: int) -> np.ndarray:
    return losses_of(PEERS[peer], task_of(family, name), peer_budget(family, name, peer, seed), seed)


def _ends(family: str, name: str) -> np.ndarray:
    """Return the ideal and the nadir point. Where they are not known, the peers' joint front gives them."""
    task = task_of(family, name)
    if task.ideal is not None and task.nadir is not None:
        return np.array([np.broadcast_to(end, task.objectives) for end in (task.ideal, task.nadir)])

    def measured() -> np.ndarray:
        runs = [(peer, seed) for peer in FAMILIES[family].peers for seed in PEER_SEEDS]
        losses = np.concatenate([_peer_losses(family, name, *run) for run in runs])
        front = losses[pt.is_nondominated(losses)]
        ends = np.array([front.min(axis=0), front.max(axis=0)])
        for end, known in zip(ends, (task.ideal, task.nadir), strict=True):
            end[:] = end if known is None else known
        return ends

    return cached_array(f"suites-{name}-ends", measured)
