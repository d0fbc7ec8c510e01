import numpy as np
import pytest

import paretune as pt
from paretune import report
from tests.report.studies import searched


def shares(formula, count=1000, seed=0):
    rng = np.random.default_rng(seed)
    table = dict(zip("abc", rng.uniform(-1, 1, (3, count)), strict=True))
    table |= {"kind": rng.choice(list("pqrs"), count), "id": [f"run {row}" for row in range(count)]}
    table["loss"] = formula(noise=rng.normal(size=count), **table)
    return report.importance_of(report.from_table(table, minimize="loss"))["loss"]


def test_a_sum_is_shared_by_variance():
    found = shares(lambda a, b, **_: 2 * a + b)
    assert found == pytest.approx({"a": 0.8, "b": 0.2, "c": 0, "kind": 0, "id": 0}, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "most"), [(40, 0.1), (1000, 0.02)])
def test_noise_gives_no_setting_any_credit(count, most):
    largest = [max(shares(lambda noise, **_: noise, count, seed).values()) for seed in range(7)]
    assert np.median(largest) < most


def test_settings_that_matter_only_together_are_found():
    found = shares(lambda a, b, **_: a * b)
    assert min(found["a"], found["b"]) > 0.2 > 0.03 > found["c"]


@pytest.mark.slow
def test_a_choice_needs_no_order():
    def loss(kind, c, **_):
        return np.isin(kind, ["p", "r"]) + 0.01 * c

    assert np.median([shares(loss, seed=seed)["kind"] for seed in range(5)]) > 0.65


def test_outliers_and_infinities_do_not_decide():
    assert shares(lambda a, c, **_: np.select([c > 0.99, c < -0.99], [np.inf, 1e12], a))["a"] > 0.85


def test_a_conditional_setting_does_not_take_its_parents_credit():
    space = {"y": pt.Float(0, 1, when={"kind": "b"}), "kind": pt.Choice(["a", "b"])}
    study = searched(
        lambda t: float(t.params["kind"] == "b"), space, 200, minimize="loss", allow_repeats=True
    )
    assert report.importance_of(study)["loss"] == pytest.approx({"y": 0, "kind": 1}, abs=0.02)


def test_a_constant_objective_and_too_few_trials():
    assert set(shares(lambda a, **_: 0 * a).values()) == {0}
    assert report.importance_of(searched(trials=5, maximize="accuracy")) == {}
