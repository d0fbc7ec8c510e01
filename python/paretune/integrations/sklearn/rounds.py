"""Candidates evaluated a few at a time, through machinery that expects all of them at once."""

import itertools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from sklearn.exceptions import FitFailedWarning

#: What scikit-learn records of one candidate on one fold.
Fit = dict[str, Any]

# A round has as few candidates as keep the workers this busy, since each learns only from earlier rounds.
BUSY_SHARE = 0.8


def round_size(workers: int, folds: int) -> int:
    sizes = itertools.count(1)
    return next(
        size for size in sizes if size * folds / (size * folds + -size * folds % workers) >= BUSY_SHARE
    )


class Rounds:
    """Holds every candidate's fits. As the splitter, it gives every round the first one's folds."""

    def __init__(
        self, evaluate: Callable[..., dict[str, Any]], cv: Any, folds: int, error_score: Any
    ) -> None:
        self._evaluate, self._cv, self._fold_count, self._error_score = evaluate, cv, folds, error_score
        self._folds: list[Any] | None = None
        self._failure: ValueError | None = None
        self.candidates: list[dict[str, Any]] = []
        #: Each candidate's fits; none if all the fits of its round failed.
        self.fits: list[list[Fit]] = []
        #: The dict that scikit-learn will publish as `cv_results_`.
        self.results: dict[str, Any] = {}

    def split(self, *arguments: Any, **keywords: Any) -> list[Any]:
        if self._folds is None:
            self._folds = list(self._cv.split(*arguments, **keywords))
        return self._folds

    def run(self, candidates: Sequence[dict[str, Any]], context: Any) -> list[list[Fit]]:
        """Evaluate candidates, and return the fits of each."""
        count, latest = self._fold_count, []
        try:
            self.results = self._evaluate(candidates, cv=self, callback_ctx=context)
            latest = self.results["fits"][-len(candidates) * count :]
        except ValueError as error:
            # scikit-learn gives up when all the fits of a call fail, but the next round may succeed.
            if self._error_score == "raise" or "fits failed" not in str(error):
                raise
            self._failure = error
            details = str(error).rpartition("-" * 80)[2]
            warnings.warn(f"Every fit of {list(candidates)} failed:{details}", FitFailedWarning, stacklevel=2)
        fits = [latest[index * count : (index + 1) * count] for index in range(len(candidates))]
        self.candidates += candidates
        self.fits += fits
        return fits

    def all_fits(self) -> list[Fit]:
        """Return a record for every candidate and fold, or raise if no fit succeeded."""
        if self._failure is not None and not self.results:
            raise self._failure
        model = self.results["fits"][0]
        scores = model["test_scores"]
        lost = dict.fromkeys(scores, self._error_score) if isinstance(scores, dict) else self._error_score
        failed = {key: lost if key.endswith("_scores") else 0.0 for key in model}
        return [fit for fits in self.fits for fit in fits or [failed] * self._fold_count]
