"""What `GP` and `PPE` do beyond the contract of all samplers."""

import subprocess
import sys

import numpy as np
import pytest

import paretune as pt
from paretune.samplers import GP, PPE, Auto
from paretune.samplers.base.observed import Results
from paretune.samplers.bayesian import model_fitter
from paretune.samplers.bayesian.working_set import working_set

pytestmark = pytest.mark.slow

both = pytest.mark.parametrize("kind", [GP, PPE])


def cube(width):
    return {f"x{index}": pt.Float(0, 1) for index in range(width)}


def bowl(trial):
    return sum((value - 0.3) ** 2 for value in trial.params.values())


def searched(space, objective, trials, sampler=None, **options):
    study = pt.Study(space, sampler=sampler or GP(), **{"minimize": "loss", "seed": 0, **options})
    study.optimize(objective, trials=trials)
    return study


def best_loss(study):
    return study.best().metrics["loss"]


def searches(*arguments, seeds=3, **options):
    return [searched(*arguments, seed=seed, **options) for seed in range(seeds)]


def usual_best(*arguments, **options):
    return np.median([best_loss(study) for study in searches(*arguments, **options)])


@pytest.mark.parametrize(("initial", "reach"), [(4, 0.3), (20, 0.5)])
def test_the_first_trial_lies_near_the_middle_and_the_next_spread_out(initial, reach):
    table = searched(cube(5), bowl, initial, GP(initial=initial)).table()
    offsets = np.array([table[name] for name in cube(5)]) - 0.5
    assert np.abs(offsets[:, 0]).max() <= 0.1 and reach / 2 < np.abs(offsets).max() <= reach
    assert np.ptp(offsets, axis=1).min() > reach / 2


def share_at_ends(studies, names):
    return np.mean([np.abs(study.table()[name] - 0.5) > 0.49 for study in studies for name in names])


@pytest.mark.parametrize(
    "effect", [lambda x: 0, lambda x: x, lambda x: 4 * (x - 0.3) ** 2], ids=["nothing", "slope", "bowl"]
)
@pytest.mark.parametrize("objectives", [["loss"], ["loss", "cost"]], ids=len)
def test_settings_that_noise_hides_keep_away_from_their_ends(effect, objectives):
    def objective(trial):
        x0, x1, x2, _ = trial.params.values()
        luck = np.random.default_rng(trial.seed).normal(0, 0.1)
        return {"loss": effect(x0) + 0.02 * x1 + 0.05 * (x2 - 0.5) ** 2 + luck, "cost": 1 - x0}

    studies = searches(cube(4), objective, 30, minimize=objectives, seeds=6)
    assert share_at_ends(studies, ["x1", "x2", "x3"]) <= 0.15


@pytest.mark.parametrize(
    "known", [None, {"cost": lambda params: 1 - params["x1"]}], ids=["modelled", "known"]
)
def test_a_setting_stays_at_an_end_that_clearly_helps(known):
    def objective(trial):
        luck = np.random.default_rng(trial.seed).normal(0, 0.02)
        return {"loss": trial.params["x0"] + luck} | ({} if known else {"cost": 1 - trial.params["x1"]})

    studies = searches(cube(3), objective, 30, GP(known=known), minimize=["loss", "cost"])
    assert min(share_at_ends(studies, ["x0"]), share_at_ends(studies, ["x1"])) > 0.2


def test_a_bowl_in_ten_settings_takes_few_trials():
    assert usual_best(cube(10), bowl, 40) < 1e-4


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_unit_of_a_loss_does_not_matter(scale):
    assert usual_best(cube(3), lambda trial: scale * (5 + bowl(trial)), 30) / scale < 5 + 1e-4


@pytest.mark.parametrize("odd", [1e12, np.inf])
def test_one_blow_up_does_not_spoil_the_search(odd):
    assert usual_best(cube(4), lambda trial: odd if trial.number == 3 else bowl(trial), 50) < 1e-3


def test_a_heavy_tail_is_warped_away():
    assert np.log(usual_best(cube(4), lambda trial: np.exp(20 * bowl(trial)), 50)) < 0.05


def test_a_plateau_is_searched_to_its_far_corner():
    assert usual_best(cube(2), lambda trial: float(min(trial.params.values()) < 0.9), 30) == 0


def test_steps_are_descended():
    def stairs(trial):
        return sum(np.floor(10 * abs(value - 0.3)) for value in trial.params.values())

    assert usual_best(cube(5), stairs, 60) == 0


def test_conditional_settings_are_learned():
    space = {
        "optimizer": pt.Choice(["sgd", "adam", "lion"]),
        "momentum": pt.Float(0, 1, when={"optimizer": "sgd"}),
        "layers": pt.Int(1, 9),
    }

    def loss(trial):
        return abs(trial.params["layers"] - 7) / 10 + (trial.params.get("momentum", 0.4) - 0.9) ** 2

    # Only "sgd" with 7 layers and a momentum near 0.9 comes under 0.1.
    assert usual_best(space, loss, 50) < 1e-3


def test_a_choice_among_thousands_leaves_the_rest_learnable():
    space = {"name": pt.Choice(list(range(5000))), "x": pt.Float(0, 1)}
    assert usual_best(space, lambda trial: (trial.params["x"] - 0.3) ** 2, 40) < 1e-4


@both
def test_a_known_cost_is_used_and_never_passed(kind):
    sampler = kind(known={"size": lambda params: params["x0"] + params["x1"]})
    studies = searches(
        cube(3),
        lambda trial: 2 - trial.params["x0"] - trial.params["x1"] + trial.params["x2"],
        40,
        sampler,
        minimize=["loss", "size"],
        at_most={"size": 1},
    )
    assert max(study.table()["size"].max() for study in studies) <= 1
    assert np.median([study.hypervolume([2, 1]) for study in studies]) > 0.4  # of 0.5


def test_a_small_feasible_region_is_found_and_searched():
    def objective(trial):
        return {"loss": trial.params["x0"], "distance": bowl(trial) ** 0.5}

    assert usual_best(cube(4), objective, 60, at_most={"distance": 0.1}) < 0.22


def test_a_limit_on_an_objective_focuses_the_front():
    def objective(trial):
        return {"cost": trial.params["x0"], "score": trial.params["x0"] - trial.params["x1"]}

    studies = searches(cube(2), objective, 40, minimize="cost", maximize="score", at_least={"score": 0.8})
    assert np.median([len(study.front) for study in studies]) > 20


def test_crashes_that_no_setting_explains_do_not_mislead():
    assert usual_best(cube(3), lambda trial: np.nan if trial.seed % 4 == 0 else bowl(trial), 50) < 1e-3


def test_a_failing_region_beside_the_optimum_is_avoided():
    studies = searches(cube(3), lambda t: np.nan if t.params["x0"] < 0.4 else bowl(t), 60)
    assert np.median([best_loss(study) for study in studies]) < 0.015
    assert np.median([(study.table()["x0"][20:] < 0.35).sum() for study in studies]) <= 4


def test_a_batch_spreads_over_the_front():
    def objective(trial):
        return {"a": trial.params["x0"], "b": 1 - trial.params["x0"] + trial.params["x1"]}

    batches = [study.ask_batch(6) for study in searches(cube(2), objective, 10, minimize=["a", "b"])]
    assert np.median([np.diff(np.sort(batch.params["x0"])).min() for batch in batches]) > 0.02


def test_stopped_trials_guide_the_search():
    def objective(trial):
        for epoch in range(1, 10):
            yield {"loss": bowl(trial) + 1 / epoch}

    studies = searches(cube(3), objective, 40, stopper=pt.stoppers.Halving())
    assert all("stopped" in study.table()["state"] for study in studies)
    assert np.median([best_loss(study) for study in studies]) - 1 / 9 < 1e-3


@pytest.mark.parametrize("stopper", [pt.stoppers.Halving, pt.stoppers.Auto])
def test_stopped_trials_are_not_proposed_again(stopper):
    def objective(trial):
        # The best settings to end with are the slowest to start, so that they are stopped.
        luck = np.random.default_rng(trial.seed).normal(0, 0.02)
        for epoch in range(1, 10):
            yield {"loss": bowl(trial) + luck + (2 - trial.params["x0"]) * (9 - epoch) / 8}

    def near_copies(study):
        table = study.table()
        points = np.column_stack([table[name] for name in cube(5)])
        is_near = np.abs(points[:, None] - points).max(axis=2) < 0.03
        is_stopped = np.asarray(table["state"]) == "stopped"
        assert is_stopped.sum() >= 5
        return np.tril(is_near & is_stopped, -1).any(axis=1).mean()

    studies = searches(cube(5), objective, 35, stopper=stopper(max_steps=9))
    assert np.median([near_copies(study) for study in studies]) < 0.15


def test_many_objectives_beat_random_search():
    names = [f"f{index}" for index in range(7)]

    def sphere(trial):
        x = np.array(list(trial.params.values()))
        direction = (x[:7] + 0.1) / np.linalg.norm(x[:7] + 0.1)
        return dict(zip(names, direction * (1 + x[7:].sum()), strict=True))

    ours, random = (searched(cube(9), sphere, 60, s, minimize=names) for s in (GP(), pt.samplers.Random()))
    assert ours.hypervolume([1.5] * 7) > 1.2 * random.hypervolume([1.5] * 7)


def test_a_large_import_is_learned_from():
    x = np.random.default_rng(0).random((4, 20_000))
    study = pt.Study(cube(4), minimize="loss", sampler=GP(), seed=0)
    study.add_trials({**dict(zip(cube(4), x, strict=True)), "loss": ((x - 0.3) ** 2).sum(axis=0)})
    study.optimize(bowl, trials=20_005)
    assert best_loss(study) < 1e-4


def test_a_resume_is_exact_past_the_working_set(monkeypatch, tmp_path):
    monkeypatch.setattr(model_fitter, "MAX_POINTS", 16)

    def objective(trial):
        return {"loss": np.nan if trial.number % 7 == 3 else bowl(trial), "x": trial.params["x0"]}

    whole = searched(cube(3), objective, 40, at_least={"x": 0.5})
    for trials in (9, 25, 40):
        parts = searched(cube(3), objective, trials, at_least={"x": 0.5}, storage=tmp_path / "study.db")
    assert parts.table()["x0"].tolist() == whole.table()["x0"].tolist()


@pytest.mark.parametrize("objectives", [1, 3])
def test_the_working_set_keeps_the_first_the_last_and_the_best(objectives):
    count = 9000
    losses = np.random.default_rng(0).random((count, objectives))
    rows, none = np.arange(count), np.zeros(count, dtype=bool)
    results = Results(rows, losses, losses, losses[:, :0], np.zeros(count), none, none, 0 * rows)
    kept = working_set(results, rows, 200)
    assert len(kept) == 200 and (np.diff(kept) > 0).all()
    assert {0, count - 1, losses.sum(axis=1).argmin()} <= set(kept)


@pytest.mark.parametrize("kind", [GP, PPE, Auto])
def test_bad_arguments_are_named(kind):
    with pytest.raises(TypeError, match="known must map"):
        pt.Study(cube(1), minimize="loss", sampler=kind(known={"loss": 3}))
    if kind is not Auto:
        with pytest.raises(ValueError, match="initial must be at least 0"):
            kind(initial=-1)


def test_the_default_search_imports_no_scipy():
    program = """
import sys, paretune as pt
study = pt.Study({"x": pt.Float(0, 1)}, minimize=["a", "b"])
study.optimize(lambda trial: {"a": trial.params["x"], "b": -trial.params["x"]}, trials=12)
assert "scipy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
