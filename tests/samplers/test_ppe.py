import itertools
from statistics import NormalDist

import numpy as np
import pytest

import paretune as pt
from paretune.samplers import PPE, ppe_score

FRONT = [(0.10, 5), (0.06, 10), (0.04, 20)]


def test_the_worked_value():
    assert ppe_score([(0.07, 8)], [(0.02, 0)], FRONT) == pytest.approx([1.308538], abs=1e-6)


def test_exact_values_follow_plain_dominance():
    candidates = [(0.06, 10), (0.06, 11), (0.06, 5), (0.5, 1), (-np.inf, 5), (np.inf, np.inf)]
    assert ppe_score(candidates, 0, FRONT).tolist() == [1, 0, 3, 1, 4, 0]


def test_uncertain_fronts_follow_the_definition():
    means, deviations, front, noise = np.random.default_rng(0).random((4, 5, 3))

    def chance(a, a_deviation, b, b_deviation):
        return np.prod([NormalDist().cdf(z) for z in (b - a) / np.hypot(a_deviation, b_deviation)])

    pairs = list(itertools.product(zip(means, deviations, strict=True), zip(front, noise, strict=True)))
    beats = np.reshape([chance(*x, *point) for x, point in pairs], (5, 5))
    beaten = np.reshape([chance(*point, *x) for x, point in pairs], (5, 5))
    expected = (1 - beaten).prod(axis=1) + beats.sum(axis=1)
    assert ppe_score(means, deviations, front, noise) == pytest.approx(expected)


def test_no_front_leaves_every_candidate_efficient():
    assert ppe_score([(1, 2)], 1, []).tolist() == [1]
    assert ppe_score([], 1, FRONT).tolist() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], 0, FRONT), "means must have a row per point"),
        (([(1, np.nan)], 0, FRONT), "means has NaN in row 0"),
        (([(1, 2)], -1, FRONT), "deviations must be finite and at least 0"),
        (([(1, 2)], 0, FRONT, [1, 2, 3]), "front_deviations has shape"),
        (([(1, 2, 3)], 0, FRONT), "front has 2 objectives, but means has 3"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ppe_score(*arguments)


@pytest.mark.slow
def test_it_finds_more_of_a_tables_front_than_random_search():
    x, y = np.random.default_rng(0).random((2, 300))
    on_front = set(x[pt.is_nondominated(np.column_stack([x, 1 - x + y]))])

    def found(sampler, seed):
        space = {"x": pt.Float(0, 1), "y": pt.Float(0, 1)}
        study = pt.Study(space, minimize=["a", "b"], sampler=sampler, seed=seed, candidates={"x": x, "y": y})
        study.optimize(lambda t: {"a": t.params["x"], "b": 1 - t.params["x"] + t.params["y"]}, trials=50)
        return len(on_front & set(study.table()["x"]))

    ours, random = (np.mean([found(kind(), seed) for seed in range(3)]) for kind in (PPE, pt.samplers.Random))
    assert ours > 0.9 * len(on_front) > 2 * random
