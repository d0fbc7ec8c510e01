"""What is particular to Lightning."""

import pytest
from pytest import approx

from paretune.errors import ParetuneError
from tests.integrations.frameworks.studies import run, study_of, values
from tests.integrations.frameworks.with_lightning import METRIC, VALIDATION, Model, fit, lightning, loader


@pytest.mark.parametrize(
    ("arguments", "steps"),
    [
        ({"check_val_every_n_epoch": 2, "max_epochs": 6}, [2, 4, 6]),
        ({"val_check_interval": 0.5, "max_epochs": 2}, [0.5, 1, 1.5, 2]),
        ({"val_check_interval": 2, "max_epochs": 2}, [2, 4, 6, 8]),
        ({"val_check_interval": 3, "check_val_every_n_epoch": None, "max_steps": 12}, [3, 6, 9, 12]),
        ({"limit_train_batches": 2}, [1, 2, 3, 4]),
    ],
)
def test_the_steps_follow_validation_also_across_pauses(arguments, steps):
    for pause in ((), steps):
        trainers = []
        trial = run(lambda t, kept=trainers: kept.append(fit(t, Model(), **arguments)), METRIC, pause)
        assert (trial.state, trial.steps) == ("complete", steps)
        assert trial.metrics[METRIC] == approx(trainers[-1].lightning_module.loss(*VALIDATION).item())
        assert trainers[-1].callback_metrics[METRIC].item() == trial.metrics[METRIC]


def test_metrics_logged_at_the_end_of_an_epoch_are_not_an_epoch_late():
    assert values(run(lambda t: fit(t, Model()), [METRIC, "epochs_done"]), "epochs_done") == [1, 2, 3, 4]
    trial = run(lambda trial: fit(trial, Model(), validates=False), "epochs_done", pause=[2])
    assert values(trial, "epochs_done") == trial.steps == [1, 2, 3, 4]


def test_validating_after_the_fit_reports_nothing():
    def objective(trial):
        trainer = fit(trial, model := Model())
        trainer.validate(model, loader([VALIDATION[0], VALIDATION[1] + 100]), verbose=False)

    trial = run(objective, METRIC)
    assert trial.steps == [1, 2, 3, 4]
    assert trial.metrics[METRIC] < 100


def test_the_study_overrules_min_epochs():
    trainers = []
    run(lambda trial: trainers.append(fit(trial, Model(), min_epochs=4, min_steps=16)), METRIC, stop=[2])
    assert trainers[0].global_step == 8


@pytest.mark.parametrize("pause", [(), range(20)], ids=["whole", "always paused"])
def test_early_stopping_keeps_its_patience_and_its_verdict(pause):
    def objective(trial):
        fit(
            trial,
            Model(),
            callbacks=[lightning.pytorch.callbacks.EarlyStopping(METRIC, 100, 3)],
            max_epochs=9,
        )

    trial = run(objective, METRIC, pause)
    assert (trial.state, trial.steps) == ("complete", [1, 2, 3, 4])


def test_the_trainer_keeps_its_own_checkpoints():
    def objective(trial):
        trainer = fit(trial, Model(), enable_checkpointing=True, default_root_dir=trial.directory)
        assert len(trainer.checkpoint_callbacks) == 1

    trial = run(objective, METRIC, pause=[2])
    assert [path.name for path in trial.directory.glob("checkpoints/*")] == ["epoch=3-step=16.ckpt"]


def test_distributed_training_is_refused(monkeypatch):
    monkeypatch.setattr(lightning.Trainer, "world_size", 2)
    with pytest.raises(ParetuneError, match="own process, not in 2"):
        fit(study_of(METRIC).ask(), Model())
