import numpy as np
import pytest

import paretune as pt
from paretune.samplers import auto

PLANE = {"x": pt.Float(0, 1), "y": pt.Float(0, 1)}


@pytest.fixture
def short_opening(monkeypatch):
    monkeypatch.setattr(auto, "OPENING_TRIALS", 20)
    monkeypatch.setattr(auto, "MAX_MODELLED_BUDGET", 30)
    # Budgets of 60 and 70 then open with 20 and 18 trials.
    monkeypatch.setattr(auto, "CHEAP_BUDGET", 600)


def bowl(trial):
    return sum((value - 0.3) ** 2 for value in trial.params.values())


def choices(study):
    """The trial counts at which a method took over, and whether it was the model."""
    notes = [note for note in study.notes if note["kind"] == "sampler"]
    return [(note["trials"], note["sampler"] == "Auto: GP()") for note in notes]


def test_a_small_budget_is_searched_by_the_model(short_opening):
    study, same = (pt.Study(PLANE, minimize="loss", seed=0, sampler=s) for s in (None, pt.samplers.GP()))
    for each in (study, same):
        each.optimize(bowl, trials=30)
    assert study.table()["x"].tolist() == same.table()["x"].tolist()
    assert "Auto: GP()" in study.summary()


def test_a_larger_budget_is_handed_over_with_what_was_learned(short_opening):
    studies = [pt.Study(PLANE, minimize="loss", seed=seed) for seed in range(3)]
    for study in studies:
        study.optimize(bowl, trials=60)
        assert choices(study) == [(0, True), (20, False)]
        assert "after 20 trials" in study.summary()
    assert np.median([study.table()["loss"][20:30] for study in studies]) < 0.05


def test_ask_and_tell_leaves_the_model_behind(short_opening):
    study = pt.Study(PLANE, minimize="loss", seed=0)
    for _ in range(100):
        trial = study.ask()
        study.tell(trial, bowl(trial))
    assert choices(study) == [(0, True), (20, False)]


def test_cheap_trials_never_meet_the_model():
    by_budget, by_batch = (pt.Study(PLANE, minimize="loss", seed=0) for _ in range(2))
    by_budget.optimize(bowl, trials=1_000_000, callbacks=lambda study, trial: trial.number > 20)
    by_batch.ask_batch(1000)
    assert choices(by_budget) == choices(by_batch) == [(0, False)]


def test_a_huge_space_never_meets_the_model():
    study = pt.Study({f"x{index}": pt.Float(0, 1) for index in range(400)}, minimize="loss", seed=0)
    study.optimize(bowl, trials=10)
    assert choices(study) == [(0, False)]


@pytest.mark.slow
@pytest.mark.parametrize("objectives", [["loss"], ["loss", "x"]])
def test_a_resume_is_exact_across_the_handover(short_opening, tmp_path, objectives):
    def run(ends, **options):
        for end in ends:
            study = pt.Study(PLANE, minimize=objectives, seed=0, **options)
            study.optimize(
                lambda trial: {"loss": bowl(trial), "x": trial.params["x"]},
                trials=70,
                callbacks=lambda _, trial, end=end: trial.number == end,
            )
        return study.table()["y"].tolist()

    assert run([10, 17, 18, 20, 45, 70], storage=tmp_path / "study.db") == run([70])


def test_known_limits_hold_before_and_after_the_handover(short_opening):
    sampler = pt.samplers.Auto(known={"size": lambda params: params["x"] + params["y"]})
    study = pt.Study(PLANE, minimize="loss", at_least={"size": 1}, sampler=sampler, seed=0)
    study.optimize(bowl, trials=60)
    assert study.table()["size"].min() >= 1
    assert study.best().metrics["loss"] < 0.09


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        lambda n: (n, 1, 5, 1),
        lambda n: (n, 200, 5, 1),
        lambda n: (None, n, 5, 1),
        lambda n: (2000, n, 5, 1),
        lambda n: (300, 1, n, 1),
    ],
    ids=["budget", "budget in batches", "batch", "batch of a budget", "settings"],
)
def test_the_part_of_the_model_has_no_jump(arguments):
    trials = [auto.modelled_trials(*arguments(n)) for n in range(1, 21_000)]
    assert max(trials) > 150
    assert trials[-1] == 0
    assert np.abs(np.diff(trials)).max() <= 8
