"""The study's side of the sampler's contract: it queues proposals, and hands results back."""

import json
import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from paretune.errors import ExhaustedError
from paretune.history import DISCARDED, History
from paretune.history.budget import Budget
from paretune.history.events import Noted
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.space import Seen
from paretune.kernels.version import __version__
from paretune.samplers.base.observations import Observations
from paretune.samplers.base.problem import Problem, check_known, problem_of
from paretune.samplers.base.sampler import Proposals, Sampler, check_sampler
from paretune.samplers.transfer.opening import next_opening
from paretune.saved_state import STATE_FORMAT, State, nested, part
from paretune.space import Cells, Space
from paretune.space.region import Region


class ProposalQueue:
    """A sampler's proposals that have not started. The sampler is built when the first one is needed.

    Row i of the queue becomes trial `_first + i`. Whenever anything else adds trials or hand-picked starts,
    the queue is cut at that point and goes on after them.
    """

    def __init__(
        self,
        history: History,
        sampler: Sampler,
        budget: Callable[[], Budget],
        *,
        seed: int | None = None,
        candidates: Cells | None = None,
        repeats: bool = False,
        max_steps: float | None = None,
    ) -> None:
        check_known(check_sampler(sampler).known, history.goal)
        self._history = history
        self.prototype = sampler
        self._budget = budget
        self._seed = seed
        self._max_steps = max_steps
        self.candidates = candidates
        self.repeats = repeats
        #: What the study's rules allow; None if it has none.
        self.region: Region | None = None
        #: Whether `checkpoint` has something new to say.
        self.has_changed = False
        #: A checkpoint to continue from, if it was made by the same search.
        self.saved: State | None = None
        self._table = None if candidates is None else zlib.crc32(candidates.tobytes())
        self._fingerprinted: tuple[Space | None, int] = None, 0
        self._entropy = 0
        self._method = ""
        self._is_staged = False
        self.reset()

    def reset(self) -> None:
        """Drop the sampler. The next one learns the history anew."""
        self._history.unstage()
        self._is_staged = False
        self._sampler: Sampler | None = None
        self._queue: Cells = np.empty((0, len(self._history.space)), dtype=np.int64)
        self._queue_genes: Floats | None = None
        self._first = self._next = self._enqueued = 0
        # The genes of trials that have started and whose results the sampler has not seen.
        self._gene_numbers: Indices = np.empty(0, dtype=np.int64)
        self._genes: Floats = np.empty((0, 0))

    def diverge(self) -> None:
        """Leave the seeded sequence, which another process on the same study is following too."""
        if not self._entropy:
            self._entropy = np.random.SeedSequence().generate_state(1, np.uint64).item()
            self.saved = None
            self.reset()

    @property
    def is_finite(self) -> bool:
        """Whether the search runs out of settings by itself."""
        is_discrete = bool(np.isfinite(self._history.space.levels).all()) or self.candidates is not None
        return self.prototype.is_finite or (is_discrete and not self.repeats)

    def sampler(self) -> Sampler:
        """Return the sampler at work, which is built if need be."""
        if self._sampler is None or self._sampler.problem.observations.is_stale:
            self.reset()
            self._sampler = self._new_sampler()
        return self._sampler

    def batch_size(self) -> int:
        """Return how many trials the sampler would like to see evaluated together."""
        sampler = self.sampler()
        if ready := len(self.ready()):
            return ready
        # The size may depend on the latest results.
        self._show_results(sampler)
        return sampler.batch_size

    def fill(self, count: int) -> None:
        """Have the sampler propose about `count` trials, unless some are ready."""
        sampler = self.sampler()
        if len(self.ready()):
            return
        self._show_results(sampler)
        try:
            cells, genes = self._opening(sampler) or sampler.propose(count)
            cells, is_kept = sampler.problem.untried.claim(np.ascontiguousarray(cells), sampler.rng)
        except BaseException:
            # Cut short, as by Ctrl-C, a sampler may be in any state.
            self.reset()
            raise
        if genes is not None and not (len(genes) == len(cells) and is_kept.all()):
            genes = np.where(is_kept[:, None], genes[: len(cells)], np.nan)
        self._replace_queue(cells, genes)
        self._note_method(sampler)
        if not len(cells):
            raise ExhaustedError(self._why_exhausted())

    def ready(self) -> Cells:
        """Return the rows that can become the next trials. It calls no method of the sampler."""
        history, sampler = self._history, self._sampler
        if sampler is None or sampler.problem.observations.is_stale:
            return self._queue[:0]
        self._follow_staged()
        if self._next != history.count or self._enqueued != len(history.enqueued):
            self._skip_others(sampler.problem)
        return self._queue[self._next - self._first :]

    def mark_started(self) -> None:
        """Take note that the newest trials came from `ready`."""
        self._next = self._history.count

    def stage(self) -> None:
        """Let the history start the ready rows one by one, with no further word to the queue."""
        if len(rows := self.ready()) and not self._is_staged:
            self._history.stage(rows)
            self._is_staged = True

    def checkpoint(self) -> State | None:
        """Return the arrays from which a later process proposes just what this one will."""
        self.has_changed = False
        if self._sampler is None or self._entropy or self._sampler.problem.observations.is_stale:
            return None
        self._follow_staged()
        self._settle()
        header = {
            "fingerprint": self._fingerprint(),
            "amendments": self._history.amendments,
            "rng": self._sampler.rng.bit_generator.state,
            "position": self._sampler.problem.position,
            "first": self._first,
        }
        return {
            "header": np.frombuffer(json.dumps(header).encode(), dtype=np.uint8),
            "queue": self._queue,
            **({} if self._queue_genes is None else {"queue_genes": self._queue_genes}),
            "gene_numbers": self._gene_numbers,
            "genes": self._genes,
            **nested("sampler", self._sampler.state()),
        }

    def _show_results(self, sampler: Sampler) -> None:
        self._settle()
        self.has_changed = True
        try:
            results = sampler.problem.observations.advance(is_wanted=sampler.observes)
            if results is not None:
                sampler.observe(replace(results, genes=self._take_genes(results.numbers)))
        except BaseException:
            self.reset()
            raise

    def _opening(self, sampler: Sampler) -> Proposals | None:
        """Return the next of the first trials, which earlier studies choose for any sampler but a grid."""
        history = self._history
        if not history.sources or sampler.is_finite:
            return None
        cells = next_opening(sampler.problem, history.counted - history.dequeued, sampler.rng)
        return Proposals(cells) if len(cells) else None

    def _follow_staged(self) -> None:
        if self._is_staged:
            history = self._history
            self._next = min(history.count, history.staged_end)
            self._is_staged = history.count < history.staged_end

    def _search_seed(self) -> int:
        """Return the seed that was given, or else the study's, which opening a store may replace."""
        return self._history.seed if self._seed is None else self._seed

    def _fingerprint(self) -> int:
        """Return a number that differs between searches whose checkpoints do not fit each other."""
        if self._fingerprinted[0] is not (space := self._history.space):
            goal = self._history.goal
            search = (self.prototype, space, goal.arguments(), self._search_seed(), self.repeats, self._table)
            self._fingerprinted = (
                space,
                zlib.crc32(ascii((__version__, STATE_FORMAT, goal.cost, *search)).encode()),
            )
        return self._fingerprinted[1]

    def _new_sampler(self) -> Sampler:
        history = self._history
        saved = self.saved
        self.saved = None
        header = {} if saved is None else json.loads(saved["header"].tobytes())
        self._fingerprinted = None, 0
        if (header.get("fingerprint"), header.get("amendments")) != (self._fingerprint(), history.amendments):
            saved = None
            header = {}
        region = self.region = self.region and self.region.of(history.space)
        # A rule that is a function may have changed since the queue was saved.
        if saved is not None and region is not None and not region.contains(saved["queue"]).all():
            saved = None
            header = {}
        observations = Observations(history, self._budget, header.get("position", 0), self._max_steps)
        problem = problem_of(observations, self.prototype.known, self.candidates, self.repeats, region)
        tried = history.cells[: history.count]
        problem.untried.add(
            tried[history.states[: history.count] != DISCARDED] if history.discarded else tried
        )
        rng = np.random.default_rng([self._search_seed(), history.count, self._entropy])
        if saved is None:
            sampler = self.prototype.started(problem, rng)
            self._replace_queue(self._queue, None)
            return sampler
        self._restore_queue(saved, header["first"])
        problem.untried.add(self._queue)
        sampler = self.prototype.started(problem, rng, part("sampler", saved))
        rng.bit_generator.state = header["rng"]
        return sampler

    def _restore_queue(self, saved: State, first: int) -> None:
        self._queue, self._queue_genes = saved["queue"], saved.get("queue_genes")
        self._gene_numbers, self._genes = saved["gene_numbers"], saved["genes"]
        since = self._history.cells[first : self._history.count][: len(self._queue)]
        taken = int(np.append((since == self._queue[: len(since)]).all(axis=1), False).argmin())
        self._first = first
        self._next = first + taken

    def _skip_others(self, problem: Problem) -> None:
        """Take note of trials and hand-picked starts that did not come from the queue."""
        history = self._history
        self._settle()
        enqueued = history.enqueued[max(self._enqueued, history.dequeued) :]
        others = np.concatenate([history.cells[self._next : history.count], *enqueued])
        self._enqueued = len(history.enqueued)
        problem.untried.add(others)
        is_left = np.ones(len(self._queue), dtype=bool)
        if not self.repeats and len(self._queue):
            seen = Seen(len(history.space))
            seen.insert_all(others)
            is_left = seen.find_new(self._queue)
        genes = None if self._queue_genes is None else self._queue_genes[is_left]
        self._replace_queue(self._queue[is_left], genes)
        self.has_changed = True

    def _replace_queue(self, cells: Cells, genes: Floats | None) -> None:
        self._queue = cells
        self._queue_genes = genes
        self._first = self._next = self._history.count

    def _settle(self) -> None:
        """Drop the queue's rows that have started, and keep their genes."""
        taken = self._next - self._first
        if self._queue_genes is not None and taken:
            genes = self._queue_genes[:taken]
            numbers = np.arange(self._first, self._next)
            if len(self._genes) and self._genes.shape[1] == genes.shape[1]:
                genes = np.concatenate([self._genes, genes])
                numbers = np.append(self._gene_numbers, numbers)
            self._genes = genes
            self._gene_numbers = numbers
            self._queue_genes = self._queue_genes[taken:]
        self._queue = self._queue[taken:]
        self._first = self._next

    def _take_genes(self, numbers: Indices) -> Floats | None:
        held, genes = self._gene_numbers, self._genes
        if not len(held):
            return None
        if np.array_equal(held, numbers):
            self._gene_numbers, self._genes = held[:0], genes[:0]
            return genes
        rows = np.searchsorted(held, numbers).clip(max=len(held) - 1)
        is_found = held[rows] == numbers
        self._gene_numbers = np.delete(held, rows[is_found])
        self._genes = np.delete(genes, rows[is_found], axis=0)
        return np.where(is_found[:, None], genes[rows], np.nan) if is_found.any() else None

    def _note_method(self, sampler: Sampler) -> None:
        """Record the sampler's account of itself whenever that changes, for readers that build none."""
        if (method := sampler.describe()) != self._method:
            self._method = method
            history = self._history
            if method != history.noted_sampler():
                history.apply(Noted([{"kind": "sampler", "sampler": method, "trials": history.count}]))

    def _why_exhausted(self) -> str:
        source = "candidate" if self.candidates is not None else f"setting that {self.prototype!r} offers"
        known = self.prototype.known or ()
        limits = [str(limit) for limit in self._history.goal.limits if limit.metric in known]
        limits += [] if self.region is None else self.region.rules.texts + self.region.rules.function_names
        within = f" with {' and '.join(limits)}" if limits else ""
        return f"every {source}{within} has been tried; allow_repeats=True tries settings again"
