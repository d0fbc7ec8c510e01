"""How our runs on a problem compare with those of its best peer."""

from typing import NamedTuple

import numpy as np

from benches.suites.task import CHECKPOINTS


class Score(NamedTuple):
    peer: str
    #: How many times fewer evaluations we need than that peer.
    saving: float
    #: The median scores at the end: a loss, or the share of the reference box that is left open.
    ours: float
    theirs: float


def median_curve(curves: np.ndarray, budget: int) -> np.ndarray:
    return np.median(curves[:, budget >= CHECKPOINTS], axis=0)


def evaluations_to(curve: np.ndarray, level: float) -> int:
    return int(CHECKPOINTS[np.argmax(curve <= level)])


def score(ours: np.ndarray, peers: dict[str, np.ndarray], budget: int) -> Score:
    """The best peer is the one that ends best, and of those that tie, the first to get there.

    If we reach its end, the saving is its evaluations to that level over ours. If not, it is its evaluations
    to our end over the whole budget, however early we got there.
    """
    curves = {name: median_curve(runs, budget) for name, runs in peers.items()}
    peer = min(curves, key=lambda name: (curves[name][-1], evaluations_to(curves[name], curves[name][-1])))
    theirs, own = curves[peer], median_curve(ours, budget)
    if own[-1] > theirs[-1]:
        saving = evaluations_to(theirs, own[-1]) / budget
    elif np.isinf(theirs[-1]) or (theirs == 1).all():
        # The peer found nothing feasible, so it needs at least the budget.
        saving = budget / evaluations_to(own, np.nextafter(theirs[-1], 0)) if own[-1] < theirs[-1] else 1.0
    else:
        saving = evaluations_to(theirs, theirs[-1]) / evaluations_to(own, theirs[-1])
    return Score(peer, saving, own[-1], theirs[-1])
