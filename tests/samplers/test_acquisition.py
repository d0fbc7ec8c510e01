from dataclasses import replace

import numpy as np
import pytest

import paretune as pt
from paretune.samplers.bayesian.acquisition import ExpectedImprovement
from paretune.samplers.bayesian.posterior import Constraint, Posterior
from tests.surrogates.test_process import PLAIN, losses, points

NO_FORMULAS = np.empty((0, 0))


def fitted(unit, values, log_offset=0.0):
    start = PLAIN.hyperparameters.means.copy()
    start[PLAIN.hyperparameters.at["offset"]] = log_offset
    return PLAIN.fit(unit, values, start=start, evaluations=0)


def posterior_of(processes, front, reference):
    return Posterior(processes, [], np.array(front), np.array(reference), NO_FORMULAS, 0, None)


@pytest.mark.slow
@pytest.mark.parametrize("log_offset", [-2.0, 0.0, 14.0])
def test_expected_improvement_equals_a_simulation_in_the_objectives_units(log_offset):
    unit, query, rng = points(8, 0), points(1, 1), np.random.default_rng(0)
    front, corner = np.column_stack([losses(unit), 1 - unit[:, 0], unit[:, 1]]), [9, 1.1, 1.1]
    processes = [fitted(unit, column, log_offset) for column in front.T[:2]]
    draws = [process.warp.backward(rng.normal(*process.predict(query), 8000)) for process in processes]
    volumes = [pt.hypervolume([*front, (a, b, 0.2)], corner) for a, b in zip(*draws, strict=True)]
    acquisition = ExpectedImprovement(posterior_of([*processes, None], front, corner), rng)
    expected = np.mean(volumes) - pt.hypervolume(front, corner)
    assert np.exp(acquisition.values(query, np.array([[0.2]]))) == pytest.approx(expected, rel=0.05)


def test_constraints_weigh_by_their_chance_and_strict_ones_rule_out():
    unit, queries = points(10, 0), points(20, 1)
    process, posterior = fitted(unit, losses(unit)), posterior_of([None], [[1.0]], [1.0])
    chances = process.probability_below(3.0, queries)
    soft, strict = (
        replace(posterior, constraints=[Constraint(process, 3.0, flag)]).acquisition_values(
            np.ones(20), queries
        )
        for flag in (False, True)
    )
    assert soft == pytest.approx(np.log(chances))
    assert np.array_equal(strict < -900, chances < 0.5) and 0 < (chances < 0.5).sum() < 20


def test_an_ascent_gains_and_moves_only_what_is_free():
    unit, starts = points(10, 0), points(8, 1)
    posterior = posterior_of([fitted(unit, losses(unit))], [[losses(unit).min()]], [1.0])
    acquisition = ExpectedImprovement(posterior, np.random.default_rng(0))
    ends = np.array([acquisition.ascend(start, np.array([0]), np.zeros(1), np.ones(1)) for start in starts])
    assert (acquisition.values(ends, NO_FORMULAS) >= acquisition.values(starts, NO_FORMULAS)).all()
    assert np.array_equal(ends[:, 1:], starts[:, 1:], equal_nan=True)
    assert np.abs(ends[:, 0] - starts[:, 0]).max() > 0.1 and 0 <= ends[:, 0].min() <= ends[:, 0].max() <= 1
