"""The callback for the Hugging Face `Trainer`."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paretune.errors import ParetuneError
from paretune.extras import needs_extra
from paretune.history import DetachedTrial, Trial
from paretune.integrations.reporter import Reporter, require_one_process

with needs_extra("transformers", "the callback for the Hugging Face Trainer"):
    from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments


class TrialCallback(TrainerCallback):
    """Reports each evaluation during `Trainer.train`, and stops it when told to.

    In a resumable study, also pass `resume_from_checkpoint=callback.checkpoint` to `train`.

    Args:
        trial: The trial that the objective was given.
        names: Maps the study's metrics to the Trainer's, where they differ, as in {"score": "eval_f1"}.
        extra: Metrics that are known before training, which each report then has.
    """

    def __init__(
        self,
        trial: Trial | DetachedTrial,
        *,
        names: Mapping[str, str] | None = None,
        extra: Mapping[str, float] | None = None,
    ) -> None:
        self._reporter = Reporter(trial, names, extra, _find)
        self._is_training = False
        #: The metrics of an evaluation that is not yet recorded. With several data sets, they come in parts.
        self._evaluated: dict[str, Any] = {}
        #: Whether the next checkpoint is saved only for the trial's sake.
        self._is_extra_save = False
        #: Whether to evaluate and to save at the end of this epoch, instead of after its last step.
        self._postponed = (False, False)
        self._own_arguments: tuple[Any, Any] = (None, None)

    @property
    def checkpoint(self) -> str | None:
        """The checkpoint to go on from; None at a trial's first run."""
        return self._reporter.path_to_resume()

    def on_init_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        if self._reporter.trial.resumable:
            # Otherwise early stopping would regain its patience at each pause.
            args.restore_callback_states_from_checkpoint = True

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        reporter = self._reporter
        _check_arguments(args, reporter.trial.resumable)
        reporter.start(
            lambda saved: saved.state["global_step"] == state.global_step,
            "resume_from_checkpoint=callback.checkpoint",
        )
        if not self._is_training:
            self._own_arguments = args.output_dir, args.save_total_limit
        if reporter.trial.resumable:
            _save_in(reporter.trial.directory, args, is_anew=state.global_step == 0)
        self._is_training = True
        self._stop_if_over(control)

    def on_step_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._report(args, state, control)

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._stop_if_over(control)
        if self._reporter.trial.resumable and (control.should_training_stop or (state.epoch or 0) % 1 == 0):
            # Saving here and again at the epoch's end would overwrite the checkpoint to resume from.
            self._postponed = control.should_evaluate, control.should_save
            control.should_evaluate = control.should_save = False

    def on_epoch_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        control.should_evaluate |= self._postponed[0]
        control.should_save |= self._postponed[1]
        self._postponed = (False, False)
        self._stop_if_over(control)

    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        saved = self._reporter.saved
        # With `eval_on_start`, the first evaluation is of a model that this run has not trained.
        if not self._is_training or state.global_step == (saved.state["global_step"] if saved else 0):
            return
        self._evaluated |= _evaluation_metrics(given["metrics"])
        if self._reporter.trial.resumable:
            if self._evaluated and not control.should_save:
                control.should_save = self._is_extra_save = True
        elif "eval_runtime" in self._evaluated:
            # That key marks a single data set. With several, the next hook shows that all are done.
            self._report(args, state, control)

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        reporter = self._reporter
        if reporter.trial.resumable and self._is_training:
            is_evaluated = self._record(args, state)
            reporter.save(
                Path(str(args.output_dir), f"checkpoint-{state.global_step}"),
                is_final=is_evaluated and control.should_training_stop,
                is_temporary=self._is_extra_save and _best_step(state) != state.global_step,
                global_step=state.global_step,
            )
            self._is_extra_save = False
        self._report(args, state, control)

    def on_train_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._report(args, state, control)
        self._is_training = False
        args.output_dir, args.save_total_limit = self._own_arguments
        self._reporter.require_a_report("let it run for as long as eval_steps and eval_delay ask")
        if args.load_best_model_at_end and (best := _best_step(state)) is not None:
            logs = [_evaluation_metrics(log) for log in state.log_history if log["step"] == best]
            self._reporter.report_kept_model({name: value for log in logs for name, value in log.items()})

    def _record(self, args: TrainingArguments, state: TrainerState) -> bool:
        evaluated = self._evaluated
        self._evaluated = {}
        # An `eval_steps` below 1 is a share of the run, whose number of steps depends on the batch size.
        by_steps = args.eval_strategy == "steps" and (args.eval_steps or 0) >= 1
        step = state.global_step if by_steps else state.epoch or 0
        return bool(evaluated) and self._reporter.record(step, evaluated)

    def _report(self, args: TrainingArguments, state: TrainerState, control: TrainerControl) -> None:
        self._record(args, state)
        self._reporter.report()
        control.should_training_stop |= self._reporter.is_halted

    def _stop_if_over(self, control: TrainerControl) -> None:
        if self._reporter.is_over:
            control.should_training_stop = True
            control.should_evaluate = control.should_save = False


def _find(metrics: Mapping[str, Any], name: str) -> Any:
    """As in `metric_for_best_model`, the prefix may be left out."""
    return metrics.get(name, metrics.get(f"eval_{name}"))


def _evaluation_metrics(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metrics.items() if name.startswith("eval_")}


def _best_step(state: TrainerState) -> int | None:
    path = state.best_model_checkpoint
    return None if path is None else int(path.rpartition("-")[2])


def _check_arguments(args: TrainingArguments, resumable: bool) -> None:
    require_one_process(args.world_size)
    if args.eval_strategy == "no":
        raise ParetuneError("the TrialCallback has nothing to report; set eval_strategy='epoch' or 'steps'")
    if getattr(args, "enable_jit_checkpoint", False):
        raise ParetuneError(
            "with enable_jit_checkpoint, a run that SIGTERM cuts short would pass as complete; "
            "drop it, since the study handles that signal"
        )
    if resumable and (args.save_only_model or args.save_strategy == "best"):
        raise ParetuneError(
            "a resumable trial needs a whole checkpoint at each evaluation; "
            "drop save_only_model and save_strategy='best'"
        )


def _save_in(directory: Path, args: TrainingArguments, *, is_anew: bool) -> None:
    """Have the Trainer save in the trial's directory, and keep a checkpoint until the next is recorded."""
    if not Path(str(args.output_dir)).resolve().is_relative_to(directory.resolve()):
        args.output_dir = str(directory)
    if args.save_total_limit:
        args.save_total_limit = max(args.save_total_limit, 3 if args.metric_for_best_model else 2)
    if is_anew:
        # The Trainer would take those of an earlier run for later ones, and delete its own instead.
        for stale in Path(str(args.output_dir)).glob("checkpoint-[0-9]*/"):
            shutil.rmtree(stale)
