"""The controller under Lightning."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

lightning = pytest.importorskip("lightning.pytorch")

import torch  # noqa: E402
import torch.nn.functional as F  # noqa: E402
from lightning.pytorch.callbacks import LambdaCallback, LearningRateMonitor, ModelCheckpoint  # noqa: E402
from lightning.pytorch.plugins import MixedPrecision  # noqa: E402
from torch.utils.data import DataLoader, TensorDataset  # noqa: E402
from torchmetrics import SumMetric  # noqa: E402

from paretune.control import StepSizeController  # noqa: E402
from paretune.control.lightning import ControllerCallback  # noqa: E402
from tests.control.small_runs import batch, error_of, flat, losses_of, network  # noqa: E402

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:lightning")]


class Module(lightning.LightningModule):
    def __init__(self, *layers, fused=False):
        super().__init__()
        self.network = network(*layers)
        self.fused = fused
        self.examples = SumMetric()
        self.outputs = []

    def training_step(self, batch):
        x, y = batch
        loss = F.cross_entropy(self.network(x), y)
        self.examples.update(len(x))
        self.outputs.append(loss.detach())
        self.log("batches", 1.0, on_step=False, on_epoch=True, reduce_fx="sum")
        return {"loss": loss}

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), fused=self.fused)


def loader(size=32):
    torch.manual_seed(1)
    return DataLoader(TensorDataset(*batch(1280)), size)


def fit(module, folder, *callbacks, size=32, resume=None, **options):
    """Return the trainer, and each step's rate."""
    rates = {}

    def note(trainer, *_):
        rates[trainer.global_step] = trainer.optimizers[0].param_groups[0]["lr"]

    options = {"max_epochs": 3, "logger": False, "enable_progress_bar": False, "accelerator": "cpu"} | options
    callbacks = [*callbacks, LambdaCallback(on_train_batch_end=note)]
    trainer = lightning.Trainer(
        default_root_dir=folder, callbacks=callbacks, enable_model_summary=False, **options
    )
    trainer.fit(module, loader(size), ckpt_path=resume)
    return trainer, [rate for step, rate in rates.items() if step]


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("parts", [1, 4])
def test_accumulation_and_clipping_give_the_run_of_a_plain_loop(parts, fused, tmp_path):
    module = Module(fused=fused)
    options = {
        "accumulate_grad_batches": parts,
        "gradient_clip_val": 0.2,
        "size": 32 // parts,
        "max_epochs": 1,
    }
    trainer, rates = fit(module, tmp_path, ControllerCallback(scale=0.5), **options)

    twin = network()
    controller = StepSizeController(torch.optim.AdamW(twin.parameters()), 40, clip_norm=0.2, scale=0.5)
    expected = []
    for x, y in loader():
        controller.step(partial(losses_of, twin, x, y))
        expected.append(controller.rate)
    assert trainer.global_step == 40
    assert rates == pytest.approx(expected, rel=0.01)
    torch.testing.assert_close(flat(module), flat(twin), atol=0.01, rtol=0)


def test_measuring_leaves_no_trace_and_the_rate_is_logged(tmp_path):
    module = Module(torch.nn.BatchNorm1d(24))
    buffer = module.network[1].running_mean
    logger = lightning.loggers.CSVLogger(tmp_path)
    trainer, rates = fit(
        module,
        tmp_path,
        ControllerCallback(),
        LearningRateMonitor("step"),
        logger=logger,
        log_every_n_steps=1,
    )
    assert len(module.outputs) == module.network[1].num_batches_tracked == 120
    assert module.network[1].running_mean is buffer
    assert module.examples.compute() == 120 * 32
    assert trainer.callback_metrics["batches"] == 40
    logged = np.genfromtxt(Path(logger.log_dir, "metrics.csv"), delimiter=",", names=True)["lrAdamW"]
    assert logged[np.isfinite(logged)] == pytest.approx([0, *rates[:-1]])
    assert error_of(module.network) < 0.15


def test_a_resumed_run_is_the_unbroken_one(tmp_path):
    module, resumed = Module(), Module()
    _, rates = fit(module, tmp_path, ControllerCallback(), ModelCheckpoint(tmp_path, save_top_k=-1))
    _, later_rates = fit(
        resumed, tmp_path / "again", ControllerCallback(), resume=tmp_path / "epoch=0-step=40.ckpt"
    )
    assert later_rates == rates[40:]
    assert torch.equal(flat(resumed), flat(module))


@pytest.mark.parametrize("fused", [False, True])
def test_float16_gives_about_the_same_rates(fused, tmp_path):
    module = Module(fused=fused)
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**20, growth_interval=20)
    _, rates = fit(
        module, tmp_path, ControllerCallback(), plugins=[MixedPrecision("16-mixed", "cpu", scaler)]
    )
    _, expected = fit(Module(), tmp_path / "float32", ControllerCallback())
    assert scaler.get_scale() < 2**22
    assert np.abs(np.log(rates[20:]) - np.log(expected[20:])).mean() < 0.3
    assert error_of(module.network) < 0.15


class Manual(Module):
    def __init__(self, wrapped, automatic=False):
        super().__init__()
        self.automatic_optimization = automatic
        self.wrapped = wrapped

    def on_train_start(self):
        self.controller = StepSizeController(self.optimizers(use_pl_optimizer=self.wrapped), 120)

    def training_step(self, batch):
        self.controller.step(partial(losses_of, self.network, *batch))


@pytest.mark.parametrize("wrapped", [False, True])
def test_manual_optimisation_counts_its_steps_and_is_saved(wrapped, tmp_path):
    trainer, _ = fit(module := Manual(wrapped), tmp_path)
    assert trainer.global_step == 120
    assert Path(trainer.checkpoint_callback.best_model_path).is_file()
    assert error_of(module.network) < 0.15


class Scheduled(Module):
    def configure_optimizers(self):
        optimizer = super().configure_optimizers()
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1)]


@pytest.mark.parametrize(
    ("module", "callbacks", "cause"),
    [
        (Scheduled, [ControllerCallback], "no scheduler"),
        (partial(Manual, True), [ControllerCallback], "manual optimisation"),
        (partial(Manual, True, automatic=True), [], "ControllerCallback"),
    ],
)
def test_misuse_is_named(module, callbacks, cause, tmp_path):
    with pytest.raises((ValueError, RuntimeError), match=cause):
        fit(module(), tmp_path, *(callback() for callback in callbacks))
