import pytest

from tests.integrations.frameworks.studies import regression

lightning = pytest.importorskip("lightning")
import torch  # noqa: E402

from paretune.integrations.lightning import TrialCallback  # noqa: E402

METRIC = "val_loss"
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
TRAINING, VALIDATION = ([torch.tensor(part).float() for part in regression(32, seed)] for seed in (0, 1))


class Model(lightning.LightningModule):
    def __init__(self, on_step=lambda: None, lr=0.05):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(4, 1)
        self.on_step, self.lr = on_step, lr

    def loss(self, features, targets):
        return ((self.layer(features)[:, 0] - targets) ** 2).mean()

    def training_step(self, batch):
        return self.loss(*batch)

    def validation_step(self, batch):
        self.log("val_loss", self.loss(*batch))

    def on_train_epoch_start(self):
        self.on_step()

    def on_train_epoch_end(self):
        self.log("epochs_done", self.current_epoch + 1.0)

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), lr=self.lr)
        return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)]


def loader(data):
    return torch.utils.data.DataLoader(torch.utils.data.TensorDataset(*data), batch_size=8)


def fit(trial, model, resumes=True, options=None, callbacks=(), validates=True, **arguments):
    callback = TrialCallback(trial, **options or {})
    arguments = QUIET | {"enable_checkpointing": False, "max_epochs": 4} | arguments
    trainer = lightning.Trainer(callbacks=[callback, *callbacks], **arguments)
    validation = loader(VALIDATION) if validates else None
    trainer.fit(model, loader(TRAINING), validation, ckpt_path=callback.checkpoint if resumes else None)
    return trainer


def train(trial, steps=4, on_step=lambda: None, resumes=True, **options):
    """Return the loss of the model that training gives."""
    model = Model(on_step)
    fit(trial, model, resumes, options, max_epochs=steps)
    return model.loss(*VALIDATION).item()
