"""`ParetoSearchCV`."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from joblib import effective_n_jobs
from sklearn.base import is_classifier
from sklearn.model_selection import RandomizedSearchCV, check_cv
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from paretune.history import Goal
from paretune.history.goal import Limits, Names
from paretune.integrations.sklearn.objectives import (
    Objectives,
    complete_rows,
    listed_scorers,
    mean_metrics,
    scores_of,
)
from paretune.integrations.sklearn.rounds import Fit, Rounds, count_folds, next_round, round_size, subtask
from paretune.integrations.sklearn.rules import conditions_of
from paretune.integrations.sklearn.spaces import Distributions
from paretune.presets import Preset
from paretune.results.front import front_of
from paretune.results.gains import gains_over
from paretune.results.picks import Picks
from paretune.samplers import Sampler
from paretune.space import Space
from paretune.space.given import cells_of_params
from paretune.space.rules import Condition, Rule, Rules
from paretune.study import Study
from paretune.study.earlier import LearnFrom, listed_sources
from paretune.study.earlier.reading import Converted


class ParetoSearchCV(RandomizedSearchCV):  # type: ignore[misc]
    """A `RandomizedSearchCV` that learns from each candidate, and weighs several scores and times.

    The arguments and attributes of `RandomizedSearchCV` keep their meaning, and these are added or widened.

    Args:
        param_distributions: May also hold paretune's `Float`, `Int`, `Ordinal` and `Choice`, or be a preset.
        refit: True refits the knee of the front. A scorer's or a time's name refits the best in that.
        minimize: "fit_time", "predict_time", or both: the mean seconds on a fold.
        maximize: The scorers that are objectives; by default all. The others are only recorded.
        at_most: Upper limits on scorers and times, which the front and the refitted candidate meet.
        at_least: Lower limits, likewise.
        sampler: The search method; `Auto` by default.
        require: Rules between the estimator's parameters, as for `Study`.
        baseline: The parameters to beat, which become the first candidate.
        learn_from: Earlier results, as for `Study`; also a fitted search or its `cv_results_`.

    Attributes:
        front_: The indices into `cv_results_` of the candidates on the Pareto front.
        baseline_index_: The baseline's index, or None.
        trust_: For each source, from -1 to 1, how well it is thought to predict this search.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **RandomizedSearchCV._parameter_constraints,  # noqa: SLF001
        **{name: [str, list, tuple, None] for name in ("minimize", "maximize")},
        **{name: [dict, None] for name in ("at_most", "at_least", "baseline")},
        **dict.fromkeys(("require", "learn_from"), "no_validation"),
        "sampler": [Sampler, None],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: int | np.random.RandomState | None = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        minimize: Names = None,
        maximize: Names = None,
        at_most: Limits = None,
        at_least: Limits = None,
        sampler: Sampler | None = None,
        require: Rule | Iterable[Rule] | None = None,
        baseline: Mapping[str, Any] | None = None,
        learn_from: LearnFrom = None,
    ) -> None:
        super().__init__(
            estimator,
            param_distributions,
            n_iter=n_iter,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            random_state=random_state,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.minimize = minimize
        self.maximize = maximize
        self.at_most = at_most
        self.at_least = at_least
        self.sampler = sampler
        self.require = require
        self.baseline = baseline
        self.learn_from = learn_from

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, and refit the chosen candidate on all the data.

        If none meets the limits, `NoResultError` names the nearest miss, and `cv_results_` is kept.

        Args:
            X: The training data.
            y: Its targets, if there are any.
            **params: Passed on to the estimator, the scorers and the splitter, as in `RandomizedSearchCV`.
        """
        if isinstance(self.cv, Iterator):
            # The folds are read here, and again by the base class.
            self.cv: Any = list(self.cv)
        self._splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        # Before version 1.9, the base class counts the folds only after the search.
        self._folds = count_folds(self._splitter, X, y, params.get("groups"))
        super().fit(X, y, **params)
        self.cv_results_ = self._formatted
        if self.refit or not self.multimetric_:
            _require(self.best_index_ == self._chosen, "chooses the best candidate")
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Score the refitted estimator with the scorer that `refit` names, or else with the first."""
        check_is_fitted(self)
        view = object.__new__(RandomizedSearchCV)
        vars(view).update(vars(self), refit=self.refit and self._objectives.main_scorer(self.refit))
        return view.score(X, y, **params)

    def report(self, path: str | os.PathLike[str] | None = None, *, title: str | None = None) -> Path:
        """Write the search as one HTML page, and return its path. It needs the `plot` extra.

        Args:
            path: The file to write, as for `Study.report`.
            title: The page's heading. By default, the file's name.
        """
        from paretune.report import from_table, write
        from paretune.report.texts import picks

        check_is_fitted(self)
        goal = self._objectives.goal
        candidates = self.cv_results_["params"]
        names = dict.fromkeys(name for params in candidates for name in params)
        table: dict[str, Any] = {name: [params.get(name, "") for params in candidates] for name in names}
        table |= {name: self._metrics[name] for name in goal.required}
        results = from_table(table, **goal.arguments())
        baseline = self.baseline_index_
        if baseline is not None and baseline in results.complete and len(results.front):
            gains = gains_over(baseline, goal, results.metrics, results.front, results.noun)
            results = replace(results, picks=Picks(baseline=baseline, lines=[*picks(results), *gains]))
        return write(results, path, title=title)

    def __sklearn_clone__(self) -> Self:
        """Share the sources: a clone of a fitted search would have no results, and a study has no copy."""
        bare = copy.copy(self)
        bare.learn_from = None
        clone: Self = RandomizedSearchCV.__sklearn_clone__(bare)
        clone.learn_from = self.learn_from
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags

    def _run_search(self, evaluate_candidates: Callable[..., Any], *, callback_ctx: Any = None) -> None:
        rng = check_random_state(self.random_state)
        distributions = Distributions(self.param_distributions, rng)
        seed = rng.randint(2**31 - 1)
        size = round_size(effective_n_jobs(self.n_jobs), self._folds or 1)
        require = conditions_of(self.require, distributions)
        baseline = self._baseline(distributions, require)

        def new_study(scorers: list[str], baseline: dict[str, Any] | None) -> Study:
            # Until the scorers are known nothing can be learned, so any goal will do.
            goal = Objectives(self, scorers).goal if scorers else Goal("fit_time")
            study = Study(
                distributions.space,
                **goal.arguments(),
                sampler=self.sampler if scorers else None,
                seed=seed,
                require=require,
                baseline=baseline,
                learn_from=self._sources(distributions) if scorers else None,
            )
            study.plan(trials=self.n_iter, workers=size)
            return study

        scorers = listed_scorers(self.scoring)
        study = new_study(scorers, baseline)
        rounds = Rounds(evaluate_candidates, self._splitter, self.error_score)
        means: list[dict[str, float]] = []
        with subtask(callback_ctx, self, "search", -(-self.n_iter // size)) as search:
            while trials := next_round(study, size, self.n_iter - len(means), may_grow=bool(scorers)):
                candidates = distributions.params([trial.params for trial in trials])
                with subtask(
                    search,
                    self,
                    "round",
                    self._folds and len(trials) * self._folds,
                    sequential_subtasks=False,
                ) as context:
                    found = rounds.run(candidates, context)
                for trial, fits in zip(trials, found, strict=True):
                    means.append(mean_metrics(fits, self.scoring))
                    study.tell(trial, means[-1] or RuntimeError("a fit failed"))
                if not scorers and rounds.results:
                    scorers = list(scores_of(rounds.results["fits"][0]))
                    earlier = study.trials
                    study = new_study(scorers, None)
                    blank = dict.fromkeys(study.goal.required)
                    study.add_trials([blank | trial.metrics | trial.params for trial in earlier])
        self.baseline_index_ = None if baseline is None else 0
        self.trust_ = study.trust
        self._conclude(rounds, scorers, means)

    def _baseline(self, distributions: Distributions, require: list[Condition]) -> dict[str, Any] | None:
        """A preset's defaults fill in what is not given. If they break a rule, there is no baseline."""
        preset = self.param_distributions
        given = self.baseline or {}
        if self.baseline is None and not isinstance(preset, Preset):
            return None
        settings = distributions.settings(
            (preset.defaults if isinstance(preset, Preset) else {}) | dict(given)
        )
        try:
            distributions.check(given)
        except ValueError as error:
            raise ValueError(f"baseline: {error}") from None
        space = Space(distributions.space)
        is_broken = self.baseline is None and Rules(require, space).broken_by(
            space, cells_of_params(space, settings)
        )
        return None if is_broken else settings

    def _sources(self, distributions: Distributions) -> list[Converted]:
        given = [] if self.learn_from is None else listed_sources(self.learn_from)
        given += [self.param_distributions] if isinstance(self.param_distributions, Preset) else []
        return [Converted(source, distributions.parameters, distributions.columns) for source in given]

    def _conclude(self, rounds: Rounds, scorers: list[str], means: list[dict[str, float]]) -> None:
        formatted = super()._format_results(rounds.candidates, rounds.fold_count, rounds.all_fits())
        self._objectives = objectives = Objectives(self, scorers)
        self._chosen: int | None = None
        self._metrics = {
            name: np.array([row.get(name, np.nan) for row in means]) for name in objectives.names
        }
        for name in scorers:
            ours = self._metrics[name]
            theirs = formatted[f"mean_test_{name}"]
            _require(bool((np.isclose(ours, theirs) | np.isnan(ours)).all()), "records the fits")
        self.front_ = front_of(objectives.goal, self._metrics, complete_rows(objectives.goal, self._metrics))
        self.cv_results_ = self._formatted = formatted
        # The base class reads `best_score_` from the column that `refit` names, which may be no scorer.
        main_scores = formatted[f"mean_test_{objectives.main_scorer(self.refit)}"]
        rounds.results.clear()
        rounds.results.update({f"mean_test_{self.refit}": main_scores} | formatted)

    def _format_results(self, candidates: Any, folds: int, fits: list[Fit], more_results: Any = None) -> Any:
        """Hand the fits over as they are. Formatting all of them after every round would be quadratic."""
        return {"fits": fits}

    def _check_refit_for_multimetric(self, scores: Any) -> None:
        """Leave that to `Objectives`: several scorers need no name here, since True means the knee."""

    def _select_best_index(self, refit: Any, refit_metric: Any, results: dict[str, Any]) -> int:
        if callable(refit):
            self._chosen = int(super()._select_best_index(refit, None, self.cv_results_))
        else:
            self._chosen = self._objectives.best(self._metrics, refit)
        return self._chosen


def _require(holds: bool, step: str) -> None:
    """No public hook sees a round of fits, and a change in the private ones must not pass unseen."""
    if not holds:
        raise RuntimeError(
            f"scikit-learn {sklearn.__version__} {step} in a way that ParetoSearchCV does not know; "
            "install version 1.9, or a newer paretune"
        )
