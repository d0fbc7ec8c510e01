"""A study's trials and front, as runs in MLflow."""

import logging
import math
import re
from hashlib import sha256
from typing import Any, NamedTuple

from paretune.extras import needs_extra
from paretune.history import Batch, Cursor, Trial
from paretune.study import Study

with needs_extra("mlflow", "the callback for MLflow"):
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param, Run, RunTag
    from mlflow.exceptions import MlflowException

# A run takes MLflow thousands of times as long as a trial takes a vectorised objective.
MAX_BATCHED_RUNS = 1000
# MLflow's own limits.
MAX_NAME_LENGTH = 250
MAX_TAG_LENGTH = 5000
STATUS = {
    "complete": "FINISHED",
    "stopped": "KILLED",
    "discarded": "KILLED",
    "failed": "FAILED",
    "paused": "SCHEDULED",
}
STUDY, TRIAL, STATE, FRONT, LOGGED = (
    f"paretune.{name}" for name in ("study", "trial", "state", "front", "logged")
)

logger = logging.getLogger("paretune")


class MLflowCallback:
    """Logs a study to MLflow: `optimize(..., callbacks=MLflowCallback("my experiment"))`.

    The study is a run that holds the front, with a child run for each trial. Each call logs whatever MLflow
    lacks, so `MLflowCallback()(study)` logs a study that has ended, or that you drive with `ask` and `tell`.

    Args:
        experiment: The experiment's name. It is created if need be.
        tracking_uri: By default, the one that MLflow is set to use.
    """

    def __init__(self, experiment: str = "paretune", *, tracking_uri: str | None = None) -> None:
        self._client = client = MlflowClient(tracking_uri)
        if client.get_experiment_by_name(experiment) is None:
            try:
                client.create_experiment(experiment)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
        found = client.get_experiment_by_name(experiment)
        if found is None or found.lifecycle_stage != "active":
            raise ValueError(f"the MLflow experiment {experiment!r} is deleted; restore it, or name another")
        self._experiment_id = found.experiment_id
        self._runs: _StudyRuns | None = None

    def __call__(self, study: Study, finished: Trial | Batch | None = None) -> None:
        if self._runs is None or self._runs.study is not study:
            self._runs = _StudyRuns(self._client, self._experiment_id, study)
        try:
            self._runs.update(MAX_BATCHED_RUNS if isinstance(finished, Batch) else None)
        except (MlflowException, OSError) as error:
            if finished is None:
                raise
            logger.warning("MLflow lacks the latest trials, and gets them after the next one: %s", error)


class _Point(NamedTuple):
    name: str
    value: float
    step: int


class _StudyRuns:
    """Brings one study's runs up to date. Tags say what a run holds, so any process can go on with it."""

    def __init__(self, client: MlflowClient, experiment_id: str, study: Study) -> None:
        self.study = study
        self._client = client
        self._experiment_id = experiment_id
        self._identity = study.identity
        self._cursor = Cursor(study.columns)
        self._parent = ""
        self._runs: dict[int, Run] = {}
        self._front: set[int] | None = None
        self._has_warned = False

    def update(self, max_runs: int | None) -> None:
        """Log what has changed. After an error, the cursor gives everything again."""
        with self._cursor as changes:
            if changes.is_reset:
                self._parent = self._run_of("none", self.study.name or "study").info.run_id
                runs = [run for run in self._search() if run.data.tags[TRIAL] != "none"]
                self._runs = {int(run.data.tags[TRIAL]): run for run in runs}
                self._front = None
            numbers = changes.with_outcome()
            if max_runs is not None and (numbers >= max_runs).any():
                numbers = numbers[numbers < max_runs]
                if not self._has_warned:
                    self._has_warned = True
                    logger.warning("MLflow gets the front, but no runs after batched trial %d", max_runs - 1)
            trials = self.study.trials
            for number in sorted({*numbers.tolist(), *(self._runs if changes.is_reset else ())}):
                if number < len(trials):
                    self._log_trial(trials[number])
            self._log_front()
            self._client.set_terminated(self._parent)

    def _log_trial(self, trial: Trial) -> None:
        client, columns = self._client, self.study.columns
        with self.study.reading():
            state = trial.state
            error = trial.error
            points = _points_of(trial)
            started = columns.started.item(trial.number)
            seconds = trial.duration
        run = self._runs.get(trial.number)
        params = {_key(name): _text(value) for name, value in trial.params.items()}
        tags = {STATE: state, LOGGED: _summary(params, points)}
        if state == "running" or (run is not None and tags.items() <= run.data.tags.items()):
            return
        # A trial that was imported has no times.
        start_time = int(1000 * started) if started > 0 else None
        run = self._run_of(str(trial.number), f"trial {trial.number}", start_time)
        count = int(run.data.tags.get(LOGGED, "0").partition(":")[0])
        if LOGGED in run.data.tags and run.data.tags[LOGGED] != _summary(params, points[:count]):
            # MLflow cannot take a value back, as a retry or a correction needs.
            client.delete_run(run.info.run_id)
            run = self._run_of(str(trial.number), f"trial {trial.number}", start_time)
            count = 0
        run_id, first_time = run.info.run_id, run.info.start_time
        # The same point always gets the same time, so a database ignores it if it comes again after a kill.
        metrics = [
            Metric(point.name, point.value, first_time + position, point.step)
            for position, point in enumerate(points[count:], count)
        ]
        client.log_batch(run_id, metrics, [Param(*pair) for pair in params.items()], synchronous=True)
        client.set_terminated(
            run_id, STATUS[state], first_time + int(1000 * seconds) if seconds > 0 else None
        )
        if error is not None:
            tags["paretune.error"] = error[:MAX_TAG_LENGTH]
        client.log_batch(run_id, tags=[RunTag(*pair) for pair in tags.items()], synchronous=True)
        self._runs[trial.number] = client.get_run(run_id)
        if self._front is not None and trial.number in self._front:
            self._front = None

    def _log_front(self) -> None:
        front = self.study.front
        numbers = set(front.numbers.tolist())
        if numbers == self._front:
            return
        # The tags are read anew, since another process may have set them.
        tagged = {int(run.data.tags[TRIAL]) for run in self._search(f"tags.`{FRONT}` = 'true'")}
        for number in (numbers ^ tagged) & self._runs.keys():
            is_on_front = "true" if number in numbers else "false"
            self._client.set_tag(self._runs[number].info.run_id, FRONT, is_on_front, synchronous=True)
        table = self.study.table(front)
        columns = [[_cell(value) for value in column.tolist()] for column in table.values()]
        content = {"columns": list(table), "data": list(zip(*columns, strict=True))}
        self._client.log_dict(self._parent, content, "front.json")
        self._front = numbers

    def _run_of(self, trial: str, name: str, start_time: int | None = None) -> Run:
        """Find or create a run. Of two that processes create at once, both keep the same one."""
        condition = f"tags.`{TRIAL}` = '{trial}'"
        if not (runs := self._search(condition)):
            tags = {STUDY: self._identity, TRIAL: trial}
            if trial != "none":
                tags |= {"mlflow.parentRunId": self._parent, FRONT: "false"}
            created = self._client.create_run(self._experiment_id, start_time, tags, name)
            runs = self._search(condition) or [created]
        kept, *others = sorted(runs, key=lambda run: run.info.run_id)
        for other in others:
            self._client.delete_run(other.info.run_id)
        return kept

    def _search(self, *conditions: str) -> list[Run]:
        text = " and ".join([f"tags.`{STUDY}` = '{self._identity}'", *conditions])
        page = self._client.search_runs([self._experiment_id], text)
        runs = list(page)
        while page.token:
            page = self._client.search_runs([self._experiment_id], text, page_token=page.token)
            runs += page
        return runs


def _points_of(trial: Trial) -> list[_Point]:
    """Return a trial's curve, and then what its result adds to the last row."""
    steps, curve = trial.steps, trial.curve
    if not all(isinstance(step, int) for step in steps):
        # MLflow's steps are whole numbers.
        curve = [row | {"paretune.step": float(step)} for row, step in zip(curve, steps, strict=True)]
        steps = list(range(1, len(curve) + 1))
    rows = list(zip(steps, curve, strict=True))
    if trial.state != "paused":
        step, last = rows[-1] if rows else (0, {})
        # As text, NaN equals NaN.
        added = {name: value for name, value in trial.metrics.items() if repr(value) != repr(last.get(name))}
        rows.append((step, added))
    return [
        _Point(_key(name), value, int(step))
        for step, row in rows
        for name, value in sorted(row.items())
        if type(value) is float
    ]


def _summary(params: dict[str, str], points: list[_Point]) -> str:
    """Return the number of points and a digest, by which to tell whether a run holds just these."""
    return f"{len(points)}:{_digest((sorted(params.items()), points))}"


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]


def _key(name: str) -> str:
    """Return a name with the characters that MLflow refuses replaced. It must also be a plain path."""
    parts = re.sub(r"[^\w./ -]", "_", name).split("/")
    return "/".join(re.sub(r"^$|^\.|[. ]$", "_", part) for part in parts)[:MAX_NAME_LENGTH]


def _text(value: Any) -> str:
    """Return a setting as text that is the same in each process, and so has no address in it."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))


def _cell(value: Any) -> Any:
    """Return a value as strict JSON has it."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if isinstance(value, int | float | None) else _text(value)
