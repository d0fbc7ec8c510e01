"""The runs that have reached one step, and the order among them."""

from math import isnan
from typing import NamedTuple

import numpy as np

from paretune.history import PAUSED, STOPPED, TrialColumns
from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.kernels.pareto import crowding_distance, is_nondominated, pareto_rank

# A run is compared with the latest so many at its step. That keeps the cost of a report flat, and the share
# that goes on steady while the sampler's proposals get better.
WINDOW = 200
# A first front of up to so many runs always goes on whole. A large one is thinned out by spread, or else
# nothing would be stopped with many objectives, or once the sampler has found the front.
SMALL_FRONT = 12


class RungKey(NamedTuple):
    step: float
    #: Hyperband's; runs meet only those of their own bracket.
    bracket: int = 0


class Rung:
    """The scores of the latest runs at a step, in a ring."""

    __slots__ = ("_arrivals", "_numbers", "_scores", "has_gaps", "rows")

    def __init__(self, width: int) -> None:
        self._scores = np.empty((4, width))
        self._numbers = np.empty(4, dtype=np.int64)
        self._arrivals = 0
        #: Whether some score may have NaN.
        self.has_gaps = False
        #: Each trial's row.
        self.rows: dict[int, int] = {}

    def add(self, number: int, score: list[float]) -> None:
        """Enter a run, or replace its entry."""
        row = self.rows.get(number)
        if row is None:
            row = self._arrivals % WINDOW
            if self._arrivals >= WINDOW:
                del self.rows[self._numbers.item(row)]
            elif row == len(self._numbers):
                size = min(2 * row, WINDOW)
                self._scores = np.resize(self._scores, (size, len(score)))
                self._numbers = np.resize(self._numbers, size)
            self.rows[number] = row
            self._numbers[row] = number
            self._arrivals += 1
        self._scores[row] = score
        self.has_gaps = self.has_gaps or isnan(sum(score))

    def withdraw(self, number: int) -> None:
        """Blank a run's score, so that it is nobody's rival."""
        if number in self.rows:
            self._scores[self.rows[number]] = np.nan
            self.has_gaps = True

    def leaders(self, numbers: list[int]) -> list[int]:
        """Return those of some entered runs that none of the others dominates, the latest first."""
        numbers = sorted(numbers, reverse=True)
        scores = self._scores[[self.rows[number] for number in numbers]]
        is_leader = is_nondominated(np.where(np.isnan(scores), np.inf, scores))
        return [number for number, leads in zip(numbers, is_leader.tolist(), strict=True) if leads]

    def entries(self) -> tuple[Indices, Floats]:
        """Return the trials' numbers and their scores, by row."""
        return self._numbers[: len(self.rows)], self._scores[: len(self.rows)]


def is_within_share(
    history: TrialColumns, numbers: Indices, losses: Floats, misses: Floats | None, row: int, share: float
) -> bool:
    """Tell whether a row is among the best `share` of all, or is one that the first front needs.

    Rows are ordered by how far they miss the limits, then by front, then by crowding distance. Rows that tie
    stand at the middle of their places. The first front may hold `share` of all the study's trials, not
    just of those that came this far, so that it does not dwindle from rung to rung.
    """
    places, ahead = share * len(losses), 0
    if misses is not None:
        ahead, is_level = _count(misses < misses[row]), misses == misses[row]
        losses, numbers, row = losses[is_level], numbers[is_level], _count(is_level[:row])
    # With one objective the losses themselves order the fronts.
    fronts = losses[:, 0] if losses.shape[1] == 1 else pareto_rank(losses)
    ahead += _count(fronts < fronts[row])
    if ahead >= places:
        return False
    if ahead == 0 and losses.shape[1] == 1:
        return True
    is_level = fronts == fronts[row]
    if ahead == 0:
        # A run that was stopped or paused fills no gap in the front that the user gets.
        states = history.states[numbers]
        is_level &= (states != STOPPED) & (states != PAUSED)
        is_level[row] = True
        places = max(share * min(history.counted, WINDOW), SMALL_FRONT)
        if _count(is_level) <= places or _holds_the_front(losses, row):
            return True
    level = _count(is_level)
    if losses.shape[1] > 1 and ahead + level > places:
        room = crowding_distance(losses[is_level])
        own = room[_count(is_level[:row])]
        ahead, level = ahead + _count(room > own), _count(room == own)
    return ahead + level / 2 <= places


def _holds_the_front(losses: Floats, row: int) -> bool:
    """Tell whether a row matches or beats one that would be on the first front without it."""
    others = np.delete(losses, row, axis=0)
    return bool((losses[row] <= others[is_nondominated(others)]).all(axis=1).any())


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
