"""The study's side of the contract: it queues proposals, starts trials from them, and hands back results."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from paretune._core import __version__
from paretune._core.space import Seen
from paretune.errors import ExhaustedError
from paretune.history import Goal, History
from paretune.kernels.arrays import Floats, Indices
from paretune.samplers.base.problem import Budget, Problem, check_known
from paretune.samplers.base.sampler import Sampler, State, check_sampler, nested, part
from paretune.space import Cells, Space


class Proposer:
    """Starts a history's trials. The sampler is built when the first proposal is needed.

    Row i of the queue becomes trial `_first + i`, and single asks find it staged there. Whenever anything
    else adds trials or hand-picked starts, the queue is cut at that point and goes on after them.
    """

    def __init__(
        self,
        history: History,
        goal: Goal,
        sampler: Sampler,
        seed: int | None,
        candidates: Cells | None,
        repeats: bool,
    ) -> None:
        check_known(check_sampler(sampler).known, goal)
        self.history, self._goal, self._prototype, self._seed = history, goal, sampler, seed
        self._candidates, self._repeats = candidates, repeats
        self.plan = Budget()
        #: Grows whenever `checkpoint` has something new to say.
        self.version = 0
        #: A checkpoint to continue from, if it was made by the same search.
        self.saved: State | None = None
        self._table = None if candidates is None else zlib.crc32(candidates.tobytes())
        self._fingerprinted: tuple[Space | None, int] = None, 0
        self._entropy = 0
        self._method = ""
        self.reset()

    def reset(self) -> None:
        """Drop the sampler. The next one learns the history anew."""
        self._sampler: Sampler | None = None
        self._queue: Cells = np.empty((0, len(self.history.space)), dtype=np.int64)
        self._queue_genes: Floats | None = None
        self._first = self._next = self._end = self._staged = self._enqueued = 0
        # The genes of trials that have started and whose results the sampler has not seen.
        self._gene_numbers: Indices = np.empty(0, dtype=np.int64)
        self._genes: Floats = np.empty((0, 0))

    def excuse_finished(self) -> None:
        """Record that the objective has been broken so far, so that no sampler learns from those trials."""
        self.history.notes.append({"kind": "broken", "trials": self.history.finished})
        self.reset()

    def diverge(self) -> None:
        """Leave the seeded sequence, which another process on the same study is following too."""
        if not self._entropy:
            self._entropy, self.saved = np.random.SeedSequence().generate_state(1, np.uint64).item(), None
            self.reset()

    def start_one(self) -> int:
        """Start one trial and return its number."""
        history = self.history
        if history.dequeued < len(history.enqueued):
            return int(self._start_enqueued(1)[0])
        if self._next >= self._staged or self._next != history.count:
            self._fill(1)
            self._staged = history.stage(self._queue[self._next - self._first :])
        number = history.start_staged()
        self._next = number + 1
        return number

    def start_many(self, count: int) -> Indices:
        """Start `count` trials, or as many as are left, and return their numbers."""
        history = self.history
        first = history.count
        self._start_enqueued(count)
        while (wanted := first + count - history.count) > 0:
            try:
                self._fill(wanted)
            except ExhaustedError:
                if history.count == first:
                    raise
                break
            history.start(self._queue[self._next - self._first :][:wanted])
            self._next = history.count
        return np.arange(first, history.count, dtype=np.int64)

    def batch_size(self) -> int:
        """Return how many trials the sampler would like to see evaluated together."""
        sampler = self._started()
        return self._end - self._next or sampler.batch_size

    @property
    def is_finite(self) -> bool:
        """Whether the search runs out of settings by itself."""
        is_discrete = bool(np.isfinite(self.history.space.levels).all()) or self._candidates is not None
        return self._prototype.is_finite or (is_discrete and not self._repeats)

    @contextmanager
    def following(self, plan: Budget) -> Iterator[None]:
        """Tell the sampler, for the length of a call, how the study is being run."""
        vars(self.plan).update(vars(plan))
        if plan.vectorized and plan.trials:
            self.history.reserve(plan.trials)
        try:
            yield
        finally:
            vars(self.plan).update(vars(Budget()))

    def checkpoint(self) -> State | None:
        """Return the arrays from which a later process proposes just what this one will."""
        if self._sampler is None or self._entropy:
            return None
        self._settle()
        header = {
            "fingerprint": self._fingerprint(),
            "rng": self._sampler.rng.bit_generator.state,
            "position": self._sampler.problem.position,
            "excused": self._sampler.problem.excused,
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

    def _search_seed(self) -> int:
        """Return the seed that was given, or else the study's, which opening a store may replace."""
        return self.history.seed if self._seed is None else self._seed

    def _fingerprint(self) -> int:
        """Return a number that differs between searches whose checkpoints do not fit each other."""
        if self._fingerprinted[0] is not (space := self.history.space):
            search = (
                __version__,
                self._prototype,
                space,
                self._goal.arguments(),
                self._search_seed(),
                self._repeats,
                self._table,
            )
            self._fingerprinted = space, zlib.crc32(ascii(search).encode())
        return self._fingerprinted[1]

    def _start_enqueued(self, count: int) -> Indices:
        history = self.history
        rows = history.enqueued[history.dequeued : history.dequeued + count]
        numbers = history.start(np.array(rows, dtype=np.int64).reshape(-1, len(history.space)))
        history.dequeued += len(rows)
        return numbers

    def _fill(self, count: int) -> None:
        """Make the queue ready to start the next trial."""
        sampler = self._started()
        if self._next != self.history.count or self._enqueued != len(self.history.enqueued):
            self._skip_others(sampler.problem)
        if self._next < self._end:
            return
        self._settle()
        self.version += 1
        try:
            self._show_results(sampler)
            cells, genes = sampler.propose(count)
            cells, is_kept = sampler.problem.untried.claim(np.ascontiguousarray(cells), sampler.rng)
        except BaseException:
            # Cut short, as by Ctrl-C, a sampler may be in any state.
            self.reset()
            raise
        if genes is not None and not (len(genes) == len(cells) and is_kept.all()):
            genes = np.where(is_kept[:, None], genes[: len(cells)], np.nan)
        self._enqueue(cells, genes)
        self._note_method(sampler)
        if not len(cells):
            raise ExhaustedError(self._why_exhausted())

    def _started(self) -> Sampler:
        if self._sampler is None:
            history, known = self.history, self._prototype.known
            problem = Problem(history, self._goal, self.plan, known, self._candidates, self._repeats)
            saved, self.saved = self.saved, None
            header = {} if saved is None else json.loads(saved["header"].tobytes())
            rng = np.random.default_rng([self._search_seed(), history.count, self._entropy])
            made_for = header.get("fingerprint"), header.get("excused")
            if saved is not None and made_for == (self._fingerprint(), problem.excused):
                self._resume(problem, rng, saved, header["first"], header["position"])
                rng.bit_generator.state = header["rng"]
            else:
                problem.untried.add(history.cells[: history.count])
                self._sampler = self._prototype.started(problem, rng)
                self._enqueue(self._queue, None)
        assert self._sampler is not None
        return self._sampler

    def _resume(
        self, problem: Problem, rng: "np.random.Generator", saved: State, first: int, position: int
    ) -> None:
        history = self.history
        self._queue, self._queue_genes = saved["queue"], saved.get("queue_genes")
        self._gene_numbers, self._genes = saved["gene_numbers"], saved["genes"]
        since = history.cells[first : history.count][: len(self._queue)]
        taken = int(np.append((since == self._queue[: len(since)]).all(axis=1), False).argmin())
        self._first, self._next, self._end = first, first + taken, first + len(self._queue)
        problem.position = position
        problem.untried.add(history.cells[: history.count])
        problem.untried.add(self._queue)
        self._sampler = self._prototype.started(problem, rng, part("sampler", saved))

    def _skip_others(self, problem: Problem) -> None:
        """Take note of trials and hand-picked starts that did not come from the queue."""
        history = self.history
        self._settle()
        others = np.concatenate(
            [history.cells[self._next : history.count], *history.enqueued[self._enqueued :]]
        )
        self._enqueued = len(history.enqueued)
        problem.untried.add(others)
        is_left = np.ones(len(self._queue), dtype=bool)
        if not self._repeats and len(self._queue):
            seen = Seen(len(history.space))
            seen.insert_all(others)
            is_left = seen.find_new(self._queue)
        self._enqueue(self._queue[is_left], None if self._queue_genes is None else self._queue_genes[is_left])
        self.version += 1

    def _enqueue(self, cells: Cells, genes: Floats | None) -> None:
        self._queue, self._queue_genes = cells, genes
        self._first = self._next = self._staged = self.history.count
        self._end = self._first + len(cells)

    def _settle(self) -> None:
        """Drop the queue's rows that have started, and keep their genes."""
        taken = self._next - self._first
        if self._queue_genes is not None and taken:
            genes, numbers = self._queue_genes[:taken], np.arange(self._first, self._next)
            if len(self._genes) and self._genes.shape[1] == genes.shape[1]:
                genes, numbers = np.concatenate([self._genes, genes]), np.append(self._gene_numbers, numbers)
            self._genes, self._gene_numbers, self._queue_genes = genes, numbers, self._queue_genes[taken:]
        self._queue, self._first = self._queue[taken:], self._next

    def _show_results(self, sampler: Sampler) -> None:
        numbers = sampler.problem.advance()
        if sampler.observes and len(numbers) and len(results := sampler.problem.results_of(numbers)):
            sampler.observe(replace(results, genes=self._take_genes(results.numbers)))

    def _take_genes(self, numbers: Indices) -> Floats | None:
        held, genes = self._gene_numbers, self._genes
        if not len(held):
            return None
        if np.array_equal(held, numbers):
            self._gene_numbers, self._genes = held[:0], genes[:0]
            return genes
        rows = np.searchsorted(held, numbers).clip(max=len(held) - 1)
        is_found = held[rows] == numbers
        self._gene_numbers, self._genes = (
            np.delete(held, rows[is_found]),
            np.delete(genes, rows[is_found], axis=0),
        )
        return np.where(is_found[:, None], genes[rows], np.nan) if is_found.any() else None

    def _note_method(self, sampler: Sampler) -> None:
        """Record the sampler's account of itself whenever that changes, for readers that build none."""
        if (method := sampler.describe()) != self._method:
            self._method = method
            if method != self.history.noted_sampler():
                self.history.notes.append(
                    {"kind": "sampler", "sampler": method, "trials": self.history.count}
                )

    def _why_exhausted(self) -> str:
        source = "candidate" if self._candidates is not None else f"setting that {self._prototype!r} offers"
        limits = [str(limit) for limit in self._goal.limits if limit.metric in (self._prototype.known or ())]
        within = f" with {' and '.join(limits)}" if limits else ""
        return f"every {source}{within} has been tried; allow_repeats=True tries settings again"
