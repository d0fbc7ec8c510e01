import math

import numpy as np
import pytest

from paretune.control import Features, Policy
from paretune.control.features import FEATURES, PAPER_FEATURES
from paretune.control.policy import KINDS, OPTIMIZERS


def test_the_papers_features_follow_from_explicit_gradients():
    rng = np.random.default_rng(0)
    features, weights, rate = Features(), rng.normal(size=3), 0.05
    mean, uncertainty = np.zeros(2), np.zeros(2)
    for count in range(1, 30):
        x, y = rng.normal(size=(8, 3)), rng.normal(size=8)
        losses, gradients = (x @ weights - y) ** 2 / 2, (x @ weights - y)[:, None] * x
        direction = gradients.mean(axis=0)
        features.measure(losses, gradients @ direction, rate)

        latest = np.log([np.var(gradients @ (-rate * direction), ddof=1), np.var(losses, ddof=1)])
        correction = 1 - 0.9**count
        mean = 0.9 * mean + 0.1 * latest
        uncertainty = 0.9 * uncertainty + 0.1 * (latest - mean / correction) ** 2
        expected = [*mean / correction, *uncertainty / correction, 1]
        assert [features.values()[name] for name in PAPER_FEATURES] == pytest.approx(expected)
        weights = weights - rate * direction


@pytest.mark.parametrize("values", [[2.0], [3.0, 3.0], [0.0, 0.0]])
def test_batches_without_variance_give_finite_features(values):
    features = Features(0.9)
    features.measure(values, values, 0.0)
    found = features.values(0, 10)
    assert set(found) == set(FEATURES)
    assert np.isfinite(list(found.values())).all()


def test_the_added_features_have_their_worked_values():
    features = Features(0.6)
    features.measure([1.0, 3.0], [-4.0, 4.0], 0.1, reach=5.0, size=2.0)
    features.measure(
        [1.0, 3.0], [-4.0, 4.0], 0.1, reach=5.0, size=6.0, matrices=20, pretrained=19, normalized=10
    )
    found = features.values(step=24, total_steps=200)
    expected = {
        "even_rate": 1 / 4,
        "length": 1.1,
        "rise": 1,
        "growth": 3,
        "depth": 5,
        "slack": 5,
        "normalized": (5 / math.e) ** 0.5,
        "warm_up": 25 / 30,
        "inertia": 2,
        "ramp": 25 / 40,
        "pretrained": math.e,
        "age": 1.12,
        "remaining": 0.88,
        "horizon": 2,
    }
    assert {name: math.exp(found[name]) for name in expected} == pytest.approx(expected)


def test_rise_is_how_far_the_even_rate_has_grown_since_the_ramp():
    features = Features()
    features.measure([1.0, 3.0], [-1.0, 1.0], 0.1)
    for _ in range(99):
        features.measure([1.0, 3.0], [-0.25, 0.25], 0.1, is_ramping=False)
    assert features.values()["rise"] == pytest.approx(math.log(4))


def test_a_saved_policy_that_weighs_surges_still_opens(tmp_path):
    (tmp_path / "policy.json").write_text(
        '{"optimizer": "adam", "weights": {"surge": -1, "slack": 0.3, "bias": 1}}'
    )
    assert Policy.load(tmp_path / "policy.json") == Policy("adam", {"bias": 1})


def test_a_policy_is_log_linear_and_clamped():
    policy = Policy("sgd", {"change": -0.5, "bias": math.log(0.01)})
    assert policy.rate({"change": math.log(4), "bias": 1}) == pytest.approx(0.005)
    assert [policy.rate({"change": change, "bias": 1}) for change in (1e9, -1e9)] == [1e-8, 10]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_shipped_policies_survive_a_file(optimizer, kind, tmp_path):
    policy = Policy.shipped(optimizer, kind)
    assert (policy.optimizer, policy.needs_total_steps) == (optimizer, kind == "timed")
    assert (tuple(policy.weights) == PAPER_FEATURES) == (kind == "paper")
    policy.save(tmp_path / "policy.json")
    assert Policy.load(tmp_path / "policy.json") == policy


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1]", "does not hold a policy"),
        ("weights", "does not hold a policy"),
        ('{"optimizer": "adam", "weights": {"bais": 1}}', "did you mean 'bias'"),
        ('{"optimizer": "adam", "weights": {"bias": NaN}}', "must be finite"),
        ('{"optimizer": "lion", "weights": {}}', "not a family of optimisers"),
    ],
)
def test_a_bad_file_names_its_fault(text, cause, tmp_path):
    (tmp_path / "policy.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        Policy.load(tmp_path / "policy.json")
