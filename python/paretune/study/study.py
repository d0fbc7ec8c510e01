"""The study that users create and drive."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from paretune.arguments import flag, positive_number, real_number, whole_number
from paretune.errors import ExhaustedError, NoResultError, StorageError
from paretune.execution.devices import Gpus
from paretune.execution.evaluate import Objective, describe_error
from paretune.execution.factory import pool_for
from paretune.history import COMPLETE, RUNNING, Batch, Goal, History, Trial
from paretune.history.budget import Budget
from paretune.history.goal import Limits, Names, metric_name
from paretune.history.history import MAX_CELLS
from paretune.presets import Preset
from paretune.samplers import Auto, Sampler
from paretune.scheduling import Scheduler
from paretune.scheduling.finalists import Finalists
from paretune.space import Column, Setting, Space
from paretune.space.rules import Rule
from paretune.stoppers import Stopper
from paretune.study.additions import EnqueuedTrials, Imports
from paretune.study.diagnostics import require_objective
from paretune.study.earlier import LearnFrom, SourceReader, trust_by_source, trust_lines
from paretune.study.edits import EditableStudy, TrialOrNumber
from paretune.study.expected import expected_front
from paretune.study.final import final_notes, score_final
from paretune.study.imports import candidate_cells, read_trials
from paretune.study.knowledge import PriorKnowledge, checked_params
from paretune.study.loops import evaluation_loop
from paretune.study.manager import TrialManager, load_manager
from paretune.study.progress import is_watched, progress_bar
from paretune.study.run import Run
from paretune.study.starts import StartRequest

if TYPE_CHECKING:
    from paretune.storage import Storage

Callback = Callable[["Study", Any], object]


class Study(EditableStudy):
    """A search of `space` for the best trade-offs between objectives.

    Args:
        space: Each setting's name, and its `Float`, `Int`, `Ordinal`, `Choice` or `Weight`; or a preset.
        minimize: The objectives to minimise: a metric's name, or a list of names.
        maximize: The objectives to maximise, likewise.
        at_most: Upper limits on metrics, by name. The front, `best` and the hypervolume respect them.
        at_least: Lower limits, likewise.
        sampler: The search method; `Auto` by default.
        stopper: A rule that stops hopeless trials early.
        keep_stopped: Lets stopped trials onto the front, for models that are of use at any step.
        step: The metric that holds each report's step. By default, reports are counted.
        resumable: Promises that a trial can go on from its directory, after `trial.start_step`. Trials may
            then be paused, and their objective called again.
        cost: The metric that holds a trial's cost so far. By default the cost is its seconds.
        storage: A SQLite file or a PostgreSQL URL. A study that is there already is resumed.
        name: Tells the studies of one store apart.
        seed: Makes the search repeatable.
        allow_repeats: Lets the same settings be tried again, for noisy objectives.
        candidates: A table of settings. Samplers then choose only among its rows.
        require: Rules that every proposal meets: text such as "width % heads == 0", or functions of the
            params. Text is stored with the study, and holds until other rules are given.
        baseline: The settings to beat. They run first, and the summary says what was gained over them.
        learn_from: Earlier studies, stores or tables. They guide the search as far as its own results bear
            them out, and are never its trials. The study keeps what it needs of them.
    """

    #: Its name in the store; None for a study in memory that was given none.
    name: str | None
    #: Tells it from every other study, also from one that takes its place in a store.
    identity: str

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
        keep_stopped: bool = False,
        step: str | None = None,
        resumable: bool = False,
        cost: str | None = None,
        storage: "Storage | None" = None,
        name: str | None = None,
        seed: int | None = None,
        allow_repeats: bool = False,
        candidates: Any = None,
        require: Rule | Iterable[Rule] | None = None,
        baseline: Mapping[str, Any] | None = None,
        learn_from: LearnFrom = None,
    ) -> None:
        checked = Space(space)
        goal = Goal(minimize, maximize, at_most, at_least, cost, flag(keep_stopped, "keep_stopped"))
        step = metric_name(step, "step")
        seed = None if seed is None else whole_number(seed, "seed", 0)
        sampler = Auto() if sampler is None else sampler
        scheduler_for = partial(
            Scheduler,
            sampler=sampler,
            stopper=stopper,
            resumable=flag(resumable, "resumable"),
            seed=seed,
            candidates=None if candidates is None else candidate_cells(checked, candidates),
            repeats=flag(allow_repeats, "allow_repeats"),
        )
        # Built first in memory, it refuses bad arguments before anything is stored.
        study_seed = int.from_bytes(os.urandom(4)) if seed is None else seed
        scheduler = scheduler_for(History(checked, goal, study_seed))
        preset = space if isinstance(space, Preset) else None
        reader = SourceReader(checked, goal, storage, name)
        knowledge = PriorKnowledge(checked, preset, reader, require, baseline, learn_from)
        goal.measured = [name for name in goal.objectives if name not in (sampler.known or ())]
        journal = None
        if storage is not None:
            from paretune.storage.opening import open_journal

            journal, history, name, checkpoint = open_journal(
                storage, name, checked, goal, study_seed, sampler.moves_ranges
            )
            scheduler = scheduler_for(history)
            scheduler.proposals.saved = checkpoint
        self._assemble(TrialManager(scheduler, journal, step), name)
        knowledge.complete(self._history)
        scheduler.proposals.region = knowledge.region
        if not knowledge.is_empty:
            with self._editing():
                knowledge.record(self._history, self._enqueued)

    @classmethod
    def load(cls, storage: "Storage", name: str | None = None) -> "Study":
        """Open a stored study to read or correct it, also while it runs.

        Args:
            storage: A SQLite file or a PostgreSQL URL.
            name: The study's name. It is needed if the store holds several.
        """
        manager, name = load_manager(storage, name)
        study = cls.__new__(cls)
        study._assemble(manager, name)  # noqa: SLF001
        return study

    def _assemble(self, manager: TrialManager, name: str | None) -> None:
        super().__init__(manager)
        self.name = name
        self.identity = os.urandom(8).hex() if manager.store is None else manager.store.folder.identity
        self._scheduler = manager.scheduler
        self._enqueued = EnqueuedTrials(manager.history, manager.scheduler.proposals.repeats)
        self._imports = Imports(manager.history)
        self._unlimited = StartRequest(Budget())
        self._run: Run | None = None

    @property
    def exhausted(self) -> bool:
        """Whether the last `optimize` ended because nothing was left to try."""
        return self._run is not None and self._run.exhaustion is not None

    def optimize(
        self,
        objective: Objective,
        *,
        trials: int | None = None,
        budget: float | None = None,
        workers: int | None = None,
        gpus: Gpus | None = None,
        executor: Any = None,
        timeout: float | None = None,
        trial_timeout: float | None = None,
        vectorized: bool = False,
        once: bool = False,
        callbacks: Callback | Iterable[Callback] = (),
        progress: bool | None = None,
    ) -> None:
        """Evaluate trials until the study has `trials` of them in all, or has spent `budget`.

        Args:
            objective: Takes a trial and returns a dict of metrics, or yields one after each epoch. With one
                objective, a bare number will do. A trial that raises or gives NaN fails alone.
            trials: The study's total, so that running a script again resumes it.
            budget: The study's total cost, in seconds of trials or in the metric named by `cost`. No trial
                starts or resumes once it is spent, counting the running trials at the usual cost.
            workers: How many trials run at once, each in a process of its own. By default they run one by
                one in this process; with `gpus`, one on each; with `executor`, as many as it holds.
            gpus: Devices to deal out to the workers through `CUDA_VISIBLE_DEVICES`, as in [0, 1].
            executor: Runs the trials instead: a `concurrent.futures.Executor`, a Dask client, or Slurm.
            timeout: Seconds after which no further trial starts.
            trial_timeout: Seconds after which a trial is killed and fails. It then runs in a worker.
            vectorized: Hands the objective a batch whose `params` are columns, and takes columns back.
            once: Runs a single trial until it ends or pauses, as each task of an array job should.
            callbacks: Called as `callback(study, trial)` after each trial or batch; True ends the search.
            progress: Shows a bar. By default it does so on a terminal and in a notebook.
        """
        require_objective(objective)
        total = None if trials is None else whole_number(trials, "trials", 0)
        timeout = None if timeout is None else positive_number(timeout, "timeout")
        cost = None if budget is None else real_number(budget, "budget", 0)
        listeners = [partial(self._call_back, callback) for callback in _listed_callbacks(callbacks)]
        manager, scheduler = self._manager, self._scheduler
        stopper = scheduler.stopping and scheduler.stopping.stopper
        if flag(vectorized, "vectorized") and stopper is not None:
            raise ValueError("a stopper needs reports from single trials; drop it or vectorized=True")
        has_limit = flag(once, "once") or (total, cost, timeout) != (None, None, None)
        if not (has_limit or listeners or scheduler.proposals.is_finite):
            raise ValueError(
                "give trials=, budget=, timeout= or a callback; otherwise the search would never end"
            )
        pool = pool_for(objective, self.goal, stopper, manager.step, workers, gpus, executor, trial_timeout)
        limits = Budget(total, cost, pool.size if pool else 1, vectorized)
        is_shown = is_watched() if progress is None else flag(progress, "progress")
        with progress_bar(self._history, limits) if is_shown else nullcontext() as on_progress:
            self._run = run = Run(manager, limits, timeout, listeners, on_progress, once=once)
            run.drive(evaluation_loop(run, objective, pool))

    def rerun_finalists(self, objective: Objective, *, trials: int = 20, **options: Any) -> None:
        """Run the best trials again with fresh seeds, the close calls most often, to take the luck out.

        Afterwards `best`, `front`, the summary and the report use the reruns' means, with intervals.

        Args:
            objective: The one that was given to `optimize`.
            trials: The study's total of reruns. Fewer are made if the objective turns out to have no noise.
            **options: As for `optimize`, such as `workers` and `timeout`.
        """
        if self.goal.keep_stopped:
            raise ValueError(
                "a rerun trains to the end, so it cannot confirm a stopped trial; drop keep_stopped"
            )
        finalists = Finalists(self._history, whole_number(trials, "trials", 0))
        scheduler = self._scheduler
        search = self._run
        with self.reading():
            if not len(self._history.numbers_in(COMPLETE)):
                raise NoResultError("no trial is complete yet; call optimize before rerun_finalists")
            total = self._history.counted + finalists.left
            self._history.unstage()
            scheduler.finalists = finalists
        try:
            self.optimize(objective, trials=total, **options)
        finally:
            scheduler.finalists = None
            # `exhausted` speaks of the search, and not of the reruns.
            self._run = search

    def plan(self, *, trials: int | None = None, budget: float | None = None, workers: int = 1) -> None:
        """Tell the sampler and the stopper how your loop of `ask` and `tell` will run.

        Only `ask_within_plan` keeps to these limits; `ask` goes on past them.

        Args:
            trials: The study's total number of trials.
            budget: The study's total cost, as for `optimize`.
            workers: How many trials will run at once.
        """
        self._scheduler.budget = Budget(
            None if trials is None else whole_number(trials, "trials", 0),
            None if budget is None else real_number(budget, "budget", 0),
            whole_number(workers, "workers", 1),
        )

    def stop(self) -> None:
        """Let `optimize` start no further trial. Call it from the objective, a callback or another thread."""
        if self._run is not None:
            self._run.is_stopped = True

    def ask(self) -> Trial:
        """Start or resume a trial for your own loop. Raises `ExhaustedError` when nothing is left to try."""
        manager = self._manager
        number = manager.start_one(self._unlimited)
        if number is None:
            raise StorageError(
                "other processes have gone on with the study; ask again once `optimize` has returned"
            )
        return Trial(manager, number)

    def ask_within_plan(self) -> Trial | None:
        """Like `ask`, but None once `plan`'s trials or budget are used up, or nothing is left to try.

        When no trial runs any more either, the paused ones end as stopped.
        """
        manager, limits = self._manager, self._scheduler.budget
        try:
            number = manager.start_one(StartRequest(limits))
        except ExhaustedError:
            number = None
            limits = Budget(trials=0)
        if number is None:
            manager.stop_paused(limits)
        return None if number is None else Trial(manager, number)

    def tell(self, trial: TrialOrNumber, metrics: Any = None) -> None:
        """End a trial's run with its metrics, or with the exception that it raised.

        Args:
            trial: A trial from `ask`, or its number.
            metrics: A dict, a bare number if there is one objective, or an exception. The metrics complete
                the trial's last report, for which None stands. NaN in an objective or a limit fails it.
        """
        manager = self._manager
        number = trial.number if type(trial) is Trial and trial.owner is manager else self._number_of(trial)
        if isinstance(metrics, BaseException):
            state = manager.fail_one(number, describe_error(metrics))
        else:
            state = manager.finish_one(number, metrics)
        if state is None:
            manager.refuse_second_result(number)

    def ask_batch(self, n: int | None = None) -> Batch:
        """Start several trials at once, whose settings come as columns.

        Args:
            n: How many; by default as many as suit the sampler. It is fewer if no more are left to try.
        """
        count = None if n is None else whole_number(n, "n", 1, MAX_CELLS // len(self._history.space))
        if not self._scheduler.budget.vectorized:
            self._scheduler.budget = replace(self._scheduler.budget, vectorized=True)
        return Batch(self._history, self._manager.start_many(count, StartRequest(Budget())))

    def tell_batch(self, batch: Batch, metrics: Any) -> None:
        """End a batch's trials.

        Args:
            batch: What `ask_batch` returned.
            metrics: A dict or data frame with a column per metric. A row with NaN fails its trial.
        """
        if not isinstance(batch, Batch) or batch.history is not self._history:
            raise TypeError(f"batch must come from this study's ask_batch, not {batch!r:.80}")
        if len(ended := batch.numbers[self._history.states[batch.numbers] != RUNNING]):
            self._manager.refuse_second_result(ended.item(0))
        self._manager.finish_many(batch.numbers, metrics)

    def enqueue(self, params: Mapping[str, Any]) -> None:
        """Try these settings next, unless they have been tried.

        If they were enqueued before and their trial raised an error, it is retried.

        Args:
            params: Values by the settings' names. Those left out take the middle of their range.
        """
        if (region := self._scheduler.proposals.region) is not None:
            checked_params(self._history.space, region, params)
        with self._editing():
            self._enqueued.enqueue(params)

    def add_trials(self, table: Any) -> int:
        """Add results from elsewhere, and return how many were new.

        The rows count towards `trials`. Those that the study already holds are skipped.

        Args:
            table: A file, a data frame, a dict of columns or a list of row dicts, with a column per setting
                and metric.
        """
        trials = read_trials(table, self._history.space, self.goal)
        with self._editing():
            return self._imports.add(trials)

    @property
    def trust(self) -> dict[str, float]:
        """For each source of `learn_from`, from -1 to 1, how well it is thought to predict this study."""
        with self.reading(), np.errstate(all="ignore"):
            return trust_by_source(self._history)

    def summary(self) -> str:
        """Return a few lines on the trials, the front, the picks and the trust in each source."""
        with self.reading(), np.errstate(all="ignore"):
            return "\n".join([super().summary(), *trust_lines(self._history)])

    def expected_front(self) -> dict[str, Column]:
        """Return the front of noisy objectives by a Gaussian process's means, which luck does not reach.

        It is a table like `table(front)`, with a column `expected_<metric>` for each objective and limit.
        """
        with self.reading():
            return expected_front(self._history, self.goal)

    def report(self, path: str | os.PathLike[str] | None = None, *, title: str | None = None) -> Path:
        """Write one HTML page, which works offline, and return its path. It needs the `plot` extra.

        Args:
            path: The file to write. By default report.html, which is replaced only if it is a report.
            title: The page's heading. By default, the file's name.
        """
        from paretune.report import write

        return write(self, path, title=title)

    def evaluate_final(
        self, fn: Callable[[Trial], Any], trial: Trial | int | None = None, *, override: bool = False
    ) -> dict[str, Any]:
        """Score the chosen trial on held-out data, and return the metrics.

        The score is stored in `notes` beside the cost of the search, and no sampler sees it. A second use
        would tune on the test set, so it is refused.

        Args:
            fn: Takes the trial, and returns a number or a dict of metrics.
            trial: A complete trial, or its number. By default, `best()`.
            override: Allows a second use, which is then recorded as such.
        """
        if not callable(fn):
            raise TypeError(f"fn must be a function that scores a trial, not {fn!r:.80}")
        chosen = self.best() if trial is None else Trial(self._manager, self._number_of(trial))
        return score_final(self._manager, fn, chosen, override=flag(override, "override"))

    @property
    def final_score(self) -> dict[str, Any] | None:
        """What `evaluate_final` first gave, in this run or an earlier one; None if it has not been used."""
        return next((dict(note["metrics"]) for note in final_notes(self.notes)), None)

    def close(self) -> None:
        """Commit what is unsaved, and give up the connection to the store. Any later use opens it again."""
        self._manager.journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _repr_html_(self) -> str:
        from paretune.report.source import report_data
        from paretune.report.texts import notebook_summary

        return notebook_summary(report_data(self))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a study cannot be pickled or copied; to keep it, give it storage='tune.db'")

    def __repr__(self) -> str:
        return f"Study({self.objectives}, {self._history.count:,} trials)"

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
