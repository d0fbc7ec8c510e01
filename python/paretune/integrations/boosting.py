"""What the callbacks of LightGBM and XGBoost share."""

from collections.abc import Callable, Iterable

from paretune.errors import MetricError, ParetuneError
from paretune.integrations.reporter import Reporter

TRAINING_SETS = ("train", "training")
# Saving takes as long as the model is large, so it is done when the model has grown by this factor.
GROWTH_BETWEEN_SAVES = 1.1


class Scores(dict[str, float]):
    """A round's scores, from each one's data set, metric and value. The keys are like "valid-auc"."""

    def __init__(self, scores: Iterable[tuple[str, str, float]]) -> None:
        self._scores = list(scores)
        if not self._scores:
            raise MetricError("the TrialCallback has nothing to report; give training a validation set")
        super().__init__((f"{data}-{metric}", value) for data, metric, value in self._scores)

    def find(self, name: str) -> float | None:
        """Return a score. A metric's name alone means its score on the one set that is not for training."""
        matches = []
        for data, metric, value in self._scores:
            if name in (f"{data}-{metric}", f"{data}_{metric}", f"{data} {metric}"):
                return value
            if name == metric and data not in TRAINING_SETS:
                matches.append(f"{data}-{metric}")
        if len(matches) > 1:
            raise MetricError(f"{name!r} is measured on several data sets; name one of {matches}")
        return self[matches[0]] if matches else None


def report_round(reporter: Reporter, scores: Scores, save: Callable[[], None], *, is_final: bool) -> None:
    """Report the next round. A resumable trial is saved as it grows, at its end, and when it is halted."""
    rounds = len(reporter.curve) + 1
    resumable = reporter.trial.resumable
    saved_rounds = len(reporter.saved.curve) if reporter.saved else 0
    is_due = is_final or rounds >= GROWTH_BETWEEN_SAVES * saved_rounds
    reporter.record(rounds, scores)
    if resumable and is_due:
        save()
    reporter.report()
    if resumable and reporter.is_halted and not is_due:
        save()


def require_one_model(reporter: Reporter, is_cross_validation: bool) -> None:
    if is_cross_validation and reporter.trial.resumable:
        raise ParetuneError("cv cannot go on from a checkpoint; use train, or drop resumable=True")
