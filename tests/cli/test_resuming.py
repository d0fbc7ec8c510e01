"""Programs that are paused or pre-empted, and go on."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import paretune as pt
from paretune.cli.curve import Curve
from tests.cli.programs import project, trials
from tests.execution.checkpoints import InTurns
from tests.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")]

# It runs two epochs past each tenth before it heeds SIGTERM, and keeps only its latest checkpoint.
RUNS_AHEAD = """
signals = []
signal.signal(signal.SIGTERM, lambda *_: signals.append(1))
start, checkpoint = int(os.environ["PARETUNE_START_STEP"]), os.environ["PARETUNE_DIRECTORY"] + "/checkpoint"
trained = int(open(checkpoint).read()) if start else 0
for epoch in range(start + 1, 23):
    trained += 1
    open(checkpoint, "w").write(str(trained))
    say(epoch=epoch); say(usd=epoch / 2); say(loss=1 / trained); say(size=trained)
    if epoch % 10 == 2 and epoch > 2:
        while not signals: time.sleep(0.01)
        sys.exit()
"""


@pytest.fixture(autouse=True)
def in_turns(monkeypatch):
    monkeypatch.setattr(pt.stoppers, "InTurns", InTurns, raising=False)
    monkeypatch.setattr(pt.stoppers, "__all__", [*pt.stoppers.__all__, "InTurns"])


@pytest.mark.parametrize("step", ['step = "epoch"', ""])
def test_a_program_that_runs_ahead_of_its_pause_keeps_a_true_curve(paretune, step):
    options = f'resumable = true\nstopper = "InTurns"\ncost = "usd"\nat_most = {{ size = 99 }}\n{step}'
    project(RUNS_AHEAD, options, high=0)
    assert paretune("run job/tune.toml --format json").rows[0]["loss"] == 1 / 22
    trial = trials()[0]
    assert (trial.state, trial.cost, trial.steps) == ("complete", 11, list(range(1, 23)))
    assert [(row["loss"], row["size"]) for row in trial.curve] == [(1 / n, n) for n in range(1, 23)]
    assert (trial.directory / "stdout.log").read_text().count("loss") == 22


def test_a_resumed_program_may_print_only_what_it_measures_at_the_end(paretune):
    project(
        "if os.environ['PARETUNE_START_STEP'] == '0': say(loss=3); time.sleep(60)\nsay(ms=7)",
        'resumable = true\nstopper = { type = "InTurns", every = 1 }\nat_most = { ms = 9 }',
        high=0,
    )
    paretune("run job/tune.toml")
    assert (trials()[0].state, trials()[0].metrics) == ("complete", {"loss": 3, "ms": 7})


def test_a_summary_after_sigterm_replaces_no_step():
    curve = Curve(["loss"], "epoch", 4, {"loss": 0.5, "epoch": 4})
    assert curve.place({"loss": 0.1}, is_ending=True) is None
    assert curve.place({"loss": 0.1, "epoch": 2}, is_ending=True) is None
    assert curve.place({"loss": 0.4, "epoch": 5}, is_ending=True) == ({"loss": 0.4, "epoch": 5}, 5)


def test_the_budget_counts_a_programs_cost(paretune):
    project("say(usd=4); say(loss=x); say(usd=10)", 'cost = "usd"', high=9)
    paretune("run job/tune.toml --budget 30")
    assert [trial.cost for trial in trials().values()] == [10] * 3


def test_a_program_finishes_over_several_allocations(paretune):
    project(
        """
signals, start = [], int(os.environ["PARETUNE_START_STEP"])
signal.signal(signal.SIGTERM, lambda *_: signals.append(1))
if start < 2:
    open(f"began-{start}", "w").close()
    while not signals: time.sleep(0.01)
    say(loss=1 / (start + 1))
    time.sleep(1)
    print("saved" * len(signals), file=sys.stderr)
""",
        "resumable = true",
        high=0,
    )
    for start, is_for_all in enumerate([False, True]):
        with subprocess.Popen([sys.executable, "-m", "paretune", "run", "job/tune.toml"]) as driver:
            wait_until(Path(f"job/began-{start}").exists)
            children = psutil.Process(driver.pid).children(recursive=True) if is_for_all else []
            for pid in [driver.pid, *(child.pid for child in children)]:
                os.kill(pid, signal.SIGTERM)
        assert (driver.returncode, trials()[0].state) == (143, "running")
    assert paretune("run job/tune.toml --format json").rows[0]["loss"] == 1 / 2
    assert (trials()[0].directory / "stderr.log").read_text() == "saved\n" * 2


def test_files_off_the_front_are_removed_only_on_request(paretune):
    project("say(loss=x)", high=2)
    paretune("run job/tune.toml --trials 2")
    assert len(list(Path("job").glob("**/trial-*"))) == 2
    paretune("run job/tune.toml --remove-files")
    assert [path.name for path in Path("job").glob("**/trial-*")] == [f"trial-{trials()[0].number}"]
