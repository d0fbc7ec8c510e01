import enum
import json

import numpy as np
import pytest

import paretune as pt
from paretune import report
from paretune.benchmarks import LookupTable
from paretune.cli import main
from paretune.tables import has_result, read_table

SPACE = {"x": pt.Int(0, 9)}


def best_by_every_reader(path, capsys):
    study = pt.Study(SPACE, minimize="loss")
    study.add_trials(path)
    results = report.from_table(path, minimize="loss")
    lookup = LookupTable(path, minimize="loss", settings=["x"])
    main(["best", str(path), "--minimize", "loss", "--format", "json"])
    return {
        study.best().metrics["loss"],
        results.metrics["loss"][results.pick],
        np.nanmin(lookup.rows["loss"]),
        json.loads(capsys.readouterr().out)[0]["loss"],
    }


@pytest.mark.parametrize(
    ("column", "finished", "other"),
    [
        ("state", "COMPLETE", "PRUNED"),
        ("state", "TrialState.COMPLETE", "TrialState.PRUNED"),
        ("state", "complete", "paused"),
        ("state", "complete", "discarded"),
        ("State", "finished", "something new"),
        ("Status", "FINISHED", "FAILED"),
        ("Status", "FINISHED", "ERROR"),
        ("status", "ok", "timeout"),
        ("status", "done", "cancelled"),
        ("status", "done", ""),
        ("status", "Finished.", "Failed!"),
        ("status", "Completed", "completed with errors"),
        ("status", "Completed", "TERMINATED"),
        ("status", "TERMINATED", "ERROR"),
        ("trial_status", "COMPLETED", "EARLY_STOPPED"),
    ],
)
def test_only_a_finished_row_wins(tmp_path, capsys, column, finished, other):
    path = tmp_path / "runs.csv"
    path.write_text(f"x,loss,{column}\n1,0.4,{finished}\n2,0.1,{other}\n3,0.3,{finished}\n")
    assert best_by_every_reader(path, capsys) == {0.3}


def test_a_column_without_any_word_for_a_state_is_data(tmp_path, capsys):
    path = tmp_path / "runs.csv"
    path.write_text("x,loss,state\n1,0.4,Ohio\n2,0.1,Utah\n")
    assert best_by_every_reader(path, capsys) == {0.1}


def test_an_import_keeps_the_rows_that_have_ended():
    words = ["COMPLETE", "PRUNED", "RUNNING", "paused", "discarded", "timeout", "FAIL"]
    study = pt.Study(SPACE, minimize="loss")
    assert study.add_trials({"params_x": [0, 1, 2, 3, 4, 5, None], "loss": [1.0] * 7, "state": words}) == 3
    assert [(trial.params["x"], trial.state, trial.error) for trial in study.trials] == [
        (0, "complete", None),
        (1, "stopped", None),
        (5, "failed", "its state is 'timeout'"),
    ]


def test_a_complete_row_needs_its_settings():
    with pytest.raises(ValueError, match="row 1 of the table has no value for the setting 'x'"):
        pt.Study(SPACE, minimize="loss").add_trials({"x": [None, None], "loss": [None, 1]})


def test_a_setting_or_an_extra_may_be_called_like_a_state():
    space = {"state": pt.Choice(["running", "done"])}
    study, copy = pt.Study(space, minimize="loss"), pt.Study(space, minimize="loss")
    study.add_trials({"state": ["running", "done"], "loss": [1, 2]})
    copy.add_trials(study.table() | {"status": ["error", "ok"]})
    assert [trial.state for trial in copy.trials] == ["complete"] * 2


def test_states_may_be_enums():
    states = list(enum.IntEnum("TrialState", ["COMPLETE", "PRUNED"]))
    assert has_result(read_table({"loss": [1, 0], "state": states}, "loss"), ["loss"]).tolist() == [
        True,
        False,
    ]


def test_a_lookup_on_a_grid_search_takes_only_its_parameters():
    pytest.importorskip("sklearn")
    from sklearn.datasets import load_iris
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    grid = [{"kernel": ["linear"], "C": [0.1, 1]}, {"kernel": ["poly"], "C": [0.1, 1], "degree": [2, 3]}]
    results = GridSearchCV(SVC(), grid, cv=2).fit(*load_iris(return_X_y=True)).cv_results_
    lookup = LookupTable(results, maximize="mean_test_score")
    assert (set(lookup.space), len(lookup)) == ({"param_C", "param_kernel", "param_degree"}, 6)
    assert lookup.space["param_degree"].when == {"param_kernel": ["poly"]}
    shown = report.from_table(results, maximize="mean_test_score").settings(np.arange(6))
    assert {variable.name for variable in shown} == set(lookup.space)


def test_a_count_of_parameters_marks_no_settings():
    runs = {"width": [1, 2, 3], "param_count": [5, 7, 7], "loss": [3, 2, 1]}
    assert list(LookupTable(runs, minimize="loss").space) == ["width", "param_count"]


def test_a_studys_marks_are_neither_settings_nor_metrics_when_its_table_is_read_again():
    def objective(trial):
        return trial.params["x"] + np.random.default_rng(trial.seed).normal(0, 0.1)

    space = {"x": pt.Float(0, 1)}
    study = pt.Study(space, minimize="loss", sampler=pt.samplers.Random(), baseline={"x": 0.5}, seed=0)
    study.optimize(objective, trials=14)
    study.rerun_finalists(objective, trials=2)
    table = study.table(times=True)
    assert {"baseline", "rerun_of", "reruns", "loss_low", "loss_high"} < table.keys()
    assert list(pt.report.importance_of(pt.report.from_table(table, minimize="loss"))["loss"]) == ["x"]
    other = pt.Study(space, minimize="loss")
    other.add_trials(table)
    assert list(other.trials[0].metrics) == ["loss"]
