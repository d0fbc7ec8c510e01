import tempfile

import pytest

from tests.integrations.frameworks.studies import regression

transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")
import torch  # noqa: E402

from paretune.integrations.transformers import TrialCallback  # noqa: E402

METRIC = "eval_loss"
TRAINING, VALIDATION = ([torch.tensor(part).float() for part in regression(32, seed)] for seed in (0, 1))


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(4, 1)

    def forward(self, features, labels):
        return {"loss": ((self.layer(features)[:, 0] - labels) ** 2).mean()}


class OnEpoch(transformers.TrainerCallback):
    def __init__(self, on_step):
        self.on_step = on_step

    def on_epoch_begin(self, *_, **__):
        self.on_step()


def rows(data):
    return [{"features": features, "labels": labels} for features, labels in zip(*data, strict=True)]


def fit(trial, resumes=True, options=None, callbacks=(), eval_dataset=None, **arguments):
    callback = TrialCallback(trial, **options or {})
    defaults = {"eval_strategy": "epoch", "num_train_epochs": 4, "learning_rate": 0.05}
    with tempfile.TemporaryDirectory() as elsewhere:
        defaults |= {"output_dir": elsewhere, "use_cpu": True, "disable_tqdm": True, "report_to": "none"}
        trainer = transformers.Trainer(
            Model(),
            transformers.TrainingArguments(**defaults | arguments),
            train_dataset=rows(TRAINING),
            eval_dataset=eval_dataset or rows(VALIDATION),
            callbacks=[callback, *callbacks],
        )
        trainer.train(resume_from_checkpoint=callback.checkpoint if resumes else None)
    return trainer


def loss_of(trainer):
    return trainer.model(*VALIDATION)["loss"].item()


def train(trial, steps=4, on_step=lambda: None, resumes=True, **options):
    """Return the loss of the model that training gives."""
    return loss_of(fit(trial, resumes, options, [OnEpoch(on_step)], num_train_epochs=steps))
