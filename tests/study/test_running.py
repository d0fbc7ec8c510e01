"""Optimize, ask and tell."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import paretune as pt
from paretune.errors import MetricError


def new_study(**options):
    defaults = {"minimize": "loss", "sampler": pt.samplers.Random(), "seed": 0}
    return pt.Study({"x": pt.Float(0, 1)}, **defaults | options)


def states(study):
    return [trial.state for trial in study.trials]


class Tensor:
    def item(self):
        return 3


@pytest.mark.parametrize("result", [3, np.int64(3), np.array(3), np.array([3.0]), Tensor(), [3], (3,)])
def test_any_single_number_is_a_float(result):
    study = new_study()
    study.optimize(lambda trial: result, trials=1)
    assert repr(study.best().metrics) == "{'loss': 3.0}"


def test_trials_is_the_total():
    study = new_study()
    for total in (5, 5, 8, 2):
        study.optimize(lambda trial: 1, trials=total)
    assert len(study.trials) == 8
    assert len({trial.seed for trial in study.trials}) == 8


def test_failures_are_recorded_and_the_search_goes_on():
    study = new_study()
    study.optimize(lambda trial: [1 / trial.number, np.nan, 1, {}][trial.number % 4], trials=8)
    assert states(study)[:4] == ["failed", "failed", "complete", "failed"] and len(study.trials) == 8
    assert (
        study.trials[0].error.startswith("ZeroDivisionError") and "test_running.py" in study.trials[0].error
    )
    assert study.table()["error"][:3].tolist() == [
        "ZeroDivisionError: division by zero",
        "the metric 'loss' is NaN",
        "",
    ]


@pytest.mark.parametrize(
    ("objective", "error", "message", "spent"),
    [
        (lambda trial: {"los": 1}, MetricError, "lacks the metric 'loss'.*did you mean 'los'", 1),
        (lambda trial: None, MetricError, "must return a dict", 1),
        (lambda trial: "0.5", MetricError, "must be a number", 1),
        (lambda trial: trial.params["y"], KeyError, "y", 10),
        (lambda trial: np.nan, MetricError, "is NaN", 50),
    ],
)
def test_a_broken_objective_is_raised_soon(objective, error, message, spent):
    study = new_study()
    with pytest.raises(error, match=message):
        study.optimize(objective, trials=1000)
    assert len(study.trials) == spent
    with pytest.raises(KeyError):
        new_study().optimize(lambda trial: trial.params["y"], trials=2)


def test_a_broken_vectorised_objective_costs_no_trial():
    study = new_study()
    with pytest.raises(MetricError, match="has shape"):
        study.optimize(lambda batch: [1, 2], trials=100, vectorized=True)
    study.optimize(lambda batch: batch.params["x"], trials=100, vectorized=True)
    assert states(study) == ["complete"] * 100


def test_an_abandoned_batch_is_handed_out_in_order_less_what_was_told():
    study = new_study()
    with pytest.raises(ZeroDivisionError):
        study.optimize(lambda batch: 1 / 0, trials=5, vectorized=True)
    first = study.ask()
    study.tell(1, 0.5)
    assert [first.number, *(study.ask().number for _ in range(4))] == [0, 2, 3, 4, 5]


def test_single_asks_keep_their_proposals_when_other_trials_come_between():
    plain, mixed = new_study(), new_study()
    expected = [plain.ask().params["x"] for _ in range(20)]
    asked = [mixed.ask().params["x"]]
    mixed.add_trials([{"x": 0.5, "loss": 1}])
    asked.append(mixed.ask().params["x"])
    mixed._history.reserve(10_000)
    asked += [mixed.ask().params["x"], *mixed.ask_batch(3).params["x"]]
    asked += [mixed.ask().params["x"] for _ in range(14)]
    assert asked == expected and mixed.trials[1].params == {"x": 0.5}


def test_a_trial_cut_short_runs_again():
    def interrupted(trial):
        yield 5
        raise KeyboardInterrupt

    study = new_study()
    with pytest.raises(KeyboardInterrupt):
        study.optimize(interrupted, trials=2)
    study.optimize(lambda trial: (yield 1), trials=2)
    assert [trial.curve for trial in study.trials] == [[{"loss": 1}]] * 2


def test_a_generators_result_is_its_last_row():
    def objective(trial):
        yield {"loss": 1, "early": 1}
        yield {"loss": 2}
        return {"latency": 7}

    study = new_study()
    study.optimize(objective, trials=1)
    assert study.best().metrics == {"loss": 2, "latency": 7}


def test_ways_to_end_a_search():
    study = new_study()
    study.optimize(lambda trial: 1, callbacks=lambda study, trial: trial.number == 3)
    study.optimize(lambda trial: study.stop() or 1, trials=100, callbacks=[lambda study, trial: "ignored"])
    assert len(study.trials) == 5
    study.optimize(lambda trial: 1, timeout=0.01)
    with pytest.raises(ValueError, match="would never end"):
        study.optimize(lambda trial: 1)


def test_callbacks_see_the_params_whatever_the_objective_did_to_them():
    seen = []
    new_study().optimize(lambda t: t.params.pop("x"), trials=1, callbacks=lambda _, t: seen.extend(t.params))
    assert seen == ["x"]


def test_telling():
    study, other = new_study(), new_study()
    first, second, third = study.ask(), study.ask(), study.ask()
    with pytest.raises(MetricError):
        study.tell(first, {"other": 1})
    study.tell(first, 1)
    study.tell(second.number, MemoryError("too wide"))
    third.report(4)
    study.tell(third)
    assert states(study) == ["complete", "failed", "complete"] and third.metrics == {"loss": 4}
    for trial, message in ((first, "already complete"), (7, "no trial 7"), (other.ask(), "another study")):
        with pytest.raises(ValueError, match=message):
            study.tell(trial, 0)
    assert first.metrics == {"loss": 1}


def test_pickling_a_study_names_the_remedy():
    with pytest.raises(TypeError, match=r"cannot be pickled.*storage="):
        pickle.dumps(new_study())


def test_batches():
    study = new_study(maximize="gain")
    with pytest.raises(ValueError, match="n must be at most"):
        study.ask_batch(10**12)
    batch = study.ask_batch(3)
    x = batch.params["x"].copy()
    batch.params["x"][:] = 0
    study.tell_batch(batch, pd.DataFrame({"loss": [1, None, 3], "gain": [1, 2, 3], "tag": list("abc")}))
    assert states(study) == ["complete", "failed", "complete"]
    assert study.trials[2].metrics == {"loss": 3, "gain": 3, "tag": "c"}
    assert study.table()["x"].tolist() == x.tolist()
    assert batch.seeds.tolist() == [trial.seed for trial in study.trials]
    with pytest.raises(ValueError, match="already complete"):
        study.tell_batch(batch, {"loss": x, "gain": x})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minimize": None}, "at least one objective"),
        ({"maximize": "loss"}, "named twice"),
        ({"at_most": {"loss": "3"}}, "at_most must map"),
        ({"sampler": pt.samplers.Random}, "sampler must be"),
        ({"stopper": "median"}, "stopper must be"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"allow_repeats": "no"}, "allow_repeats must be"),
        ({"candidates": {"x": [2.0]}}, "outside the space"),
    ],
)
def test_bad_arguments_are_refused_by_name(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        new_study(**options)


def test_the_bar_is_quiet_off_a_terminal_unless_asked_for(capfd):
    new_study().optimize(lambda trial: 1, trials=3)
    assert capfd.readouterr() == ("", "")
    new_study().optimize(lambda trial: print("own") or 1, trials=3, progress=True)
    printed = capfd.readouterr()
    assert printed.out == "own\n" * 3 and "3/3" in printed.err and "best loss 1" in printed.err


def test_importing_loads_only_numpy():
    program = """
import sys, numpy
before = {name.partition(".")[0] for name in sys.modules}
from paretune import *
print(*({name.partition(".")[0] for name in sys.modules} - before - sys.stdlib_module_names))
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    # Python's list of its own modules lacks some private ones, and `numpy.random` brings Cython's.
    assert [name for name in loaded if not name.startswith(("_", "cython_"))] == ["paretune"]
