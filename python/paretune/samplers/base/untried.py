"""Which settings may still be proposed: no repeats, only candidates, and none that a formula rules out."""

from collections.abc import Callable

import numpy as np

from paretune._core.space import Seen
from paretune.history import History
from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.space import Cells

# Draws at random give up after this many, and the space is then listed in full if it is small enough.
MAX_FRUITLESS_DRAWS = 20_000
MIN_LISTED = 200_000
# A repeat is moved by a step that doubles each round, from one value or from this share of a range.
FIRST_STEP = 0.002
NEAR_ROUNDS = 8
DRAWS_PER_ROUND = 32


class Untried:
    """The settings that are left. Those that were proposed count as tried, even while they are queued."""

    def __init__(
        self,
        history: History,
        candidates: Cells | None,
        allow_repeats: bool,
        is_affordable: Callable[[Cells], Mask] | None,
    ) -> None:
        self._history, self.allow_repeats, self._is_affordable = history, allow_repeats, is_affordable
        self._seen = Seen(len(history.space))
        self._listed: Cells | None = None
        if candidates is not None and is_affordable is not None:
            candidates = candidates[is_affordable(candidates)]
        self._candidates = candidates
        self._candidate_points = None if candidates is None else self._points(candidates)

    def mask(self, cells: Cells) -> Mask:
        """Tell which rows are new, the first of their equals, and within the limits on known metrics."""
        cells = np.ascontiguousarray(cells)
        mask = np.ones(len(cells), dtype=bool) if self.allow_repeats else self._seen.find_new(cells)
        if self._is_affordable is not None:
            mask[mask] = self._is_affordable(cells[mask])
        return mask

    def candidates(self) -> Cells | None:
        """Return the rows of a lookup table that are left; None if the whole space may be searched."""
        return None if self._candidates is None else self._candidates[self._open_candidates()]

    def uniform(self, count: int, rng: "np.random.Generator") -> Cells:
        """Draw `count` distinct rows at random from what is left; fewer if no more are."""
        space = self._history.space
        if (left := self.candidates()) is not None:
            return self._chosen(left, count, rng)
        found, draws, fruitless = np.empty((0, len(space)), dtype=np.int64), count, 0
        while len(found) < count and fruitless < MAX_FRUITLESS_DRAWS:
            drawn = space.decode(rng.random((draws, len(space))))
            drawn = np.concatenate([found, drawn]) if len(found) else drawn
            mask, before = self.mask(drawn), len(found)
            found = drawn if mask.all() else drawn[mask]
            fruitless = 0 if len(found) > before else fruitless + draws
            draws = min(max(2 * draws, DRAWS_PER_ROUND), max(count, MAX_FRUITLESS_DRAWS))
        if len(found) < count and (left := self._list_what_is_left()) is not None:
            drawn = np.concatenate([found, self._chosen(left, count, rng)])
            found = drawn[self.mask(drawn)]
        return found[:count]

    def add(self, cells: Cells) -> None:
        """Count rows as tried."""
        if not self.allow_repeats:
            self._seen.insert_all(np.ascontiguousarray(cells))

    def claim(self, cells: Cells, rng: "np.random.Generator") -> tuple[Cells, Mask]:
        """Count proposals as tried, each ruled-out one replaced by a row nearby, or dropped if none is left.

        Returns the rows, and which of the proposals they hold unchanged, in order.
        """
        if self._candidates is not None:
            claimed = self._nearest_candidates(self._candidates, cells)
            self.add(claimed)
            return claimed, (claimed == cells[: len(claimed)]).all(axis=1)
        if self.allow_repeats or self._is_affordable is not None:
            is_kept = self.mask(cells)
            self.add(cells[is_kept])
        else:
            is_kept = self._seen.insert_all(cells)
        if is_kept.all():
            return cells, is_kept
        cells = cells.copy()
        missing = self._move_nearby(cells, np.flatnonzero(~is_kept), rng)
        anywhere = self.uniform(len(missing), rng)
        self.add(anywhere)
        cells[missing[: len(anywhere)]] = anywhere
        # Rows after a dropped one no longer stand where they were proposed.
        if len(dropped := missing[len(anywhere) :]):
            cells, is_kept = np.delete(cells, dropped, axis=0), is_kept[: len(cells) - len(dropped)].copy()
            is_kept[dropped[0] :] = False
        return cells, is_kept

    def forget_enumeration(self) -> None:
        """Drop what depends on the ranges, which have changed."""
        self._listed = None

    def _move_nearby(self, cells: Cells, missing: Indices, rng: "np.random.Generator") -> Indices:
        """Overwrite the rows `missing` with untried neighbours, and return those that found none."""
        space = self._history.space
        steps = np.where(space.is_choice, 1.0, np.maximum(1 / space.levels, FIRST_STEP))
        for round_ in range(NEAR_ROUNDS):
            if not len(missing):
                break
            owners = np.repeat(missing, max(1, DRAWS_PER_ROUND // len(missing)))
            unit = np.nan_to_num(space.encode(cells[owners]), nan=0.5)
            is_moved = rng.random(unit.shape) < (1 + round_) / len(space)
            unit += is_moved * rng.standard_normal(unit.shape) * steps * 2.0 ** max(round_ - 1, 0)
            drawn = space.decode(np.abs((unit + 1) % 2 - 1))
            usable = np.flatnonzero(self.mask(drawn))
            served, first = np.unique(owners[usable], return_index=True)
            cells[served] = drawn[usable[first]]
            self.add(cells[served])
            missing = np.setdiff1d(missing, served, assume_unique=True)
        return missing

    def _nearest_candidates(self, candidates: Cells, cells: Cells) -> Cells:
        assert self._candidate_points is not None
        is_open = self._open_candidates()
        left, points = candidates[is_open], self._candidate_points[is_open]
        position = {row.tobytes(): index for index, row in enumerate(left)} if len(cells) > 8 else {}
        penalties, picks = np.zeros(len(left)), []
        wanted = cells if self.allow_repeats and len(left) else cells[: len(left)]
        for row, point in zip(wanted, self._points(wanted), strict=True):
            pick = position.get(row.tobytes())
            if pick is None or penalties[pick]:
                pick = int((np.square(points - point).sum(axis=1) + penalties).argmin())
            penalties[pick] = 0 if self.allow_repeats else np.inf
            picks.append(pick)
        return left[np.array(picks, dtype=np.int64)]

    def _open_candidates(self) -> Mask:
        assert self._candidates is not None
        return (
            np.ones(len(self._candidates), bool)
            if self.allow_repeats
            else self._seen.find_new(self._candidates)
        )

    def _list_what_is_left(self) -> Cells | None:
        if self._listed is None:
            self._listed = self._history.space.enumerate(max(MIN_LISTED, 20 * self._history.count))
        if self._listed is not None:
            self._listed = self._listed[self.mask(self._listed)]
        return self._listed

    def _chosen(self, rows: Cells, count: int, rng: "np.random.Generator") -> Cells:
        if not len(rows):
            return rows
        size = count if self.allow_repeats else min(count, len(rows))
        return rows[rng.choice(len(rows), size, replace=self.allow_repeats)]

    def _points(self, cells: Cells) -> Floats:
        space = self._history.space
        return space.one_hot(space.encode(cells), hot=0.5**0.5)
