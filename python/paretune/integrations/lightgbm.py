"""The callback for LightGBM."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from paretune.errors import ParetuneError
from paretune.extras import needs_extra
from paretune.history import DetachedTrial, Trial
from paretune.integrations.boosting import Scores, report_round, require_one_model
from paretune.integrations.reporter import Reporter

with needs_extra("lightgbm", "the callback for LightGBM"):
    import lightgbm
    from lightgbm.callback import CallbackEnv, EarlyStopException


class TrialCallback:
    """Reports each round of `lightgbm.train`, `cv` or an estimator's `fit`, and stops it when told to.

    In a resumable study, also pass `init_model=callback.checkpoint`.

    Args:
        trial: The trial that the objective was given.
        names: Maps the study's metrics to LightGBM's, where they differ, as in {"loss": "valid-l2"}.
        extra: Metrics that are known before training, which each report then has.
    """

    def __init__(
        self,
        trial: Trial | DetachedTrial,
        *,
        names: Mapping[str, str] | None = None,
        extra: Mapping[str, float] | None = None,
    ) -> None:
        self._reporter = Reporter(trial, names, extra, Scores.find)
        #: After LightGBM's callbacks that print and record, and before its early stopping.
        self.order = 25
        #: Each round's results, as LightGBM gave them.
        self._results: list[Any] = []
        self._first_iteration = self._end_iteration = 0
        self._early_stopping: Any = None
        #: Set once training is to end, with the round that LightGBM should keep.
        self._ending: EarlyStopException | None = None

    @property
    def checkpoint(self) -> str | None:
        """The model file to go on from; None at a trial's first run."""
        return self._reporter.path_to_resume()

    def __call__(self, env: CallbackEnv) -> None:
        reporter = self._reporter
        if env.iteration == env.begin_iteration:
            self._start(env)
        if not reporter.is_over:
            results = env.evaluation_result_list or []
            scores = _scores(results)
            self._add_round(env, results)
            is_final = self._ending is not None or self._iteration + 1 >= self._end_iteration
            report_round(reporter, scores, partial(self._save, env.model, is_final), is_final=is_final)
        if self._ending is not None:
            reporter.report_kept_model(_scores(self._ending.best_score))
            raise self._ending
        # At the loop's own end, later callbacks get their turn.
        if reporter.is_over and (reporter.is_halted or self._iteration + 1 < env.end_iteration):
            raise EarlyStopException(self._iteration, self._results[-1])

    @property
    def _iteration(self) -> int:
        """LightGBM's index of the latest round that counts."""
        return self._first_iteration + len(self._results) - 1

    def _start(self, env: CallbackEnv) -> None:
        require_one_model(self._reporter, isinstance(env.model, lightgbm.CVBooster))
        self._reporter.start(
            lambda saved: saved.state["iterations"] == env.begin_iteration, "init_model=callback.checkpoint"
        )
        self._first_iteration = env.begin_iteration
        self._end_iteration = env.end_iteration
        self._early_stopping = _early_stopping_in(env.params)
        if (saved := self._reporter.saved) is None:
            return
        # LightGBM adds all its rounds to the loaded ones, so the run has to end where it was first meant to.
        self._first_iteration, self._end_iteration = saved.state["span"]
        left = self._end_iteration - self._first_iteration - len(saved.curve)
        if env.end_iteration - env.begin_iteration < left:
            raise ParetuneError(
                f"the trial has {left} rounds left; give it as many rounds as at its first run"
            )
        # Before version 4.7, a result is a plain tuple.
        as_result: Any = getattr(lightgbm, "EvalResult", lambda *fields: fields)
        for results in saved.state["results"]:
            self._add_round(env, [as_result(*fields) for fields in results])

    def _add_round(self, env: CallbackEnv, results: Any) -> None:
        self._results.append(results)
        if self._early_stopping is None:
            return
        whole_run = replace(env, begin_iteration=self._first_iteration, end_iteration=self._end_iteration)
        try:
            self._early_stopping(
                replace(whole_run, iteration=self._iteration, evaluation_result_list=results)
            )
        except EarlyStopException as ending:
            self._ending = ending.with_traceback(None)

    def _save(self, model: Any, is_final: bool) -> None:
        path = self._reporter.trial.directory / f"checkpoint-{len(self._results)}.txt"
        model.save_model(path, num_iteration=-1)
        self._reporter.save(
            path,
            is_final=is_final,
            iterations=model.current_iteration(),
            span=[self._first_iteration, self._end_iteration],
            results=[
                [(*fields[:2], float(fields[2]), bool(fields[3])) for fields in row] for row in self._results
            ],
        )


def _scores(results: Any) -> Scores:
    return Scores(fields[:3] for fields in results)


def _early_stopping_in(params: Mapping[str, Any]) -> Any:
    """Return a twin of the early stopping that `params` ask for.

    LightGBM's own tells no other callback which round it keeps, and forgets the rounds before a pause.
    """
    if (rounds := params.get("early_stopping_round", 0)) <= 0:
        return None
    min_delta = params.get("early_stopping_min_delta", 0.0)
    return lightgbm.early_stopping(rounds, params.get("first_metric_only", False), False, min_delta)
