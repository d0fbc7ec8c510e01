"""The study callback for MLflow, on a local SQLite store."""

import itertools
import json
import logging
import math

import pytest

import paretune as pt
from tests.integrations.frameworks.studies import At, Cut

mlflow = pytest.importorskip("mlflow")
pytest.importorskip("alembic")
from paretune.integrations import MLflowCallback  # noqa: E402

SPACE = {"x": pt.Float(0, 1)}


class Tracking:
    def __init__(self, uri, experiment, folder):
        self.uri = uri
        self.experiment = experiment
        self.folder = folder
        self.client = mlflow.MlflowClient(uri)
        self.id = self.client.create_experiment(experiment, folder.as_uri())

    def callback(self):
        return MLflowCallback(self.experiment, tracking_uri=self.uri)

    def runs(self, view=mlflow.entities.ViewType.ACTIVE_ONLY):
        """Return the studies' runs, and the trials' by number."""
        runs = self.client.search_runs([self.id], run_view_type=view)
        trials = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
        trials.sort(key=lambda run: int(run.data.tags["paretune.trial"]))
        return [run for run in runs if "mlflow.parentRunId" not in run.data.tags], trials

    def curve(self, run, name):
        history = self.client.get_metric_history(run.info.run_id, name)
        return [
            (metric.step, metric.value) for metric in sorted(history, key=lambda metric: metric.timestamp)
        ]

    def front(self):
        [parent], trials = self.runs()
        table = json.loads((self.folder / parent.info.run_id / "artifacts" / "front.json").read_text())
        tagged = [number for number, run in enumerate(trials) if run.data.tags["paretune.front"] == "true"]
        return sorted(row[table["columns"].index("number")] for row in table["data"]), tagged


@pytest.fixture(scope="module")
def uri(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('mlflow') / 'mlflow.db'}"


@pytest.fixture
def tracking(uri, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Tracking(uri, tmp_path.name, tmp_path / "artifacts")


def study_of(**arguments):
    return pt.Study(SPACE, **{"minimize": "loss", "sampler": pt.samplers.Random(), "seed": 0} | arguments)


def three_steps(trial):
    for step in range(trial.start_step + 1, 4):
        if not trial.report({"loss": trial.params["x"] + 1 / step}, step=step):
            return None
    return {"size": 5}


def test_each_trial_is_a_run_with_its_settings_state_and_curve(tracking):
    def objective(trial):
        if trial.number == 1:
            raise RuntimeError("out of memory")
        if trial.number == 2 and not trial.report({"loss": 0.0}, step=0.5):
            return None
        return three_steps(trial)

    study = study_of(stopper=At(stop=[0.5]))
    study.optimize(objective, trials=3, callbacks=tracking.callback())
    [parent], runs = tracking.runs()
    x = study.trials[0].params["x"]
    assert [run.data.tags["paretune.state"] for run in runs] == ["complete", "failed", "stopped"]
    assert [run.info.status for run in (parent, *runs)] == ["FINISHED", "FINISHED", "FAILED", "KILLED"]
    assert {run.data.tags["mlflow.parentRunId"] for run in runs} == {parent.info.run_id}
    assert (runs[0].data.params, runs[0].data.metrics) == ({"x": str(x)}, {"loss": x + 1 / 3, "size": 5})
    assert tracking.curve(runs[0], "loss") == [(step, x + 1 / step) for step in (1, 2, 3)]
    assert "out of memory" in runs[1].data.tags["paretune.error"]
    assert tracking.curve(runs[2], "paretune.step") == [(1, 0.5)]
    assert tracking.front() == ([0], [0])
    assert mlflow.active_run() is None


def test_the_value_that_mlflow_shows_is_the_result(tracking):
    study_of().optimize(
        lambda trial: three_steps(trial) | {"loss": -1}, trials=1, callbacks=tracking.callback()
    )
    assert tracking.runs()[1][0].data.metrics["loss"] == -1


def test_a_resumed_study_adds_only_what_is_missing_and_moves_the_front(tracking, tmp_path):
    def objective(trial):
        return {"loss": [5, 4, 6, 3, 1, 2][trial.number], "size": [1, 5, 6, 4, 3, 9][trial.number]}

    for total, callbacks in ((2, [tracking.callback()]), (4, []), (6, [tracking.callback()])):
        with study_of(minimize=["loss", "size"], storage=tmp_path / "tune.db") as study:
            study.optimize(objective, trials=total, callbacks=callbacks)
    tracking.callback()(pt.Study.load(tmp_path / "tune.db"))
    parents, runs = tracking.runs(mlflow.entities.ViewType.ALL)
    assert len(parents) == 1
    assert [tracking.curve(run, "loss") for run in runs] == [[(0, loss)] for loss in (5, 4, 6, 3, 1, 2)]
    assert tracking.front() == ([0, 4], [0, 4])


def test_studies_with_one_name_and_seed_are_kept_apart(tracking, tmp_path):
    callback = tracking.callback()
    for storage in (None, None, tmp_path / "a.db", tmp_path / "b.db"):
        study_of(storage=storage).optimize(three_steps, trials=1, callbacks=callback)
    assert [len(runs) for runs in tracking.runs()] == [4, 4]


def test_a_paused_trial_keeps_its_run(tracking):
    study = study_of(stopper=At(pause=[2]), resumable=True)
    study.tell(trial := study.ask(), three_steps(trial))
    tracking.callback()(study)
    [paused] = tracking.runs()[1]
    assert (paused.info.status, paused.data.tags["paretune.state"]) == ("SCHEDULED", "paused")
    assert tracking.front() == ([], [])
    study.optimize(three_steps, trials=1, callbacks=tracking.callback())
    [run] = tracking.runs(mlflow.entities.ViewType.ALL)[1]
    assert (run.info.run_id, run.info.status) == (paused.info.run_id, "FINISHED")
    assert [step for step, _ in tracking.curve(run, "loss")] == [1, 2, 3]


def test_retries_corrections_and_discards_show(tracking):
    study, callback, losses = study_of(), tracking.callback(), iter([1, math.nan, 3, 2])
    study.optimize(lambda trial: next(losses), trials=3, callbacks=callback)
    study.retry()
    study.optimize(lambda trial: next(losses), trials=3, callbacks=callback)
    study.discard(0)
    study.annotate(2, {"loss": 0.5})
    callback(study)
    runs = tracking.runs()[1]
    assert [run.data.tags["paretune.state"] for run in runs] == ["discarded", "complete", "complete"]
    assert [tracking.curve(run, "loss") for run in runs] == [[(0, 1)], [(0, 2)], [(0, 0.5)]]
    assert tracking.front() == ([2], [2])


@pytest.mark.parametrize("call", [1, 2, 3, 4])
def test_a_kill_while_logging_leaves_no_duplicate(tracking, call, monkeypatch):
    calls, log_batch, study = itertools.count(1), mlflow.MlflowClient.log_batch, study_of()

    def cut(*arguments, **keywords):
        if next(calls) == call:
            raise Cut
        return log_batch(*arguments, **keywords)

    monkeypatch.setattr(mlflow.MlflowClient, "log_batch", cut)
    with pytest.raises(Cut):
        study.optimize(three_steps, trials=3, callbacks=tracking.callback())
    study.optimize(three_steps, trials=3, callbacks=tracking.callback())
    assert [len(tracking.curve(run, "loss")) for run in tracking.runs()[1]] == [3, 3, 3]


def test_an_outage_does_not_end_the_search(tracking, monkeypatch, caplog):
    study, callback = study_of(), tracking.callback()

    def down(*_, **__):
        raise mlflow.MlflowException("the server is down")

    with monkeypatch.context() as patch, caplog.at_level(logging.WARNING, "paretune"):
        patch.setattr(mlflow.MlflowClient, "log_batch", down)
        study.optimize(three_steps, trials=2, callbacks=callback)
    assert "the server is down" in caplog.text
    study.optimize(three_steps, trials=3, callbacks=callback)
    assert [run.info.status for run in tracking.runs()[1]] == ["FINISHED"] * 3


def test_two_processes_that_create_a_run_at_once_keep_one(tracking, monkeypatch):
    create_run = mlflow.MlflowClient.create_run
    monkeypatch.setattr(
        mlflow.MlflowClient, "create_run", lambda *given: create_run(*given) and create_run(*given)
    )
    study_of().optimize(three_steps, trials=2, callbacks=tracking.callback())
    assert [len(runs) for runs in tracking.runs()] == [1, 2]


def test_batches_get_runs_up_to_a_limit_and_the_whole_front(tracking, monkeypatch):
    monkeypatch.setattr("paretune.integrations.mlflow.MAX_BATCHED_RUNS", 4)
    study = study_of(minimize=["loss", "size"])

    def objective(batch):
        return {"loss": batch.params["x"], "size": -batch.params["x"]}

    study.optimize(objective, trials=50, vectorized=True, callbacks=tracking.callback())
    assert tracking.front() == (list(range(50)), [0, 1, 2, 3])


def test_names_and_values_that_mlflow_refuses(tracking):
    space = {"../a b'": pt.Choice([None]), "act": pt.Choice([three_steps]), "x": pt.Float(0, 1)}
    study = pt.Study(space, maximize="ndcg@10", name=None, sampler=pt.samplers.Random())
    result = {"ndcg@10": 0.5, "val//é.": math.inf, "remark": "fine", "gap": math.nan}
    study.optimize(lambda trial: result, trials=1, callbacks=tracking.callback())
    [run] = tracking.runs()[1]
    assert run.data.metrics.keys() == {"ndcg_10", "val/_/é_", "gap"}
    assert (run.data.params["__/a b_"], run.data.params["act"]) == ("None", "<function three_steps>")
    assert tracking.front() == ([0], [0])
