"""Which settings may still be proposed: no repeats, only candidates, and only within the rules."""

from collections.abc import Callable

import numpy as np

from paretune.history import TrialColumns
from paretune.kernels.arrays import Indices, Mask
from paretune.kernels.space import Seen
from paretune.samplers.base.table import Table, chosen
from paretune.space import Cells
from paretune.space.region import Region

# Draws at random give up after this many, and the space is then listed in full if it is small enough.
MAX_FRUITLESS_DRAWS = 20_000
MIN_LISTED = 200_000
# A repeat is moved by a step that doubles each round, from one value or from this share of a range.
FIRST_STEP = 0.002
NEAR_ROUNDS = 8
DRAWS_PER_ROUND = 32
# A proposal that breaks a rule is moved to the rule's border, by so many halvings of the way.
PROPOSAL_HALVINGS = 20
CANDIDATE_HALVINGS = 3


class Untried:
    """The settings that are left. Those that were proposed count as tried, even while they are queued."""

    def __init__(
        self,
        history: TrialColumns,
        candidates: Cells | None,
        allow_repeats: bool,
        is_affordable: Callable[[Cells], Mask] | None,
        region: Region | None = None,
    ) -> None:
        self._history = history
        self.allow_repeats = allow_repeats
        self._region = region
        # Each tells which rows are allowed.
        self._checks: list[Callable[[Cells], Mask]] = [
            group.sums_to_one for group in history.space.weights.values() if candidates is None
        ]
        self._checks += [self._meets_rules] if region is not None else []
        self._checks += [is_affordable] if is_affordable is not None else []
        self._seen = Seen(len(history.space))
        self._listed: Cells | None = None
        for check in self._checks:
            candidates = None if candidates is None else candidates[check(candidates)]
        #: The lookup table; None if the whole space may be searched.
        self.table = None if candidates is None else Table(history.space, candidates, allow_repeats)

    def mask(self, cells: Cells) -> Mask:
        """Tell which rows are new, the first of their equals, and allowed by rules and known metrics."""
        cells = np.ascontiguousarray(cells)
        mask = np.ones(len(cells), dtype=bool) if self.allow_repeats else self._seen.find_new(cells)
        for check in self._checks:
            mask[mask] = check(cells[mask])
        return mask

    def within_rules(self, cells: Cells) -> Cells:
        """Return the rows, each that breaks a rule replaced by one nearby that does not."""
        return cells if self._region is None else self._region.repair(cells, CANDIDATE_HALVINGS)

    def uniform(self, count: int, rng: "np.random.Generator") -> Cells:
        """Draw `count` distinct rows at random from what is left; fewer if no more are."""
        space = self._history.space
        if self.table is not None:
            return self.table.draw(count, rng)
        found, draws, fruitless = np.empty((0, len(space)), dtype=np.int64), count, 0
        while len(found) < count and fruitless < MAX_FRUITLESS_DRAWS:
            if self._region is None:
                drawn = space.decode(rng.random((draws, len(space))))
            else:
                drawn = self._region.draw(draws, rng)
            drawn = np.concatenate([found, drawn]) if len(found) else drawn
            mask, before = self.mask(drawn), len(found)
            found = drawn if mask.all() else drawn[mask]
            fruitless = 0 if len(found) > before else fruitless + draws
            draws = min(max(2 * draws, DRAWS_PER_ROUND), max(count, MAX_FRUITLESS_DRAWS))
        if len(found) < count and (left := self._list_what_is_left()) is not None:
            drawn = np.concatenate([found, chosen(left, count, self.allow_repeats, rng)])
            found = drawn[self.mask(drawn)]
        return found[:count]

    def add(self, cells: Cells) -> None:
        """Count rows as tried."""
        if not self.allow_repeats:
            cells = np.ascontiguousarray(cells)
            self._seen.insert_all(cells)
            if self.table is not None:
                self.table.close(cells)

    def claim(self, cells: Cells, rng: "np.random.Generator") -> tuple[Cells, Mask]:
        """Count proposals as tried, each ruled-out one replaced by a row nearby, or dropped if none is left.

        Returns the rows, and which of the proposals they hold unchanged, in order.
        """
        if self.table is not None:
            claimed = self.table.claim_nearest(cells)
            self.add(claimed)
            return claimed, (claimed == cells[: len(claimed)]).all(axis=1)
        if self.allow_repeats or self._checks:
            is_kept = self.mask(cells)
            self.add(cells[is_kept])
        else:
            is_kept = self._seen.insert_all(cells)
        if is_kept.all():
            return cells, is_kept
        cells = cells.copy()
        missing = self._move_nearby(cells, self._move_within_rules(cells, np.flatnonzero(~is_kept)), rng)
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
        if self._region is not None:
            self._region = self._region.of(self._history.space)

    def _meets_rules(self, cells: Cells) -> Mask:
        assert self._region is not None
        return self._region.contains(cells)

    def _move_within_rules(self, cells: Cells, missing: Indices) -> Indices:
        """Overwrite the rows `missing` with ones that meet the rules, and return those still ruled out."""
        if self._region is None:
            return missing
        cells[missing] = self._region.repair(cells[missing], PROPOSAL_HALVINGS)
        is_usable = self.mask(cells[missing])
        self.add(cells[missing[is_usable]])
        return missing[~is_usable]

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

    def _list_what_is_left(self) -> Cells | None:
        if self._listed is None:
            self._listed = self._history.space.enumerate(max(MIN_LISTED, 20 * self._history.count))
        if self._listed is not None:
            self._listed = self._listed[self.mask(self._listed)]
        return self._listed
