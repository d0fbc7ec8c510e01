"""The reader of a program's output."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretune.cli import steps
from paretune.cli.steps import StepReader

OLDER = b'{"loss": 0.9}\n'


def read(*chunks, metrics=("loss",)):
    """Return the result, or None if there is none to trust."""
    reader = StepReader(metrics)
    list(reader.read(chunks))
    return None if reader.unreadable else reader.result


@pytest.mark.parametrize(
    "last",
    [
        b'{"loss": 0.2}',
        b'\r10/10 [=====]{"loss": 0.2}\n',
        b'{"loss": 0.2}\r 10/10 [=====]\r\n',
        b'{"loss": 0.2} saved\n',
        b'{"loss": 0.5}{"loss": 0.2}\n',
        b'\xef\xbb\xbf{"loss": 0.2}\r\n',
        b'\xff\x00\x1b[1m{\x1b[34m"loss"\x1b[0m: 0.2}\n',
        b"[1/1, {'lr': 0.1}] {\"loss\": 0.2}\n",
        b'{"loss": nan}\n{"loss": 0.2}\n',
        b'{"loss": "mse"}\n{"lo\n{"loss": 0.2}\n',
        b'{"loss": 0.2}\nFinal loss: 0.1, loss=0.1 {ok}\n',
        b"{\"loss\": 0.2}\n{'val_loss': 0.1}\n",
        b'{"loss": 0.2}\nsaved {"path": "a"}\n',
        pytest.param(b"=" * 2**21 + b'{"loss": 0.2}\n', id="long"),
    ],
)
def test_the_last_step_is_found(last):
    assert read(OLDER + last) == {"loss": 0.2}


@pytest.mark.parametrize(
    "last",
    [
        b'{"loss": nan}\n',
        b'{"loss": -inf}\n',
        b'{"loss": 0.2, "norm": nan}\n',
        b'{"loss": 0,2}\n',
        b'{"loss": .2}\n',
        b'{"loss": "0.2"}\n',
        b'{"loss": [0.2]}\n',
        b'{"loss": tensor(0.2)}\n',
        b"{'loss': 0.2}\n",
        b"{ epoch: 2, loss: 0.2 }\n",
        b"{:loss=>0.2}\n",
        b'{\n  "loss": 0.2\n}\n',
        b'message="{\\"loss\\": 0.2}"\n',
        b'{"loss": 0.2',
        b'{"epoch": 2, "lo',
        b'{"epoch": 2, Killed\n',
        b"{",
        b'{"loss": \n, "best": {"loss": 0.1}}\n',
        b'{\n  "folds": [{"loss": 0.1}]\n}\n',
        b'{"note": "}", "lo',
        b'{"best": {"loss": 0.1}, "loss": nan}\n',
        b'{"best": {"loss": 0.1}, "lo',
        b'{"loss": 0.{"loss": 0.1}\n2}\n',
        b'{"loss": nan}\n{"ms": 3}\ndone\n',
        pytest.param(b'{"a":' * 10**5, id="deep"),
        pytest.param(b'{""}' * 10**5 + b'{"loss": 0.2}', id="many"),
    ],
)
def test_an_unreadable_step_leaves_no_older_one_as_the_result(last):
    assert read(OLDER + last, metrics=("loss", "ms")) is None


def test_a_metric_inside_another_value_is_no_step():
    assert read(OLDER + b'{"best": {"loss": 0.1}}') == {"loss": 0.9, "best": {"loss": 0.1}}


def test_a_line_past_the_limit_is_unreadable(monkeypatch):
    monkeypatch.setattr(steps, "MAX_LINE_BYTES", 50)
    long = [b"=" * 30] * 5 + [b'{"loss": 0.2}\n']
    assert read(OLDER, *long) is None
    assert read(*long, OLDER) == {"loss": 0.9}


def test_numbers_that_are_not_finite_are_steps():
    assert math.isnan(read(OLDER + b'{"loss": null}')["loss"])
    assert math.isnan(read(OLDER + b'{"loss": NaN}')["loss"])
    assert read(OLDER + b'{"loss": Infinity}') == {"loss": math.inf}


@pytest.mark.slow
@given(name=st.text(min_size=1), extras=st.dictionaries(st.text(), st.text()), data=st.data())
def test_output_that_ends_anywhere_gives_the_newest_step_or_none(name, extras, data):
    older, newest = (json.dumps(extras | {name: value}).encode() for value in (0.9, 0.2))
    length = data.draw(st.integers(1, len(newest)))
    output = older + b"\n" + newest[:length]
    split = data.draw(st.integers(0, len(output)))
    result = read(output[:split], output[split:], metrics=(name,))
    assert result == (extras | {name: 0.2} if length == len(newest) else None)
