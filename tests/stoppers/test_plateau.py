"""Ending a search whose front has stalled."""

import math

import numpy as np
import pytest

import paretune as pt
from paretune.stoppers import Plateau


def new_study(**goal):
    return pt.Study({"x": pt.Float(0, 1)}, sampler=pt.samplers.Random(), seed=0, **goal or {"minimize": "y"})


def trials_until(plateau, results, **goal):
    """Return how many trials run when the last of `results` is repeated."""
    study = new_study(**goal)
    study.optimize(lambda trial: results[min(trial.number, len(results) - 1)], trials=40, callbacks=plateau)
    return len(study.trials)


def test_patience_counts_from_the_last_improvement():
    assert trials_until(Plateau(3), [5, 6, 6, 4, math.nan, 4]) == 7
    assert trials_until(Plateau(3), [5, 6, 6, 4], maximize="y") == 5
    assert trials_until(Plateau(3), [math.inf, 1, -math.inf]) == 6


def test_small_gains_count_only_when_they_add_up():
    creeping = [100 - 0.3 * number for number in range(40)]
    assert trials_until(Plateau(3, tolerance=0.01), creeping) == 4
    assert trials_until(Plateau(4, tolerance=0.01), creeping) == 40
    assert trials_until(Plateau(1, tolerance=0), creeping) == 40


def test_filling_a_gap_in_the_front_is_an_improvement():
    results = [(0, 10), (10, 0), (10, 10), (5, 5), (4.999, 5.001)]
    assert trials_until(Plateau(2), results, minimize=["a", "b"]) == 6


def test_trials_beyond_the_limits_neither_improve_nor_start_the_count():
    results = [{"y": -n, "size": 1 if n == 9 else 9} for n in range(40)]
    assert trials_until(Plateau(3), results, minimize="y", at_most={"size": 5}) == 13


def test_earlier_trials_count_and_another_study_starts_afresh():
    plateau, study = Plateau(10), new_study()
    study.optimize(lambda trial: trial.number, trials=8)
    study.optimize(lambda trial: trial.number, callbacks=plateau)
    assert len(study.trials) == 11
    assert trials_until(plateau, [3, 2]) == 12


def test_batches():
    study = new_study()
    study.optimize(lambda batch: np.round(batch.params["x"], 1), vectorized=True, callbacks=Plateau(5000))
    assert len(study.trials) > 5000
    assert study.best().metrics["y"] == 0


def test_a_large_batch_improves_only_where_it_clears_the_tolerance():
    study, plateau = new_study(minimize=["a", "b"]), Plateau(1000, tolerance=0.01)
    line = np.linspace(0, 1, 1000)
    verdicts = []
    for gain in (0, 0, 0.005, 0.05):
        study.tell_batch(study.ask_batch(1000), {"a": line - gain, "b": 1 - line})
        verdicts.append(plateau(study))
    assert verdicts == [False, True, True, False]


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="patience"):
        Plateau(0)
    with pytest.raises(ValueError, match="tolerance"):
        Plateau(tolerance=-1)
