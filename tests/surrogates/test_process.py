import numpy as np
import pytest
from scipy import optimize, stats

import paretune as pt
from paretune._core.gp import Acquisition, Model
from paretune.kernels.hypervolume import undominated_boxes
from tests.reference import gp as reference

CHOICES = [0, 3, 0]
BELIEFS = np.array([[-0.5, 0.0, 0.5, -1, -2, -1, -2, -2, -4, 0], [1.0] * 10, [-12.0] * 10, [14.0] * 10])
BELIEFS[3, 7] = 0
MODEL = Model(CHOICES, BELIEFS, 0.8)
NOTHING = np.empty(0)


def points(count, seed):
    unit = np.random.default_rng(seed).random((count, 3))
    unit[unit[:, 1] > 2 / 3, 2] = np.nan
    return unit


def losses(unit):
    return np.exp(np.sin(4 * unit[:, 0]) + np.floor(3 * unit[:, 1]) / 2 + np.nan_to_num(unit[:, 2]) ** 2)


def fitted(unit, values, offset=0.0):
    return MODEL.fit(unit, values, np.append(BELIEFS[0, :-1], offset), 0)


def one_box(edge, process, limits=()):
    return Acquisition([process], np.full((1, 1), -np.inf), np.full((1, 1), edge), list(limits), 1.0)


@pytest.mark.parametrize(("count", "queries"), [(2, 1), (10, 130), (35, 5)])
def test_forecasts_equal_the_definition(count, queries):
    unit, queries, running = points(count, 0), points(queries, 1), points(3, 2)
    process, expected = fitted(unit, losses(unit)), reference.Process(CHOICES, BELIEFS[0], unit, losses(unit))
    np.testing.assert_allclose(process.forecast(queries), expected.forecast(queries), atol=1e-9)
    believer = process.believing(running)
    np.testing.assert_allclose(
        believer.forecast(queries[:5]), expected.forecast(queries[:5], running), atol=1e-9
    )


def test_the_fit_ends_where_the_defined_posterior_is_flat():
    unit = points(12, 0)

    def misfit(parameters):
        likelihood = reference.Process(CHOICES, parameters, unit, losses(unit)).misfit
        return likelihood + reference.penalty(parameters, BELIEFS, 0.8, 3)

    process = MODEL.fit(unit, losses(unit), BELIEFS[0], 100)
    assert process.misfit == pytest.approx(misfit(process.parameters))
    assert np.abs(optimize.approx_fprime(BELIEFS[0], misfit, 1e-6)).max() > 1
    assert np.abs(optimize.approx_fprime(process.parameters, misfit, 1e-6)).max() < 0.25


def test_the_first_step_follows_the_defined_gradient():
    unit = points(12, 0)
    slopes = optimize.approx_fprime(
        BELIEFS[0], lambda at: reference.Process(CHOICES, at, unit, losses(unit)).misfit, 1e-7
    )
    step = MODEL.fit(unit, losses(unit), BELIEFS[0], 2).parameters - BELIEFS[0]
    assert step / np.linalg.norm(step) == pytest.approx(-slopes / np.linalg.norm(slopes), abs=1e-5)


@pytest.mark.parametrize("offset", [-3.0, 0.0, 6.0, 14.0])
@pytest.mark.parametrize("quantile", [0.0, 0.9])
def test_expected_improvement_equals_its_integral(offset, quantile):
    unit, queries = points(10, 0), points(9, 1)
    process, edge = fitted(unit, losses(unit), offset), np.quantile(losses(unit), quantile)
    exact = reference.Process(CHOICES, process.parameters, unit, losses(unit))
    expected = [
        reference.expected_improvement(exact.unwarp, mean, deviation, edge, exact.warp(edge))
        for mean, deviation in zip(*process.forecast(queries), strict=True)
    ]
    assert np.exp(one_box(edge, process).scores(queries, NOTHING)) == pytest.approx(expected, rel=2e-3)


def test_expected_hypervolume_improvement_equals_a_simulation():
    unit, query, rng = points(8, 0), points(1, 1), np.random.default_rng(0)
    front, corner = np.column_stack([losses(unit), 1 - unit[:, 0], unit[:, 1]]), [9, 1.1, 1.1]
    processes = [fitted(unit, column) for column in front.T[:2]]
    draws = [process.unwarp(rng.normal(*process.forecast(query), 4000)) for process in processes]
    volumes = [pt.hypervolume([*front, (a, b, 0.2)], corner) for a, b in zip(*draws, strict=True)]
    acquisition = Acquisition([*processes, None], *undominated_boxes(front, corner), [], 1.0)
    expected = np.mean(volumes) - pt.hypervolume(front, corner)
    assert np.exp(acquisition.scores(query, np.array([0.2]))) == pytest.approx(expected, rel=0.05)


def test_limits_weigh_by_their_chance_and_strict_ones_rule_out():
    unit, queries = points(10, 0), points(20, 1)
    process = fitted(unit, losses(unit))
    means, deviations = process.forecast(queries)
    z = (process.warp(np.array([3.0])) - means) / deviations
    soft, strict = (
        one_box(1.0, None, [(process, 3.0, flag)]).scores(queries, 0 * z) for flag in (False, True)
    )
    assert soft == pytest.approx(stats.norm.logcdf(z), abs=1e-6)
    assert np.array_equal(strict < -900, z < 0) and 0 < (z < 0).sum() < 20


def test_a_climb_gains_and_moves_only_what_is_free():
    unit, starts = points(10, 0), points(8, 1)
    acquisition = one_box(losses(unit).min(), fitted(unit, losses(unit)))
    ends = acquisition.climb(starts, np.zeros(3), np.array([1.0, 0, 1]), 20)
    assert (acquisition.scores(ends, NOTHING) >= acquisition.scores(starts, NOTHING)).all()
    assert np.array_equal(ends[:, 1], starts[:, 1]) and np.array_equal(np.isnan(ends), np.isnan(starts))
    assert np.abs(ends[:, 0] - starts[:, 0]).max() > 0.1 and np.nanmin(ends) >= 0 and np.nanmax(ends) <= 1


def test_equal_points_without_noise_still_fit():
    unit, start = points(1, 0).repeat(30, axis=0), BELIEFS[0].copy()
    start[-2] = -60
    assert np.isfinite(MODEL.fit(unit, np.arange(30.0), start, 0).forecast(points(3, 1))).all()


def test_wrong_shapes_are_refused():
    unit = points(4, 0)
    with pytest.raises(ValueError, match="a value for each"):
        fitted(unit, np.zeros(3))
    with pytest.raises(ValueError, match="NaN or an infinity"):
        fitted(unit, np.full(4, np.inf))
    with pytest.raises(ValueError, match="2 columns for 3 settings"):
        fitted(unit, losses(unit)).forecast(np.zeros((1, 2)))
