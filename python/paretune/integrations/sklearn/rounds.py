"""Candidates evaluated a few at a time, through machinery that expects all of them at once."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sklearn.exceptions import FitFailedWarning

from paretune.errors import ExhaustedError
from paretune.history import Trial
from paretune.study import Study

#: What scikit-learn records of one candidate on one fold.
Fit = dict[str, Any]

# A round has as few candidates as keep the workers this busy, since each learns only from earlier rounds.
BUSY_SHARE = 0.8


def count_folds(splitter: Any, X: Any, y: Any, groups: Any) -> int | None:
    """Return None if the splitter cannot tell, as when its groups are routed to it under another name."""
    try:
        return int(splitter.get_n_splits(X, y, groups))
    except (TypeError, ValueError):
        return None


def round_size(workers: int, folds: int) -> int:
    """Return the least number of candidates whose fits keep the workers busy."""
    size = 1
    while size * folds < BUSY_SHARE * workers * math.ceil(size * folds / workers):
        size += 1
    return size


def next_round(study: Study, size: int, left: int, *, may_grow: bool) -> list[Trial]:
    """Start `size` trials, or as many as are `left`.

    With `may_grow`, add those that the sampler has proposed already. No result could change them.
    """
    trials: list[Trial] = []
    with suppress(ExhaustedError):
        while len(trials) < left and (len(trials) < size or (may_grow and study.columns.staged)):
            trials.append(study.ask())
    return trials


@contextmanager
def subtask(parent: Any, search: Any, name: str, size: int | None, **options: Any) -> Iterator[Any]:
    """Show scikit-learn's callbacks a part of the search. Before version 1.9 there is no `parent` context."""
    if parent is None:
        yield None
        return
    context = parent.subcontext(task_name=name, max_subtasks=size, **options)
    context.call_on_fit_task_begin(estimator=search)
    yield context
    context.call_on_fit_task_end(estimator=search)


class Rounds:
    """Holds every candidate's fits. As the splitter, it gives every round the first one's folds."""

    def __init__(self, evaluate: Callable[..., dict[str, Any]], cv: Any, error_score: Any) -> None:
        self._evaluate = evaluate
        self._cv = cv
        self._error_score = error_score
        self._folds: list[Any] | None = None
        self._failure: ValueError | None = None
        self.candidates: list[dict[str, Any]] = []
        #: Each candidate's fits; none if all the fits of its round failed.
        self.fits: list[list[Fit]] = []
        #: The dict that scikit-learn will publish as `cv_results_`.
        self.results: dict[str, Any] = {}

    @property
    def fold_count(self) -> int:
        """It is known from the first round on."""
        return len(self._folds or ())

    def split(self, *arguments: Any, **keywords: Any) -> list[Any]:
        if self._folds is None:
            self._folds = list(self._cv.split(*arguments, **keywords))
        return self._folds

    def run(self, candidates: Sequence[dict[str, Any]], context: Any) -> list[list[Fit]]:
        """Evaluate candidates, and return the fits of each."""
        latest = []
        try:
            callbacks = {} if context is None else {"callback_ctx": context}
            self.results = self._evaluate(candidates, cv=self, **callbacks)
            latest = self.results["fits"][-len(candidates) * self.fold_count :]
        except ValueError as error:
            # scikit-learn gives up when all the fits of a call fail, but the next round may succeed.
            if self._error_score == "raise" or "fits failed" not in str(error):
                raise
            self._failure = error
            details = str(error).rpartition("-" * 80)[2]
            warnings.warn(f"Every fit of {list(candidates)} failed:{details}", FitFailedWarning, stacklevel=2)
        count = self.fold_count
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
        return [fit for fits in self.fits for fit in fits or [failed] * self.fold_count]
