"""One search: it trains what a method asks for, charges each step once, and notes the runs that finish."""

import heapq
import time
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from benches.quality.ours import DURATION_SPREAD
from benches.quality.task import Run
from benches.training.task import Mode, Params, Task, Training

# A method that only repeats itself, which costs nothing, is ended after so many jobs for each step of budget.
MAX_JOBS_PER_STEP = 3


class Job(NamedTuple):
    """A method's wish to train a model. The same key means the same model, which goes on from where it is."""

    key: Hashable
    params: Params
    #: Takes a step and its objectives, and returns whether to go on. It is not called past the last step.
    report: Callable[[int, list[float]], bool]
    first_report: int


@dataclass
class _Model:
    training: Training | None
    #: How long a step takes.
    duration: float
    step: int
    values: dict[int, list[float]]


class Search:
    def __init__(self, task: Task, mode: Mode, seed: int, workers: int = 1) -> None:
        self.task = task
        self.mode = mode
        self.workers = workers
        #: For the method. With one seed for all, the tasks of a family would share their first trials' luck.
        self.seed = zlib.crc32(f"{task.name} {seed}".encode())
        #: In steps, like `spent`.
        self.budget = mode.budget(task) * task.steps
        self.spent = 0
        #: The first step that a method which watches curves hears of.
        self.first_report = 1 if mode.by_steps else task.steps
        self._rng = np.random.default_rng(seed)
        self._models: dict[Hashable, _Model] = {}
        self._finished: list[list[float]] = []
        self._training_seconds = 0.0

    def train(self, key: Hashable, params: Params, step: int) -> list[float]:
        """Return a model's objectives at a step. Steps that were paid for before are free."""
        start = time.process_time()
        model = self._model(key, params)
        if step > model.step:
            self.spent += step - model.step
            model.step = step
            loss, size = model.training.advance(step)
            model.values[step] = [loss, size][: len(self.mode.objectives)]
            if step == self.task.steps:
                model.training = None
                self._finished.append([self.spent / self.task.steps, *model.values[step]])
        self._training_seconds += time.process_time() - start
        return model.values[min(known for known in model.values if known >= step)]

    def run(self, ask: Callable[[], Job | None]) -> None:
        """Keep the simulated workers busy until the budget is spent. Their models differ in speed."""
        events: list[tuple[float, int, int, Job]] = []
        order, now, jobs = count(), 0.0, 0

        def schedule(job: Job, step: int) -> None:
            model = self._model(job.key, job.params)
            heapq.heappush(events, (now + model.duration * max(step - model.step, 0), next(order), step, job))

        while self.spent < self.budget and jobs < MAX_JOBS_PER_STEP * self.budget:
            while len(events) < self.workers and (job := ask()) is not None:
                schedule(job, job.first_report)
                jobs += 1
            if not events:
                return
            now, _, step, job = heapq.heappop(events)
            if job.report(step, self.train(job.key, job.params, step)) and step < self.task.steps:
                schedule(job, step + 1)

    def record(self, method: Callable[["Search"], object]) -> Run:
        """Return a row for each run that finished: the cost until then, in whole runs, and its objectives."""
        start = time.process_time()
        method(self)
        rows = np.array(self._finished).reshape(-1, 1 + len(self.mode.objectives))
        return Run(rows, time.process_time() - start - self._training_seconds)

    def _model(self, key: Hashable, params: Params) -> _Model:
        if key not in self._models:
            training = self.task.start(params, int(self._rng.integers(2**31)))
            self._models[key] = _Model(training, self._rng.lognormal(sigma=DURATION_SPREAD), 0, {})
        return self._models[key]
