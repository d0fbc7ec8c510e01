"""`ParetoSearchCV`."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from joblib import effective_n_jobs
from sklearn.model_selection import RandomizedSearchCV
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from paretune.arguments import suggestion
from paretune.errors import ExhaustedError
from paretune.history import Goal, Trial
from paretune.history.goal import Limits, Names
from paretune.integrations.sklearn.rounds import Fit, Rounds, round_size
from paretune.integrations.sklearn.rules import conditions_of
from paretune.integrations.sklearn.spaces import Distributions
from paretune.kernels.arrays import Indices
from paretune.presets import Preset
from paretune.results.best import best_of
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

# Each time that can be an objective, and scikit-learn's record of it. Scoring is mostly predicting.
TIMES = {"fit_time": "fit_time", "predict_time": "score_time", "score_time": "score_time"}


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
        **RandomizedSearchCV._parameter_constraints,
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
        self.minimize, self.maximize = minimize, maximize
        self.at_most, self.at_least = at_most, at_least
        self.sampler = sampler
        self.require = require
        self.baseline = baseline
        self.learn_from = learn_from

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, and refit the chosen candidate on all the data.

        If none meets the limits, `NoResultError` names the nearest miss, and `cv_results_` is kept.
        """
        super().fit(X, y, **params)
        self.cv_results_ = self._formatted
        if self.refit or not self.multimetric_:
            _require(self.best_index_ == self._chosen, "chooses the best candidate")
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Score the refitted estimator with the scorer that `refit` names, or else with the first."""
        check_is_fitted(self)
        view = object.__new__(RandomizedSearchCV)
        vars(view).update(vars(self), refit=self.refit and self._main_scorer())
        return view.score(X, y, **params)

    def report(self, path: str | os.PathLike[str] | None = None, *, title: str | None = None) -> Path:
        """Write the search as one HTML page, and return its path. It needs the `plot` extra."""
        from paretune.report import from_table, write
        from paretune.report.texts import picks

        check_is_fitted(self)
        goal = self._goal(self._scorers)
        candidates = self.cv_results_["params"]
        names = dict.fromkeys(name for params in candidates for name in params)
        table: dict[str, Any] = {name: [params.get(name, "") for params in candidates] for name in names}
        table |= {name: self._metrics[name] for name in goal.required}
        results = from_table(table, **goal.arguments())
        if (
            (baseline := self.baseline_index_) is not None
            and baseline in results.complete
            and len(results.front)
        ):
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
        distributions, seed = Distributions(self.param_distributions, rng), rng.randint(2**31 - 1)
        rounds = Rounds(evaluate_candidates, self._checked_cv_orig, self.n_splits_, self.error_score)
        size = round_size(effective_n_jobs(self.n_jobs), self.n_splits_)

        require = conditions_of(self.require, distributions)
        baseline = self._baseline(distributions, require)

        def new_study(scorers: list[str], baseline: dict[str, Any] | None) -> Study:
            goal = self._goal(scorers) if scorers else Goal("fit_time")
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

        # A function's scores have names only once it has returned some. Until then nothing can be learned.
        scorers = [] if callable(self.scoring) else _listed_scorers(self.scoring)
        study = new_study(scorers, baseline)
        search = callback_ctx.subcontext(task_name="search", max_subtasks=-(-self.n_iter // size))
        search.call_on_fit_task_begin(estimator=self)
        while trials := _asked(study, min(size, self.n_iter - len(rounds.fits))):
            context = search.subcontext(
                task_name="round", max_subtasks=len(trials) * self.n_splits_, sequential_subtasks=False
            )
            context.call_on_fit_task_begin(estimator=self)
            found = rounds.run([distributions.params(trial.params) for trial in trials], context)
            context.call_on_fit_task_end(estimator=self)
            for trial, means in zip(trials, map(self._means, found), strict=True):
                study.tell(trial, means or RuntimeError("a fit failed"))
            if not scorers and rounds.results:
                scorers = list(_scores(rounds.results["fits"][0]))
                earlier, study = study.trials, new_study(scorers, None)
                blank = dict.fromkeys(self._goal(scorers).required)
                study.add_trials([blank | trial.metrics | trial.params for trial in earlier])
        search.call_on_fit_task_end(estimator=self)
        self.baseline_index_ = None if baseline is None else 0
        self.trust_ = study.trust
        self._conclude(rounds, scorers)

    def _baseline(self, distributions: Distributions, require: list[Condition]) -> dict[str, Any] | None:
        """A preset's defaults fill in what is not given. If they break a rule, there is no baseline."""
        preset, given = self.param_distributions, self.baseline or {}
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

    def _conclude(self, rounds: Rounds, scorers: list[str]) -> None:
        formatted = super()._format_results(rounds.candidates, self.n_splits_, rounds.all_fits())
        goal, means = self._goal(scorers), list(map(self._means, rounds.fits))
        self._scorers = scorers
        self._chosen: int | None = None
        self._metrics = {
            name: np.array([own.get(name, np.nan) for own in means]) for name in self._names(scorers)
        }
        for name in scorers:
            own, theirs = self._metrics[name], formatted[f"mean_test_{name}"]
            _require(bool((np.isclose(own, theirs) | np.isnan(own)).all()), "records the fits")
        self.front_ = front_of(goal, self._metrics, self._complete(goal))
        self.cv_results_ = self._formatted = formatted
        rounds.results.clear()
        # The base class reads `best_score_` from the column that `refit` names, which may be no scorer.
        rounds.results.update(
            {f"mean_test_{self.refit}": formatted[f"mean_test_{self._main_scorer()}"]} | formatted
        )

    def _format_results(self, candidates: Any, folds: int, fits: list[Fit], more_results: Any = None) -> Any:
        """Hand the fits over as they are. Formatting all of them after every round would be quadratic."""
        return {"fits": fits}

    def _check_refit_for_multimetric(self, scores: Any) -> None:
        """Leave that to `_goal`: several scorers need no name here, since True means the knee."""

    def _select_best_index(self, refit: Any, refit_metric: Any, results: dict[str, Any]) -> int:
        by_function = super()._select_best_index
        self._chosen = int(
            by_function(refit, None, self.cv_results_) if callable(refit) else self._best(refit)
        )
        return self._chosen

    def _best(self, refit: bool | str) -> int:
        goal = self._goal(self._scorers)
        if isinstance(refit, str) and refit in self._metrics and refit not in goal.objectives:
            minimize, maximize = (refit, None) if refit in TIMES else (None, refit)
            goal = Goal(minimize, maximize, goal.at_most, goal.at_least)
        if not len(rows := self._complete(goal)):
            return 0  # With no score at all, scikit-learn refits the first candidate.
        return best_of(
            goal, self._metrics, rows, str(refit) if refit in goal.objectives else None, "candidate"
        )

    def _goal(self, scorers: list[str]) -> Goal:
        names = self._names(scorers)
        by_default = [self.scoring] if isinstance(self.scoring, str) else scorers
        minimized = Goal(self.minimize).minimize if self.minimize else []
        maximized = (
            [name for name in by_default if name not in minimized] if self.maximize is None else self.maximize
        )
        goal = Goal(minimized, maximized, self.at_most, self.at_least)
        is_named = isinstance(self.refit, str) and len(scorers) > 1
        for name in (*goal.required, *[self.refit] * is_named):
            if name not in names:
                raise ValueError(f"{name!r} is neither a scorer nor a time; {suggestion(name, names)}")
        return goal

    def _names(self, scorers: Iterable[str]) -> list[str]:
        """List the metrics. A single scorer goes by "score", and also by its own name."""
        return [*scorers, *[self.scoring] * isinstance(self.scoring, str), *TIMES]

    def _means(self, fits: list[Fit]) -> dict[str, float]:
        """Return a candidate's metrics; none if a fit failed, whatever `error_score` stands in for it."""
        if not fits or any(fit["fit_error"] for fit in fits):
            return {}
        rows = [{name: fit[key] for name, key in TIMES.items()} | _scores(fit) for fit in fits]
        means = {name: float(np.mean([float(row.get(name, np.nan)) for row in rows])) for name in rows[0]}
        return means | ({self.scoring: means["score"]} if isinstance(self.scoring, str) else {})

    def _complete(self, goal: Goal) -> Indices:
        return np.flatnonzero(~np.isnan([self._metrics[name] for name in goal.required]).any(axis=0))

    def _main_scorer(self) -> str:
        preferred = [self.refit, *self._goal(self._scorers).objectives, *self._scorers]
        return str(next(name for name in preferred if name in self._scorers))


def _require(holds: bool, step: str) -> None:
    """No public hook sees a round of fits, and a change in the private ones must not pass unseen."""
    if not holds:
        raise RuntimeError(
            f"scikit-learn {sklearn.__version__} {step} in a way that ParetoSearchCV does not know; "
            "install version 1.9, or a newer paretune"
        )


def _listed_scorers(scoring: Any) -> list[str]:
    return ["score"] if scoring is None or isinstance(scoring, str) else list(scoring)


def _scores(fit: Fit) -> dict[str, Any]:
    scores = fit["test_scores"]
    return scores if isinstance(scores, dict) else {"score": scores}


def _asked(study: Study, count: int) -> list[Trial]:
    trials = []
    with suppress(ExhaustedError):
        for _ in range(count):
            trials.append(study.ask())
    return trials
