"""The study that users create and drive."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from paretune.arguments import flag, positive_number, whole_number
from paretune.execution.choice import pool_for
from paretune.execution.evaluate import Objective, describe_error
from paretune.execution.shares import Gpus
from paretune.history import RUNNING, Batch, DetachedTrial, Goal, History, Trial
from paretune.history.columns import MAX_CELLS
from paretune.history.goal import Limits, Names
from paretune.history.metrics import read_metrics
from paretune.samplers import Auto, Random, Sampler
from paretune.samplers.base.problem import Budget
from paretune.samplers.base.proposer import Proposer
from paretune.space import Setting, Space
from paretune.stoppers import Stopper
from paretune.study.additions import Additions
from paretune.study.findings import Findings
from paretune.study.hints import require_objective
from paretune.study.imports import candidate_cells, read_trials
from paretune.study.ledger import Ledger
from paretune.study.loops import run_serially, run_vectorized
from paretune.study.progress import is_watched, progress_bar
from paretune.study.run import Run

if TYPE_CHECKING:
    from paretune.storage import Storage

Callback = Callable[["Study", Any], object]


class Study(Findings):
    """A search of `space` for the best trade-offs between objectives.

    Args:
        space: Each setting's name, and its `Float`, `Int`, `Ordinal` or `Choice`.
        minimize, maximize: The objectives: a metric's name, or a list of names.
        at_most, at_least: Limits on metrics, which the front, `best` and the hypervolume respect.
        sampler: The search method; `Auto` by default.
        stopper: A rule that stops hopeless trials early.
        storage: A SQLite file or a PostgreSQL URL. A study that is there already is resumed.
        name: Tells the studies of one store apart.
        seed: Makes the search repeatable.
        allow_repeats: Lets the same settings be tried again, for noisy objectives.
        candidates: A table of settings. Samplers then choose only among its rows.
    """

    def __init__(
        self,
        space: Mapping[str, Setting],
        *,
        minimize: Names = None,
        maximize: Names = None,
        at_most: Limits = None,
        at_least: Limits = None,
        sampler: Sampler | None = None,
        stopper: Stopper | None = None,
        storage: "Storage | None" = None,
        name: str | None = None,
        seed: int | None = None,
        allow_repeats: bool = False,
        candidates: Any = None,
    ) -> None:
        checked, goal = Space(space), Goal(minimize, maximize, at_most, at_least)
        repeats = flag(allow_repeats, "allow_repeats")
        seed = None if seed is None else whole_number(seed, "seed", 0)
        history = History(checked, int.from_bytes(os.urandom(4)) if seed is None else seed)
        sampler = Auto() if sampler is None else sampler
        rows = None if candidates is None else candidate_cells(checked, candidates)
        proposer = Proposer(history, goal, sampler, seed, rows, repeats)
        goal.measured = [name for name in goal.objectives if name not in (sampler.known or ())]
        ledger = Ledger(proposer, goal, sampler.known, stopper)
        if storage is not None:
            from paretune.storage import open_journal

            opened = open_journal(storage, name, history, goal, proposer, sampler.moves_ranges)
            ledger.store_in(opened)
            name = opened.name
        self._assemble(ledger, name, repeats)

    @classmethod
    def load(cls, storage: "Storage", name: str | None = None) -> "Study":
        """Open a stored study to read it, also while it runs. `name` is needed if the store holds several."""
        from paretune.storage import load_journal

        opened = load_journal(storage, name)
        proposer = Proposer(opened.history, opened.goal, Random(), None, None, repeats=False)
        ledger = Ledger(proposer, opened.goal, None, None)
        ledger.store_in(opened)
        study = cls.__new__(cls)
        study._assemble(ledger, opened.name, repeats=False)
        return study

    def _assemble(self, ledger: Ledger, name: str | None, repeats: bool) -> None:
        super().__init__(ledger, ledger.goal, ledger.reading)
        self._ledger, self.name = ledger, name
        self._additions = Additions(ledger.history, ledger.goal, repeats)
        self._run: Run | None = None
        #: Whether the last `optimize` ended because nothing was left to try.
        self.exhausted = False

    def optimize(
        self,
        objective: Objective,
        *,
        trials: int | None = None,
        workers: int | None = None,
        gpus: Gpus | None = None,
        executor: Any = None,
        timeout: float | None = None,
        trial_timeout: float | None = None,
        vectorized: bool = False,
        callbacks: Callback | Iterable[Callback] = (),
        progress: bool | None = None,
    ) -> None:
        """Evaluate trials until the study has `trials` of them in all.

        Args:
            objective: Takes a trial and returns a dict of metrics, or yields one after each epoch. With one
                objective, a bare number will do. A trial that raises or gives NaN fails alone.
            trials: The study's total, so that running a script again resumes it.
            workers: How many trials run at once, each in a process of its own. By default they run one by
                one in this process; with `gpus`, one on each; with `executor`, as many as it holds.
            gpus: Devices to deal out to the workers through `CUDA_VISIBLE_DEVICES`, as in [0, 1].
            executor: Runs the trials instead: a `concurrent.futures.Executor` or a Dask client.
            timeout: Seconds after which no further trial starts.
            trial_timeout: Seconds after which a trial is killed and fails. It then runs in a worker.
            vectorized: Hands the objective a batch whose `params` are columns, and takes columns back.
            callbacks: Called as `callback(study, trial)` after each trial or batch; True ends the search.
            progress: Shows a bar. By default it does so on a terminal and in a notebook.
        """
        require_objective(objective)
        total = None if trials is None else whole_number(trials, "trials", 0)
        timeout = None if timeout is None else positive_number(timeout, "timeout")
        listeners = [partial(self._call_back, callback) for callback in _listed_callbacks(callbacks)]
        if flag(vectorized, "vectorized") and self._ledger.stopper is not None:
            raise ValueError("a stopper needs reports from single trials; drop it or vectorized=True")
        if total is None and timeout is None and not listeners and not self._ledger.proposer.is_finite:
            raise ValueError("give trials=, timeout= or a callback; otherwise the search would never end")
        pool = pool_for(objective, self._goal, self._ledger.stopper, workers, gpus, executor, trial_timeout)
        with ExitStack() as stack:
            listening: list[Callable[[Any], None]] = [*listeners]
            if is_watched() if progress is None else flag(progress, "progress"):
                listening.append(stack.enter_context(progress_bar(self._history, self._goal, total)))
            self._run = run = Run(self._ledger, total, timeout, listening)
            plan = Budget(total, vectorized, pool.size if pool else 1)
            stack.enter_context(self._ledger.proposer.following(plan))
            if pool is not None:
                from paretune.study.parallel import run_in_parallel

                run.drive(partial(run_in_parallel, run, pool, vectorized))
            else:
                run.drive(partial(run_vectorized if vectorized else run_serially, run, objective))
            self.exhausted = run.exhaustion is not None

    def stop(self) -> None:
        """Let `optimize` start no further trial. Call it from the objective, a callback or another thread."""
        if self._run is not None:
            self._run.is_stopped = True

    def ask(self) -> Trial:
        """Start a trial for your own loop. Raises `ExhaustedError` when nothing is left to try."""
        ledger = self._ledger
        return Trial(ledger, ledger.start_one())  # type: ignore[arg-type]

    def tell(self, trial: Trial | DetachedTrial | int, metrics: Any = None) -> None:
        """End a trial with its metrics, or with the exception that it raised.

        Without `metrics`, its last report counts. NaN in an objective or a limit fails the trial.
        """
        ledger = self._ledger
        number = trial.number if type(trial) is Trial and trial._keeper is ledger else self._number_of(trial)
        if isinstance(metrics, BaseException):
            state = ledger.fail_one(number, describe_error(metrics))
        else:
            state = ledger.finish_one(number, metrics)
        if state is None:
            ledger.refuse_second_result(number)

    def ask_batch(self, n: int | None = None) -> Batch:
        """Start `n` trials, or as many as suit the sampler; fewer if no more are left to try."""
        count = None if n is None else whole_number(n, "n", 1, MAX_CELLS // len(self._history.space))
        self._ledger.proposer.plan.vectorized = True
        return Batch(self._history, self._ledger.start_many(count))

    def tell_batch(self, batch: Batch, metrics: Any) -> None:
        """End a batch's trials with a dict or data frame of columns. Rows with NaN fail."""
        if not isinstance(batch, Batch) or batch.history is not self._history:
            raise TypeError(f"batch must come from this study's ask_batch, not {batch!r:.80}")
        for number in batch.numbers[self._history.states[batch.numbers] != RUNNING][:1]:
            self._ledger.refuse_second_result(int(number))
        self._ledger.finish_many(batch.numbers, metrics)

    def enqueue(self, params: Mapping[str, Any]) -> None:
        """Try these settings next, unless they have been tried. Those left out take their middle value."""
        with self._ledger.guard:
            self._additions.enqueue(params)

    def add_trials(self, table: Any) -> int:
        """Add results from elsewhere, and return how many were new.

        `table` is a file, a data frame, a dict of columns or a list of row dicts, with a column per setting
        and metric. Its rows count towards `trials`; those that the study already holds are skipped.
        """
        trials = read_trials(table, self._history.space, self._goal)
        with self._ledger.guard:
            return self._additions.add_trials(trials)

    def evaluate_final(
        self, fn: Callable[[Trial], Any], trial: Trial | int | None = None, *, override: bool = False
    ) -> dict[str, Any]:
        """Score the chosen trial, by default `best()`, on held-out data, and return the metrics.

        The score is stored in `notes` beside the cost of the search, and no sampler sees it. A second use
        would tune on the test set, so it is refused unless `override` is set, and is then recorded as such.
        """
        if not callable(fn):
            raise TypeError(f"fn must be a function that scores a trial, not {fn!r:.80}")
        chosen = self.best() if trial is None else Trial(self._ledger, self._number_of(trial))
        if chosen.state != "complete":
            raise ValueError(f"trial {chosen.number} is {chosen.state}; choose a complete one")
        if (earlier := self._final_notes()) and not flag(override, "override"):
            raise ValueError(
                f"the test set was already used, on trial {earlier[0]['trial']}, which scored "
                f"{earlier[0]['metrics']}; read that as study.final_score, or pass override=True to use it "
                "again and record that"
            )
        result = fn(chosen)
        metrics = read_metrics(result if isinstance(result, Mapping) else {"score": result}, self._goal)
        with self._ledger.guard:
            history = self._history
            cost = {"trials": history.count, "seconds": float(np.nansum(history.durations[: history.count]))}
            use = len(self._final_notes()) + 1
            history.notes.append(
                {"kind": "final", "trial": chosen.number, "metrics": metrics, "use": use, **cost}
            )
        return dict(metrics)

    @property
    def final_score(self) -> dict[str, Any] | None:
        """What `evaluate_final` first gave, in this run or an earlier one; None if it has not been used."""
        return next((dict(note["metrics"]) for note in self._final_notes()), None)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a study cannot be pickled or copied; to keep it, give it storage='tune.db'")

    def __repr__(self) -> str:
        return f"Study({self.objectives}, {self._history.count:,} trials)"

    def _final_notes(self) -> list[dict[str, Any]]:
        return [note for note in self.notes if note["kind"] == "final"]

    def _number_of(self, trial: Trial | DetachedTrial | int) -> int:
        if isinstance(trial, Trial) and trial._keeper is not self._ledger:
            raise ValueError(
                f"trial {trial.number} belongs to another study; pass its number if that is meant"
            )
        number = trial.number if isinstance(trial, Trial | DetachedTrial) else whole_number(trial, "trial")
        self._ledger.require_started(number)
        return number

    def _call_back(self, callback: Callback, finished: Trial | Batch) -> None:
        verdict = callback(self, finished)
        if verdict is True or verdict is np.True_:
            self.stop()


def _listed_callbacks(callbacks: Callback | Iterable[Callback] | None) -> list[Callback]:
    listed = list(callbacks) if isinstance(callbacks, Iterable) else [] if callbacks is None else [callbacks]
    for callback in listed:
        if not callable(callback):
            raise TypeError(f"callbacks must be functions of (study, trial), not {callback!r}")
    return listed
