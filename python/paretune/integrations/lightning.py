"""The callback for Lightning."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

from paretune.execution.sigterm import EXIT_STATUS
from paretune.extras import needs_extra
from paretune.history import DetachedTrial, Trial
from paretune.integrations import checkpoints
from paretune.integrations.reporter import Reporter, require_one_process

with needs_extra("lightning", "the callback for Lightning"):
    import torch
    from lightning.pytorch import Callback, LightningModule, Trainer
    from lightning.pytorch.callbacks import Checkpoint
    from lightning.pytorch.utilities.exceptions import SIGTERMException


class TrialCallback(Callback):
    """Reports the logged metrics after each validation of `Trainer.fit`, and stops it when told to.

    In a resumable study, also pass `ckpt_path=callback.checkpoint` to `fit`.

    Args:
        trial: The trial that the objective was given.
        names: Maps the study's metrics to the logged ones, where they differ, as in {"loss": "val_loss"}.
        extra: Metrics that are known before training, which each report then has.
    """

    def __init__(
        self,
        trial: Trial | DetachedTrial,
        *,
        names: Mapping[str, str] | None = None,
        extra: Mapping[str, float] | None = None,
    ) -> None:
        self._reporter = Reporter(trial, names, extra, dict.get)
        self._monitor = _Monitor(self._report)

    @property
    def checkpoint(self) -> str | None:
        """The checkpoint to go on from; None at a trial's first run."""
        return self._reporter.path_to_resume()

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit":
            require_one_process(trainer.world_size)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        def is_resumed(saved: checkpoints.Checkpoint) -> bool:
            own = self._reporter.trial.directory / saved.name
            return trainer.ckpt_path is not None and Path(trainer.ckpt_path).resolve() == own.resolve()

        self._reporter.start(is_resumed, "ckpt_path=callback.checkpoint")
        trainer.callbacks.append(self._monitor)
        self._stop_if_over(trainer)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._remove_monitor(trainer)
        self._reporter.require_a_report("let it run for as long as val_check_interval asks")
        if (saved := self._reporter.saved) is not None:
            # A run that had nothing left to train has logged nothing.
            for name, value in saved.state["logged"].items():
                trainer.callback_metrics.setdefault(name, torch.tensor(value))

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self._remove_monitor(trainer)
        if isinstance(exception, SIGTERMException):
            # Lightning exits with 0, by which a scheduler would take the search for finished.
            exception.code = EXIT_STATUS

    def _report(self, trainer: Trainer, step: float) -> None:
        reporter = self._reporter
        logged = {
            name: value.item() for name, value in trainer.callback_metrics.items() if value.numel() == 1
        }
        if reporter.record(step, logged):
            if reporter.trial.resumable:
                path = reporter.trial.directory / f"checkpoint-{step:.12g}.ckpt"
                trainer.save_checkpoint(path, weights_only=False)
                reporter.save(path, is_final=_has_stopped(trainer), logged=logged)
            reporter.report()
        if reporter.is_halted:
            self._stop_if_over(trainer)

    def _stop_if_over(self, trainer: Trainer) -> None:
        if self._reporter.is_over:
            trainer.should_stop = True
            # Otherwise Lightning would train on until it has reached these.
            trainer.fit_loop.min_epochs = 0
            trainer.fit_loop.epoch_loop.min_steps = None

    def _remove_monitor(self, trainer: Trainer) -> None:
        if self._monitor in trainer.callbacks:
            trainer.callbacks.remove(self._monitor)


class _Monitor(Checkpoint):
    """Calls back when an evaluation is over, with its step.

    Lightning calls this kind of callback after the module's hooks and `EarlyStopping`, so it sees all that
    they log and decide. It joins only for a fit: a `Trainer` that is given one drops its own checkpoints.
    """

    def __init__(self, on_evaluated: Callable[[Trainer, float], None]) -> None:
        self._on_evaluated = on_evaluated
        #: The step of a validation at the end of an epoch, whose training metrics are still to come.
        self._pending_step: float | None = None

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        if trainer.is_last_batch:
            self._pending_step = _step_of(trainer)
        else:
            self._on_evaluated(trainer, _step_of(trainer))

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        step = self._pending_step if trainer.enable_validation else _step_of(trainer)
        self._pending_step = None
        if step is not None:
            self._on_evaluated(trainer, step)


def _step_of(trainer: Trainer) -> float:
    """Return the epochs done; or the optimizer's steps, where validation does not follow the epochs."""
    if not isinstance(trainer.val_check_interval, float) or trainer.check_val_every_n_epoch is None:
        return int(trainer.global_step)
    batches = trainer.fit_loop.epoch_loop.batch_idx + 1
    is_whole = trainer.is_last_batch or math.isinf(trainer.num_training_batches)
    return float(trainer.current_epoch + (1 if is_whole else batches / trainer.num_training_batches))


def _has_stopped(trainer: Trainer) -> bool:
    """Tell whether another callback has ended training, which a checkpoint does not record."""
    epochs = trainer.current_epoch + trainer.is_last_batch
    is_long_enough = epochs >= (trainer.min_epochs or 0) and trainer.global_step >= (trainer.min_steps or 0)
    return bool(trainer.should_stop and is_long_enough)
