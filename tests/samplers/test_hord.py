import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist

import paretune as pt
from paretune.samplers import HORD
from paretune.samplers.hord import sampler as hord
from paretune.samplers.hord.merit import best_candidate
from paretune.samplers.hord.neighbours import nearest_distances
from paretune.samplers.hord.schedule import StepSize, is_success, move_probability


def cube(dimensions):
    return {f"x{index}": pt.Float(0, 1) for index in range(dimensions)}


def bowl(trial):
    return 1 + sum((value - 0.3) ** 2 for value in trial.params.values())


def points_of(study):
    return np.array([list(trial.params.values()) for trial in study.trials])


def searched(dimensions, objective, trials, seed=0, **options):
    study = pt.Study(cube(dimensions), minimize="loss", sampler=HORD(**options), seed=seed)
    study.optimize(objective, trials=trials)
    return study


def is_centred_design(points):
    return np.allclose(np.sort(points, axis=0).T, (np.arange(len(points)) + 0.5) / len(points))


def test_the_published_move_probabilities():
    chances = [move_probability(19, n - 40, 200 - 40) for n in (40, 41, 50, 100, 199)]
    assert chances == pytest.approx([1, 0.863424, 0.527525, 0.190003, 1 / 19], abs=1e-6)
    assert move_probability(40, 0, 1) == move_probability(40, 5, -3) == 0.5
    assert move_probability(40, 500, 100) == 1 / 40


def test_the_step_follows_streaks():
    def sigma_after(outcomes, dimensions):
        step = StepSize()
        for outcome in outcomes:
            step.record(outcome == "+", dimensions)
        return step.sigma

    assert sigma_after("+++----+----", 2) == 0.2
    assert sigma_after("-----", 2) == sigma_after("-----++-+", 2) == sigma_after("-" * 13, 7) == 0.1
    assert sigma_after("-" * 10 + "+++", 2) == 0.1
    assert not StepSize(0.00625).has_converged and StepSize(0.003125).has_converged


@pytest.mark.parametrize(
    ("losses", "violations", "expected"),
    [
        ([[10], [9.98]], [0, 0], True),
        ([[10], [9.995]], [0, 0], False),
        ([[-10], [-10.005]], [0, 0], False),
        ([[1, 5], [5, 1], [4, 4]], [0, 0, 0], True),
        ([[1, 5], [5, 1], [5, 4]], [0, 0, 0], False),
        ([[1], [9], [8]], [2, 0, 0], True),
        ([[1], [9]], [2, 1], True),
        ([[9], [1]], [0, 1], False),
        ([[9], [9]], [np.inf, np.inf], False),
    ],
)
def test_a_success_is_a_clear_gain(losses, violations, expected):
    assert is_success(np.array(losses, dtype=float), np.array(violations, dtype=float)) == expected


def test_the_weight_trades_prediction_for_distance():
    predictions, distances = np.array([0, 2, 10, -50.0]), np.array([1, 4, 5, 9.0])
    is_eligible = np.array([True, True, True, False])
    assert [best_candidate(predictions, distances, w, is_eligible) for w in (0.1, 0.5, 0.95)] == [2, 1, 0]
    assert best_candidate(np.zeros(4), distances, 0.95, is_eligible) == 2
    points, others = np.split(np.random.default_rng(0).random((6000, 3)), [5990])
    assert_allclose(nearest_distances(points, others), cdist(points, others).min(axis=1))


def test_the_design_is_a_centred_latin_hypercube_within_half_the_budget():
    assert is_centred_design(points_of(searched(4, bowl, 30))[:10])
    assert is_centred_design(points_of(searched(30, bowl, 16))[:8])
    assert is_centred_design(points_of(searched(4, bowl, 30, design=5))[:5])


def test_a_hand_picked_start_comes_on_top_of_the_design_and_is_searched_from():
    study = pt.Study(cube(10), minimize="loss", sampler=HORD(), seed=0)
    study.enqueue(dict.fromkeys(cube(10), 0.33))
    study.optimize(bowl, trials=50)
    points = points_of(study)
    assert is_centred_design(points[1:23])
    assert np.median(np.abs(points[23:] - 0.33)) < 0.05


def test_imported_results_stand_in_for_the_design():
    x = np.random.default_rng(0).random((40, 3))
    study = pt.Study(cube(3), minimize="loss", sampler=HORD(), seed=0)
    study.add_trials({**dict(zip(cube(3), x.T, strict=True)), "loss": 1 + ((x - 0.3) ** 2).sum(axis=1)})
    study.optimize(bowl, trials=48)
    assert study.best().metrics["loss"] < 1.003


def test_ever_fewer_settings_move():
    study = searched(12, bowl, 100)
    points, losses = points_of(study), study.table()["loss"]
    moved = [(~np.isclose(points[n], points[losses[:n].argmin()], atol=1e-12)).sum() for n in range(26, 100)]
    assert moved[0] == 12
    assert np.mean(moved[-20:]) < 4


def test_it_restarts_while_the_budget_allows():
    def designs(trials, **options):
        # Six other points may look like a design by chance, but not in the same place on every seed.
        studies = [searched(2, lambda trial: 1, trials, seed, **options) for seed in range(3)]
        strata = np.floor(6 * np.hstack([points_of(study) for study in studies]))
        return [n for n in range(trials - 5) if (np.sort(strata[n : n + 6].T) == range(6)).all()]

    # On a flat objective, six halvings of five failures each take 0.2 below 0.005.
    assert designs(48) == [0, 36]
    assert designs(47) == designs(48, restarts=False) == [0]


def test_running_trials_are_kept_at_a_distance():
    study = searched(2, bowl, 12)
    study.ask_batch(8)
    for _ in range(8):
        study.ask()
    assert pdist(points_of(study)).min() >= 0.001 * 2**0.5
    assert np.median(np.sort(cdist(*[points_of(study)[12:]] * 2))[:, 1]) > 0.02


@pytest.mark.slow
@pytest.mark.parametrize("blow_up", [1e12, np.inf])
def test_one_blow_up_does_not_hurt(blow_up):
    def objective(trial):
        return blow_up if trial.number == 3 else bowl(trial)

    assert np.median([searched(4, objective, 50, seed).best().metrics["loss"] for seed in range(7)]) < 1.001


@pytest.mark.slow
def test_crashes_by_chance_do_not_stall_it():
    def flaky(trial):
        return np.nan if trial.number % 5 == 4 else bowl(trial)

    assert np.median([searched(5, flaky, 70, seed).best().metrics["loss"] for seed in range(7)]) < 1.008


@pytest.mark.slow
def test_it_fails_less_and_less():
    def objective(trial):
        return x if (x := trial.params["x0"]) >= 0.3 else np.nan

    failed = np.array([np.isnan(searched(1, objective, 60, seed).table()["loss"]) for seed in range(5)])
    assert failed[:, 30:].sum() < 0.6 * failed[:, :30].sum()


def test_it_widens_or_restarts_on_a_plateau():
    study = pt.Study(cube(1), minimize="loss", sampler=HORD(), seed=0)
    study.enqueue({"x0": 0.1})
    study.optimize(lambda trial: float(trial.params["x0"] <= 0.9), trials=300)
    assert study.best().metrics["loss"] == 0


def test_a_conditional_setting_is_learned():
    space = {"kind": pt.Choice(["sgd", "adam", "lion"]), "momentum": pt.Float(0, 1, when={"kind": "sgd"})}
    study = pt.Study(space, minimize="loss", sampler=HORD(), seed=0)
    study.optimize(lambda trial: abs(trial.params.get("momentum", 0.5) - 0.9), trials=30)
    assert study.best().params == {"kind": "sgd", "momentum": pytest.approx(0.9, abs=0.01)}


def test_it_covers_a_concave_front():
    def objective(trial):
        first, *rest = trial.params.values()
        return {"a": first, "b": 1 - first**2 + sum((value - 0.3) ** 2 for value in rest)}

    study = pt.Study(cube(4), minimize=["a", "b"], sampler=HORD(), seed=0)
    study.optimize(objective, trials=80)
    assert study.hypervolume({"a": 1, "b": 1}) > 0.85 / 3


@pytest.mark.slow
@pytest.mark.parametrize("objectives", [["loss"], ["loss", "first"]])
def test_a_local_subset_keeps_searching_and_resumes_exactly(monkeypatch, objectives):
    monkeypatch.setattr(hord, "MAX_FITTED", 30)
    monkeypatch.setattr(hord, "LOCAL_FITTED", 20)

    def run(resume_every):
        study = pt.Study(cube(4), minimize=objectives, sampler=HORD(), seed=0)
        proposer = study._scheduler.proposals

        def resume(_, trial):
            saved = {name: np.array(array) for name, array in proposer.checkpoint().items()}
            assert len(saved["sampler/members"]) <= 30
            if trial.number % resume_every == resume_every - 1:
                proposer.reset()
                proposer.saved = saved

        study.optimize(lambda t: {"loss": bowl(t), "first": t.params["x0"]}, trials=150, callbacks=resume)
        return study

    unbroken = run(1000)
    assert unbroken.best("loss").metrics["loss"] < 1.01
    assert (points_of(run(7)) == points_of(unbroken)).all()


@pytest.mark.parametrize("options", [{"design": 0}, {"design": 2.5}, {"restarts": "no"}])
def test_bad_arguments_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        HORD(**options)
