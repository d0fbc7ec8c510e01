"""Scripts that know nothing of paretune: flags, patterns and metrics files."""

import json
import sys
from pathlib import Path

import pytest

import paretune as pt
from paretune.cli import metrics_file
from paretune.cli.metrics_file import MetricsFile
from paretune.cli.patterns import PAIRS, Patterns
from paretune.cli.steps import StepReader
from tests.cli.programs import project, trials

DOCS = Path(__file__).parents[2] / "docs" / "programs.md"


def read(text, pattern=PAIRS):
    reader = StepReader(["loss"], patterns=Patterns(pattern, ["loss"], None))
    list(reader.read([b"loss=0.9\n", text.encode()]))
    return None if reader.unreadable else reader.result["loss"]


@pytest.mark.parametrize(
    ("text", "loss"),
    [
        ("loss=0.61", 0.61),
        ("[12:30] epoch 3 | loss: 6.1e-1, val_loss=2 | train/loss=3\r\n", 0.61),
        ("{'loss': .61}\n", 0.61),
        ("\x1b[1mFinal loss = -61%.\x1b[0m\n", -61),
        ("loss=0.2\ncomputing the loss\n", 0.2),
        ("loss=0,61\n", None),
        ("loss=1.2k\n", None),
        ("loss=tensor(0.61)\n", None),
        ("train loss=0.2 val loss=0.6\n", None),
    ],
)
def test_a_pair_gives_its_number_or_none(text, loss):
    assert read(text) == loss


@pytest.mark.parametrize("pattern", [{"loss": r"val loss=(\S+)"}, r"val loss=(?P<loss>\S+)"])
def test_a_regular_expression_picks_the_number(pattern):
    assert read("train loss=0.2 val loss=0.6", pattern) == 0.6


@pytest.mark.slow
def test_an_argparse_script_runs_unchanged(paretune):
    Path("train.py").write_text(
        "import argparse\nparser = argparse.ArgumentParser()\n"
        "parser.add_argument('--amp', action='store_true')\n"
        "parser.add_argument('--no-bias', dest='bias', action='store_false')\n"
        "given = parser.parse_args()\nprint('loss: mse')\nfor epoch in (2, 4):\n"
        "    print(f'Epoch {epoch}/4')\n    print(f'loss={(2 * given.amp + given.bias) / epoch}')"
    )
    Path("tune.toml").write_text(
        f'command = [{json.dumps(sys.executable)}, "-S", "train.py", "{{amp}}"]\nminimize = "loss"\n'
        'trials = 4\npattern = "name=value"\nstep = "epoch"\n'
        '[space]\namp = { type = "flag" }\nbias = { type = "flag", false = "--no-bias" }'
    )
    assert paretune("run tune.toml --format json").rows[0]["loss"] == 0
    for trial in pt.Study.load("tune.db").trials:
        assert (trial.steps, 4 * trial.metrics["loss"]) == (
            [2, 4],
            2 * trial.params["amp"] + trial.params["bias"],
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "\ufeffloss,other\r\n9,\r\nX,1"),
        ("m.json", '{\n "loss": X\n}'),
        ("m.json", '{"loss": [9, X], "other": [1, 2]}'),
        ("m.json", '{"loss": 9}\n{"loss": X}\n'),
    ],
)
def test_a_file_that_an_earlier_trial_wrote_is_never_the_result(paretune, name, text):
    body = f"say(loss=7)\nif x < 2: open({name!r}, 'wb').write({text!r}.replace('X', '5').encode())"
    project(body, f'metrics_file = "{name}"\nenqueue = [{{ x = 0 }}, {{ x = 1 }}]', high=2)
    paretune("run job/tune.toml")
    assert [trial.metrics.get("loss") for trial in trials().values()] == [5, 5, None]
    assert "would share" in paretune("run job/tune.toml --workers 2").refusal


def test_a_growing_file_gives_each_row_once(tmp_path, monkeypatch):
    def after(text, mode="a"):
        with path.open(mode) as written:
            written.write(text)
        return [row["loss"] for row in reader.read([file.poll()])]

    monkeypatch.setattr(metrics_file, "POLL_SECONDS", 0)
    path, reader = tmp_path / "m.csv", StepReader(["loss"])
    path.write_text("epoch,loss\n1,0.9\n")
    file = MetricsFile(path)
    file.skip(is_resumed=True)
    assert (after("2,0."), after("8\n"), after("", "w")) == ([], [0.8], [])
    assert after("epoch,loss,new\n1,0.9,\n2,0.8,\n3,0.7,1\n") == [0.7]
    assert (after("4,0.6\n"), bool(reader.unreadable)) == ([], True)


@pytest.mark.slow
def test_a_stopper_follows_a_log(paretune):
    project(
        "for epoch in range(3): print(f'loss={x}', file=sys.stderr)\ntime.sleep(60 * x)",
        'metrics_file = "{trial.directory}/stderr.log"\npattern = "name=value"\n'
        'stopper = { type = "Halving", first_step = 1 }\nenqueue = [{ x = 0 }]',
        high=1,
    )
    paretune("run job/tune.toml")
    assert [(t.state, len(t.curve)) for t in trials().values()] == [("complete", 3), ("stopped", 1)]


@pytest.mark.slow
def test_the_hydra_recipe_runs(paretune):
    pytest.importorskip("hydra")
    recipe = DOCS.read_text("utf-8").partition("## Hydra")[2].partition("```toml\n")[2].partition("```")[0]
    Path("tune.toml").write_text(recipe.replace('"python"', json.dumps(sys.executable)))
    Path("config.yaml").write_text("seed: 0\noptimizer: {lr: 0.1}\nmodel: {layers: [8], dropout: false}")
    Path("train.py").write_text(
        "import logging, hydra\n@hydra.main('.', 'config', None)\ndef main(c):\n"
        "    logging.info('val_loss=%r', c.optimizer.lr * sum(c.model.layers) + c.model.dropout)\nmain()"
    )
    (row,) = paretune("run tune.toml --trials 1 --format json").rows
    assert row["val_loss"] == row["optimizer.lr"] * sum(row["model.layers"]) + row["model.dropout"]
    assert (pt.Study.load("tune.db").trials[0].directory / "train.log").exists()
