import itertools

import numpy as np
import pytest

import paretune as pt
from paretune.errors import TooLargeError


@pytest.mark.parametrize("setting", [pt.Float(0.1, 0.3, step=0.1), pt.Ordinal([0.1, 0.2, 0.3])])
@pytest.mark.parametrize("form", [float, repr])
def test_an_imported_step_is_not_trained_again(setting, form):
    study = pt.Study({"x": setting}, minimize="loss")
    study.add_trials({"x": [form(0.1 + 0.2), form(0.1)], "loss": [1, 2]})
    study.optimize(lambda trial: 0.0, trials=9)
    assert [trial.params["x"] for trial in study.trials] == [0.3, 0.1, 0.2]


def test_only_rounding_is_put_right():
    study = pt.Study({"x": pt.Float(0, 1, step=0.001)}, minimize="loss")
    study.add_trials({"x": [float(np.float32(0.951)), 0.30001, 1.001], "loss": [1, 2, 3]})
    assert [trial.params["x"] for trial in study.trials] == [0.951, 0.30001, 1.001]


def test_an_entry_that_is_as_near_to_two_choices_is_refused():
    study = pt.Study({"x": pt.Choice(["Yes", "YES"])}, minimize="loss")
    with pytest.raises(ValueError, match="'yes' is not one of"):
        study.add_trials({"x": ["yes"], "loss": [1]})


@pytest.mark.parametrize("values", [range(10**9), range(10**30), itertools.count()])
def test_too_many_values_are_refused(values):
    with pytest.raises(TooLargeError, match="use Int"):
        pt.Ordinal(values)
