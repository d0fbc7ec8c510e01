import math
import os
import pickle

import numpy as np
import pytest
from scipy.special import xlogy

from paretune.control import REPS, Policy, reps_weights, train_policy
from paretune.control.training import paper_reward, rewards_of


def test_the_worked_weights():
    weights, temperature = reps_weights([0, 1, 2, 3], 0.5)
    assert temperature == pytest.approx(0.908693, abs=1e-6)
    assert weights == pytest.approx([0.024881, 0.074783, 0.224769, 0.675567], abs=1e-6)


@pytest.mark.parametrize("scale", [1e-300, 1e-8, 1, 1e300])
def test_the_divergence_is_epsilon_at_any_scale(scale):
    rng = np.random.default_rng(0)
    for epsilon in (1e-6, 0.1, 1, 3):
        weights, _ = reps_weights(scale * rng.standard_cauchy(40), epsilon)
        assert xlogy(weights, 40 * weights).sum() == pytest.approx(epsilon, rel=1e-6)


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        ([3, 1, 3, 0], [0.5, 0, 0.5, 0]),
        ([2, 2], [0.5, 0.5]),
        ([math.nan, 1, -math.inf], [0, 1, 0]),
        ([math.inf, *range(9)], [1] + [0] * 9),
    ],
)
def test_the_best_share_the_weight_when_they_may(rewards, expected):
    weights, temperature = reps_weights(rewards, 1)
    assert (weights.tolist(), temperature) == (expected, 0)


def test_a_refit_is_weighted_maximum_likelihood():
    search = REPS([0, 0], population=30, smoothing=0, seed=0)
    samples = search.ask()
    search.tell(samples, samples[:, 0])
    weights, _ = reps_weights(samples[:, 0], 1)
    assert search.mean == pytest.approx(weights @ samples)
    assert search.covariance == pytest.approx(np.cov(samples.T, aweights=weights, ddof=0))


def test_it_finds_a_peak_and_holds_a_fixed_coordinate():
    search = REPS([0, 0, 0, 7], [1, 1, 1, 0], seed=0)
    for _ in range(30):
        search = pickle.loads(pickle.dumps(search))
        samples = search.ask()
        search.tell(samples, -np.square(samples[:, :3] - [1, -2, 0.5]).sum(axis=1))
    assert search.mean[:3] == pytest.approx([1, -2, 0.5], abs=0.01)
    assert search.mean[3] == 7


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: REPS([]), "mean"),
        (lambda: REPS([0, 0], [1, 1, 1]), "sigma"),
        (lambda: REPS([0], -1), "sigma"),
        (lambda: REPS([0], epsilon=0), "epsilon"),
        (lambda: REPS([0]).tell([[0], [1]], [1, 2, 3]), "samples"),
        (lambda: REPS([0]).tell([[0], [1]], [math.nan] * 2), "rewards"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_rewards():
    assert paper_reward([8, 100, 2]) == pytest.approx(math.log(4) / 2)
    assert paper_reward([8, math.nan, 2]) == 0
    assert np.exp(-rewards_of([0.2, math.nan, 0.0, 0.4, math.inf])) == pytest.approx(
        [0.2, 0.8, 0.1, 0.4, 0.8]
    )
    assert rewards_of([[4, 1], math.nan]) == pytest.approx([math.log(4), 0])


START = Policy("adam", {"even_rate": 1, "bias": 0})


@pytest.mark.slow
def test_training_gives_the_same_policy_in_parallel(tmp_path):
    def task(policy, seed):
        (tmp_path / str(os.getpid())).touch()
        return (1 + seed % 3) * (0.1 + (policy.weights["bias"] - 0.5) ** 2)

    trained = train_policy(task, START)
    assert trained.weights == pytest.approx({"even_rate": 1, "bias": 0.5}, abs=0.05)
    assert train_policy([task], START, workers=2) == trained
    assert len(list(tmp_path.iterdir())) > 1


def test_tasks_take_turns_and_a_round_shares_its_seeds():
    calls = []

    def task_named(name):
        return lambda policy, seed: calls.append((name, seed)) or math.exp(policy.weights["bias"])

    train_policy([task_named(name) for name in "abc"], START, rounds=3, population=4, tasks_per_round=2)
    assert sorted(name for name, _ in set(calls)) == list("aabbcc")
    assert len(calls) == 24


@pytest.mark.parametrize(("result", "cause"), [(None, "must return"), (-1, "below 0"), (1, "same result")])
def test_a_task_that_cannot_teach_is_refused(result, cause):
    with pytest.raises(ValueError, match=cause):
        train_policy(lambda policy, seed: result, START)
