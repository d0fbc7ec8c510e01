"""Forecasts of learning curves, on kinds of curves that the network was not fitted to."""

import numpy as np
import pytest

import paretune as pt
from paretune.surrogates.learning_curves.forecaster import Forecaster
from paretune.surrogates.learning_curves.grid import END, SHARES, reports_on_grid

STEPS = np.arange(1, 41)


def midway(curves, lengths):
    """Return a forecaster for a study whose runs have made so many reports; whole runs are complete."""
    study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", sampler=pt.samplers.Random(), seed=0)
    for curve, length in zip(curves, lengths, strict=True):
        trial = study.ask()
        for value in curve[:length]:
            trial.report(float(value))
        if length >= len(curve):
            study.tell(trial)
    forecaster = Forecaster(study.columns, None)
    forecaster.catch_up()
    return forecaster


def power_laws(seed):
    rng = np.random.default_rng(seed)
    floors, rates = rng.uniform(0.1, 0.5, (40, 1)), 10 ** rng.uniform(-1, 0.3, (40, 1))
    return floors + (1 - floors) / (1 + rates * STEPS) + 0.003 * rng.standard_normal((40, len(STEPS)))


def test_a_point_holds_the_first_report_at_or_after_it():
    reports, reached = reports_on_grid(np.array([0.1, 0.25, 0.3]), is_complete=False)
    assert SHARES[reached] == 0.25
    assert reports.tolist() == [0 if share <= 0.1 else 1 for share in SHARES]
    reports, reached = reports_on_grid(np.array([0.1, 0.25, 0.3]), is_complete=True)
    assert (reports[END], reached) == (2, END)


@pytest.mark.parametrize("seed", range(3))
def test_forecasts_beat_the_last_value_and_improve_with_the_steps(seed):
    curves, open_runs, errors = power_laws(seed), np.arange(5, 40), []
    for length in (5, 20):
        forecast = midway(curves, [40] * 5 + [length] * 35).forecast("loss", 1.0, open_runs)
        errors.append(np.abs(forecast.medians - curves[5:, -1]).mean())
        assert errors[-1] < 0.7 * np.abs(curves[5:, length - 1] - curves[5:, -1]).mean()
        levels = forecast.chance_below(curves[5:, -1]).diagonal()
        assert np.mean((levels > 0.02) & (levels < 0.98)) > 0.8
    assert errors[1] < errors[0]


def test_a_forecast_does_not_depend_on_which_others_are_asked_for():
    forecaster = midway(np.vstack([power_laws(seed) for seed in range(3)]), [40, 3, 5, 9] * 30)
    together = forecaster.forecast("loss", 1.0, np.arange(120)).medians
    alone = [forecaster.forecast("loss", 1.0, np.array([number])).medians[0] for number in (1, 4, 50, 119)]
    np.testing.assert_allclose(alone, together[[1, 4, 50, 119]], rtol=1e-9)


@pytest.mark.parametrize(
    "growth", [lambda size: size + 0 * STEPS, lambda size: size * STEPS, lambda size: np.log(size * STEPS)]
)
def test_sizes_and_costs_are_forecast_exactly(growth):
    curves = growth(np.array([[2.0], [3.0], [7.0], [0.5]]))
    forecast = midway(curves, [40, 40, 4, 10]).forecast("loss", 1.0, np.arange(4))
    np.testing.assert_allclose(forecast.medians, curves[:, -1])


def test_runs_that_end_by_themselves_count_by_their_best():
    curves = [[5, 3, 4, 4.5], [6, 4, 3, 2, 2.5, 2.6, 2.7, 2.8], [9, 8, 7, 7.5, 8]]
    forecaster = midway(curves, [4, 8, 5])
    assert (forecaster.length, forecaster.lengths_vary) == (5, True)
    assert forecaster.ends("loss", 1.0, np.arange(3)).tolist() == [3, 2, 7]


def test_the_sampler_sees_stopped_trials_as_they_would_have_ended():
    seen = []

    class Watching(pt.samplers.Random):
        def propose(self, count):
            results = self.problem.results()
            seen[:] = [results, self.problem.final_losses(results)]
            return super().propose(1)

    study = pt.Study(
        {"x": pt.Float(0, 1)},
        minimize="loss",
        at_most={"loss": 0.7},
        sampler=Watching(),
        stopper=pt.stoppers.Halving(),
        seed=0,
    )
    study.optimize(lambda trial: (trial.params["x"] + 2 / step for step in STEPS), trials=40)
    results, losses = seen
    truth = results.unit[:, 0] + 2 / 40
    assert results.stopped.sum() > 15
    assert np.abs(losses[:, 0] - truth).mean() < 0.2 * np.abs(results.losses[:, 0] - truth).mean()
    assert np.mean((results.violations == 0) == (truth <= 0.7)) > 0.8


def test_a_shortlist_follows_the_trials_without_reading_them_all_again():
    study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", sampler=pt.samplers.Random(), seed=0)
    forecaster, sizes = Forecaster(study.columns, None), []

    def best_two(numbers):
        sizes.append(len(numbers))
        return numbers[np.argsort(study.table()["loss"][numbers])[:2]]

    for trials in (20, 25, 30):
        study.optimize(lambda trial: trial.params["x"], trials=trials)
        forecaster.catch_up()
        assert forecaster.shortlist("best", best_two).tolist() == study.table()["loss"].argsort()[:2].tolist()
    assert sizes == [20, 7, 7]
    study.discard(study.best())
    forecaster.catch_up()
    assert forecaster.shortlist("best", best_two)[0] == study.best().number
