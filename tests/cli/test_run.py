import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import paretune as pt
from tests.cli.programs import project, trials

pytestmark = pytest.mark.slow


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def all_have_ended():
    def has_ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(has_ended(int(pid)) for pid in Path("job/pids").read_text().split())


def test_a_program_is_tuned_logged_and_resumed(paretune):
    project('print("hello"); print("careful", file=sys.stderr); say(level="info"); say(loss=abs(x - 2))')
    assert "trial 1 complete" in paretune("run job/tune.toml --trials 2").err
    assert [row["x"] for row in paretune("run job/tune.toml --workers 2 --format json").rows] == [2]
    assert paretune("status job/tune.toml --format json").rows[0]["trials"] == 4
    trial = trials()[0]
    assert (trial.metrics, trial.curve) == ({"loss": 2, "level": "info"}, [])
    assert (trial.directory / "stdout.log").read_text().startswith("hello\n")
    assert (trial.directory / "stderr.log").read_text() == "careful\n"


def test_the_result_is_the_last_step_with_what_was_printed_once(paretune):
    project(
        "say(size=7)\nfor epoch in (1, 2, 3):\n"
        "    say(loss=1 / epoch, **({'early': 1} if epoch < 3 else {})); say(ms=epoch)",
        'maximize = "ms"\nat_most = { size = 9 }',
        high=0,
    )
    paretune("run job/tune.toml")
    assert trials()[0].metrics == {"loss": 1 / 3, "ms": 3, "size": 7}


def test_a_failure_fails_its_trial_alone_and_says_why(paretune):
    project(
        "if x == 1: say(loss=0); sys.exit('out of memory')\n"
        "if x == 2: print({'loss': 1})\n"
        "else: say(loss=None if x == 3 else 5)",
        "enqueue = [{ x = 0 }]",
    )
    assert paretune("run job/tune.toml --format json").rows[0]["loss"] == 5
    assert "exited with code 1, after 'out of memory'" in trials()[1].error
    assert "printed no JSON line" in trials()[2].error
    assert "NaN" in trials()[3].error


def test_an_unreadable_last_step_fails_its_trial_alone(paretune):
    project(
        "if x: say(loss=0.9)\n"
        "print(['{\"loss\": nan}', '{\"loss\": nan}', '\\r10/10 [=====]{\"loss\": 0.2}', '{\"lo'][x])",
        "enqueue = [{ x = 0 }]",
    )
    assert [row["loss"] for row in paretune("run job/tune.toml --format json").rows] == [0.2]
    assert all("cannot be read" in trials()[x].error for x in (0, 1, 3))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_log_folder_costs_no_step(paretune):
    project(
        "log = os.environ['PARETUNE_DIRECTORY'] + '/stdout.log'\n"
        "os.symlink('/dev/full', 'full'); say(loss=2); os.replace('full', log)\n"
        "for epoch in range(1, 1001): say(loss=1 / epoch, padding='x' * 200)",
        high=0,
    )
    assert paretune("run job/tune.toml --format json").rows[0]["loss"] == 1 / 1000


def test_a_program_that_names_its_metric_otherwise_ends_the_search_at_once(paretune):
    project("say(val_loss=1)")
    assert "val_loss" in paretune("run job/tune.toml").refusal
    assert len(trials()) == 1


def test_a_time_out_kills_the_process_tree(paretune):
    project("if x: leave_child(); time.sleep(60)\nsay(loss=1)", "trial_timeout = 3", high=1)
    paretune("run job/tune.toml")
    assert [trial.state for _, trial in sorted(trials().items())] == ["complete", "failed"]
    eventually(all_have_ended)


def test_a_child_that_keeps_the_output_open_holds_nothing_up(paretune):
    project("leave_child(); say(loss=1)", "trial_timeout = 30", high=0)
    assert paretune("run job/tune.toml --format json").rows[0]["loss"] == 1
    eventually(all_have_ended)


def test_the_stopper_ends_a_hopeless_program(paretune):
    project(
        "if x == 9: leave_child()\nfor epoch in range(9): say(loss=x / 9 + (x == 9) - epoch / 99)\n"
        "if x == 9: time.sleep(60)",
        f'stopper = "Halving"\nenqueue = [{", ".join(f"{{ x = {x} }}" for x in range(10))}]',
        high=9,
    )
    assert paretune("run job/tune.toml --format json").rows[0]["x"] == 0
    assert (trials()[9].state, len(trials()[0].curve)) == ("stopped", 9)
    eventually(all_have_ended)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_leaves_no_process_and_resumes(paretune, name):
    project("if x and not os.path.exists('pids'): leave_child(); time.sleep(60)\nsay(loss=x)", high=1)
    command = [sys.executable, "-m", "paretune", "run", "job/tune.toml"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: Path("job/pids").exists() and Path("job/pids").read_text())
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.stderr.read()
    eventually(all_have_ended)
    paretune("run job/tune.toml")
    assert [trial.state for trial in trials().values()] == ["complete", "complete"]


def test_rules_weights_a_baseline_and_reruns_come_from_the_file(paretune):
    project(
        "say(loss=x + int(os.environ['PARETUNE_SEED']) / 2**31)",
        'require = ["x % 2 == 1"]\nbaseline = { x = 3, a = 0.5, b = 0.5 }\nreruns = 4\nsampler = "Random"',
    )
    with Path("job/tune.toml").open("a") as file:
        file.write('a = { type = "weight" }\nb = { type = "weight" }')
    for _ in range(2):
        assert paretune("run job/tune.toml").status == 0
        study = pt.Study.load("job/tune.db")
        assert len(study.trials) == 8
    assert study.baseline.params["x"] == 3
    for trial in study.trials:
        assert (trial.params["x"] % 2, trial.params["a"] + trial.params["b"]) == (1, pytest.approx(1))


def test_candidates_lie_beside_the_file(paretune):
    project("say(loss=x)", 'candidates = "rows.csv"')
    Path("job/rows.csv").write_text("x\n1\n3\n")
    paretune("run job/tune.toml")
    assert sorted(trials()) == [1, 3]


def test_a_table_to_learn_from_lies_beside_the_file_and_may_go_later(paretune):
    project("say(loss=x)", 'learn_from = ["old.csv"]')
    Path("job/old.csv").write_text("x,loss\n0,0\n1,1\n2,2\n3,3\n")
    assert paretune("run job/tune.toml --trials 1").status == 0
    Path("job/old.csv").unlink()
    assert paretune("run job/tune.toml --trials 2").status == 0
    assert len(pt.Study.load("job/tune.db").columns.sources) == 1
