import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import paretune as pt
from tests.cli.programs import project, trials
from tests.execution.checkpoints import InTurns

SPACE = '\nminimize = "loss"\n[space]\nx = { type = "float", low = 0, high = 1 }'


@pytest.mark.slow
def test_separate_processes_ask_and_tell_up_to_the_total(paretune):
    Path("t.toml").write_text("trials = 3\nseed = 0" + SPACE)
    command = [sys.executable, "-m", "paretune", "ask", "t.toml", "--format", "json"]
    asked = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    asked += paretune("ask t.toml --count 5 --format json").rows
    assert ([row["number"] for row in asked], len({row["x"] for row in asked})) == ([0, 1, 2], 3)
    assert paretune("ask t.toml").status == 3
    Path("out.log").write_text('{"loss": 9}\n{"loss": 2}\n')
    paretune("tell t.toml 0 loss=-1 by=Ada")
    paretune("tell t.toml 1 --log out.log")
    paretune("tell t.toml 2 --failed", "spilt")
    told = pt.Study.load("t.db").trials
    assert [trial.metrics for trial in told] == [{"loss": -1, "by": "Ada"}, {"loss": 2}, {}]
    assert "spilt" in told[2].error
    assert "is complete" in paretune("tell t.toml 0 loss=5").refusal


def test_steps_are_judged_and_a_paused_trial_comes_back(paretune, monkeypatch):
    monkeypatch.setattr(pt.stoppers, "InTurns", InTurns, raising=False)
    monkeypatch.setattr(pt.stoppers, "__all__", ["InTurns"])
    Path("t.toml").write_text('trials = 1\nresumable = true\nstopper = "InTurns"' + SPACE)
    paretune("ask t.toml")
    assert [paretune(f"tell t.toml 0 loss=1 --step {step}").out for step in (5, 10)] == [
        "continue\n",
        "pause\n",
    ]
    assert paretune("ask t.toml --format json").rows[0]["trial.start_step"] == 10
    paretune("tell t.toml 0 loss=0.5 --step 15")
    paretune("tell t.toml 0")
    assert pt.Study.load("t.db").best().steps == [5, 10, 15]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [("0 los=1", "loss"), ("0", "loss"), ("7 loss=1", "no trial 7"), ("0 --log none.log", "none.log")],
)
def test_a_refused_result_leaves_the_trial_running(paretune, words, message):
    Path("t.toml").write_text(SPACE)
    assert "t.db" in paretune("tell t.toml 0 loss=1").refusal
    assert not Path("t.db").exists()
    paretune("ask t.toml")
    assert message in paretune(f"tell t.toml {words}").refusal
    assert pt.Study.load("t.db").trials[0].state == "running"


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_settings_stay_text_in_a_shell(paretune):
    text = "a 'b' $(touch c)\n;"
    Path("t.toml").write_text(
        f'command = ["printf", "%s", "{{x}}"]\nminimize = "y"\n'
        f'[space]\nx = {{ type = "choice", values = [{json.dumps(text)}] }}'
    )
    script = paretune("ask t.toml --format shell").out + '"$@"; printf $PARETUNE_TRIAL'
    assert subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout == text + "0"


@pytest.mark.slow
def test_once_runs_one_trial_within_the_total(paretune):
    project("say(loss=x)", "workers = 4", high=1)
    for count in (1, 2, 2):
        assert paretune("run job/tune.toml --once").status == 0
        assert [trial.state for trial in trials().values()] == ["complete"] * count


def test_once_ends_at_a_pause():
    study = pt.Study({"x": pt.Float(0, 1)}, minimize="y", stopper=InTurns(1), resumable=True)
    study.optimize(lambda trial: (value for value in [1, 1]), once=True)
    assert [trial.state for trial in study.trials] == ["paused"]
