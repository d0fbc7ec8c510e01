import numpy as np
import pytest
from scipy import optimize, stats

import paretune as pt
from paretune.space import Space
from paretune.surrogates.gp import Features, Fitter, Model
from paretune.surrogates.gp.hyperparameters import NO_WARP, PRIORS, SHARED_LENGTH_STD
from paretune.surrogates.gp.model import TrainingData

SPACE = Space(
    {"x": pt.Float(0, 1), "kind": pt.Choice(["a", "b", "c"]), "y": pt.Float(0, 1, when={"kind": ["a", "b"]})}
)
PLAIN = Model(Features(SPACE))


def points(count, seed):
    unit = np.random.default_rng(seed).random((count, 3))
    unit[unit[:, 1] > 2 / 3, 2] = np.nan
    return unit


def losses(unit):
    return np.exp(np.sin(4 * unit[:, 0]) + np.floor(3 * unit[:, 1]) / 2 + np.nan_to_num(unit[:, 2]) ** 2)


def ripples(unit):
    return np.sin(40 * unit[:, 0]) / 2 + 0.5


def error(model, function, seed):
    unit, queries = points(15, seed), points(100, 99)
    process = model.fit(unit, function(unit), evaluations=40)
    return np.abs(process.median(queries) - function(queries)).mean()


def test_the_gradient_is_that_of_the_posterior():
    model = Model(Features(SPACE, [ripples]))
    unit, rng = points(12, 0), np.random.default_rng(0)
    data = TrainingData(model, unit, losses(unit), rng.random(12))
    logs = model.hyperparameters.means + rng.normal(0, 0.3, len(model.hyperparameters.means))
    differences = optimize.approx_fprime(logs, lambda at: data.negative_log_posterior(at)[0], 1e-6)
    assert data.negative_log_posterior(logs)[1] == pytest.approx(differences, abs=1e-4)


def test_the_length_scales_share_a_shift():
    layout = PLAIN.hyperparameters
    gaps = np.zeros(len(layout.means))
    gaps[layout.at["lengths"] :][:3] = lengths = np.array([0.5, -1.0, 2.0])
    covariance = PRIORS["lengths"].std ** 2 * np.eye(3) + SHARED_LENGTH_STD**2
    expected = lengths @ np.linalg.solve(covariance, lengths) / 2
    assert layout.negative_log_prior(layout.means + gaps)[0] == pytest.approx(expected)


def test_a_fit_ends_where_the_posterior_is_flat():
    unit = points(12, 0)
    data = TrainingData(PLAIN, unit, losses(unit), None)
    process = PLAIN.fit(unit, losses(unit), evaluations=100)
    value, gradient = data.negative_log_posterior(process.logs)
    assert process.negative_log_posterior == pytest.approx(value)
    assert (
        np.abs(gradient).max() < np.abs(data.negative_log_posterior(PLAIN.hyperparameters.means)[1]).max() / 4
    )


def test_an_extra_input_predicts_what_few_points_cannot():
    informed = Model(Features(SPACE, [ripples]))

    def function(unit):
        return ripples(unit) + 0.2 * unit[:, 0]

    ratios = [error(informed, function, seed) / error(PLAIN, function, seed) for seed in range(5)]
    assert np.median(ratios) < 0.8


def test_a_step_is_an_input_beside_the_settings():
    model = Model(Features(SPACE, [lambda points: points[:, 3]]))
    observed = np.column_stack([points(30, 0), np.linspace(0, 0.7, 30)])
    process = model.fit(observed, observed[:, 0] + 1 - observed[:, 3], evaluations=40)
    assert process.median(np.array([[0.5, 0.1, 0.5, 1.0]])) == pytest.approx(0.5, abs=0.1)


def test_uncertain_values_count_less():
    def miss(seed, is_marked):
        unit = points(30, seed)
        is_estimate = np.arange(30) % 2
        values = unit[:, 0] + is_estimate * np.random.default_rng(seed).normal(0, 0.3, 30)
        process = PLAIN.fit(unit, values, is_marked * is_estimate * 1.0, evaluations=40)
        return np.abs(process.median(unit) - unit[:, 0]).mean()

    assert np.median([miss(seed, True) / miss(seed, False) for seed in range(5)]) < 0.5


def test_conditioning_keeps_the_means_and_lowers_the_deviations():
    unit, pending = points(10, 0), points(3, 1)
    process = PLAIN.fit(unit, losses(unit), evaluations=0)
    (means, stds), (kept, lowered) = process.predict(pending), process.condition_on(pending).predict(pending)
    assert kept == pytest.approx(means) and (lowered < stds).all()


def test_chances_follow_the_predictions():
    unit, queries = points(10, 0), points(20, 1)
    process = PLAIN.fit(unit, losses(unit), evaluations=0)
    chances = process.probability_below(3.0, queries)
    assert chances == pytest.approx(stats.norm.cdf(process.warp.forward(3.0), *process.predict(queries)))
    assert np.array_equal(chances > 0.5, process.median(queries) < 3)


def test_a_prior_can_switch_the_warp_off():
    unit = points(10, 0)
    process = Model(Features(SPACE), priors={"offset": NO_WARP}).fit(unit, losses(unit), evaluations=20)
    assert np.corrcoef(process.warp.forward(losses(unit)), losses(unit))[0, 1] > 1 - 1e-9


def test_equal_points_without_noise_still_fit():
    start = PLAIN.hyperparameters.means.copy()
    start[PLAIN.hyperparameters.at["noise"]] = -60
    process = PLAIN.fit(points(1, 0).repeat(30, axis=0), np.arange(30.0), start=start, evaluations=0)
    assert np.isfinite(process.predict(points(3, 1))).all()


def test_the_state_of_another_model_is_ignored():
    fitter, other = Fitter(PLAIN), Fitter(Model(Features(SPACE, [ripples])))
    fresh = fitter.state()
    fitter.restore(other.state())
    assert np.array_equal(fitter.state(), fresh)


@pytest.mark.parametrize("values", [np.zeros(3), np.full(4, np.inf)])
def test_unusable_values_are_refused(values):
    with pytest.raises(ValueError, match="a finite value for each"):
        PLAIN.fit(points(4, 0), values, evaluations=0)
