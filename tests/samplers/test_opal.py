import numpy as np
import pytest

import paretune as pt
from paretune.samplers import OPAL, network_cost
from paretune.samplers.opal import sampler as opal

SPACE = {"units": pt.Int(10, 250), "layers": pt.Int(1, 2), "lr": pt.Float(0.01, 0.8, log=True)}


def cost(params):
    return network_cost(784, [params["units"]] * params["layers"] + [10])


def error(trial):
    params = trial.params
    return {"error": 2 / params["units"] / params["layers"] + 0.1 * np.log10(params["lr"] / 0.1) ** 2}


def test_the_published_cost():
    assert network_cost(784, [10, 10]) == network_cost((28, 28, 1), [10, 10]) == pytest.approx(7997.168)


def test_a_convolution_uses_its_weights_at_every_pixel():
    weights, operations = 5 * 5 * 3 * 8 + 16 * 16 * 8 * 10, 5 * 5 * 3 * 8 * 32 * 32 + 16 * 16 * 8 * 10
    assert network_cost((32, 32, 3), [10], [(8, 5, 2)], operation_cost=0.5) == weights + 0.5 * operations


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: network_cost(784, [10], [(8, 3, 2)]), "height, width, channels"),
        (lambda: network_cost((4, 4, 1), [10], [(8, 3, 4), (8, 3, 2)]), "leaves nothing"),
        (lambda: network_cost((4, 4, 1), [10], [(8, 3)]), "filters, kernel, pooling"),
        (lambda: network_cost(784, [0]), "dense"),
        (lambda: OPAL(alpha=2), "alpha"),
        (lambda: OPAL(hidden=0), "hidden"),
        (lambda: OPAL(design=0), "design"),
        (lambda: pt.Study(SPACE, minimize="error", sampler=OPAL(known={"cots": cost})), "cots"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.slow
@pytest.mark.parametrize("objectives", [["error"], ["error", "cost"]])
def test_no_trial_breaks_a_known_limit(objectives):
    sampler = OPAL(known={"cost": cost})
    study = pt.Study(SPACE, minimize=objectives, at_most={"cost": 30_000}, sampler=sampler, seed=0)
    study.optimize(error, trials=30)
    assert all(trial.metrics["cost"] == cost(trial.params) <= 30_000 for trial in study.trials)


@pytest.mark.slow
def test_a_known_cost_puts_many_trials_on_the_front():
    def front_size(seed):
        study = pt.Study(SPACE, minimize=["error", "cost"], sampler=OPAL(known={"cost": cost}), seed=seed)
        study.optimize(lambda trial: {**error(trial), "cost": cost(trial.params)}, trials=60)
        return len(study.front)

    assert np.mean([front_size(seed) for seed in range(3)]) > 17  # Random search gets 10.


def test_when_every_objective_is_known_each_step_extends_the_front():
    known = {"low": lambda params: params["x"] + params["y"], "high": lambda params: params["x"]}
    space = {"x": pt.Float(0, 1), "y": pt.Float(0, 1)}
    study = pt.Study(space, minimize="low", maximize="high", sampler=OPAL(known=known, alpha=0), seed=0)
    study.optimize(lambda trial: {}, trials=30)
    values = np.column_stack([study.table()["low"], -study.table()["high"]])
    assert all(pt.is_nondominated(values[: n + 1])[n] for n in range(10, 30))


@pytest.mark.slow
def test_it_fails_less_and_less():
    failed = np.zeros(60)
    for seed in range(3):
        study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", sampler=OPAL(), seed=seed)
        study.optimize(lambda trial: x if (x := trial.params["x"]) >= 0.3 else np.nan, trials=60)
        failed += np.isnan(study.table()["loss"])
    assert failed[30:].sum() < failed[:30].sum()


def test_a_formula_may_be_infinite():
    known = {"cost": lambda params: np.inf if params["layers"] == 2 else cost(params)}
    study = pt.Study(SPACE, minimize=["error", "cost"], sampler=OPAL(known=known), seed=0)
    study.optimize(error, trials=20)
    assert len(study.front) > 1


def test_a_long_search_learns_from_the_front_and_the_latest_results(monkeypatch):
    monkeypatch.setattr(opal, "MAX_FITTED", 20)
    monkeypatch.setattr(opal, "LATEST_FITTED", 10)
    study = pt.Study(SPACE, minimize="error", sampler=OPAL(hidden=30), seed=0)
    study.optimize(error, trials=60)
    study.ask()
    members = study._scheduler.proposals.checkpoint()["sampler/members"]
    assert len(members) <= 20 and study.best().number in members and 59 in members
