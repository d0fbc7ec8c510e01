"""Boundary-extending search: ranges that move when the best value lies at their edge."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from paretune.arguments import suggestion, whole_number
from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.kernels.pareto import crowding_distance, is_nondominated
from paretune.results.best import knee
from paretune.results.edges import Edge, edges_of
from paretune.samplers.base import Proposals, Results, Sampler, State
from paretune.samplers.base.sampler import check_sampler
from paretune.samplers.random import Random
from paretune.saved_state import nested, part
from paretune.space import Cells, Int
from paretune.space.numeric import Range

MIN_ROUND = 10
# A front past this size is thinned to half, so that a round does not cost more as it grows.
MAX_FRONT = 1000
# Where a range stops if it has no limit of its own, so that every value stays exact and finite.
MAX_FLOAT, MAX_INT = 1e300, 2**53
MAX_STEPS = 2**48


class Expanding(Sampler):
    """Searches in rounds, and widens by half each `Float` or `Int` whose best value lies at an end.

    Args:
        limits: Hard limits as {"dropout": (0, 0.9)}; an end may be None. Without them, a range only keeps
            its sign, and one of integers from 1 up never reaches 0.
        sampler: What searches within the ranges. By default trials are random: every other one in all
            settings, and the rest in one setting of the best trial.
        round: Trials from one look at the edges to the next; by default twice the settings, and at least 10.
    """

    moves_ranges = True

    def __init__(
        self,
        limits: Mapping[str, tuple[float | None, float | None]] | None = None,
        sampler: Sampler | None = None,
        round: int | None = None,
    ) -> None:
        if limits is not None and not (isinstance(limits, Mapping) and all(map(_is_span, limits.values()))):
            raise TypeError(f"limits must map settings to (low, high), as in {{'x': (0, 1)}}, not {limits!r}")
        self.limits = limits
        self.sampler = sampler
        self.round = None if round is None else whole_number(round, "round", 1)
        self._prototype = Random() if sampler is None else check_sampler(sampler)
        self.known = self._prototype.known

    def start(self) -> None:
        space = self.problem.space
        for name in self.limits or {}:
            if name not in space.settings:
                raise ValueError(
                    f"limits names {name!r}, which is no setting; {suggestion(name, space.names)}"
                )
        self._hard = {
            name: self._hard_limits(name) for name in space.names if isinstance(space.settings[name], Range)
        }
        for name in self.limits or {}:
            if name not in self._hard:
                raise ValueError(f"limits names {name!r}, but only a Float or an Int can move")
        self._round = self.round or max(MIN_ROUND, 2 * len(space))
        self._inner = self._prototype.started(self.problem, self.rng)
        self._since_move = 0
        self._front: Indices = np.empty(0, dtype=np.int64)
        self._front_losses: Floats = np.empty((0, self.problem.objective_count))

    def observe(self, results: Results) -> None:
        self._inner.observe(results)
        self._since_move += len(results)
        usable = results[(results.violations == 0) & ~results.stopped]
        numbers = np.append(self._front, usable.numbers)
        losses = np.vstack([self._front_losses, usable.losses])
        is_kept = is_nondominated(losses)
        # Of equal results the first stays the best, or a setting that changes nothing would move for ever.
        losses, first = np.unique(losses[is_kept], axis=0, return_index=True)
        numbers = numbers[is_kept][first]
        if len(numbers) > MAX_FRONT:
            least_crowded = np.argsort(-crowding_distance(losses), kind="stable")[: MAX_FRONT // 2]
            kept = np.union1d(least_crowded, [knee(losses)])
            numbers, losses = numbers[kept], losses[kept]
        self._front = numbers
        self._front_losses = losses

    def propose(self, count: int) -> Proposals:
        if self._since_move >= self._round and len(probes := self._move()):
            return Proposals(probes)
        cells, genes = self._inner.propose(count)
        if not self.problem.untried.mask(cells).any() and not len(self.problem.untried.uniform(1, self.rng)):
            return Proposals(self._move())
        if isinstance(self._inner, Random):
            # What it has drawn ahead would outlast the round.
            cells = cells[: max(count, self._round - self._since_move)]
        if self.sampler is None and len(self._front) and self.problem.untried.table is None:
            # In several dimensions random trials soon stop finding a new best, and no edge would show.
            count, width = cells[::2].shape
            is_redrawn = np.arange(width) == self.rng.integers(width, size=(count, 1))
            cells[::2] = self._best_with(is_redrawn, self.rng.random((count, width)))
        return Proposals(cells, genes) if len(cells) else Proposals(self._move())

    @property
    def batch_size(self) -> int:
        return max(self._round, min(self._inner.batch_size, self.problem.trial_count // MIN_ROUND))

    def state(self) -> State:
        own = {"unjudged": np.array(self._since_move), "front": self._front, "losses": self._front_losses}
        return own | nested("inner", self._inner.state())

    def restore(self, state: State) -> None:
        self._since_move = int(state["unjudged"])
        self._front = state["front"]
        self._front_losses = state["losses"]
        self._inner.restore(part("inner", state))

    def _move(self) -> Cells:
        """Widen the ranges at whose edge the best trial lies, and return it moved to the new ends."""
        problem = self.problem
        self._since_move = 0
        if not len(self._front) or problem.untried.table is not None:
            return problem.cells(self._front[:0])
        best = self._best()
        done = {note["setting"] for note in problem.notes if note["kind"] == "move" and note["trial"] == best}
        ends = np.full(len(problem.space), np.nan)
        for edge in edges_of(problem.space, problem.cells(np.array([best]))):
            old = problem.space.settings[edge.setting]
            if isinstance(old, Range) and edge.setting not in done and (new := self._widened(old, edge)):
                note = {"kind": "move", "setting": edge.setting, "trial": best, "trials": problem.trial_count}
                problem.move(
                    edge.setting, new, note | {"from": [old.low, old.high], "to": [new.low, new.high]}
                )
                ends[problem.space.names.index(edge.setting)] = edge.side == "high"
        is_moved = ~np.isnan(ends)
        if is_moved.any():
            self._inner = self._prototype.started(problem, self.rng)
            if self._inner.observes:
                self._inner.observe(problem.results())
        each = np.flatnonzero(is_moved)[:, None] == np.arange(len(ends))
        return self._best_with(np.vstack([each, is_moved]) if len(each) > 1 else each, ends)

    def _best(self) -> int:
        return int(self._front[knee(self._front_losses)])

    def _best_with(self, is_changed: Mask, codes: Floats) -> Cells:
        """Return a copy of the best trial per row of `is_changed`, with those settings at `codes`."""
        space = self.problem.space
        row = self.problem.cells(np.array([self._best()]))
        unit = np.where(is_changed, codes, space.encode(row))
        # Through its code a float could change in the last bit, so the others keep their cells.
        return space.apply_conditions(np.where(is_changed | np.isnan(unit), space.decode(unit), row))

    def _widened(self, old: Range, edge: Edge) -> Range | None:
        lowest, highest = self._hard[edge.setting]
        end, other, limit = (
            (old.high, old.low, highest) if edge.side == "high" else (old.low, old.high, lowest)
        )
        new = end * math.sqrt(end) / math.sqrt(other) if old.log else end + (end / 2 - other / 2)
        new = float(f"{new:.6g}") if abs(new - end) > 1e-3 * abs(end) else new
        new = min(new, limit) if edge.side == "high" else max(new, limit)
        if old.step:
            room = math.floor(min(abs(limit - end) / old.step + 1e-9, MAX_STEPS - old.size))
            steps = min(max(round(abs(new - end) / old.step), 1), room)
            new = end + (steps if edge.side == "high" else -steps) * old.step
            new = new if isinstance(old, Int) else float(f"{new:.14g}") * (abs(new) > 1e-9 * old.step)
        is_wider = new > end if edge.side == "high" else new < end
        return old.replace(**{edge.side: new}) if is_wider and (new > 0 or not old.log) else None

    def _hard_limits(self, name: str) -> tuple[float, float]:
        setting = self.problem.space.settings[name]
        assert isinstance(setting, Range)
        largest = MAX_INT if isinstance(setting, Int) else MAX_FLOAT
        least = 1 if isinstance(setting, Int) else 1 / MAX_FLOAT if setting.log else 0
        lowest, highest = (self.limits or {}).get(name, (None, None))
        if lowest is None:
            lowest = -math.inf if setting.low < 0 else min(least, setting.low)
        if highest is None:
            highest = math.inf if setting.high > 0 else 0
        if lowest > setting.low or highest < setting.high:
            raise ValueError(
                f"the limits of {name!r}, {(lowest, highest)}, do not hold its range {setting!r}"
            )
        return max(lowest, least if setting.log else -largest), min(highest, largest)


def _is_span(span: object) -> bool:
    return (
        isinstance(span, tuple | list)
        and len(span) == 2
        and all(end is None or isinstance(end, Real) for end in span)
    )
