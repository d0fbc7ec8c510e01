"""The callback for XGBoost."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from paretune.extras import needs_extra
from paretune.history import DetachedTrial, Trial
from paretune.integrations.boosting import Scores, report_round, require_one_model
from paretune.integrations.reporter import Reporter

with needs_extra("xgboost", "the callback for XGBoost"):
    from xgboost import Booster
    from xgboost.callback import TrainingCallback

#: By data set and metric, a score for each round.
EvalsLog = Mapping[str, Mapping[str, Any]]


class TrialCallback(TrainingCallback):
    """Reports each round of `xgboost.train`, `cv` or an estimator's `fit`, and stops it when told to.

    In a resumable study it loads the trial's checkpoint by itself.

    Args:
        trial: The trial that the objective was given.
        names: Maps the study's metrics to XGBoost's, where they differ, as in {"loss": "valid-rmse"}.
        extra: Metrics that are known before training, which each report then has.
    """

    def __init__(
        self,
        trial: Trial | DetachedTrial,
        *,
        names: Mapping[str, str] | None = None,
        extra: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__()
        self._reporter = Reporter(trial, names, extra, Scores.find)
        self._log: EvalsLog = {}
        #: The rounds of a model that the user starts from.
        self._given_rounds = 0

    def before_training(self, model: Any) -> Any:
        reporter = self._reporter
        require_one_model(reporter, not isinstance(model, Booster))
        self._given_rounds = model.num_boosted_rounds()
        reporter.start(lambda saved: saved.state["given_rounds"] == self._given_rounds)
        if (saved := reporter.saved) is None:
            return model
        return _ResumedBooster(model, str(reporter.trial.directory / saved.name), saved.state["log"])

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        # A round is reported here, and not in `after_iteration`, which is skipped once early stopping fires.
        self._log = evals_log
        self._report_round(model, epoch, is_final=False)
        return self._reporter.is_over and epoch >= len(self._reporter.curve)

    def after_training(self, model: Any) -> Any:
        rounds = next((len(values) for metrics in self._log.values() for values in metrics.values()), 0)
        self._report_round(model, rounds, is_final=True)
        best = model.attr("best_iteration")
        if best is not None and 0 <= (index := int(best) - self._given_rounds) < rounds:
            self._reporter.report_kept_model(self._scores(index))
        return model.copy() if isinstance(model, _ResumedBooster) else model

    def _report_round(self, model: Any, rounds: int, *, is_final: bool) -> None:
        if rounds > len(self._reporter.curve):
            save = partial(self._save, model, is_final)
            report_round(self._reporter, self._scores(-1), save, is_final=is_final)

    def _scores(self, index: int) -> Scores:
        # In `cv`, a score is a mean and a standard deviation.
        return Scores(
            (data, metric, score[0] if isinstance(score := values[index], tuple) else score)
            for data, metrics in self._log.items()
            for metric, values in metrics.items()
        )

    def _save(self, model: Booster, is_final: bool) -> None:
        path = self._reporter.trial.directory / f"checkpoint-{len(self._reporter.curve)}.ubj"
        model.save_model(path)
        self._reporter.save(path, is_final=is_final, given_rounds=self._given_rounds, log=self._log)


class _ResumedBooster(Booster):
    """A saved model that answers its first rounds from its log, instead of training them again.

    XGBoost's loop always begins at round 0, and no callback knows its length. This way it ends on time, and
    early stopping and learning rate schedules see the whole run.
    """

    def __init__(self, untrained: Booster, path: str, log: EvalsLog) -> None:
        super().__init__(model_file=path)
        # A model file lacks the training parameters.
        self.load_config(untrained.save_config())
        columns = {
            f"{data}-{metric}": values for data, metrics in log.items() for metric, values in metrics.items()
        }
        rows = [zip(columns, row, strict=True) for row in zip(*columns.values(), strict=True)]
        #: The log's rounds that the loop has yet to pass, the next one last.
        self._unplayed = ["\t".join(f"{name}:{value}" for name, value in row) for row in reversed(rows)]

    def num_boosted_rounds(self) -> int:
        return int(super().num_boosted_rounds()) - len(self._unplayed)

    def update(self, *args: Any, **kwargs: Any) -> None:
        if not self._unplayed:
            super().update(*args, **kwargs)

    def eval_set(self, evals: Any, iteration: int = 0, *args: Any, **kwargs: Any) -> str:
        if self._unplayed:
            return f"[{iteration}]\t{self._unplayed.pop()}"
        return str(super().eval_set(evals, iteration, *args, **kwargs))
