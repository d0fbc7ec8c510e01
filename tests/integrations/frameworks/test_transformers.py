"""What is particular to the Hugging Face Trainer."""

import itertools

import pytest
from pytest import approx

from paretune.errors import ParetuneError
from paretune.integrations.checkpoints import Checkpoint
from tests.integrations.frameworks.studies import Cut, run, study_of, values
from tests.integrations.frameworks.with_transformers import (
    METRIC,
    TRAINING,
    VALIDATION,
    fit,
    loss_of,
    rows,
    transformers,
)

OVERSHOOTING = {"learning_rate": 0.3, "lr_scheduler_type": "constant", "num_train_epochs": 6}
KEEP_BEST = OVERSHOOTING | {"load_best_model_at_end": True, "save_strategy": "epoch", "save_total_limit": 1}


@pytest.mark.parametrize(
    ("arguments", "steps"),
    [
        ({"eval_strategy": "steps", "eval_steps": 3, "num_train_epochs": 2}, [3, 6, 8]),
        ({"eval_strategy": "steps", "eval_steps": 2, "save_strategy": "epoch", "max_steps": 6}, [2, 4, 6]),
        ({"eval_strategy": "steps", "eval_steps": 0.25, "num_train_epochs": 2}, [0.5, 1, 1.5, 2]),
        ({"save_steps": 1, "save_total_limit": 1, "eval_on_start": True}, [1, 2, 3, 4]),
        ({"save_strategy": "no", "max_steps": 10}, [1, 2, 2.5]),
    ],
)
def test_the_steps_follow_evaluation_also_across_pauses(arguments, steps):
    whole, paused = (run(lambda trial: fit(trial, **arguments), "loss", pause) for pause in ((), steps))
    assert (whole.state, whole.steps) == (paused.state, paused.steps) == ("complete", steps)
    assert values(paused, "loss") == approx(values(whole, "loss"))


@pytest.mark.parametrize("pause", [(), range(20)], ids=["whole", "always paused"])
@pytest.mark.parametrize("patience", [2, 9])
def test_the_best_model_that_is_loaded_at_the_end_is_the_result(patience, pause):
    curve, losses = values(run(lambda trial: fit(trial, **OVERSHOOTING), METRIC), METRIC), []
    best = curve.index(min(curve))

    def objective(trial):
        callbacks = [transformers.EarlyStoppingCallback(patience)]
        losses.append(loss_of(fit(trial, callbacks=callbacks, **KEEP_BEST)))

    trial = run(objective, METRIC, pause)
    assert best < 3
    assert (trial.state, trial.steps[-1]) == ("complete", min(best + 1 + patience, 6))
    assert trial.metrics[METRIC] == approx(curve[best]) == approx(losses[-1])


def test_a_limit_of_one_checkpoint_never_deletes_the_one_to_resume_from(monkeypatch):
    calls, write = itertools.count(1), Checkpoint.write

    def cut(self, directory):
        if next(calls) == 5:
            raise Cut
        write(self, directory)

    monkeypatch.setattr(Checkpoint, "write", cut)
    study = study_of(METRIC, resumable=True)
    with pytest.raises(Cut):
        study.optimize(lambda trial: fit(trial, **KEEP_BEST), trials=1)
    study.optimize(lambda trial: {METRIC: loss_of(fit(trial, **KEEP_BEST))}, trials=1)
    assert (study.trials[0].state, len(study.trials[0].steps)) == ("complete", 6)


def test_the_checkpoints_that_the_user_asks_for_are_kept():
    def objective(trial):
        fit(
            trial,
            output_dir=trial.directory / "own",
            save_strategy="epoch",
            eval_strategy="steps",
            eval_steps=2,
        )

    names = {path.name for path in (run(objective, METRIC, pause=[6]).directory / "own").iterdir()}
    assert names == {f"checkpoint-{step}" for step in (4, 8, 12, 16)}


def test_evaluating_after_training_reports_nothing():
    trial = run(lambda trial: fit(trial).evaluate(rows([VALIDATION[0], VALIDATION[1] + 100])), METRIC)
    assert trial.steps == [1, 2, 3, 4]
    assert trial.metrics[METRIC] < 100


@pytest.mark.parametrize("pause", [(), [1]])
def test_several_data_sets_make_one_report(pause):
    sets, names = {"a": rows(TRAINING), "b": rows(VALIDATION)}, ["eval_a_loss", "eval_b_loss"]
    trial = run(lambda trial: fit(trial, eval_dataset=sets), names, pause, stop=[3])
    assert (trial.state, trial.steps) == ("stopped", [1, 2, 3])
    assert values(trial, "eval_b_loss") == approx(values(run(fit, METRIC), METRIC)[:3])
    assert all(list(row) == names for row in trial.curve)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"eval_strategy": "no"}, "set eval_strategy"),
        ({"save_only_model": True}, "drop save_only_model"),
        ({"save_strategy": "best", "metric_for_best_model": "loss"}, "a whole checkpoint"),
        ({"enable_jit_checkpoint": True}, "would pass as complete"),
    ],
)
def test_arguments_that_cannot_work_are_refused(arguments, message, monkeypatch):
    # The Trainer leaves its handler of SIGTERM behind.
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(ParetuneError, match=message):
        fit(study_of(METRIC, resumable=True).ask(), **arguments)
