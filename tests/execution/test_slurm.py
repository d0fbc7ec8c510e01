"""A real Slurm. `.ci/slurm` runs these tests, which are too slow for every run."""

import os
import secrets
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import paretune as pt
from paretune.cli import main
from paretune.errors import WorkerError
from tests.cli.programs import project, trials
from tests.execution.checkpoints import assert_pauses_as_in_one_process
from tests.execution.slurm import running_slurm, slurm
from tests.waiting import wait_until

pytestmark = pytest.mark.skipif(not os.getenv("PARETUNE_TEST_SLURM"), reason="run by .ci/slurm")

# Each trial reports a step, and then waits for the file `go`.
DRIVER = """
import os, sys, time
import paretune as pt
from paretune.integrations.slurm import SlurmExecutor

def objective(trial):
    sys.modules["paretune.integrations.slurm.task"].PATIENCE_SECONDS = 5
    with open(f"starts-{trial.number}", "a") as file:
        print(trial.start_step, file=file)
    for epoch in range(trial.start_step + 1, 4):
        while epoch == 2 and not os.path.exists("go"):
            time.sleep(0.05)
        if not trial.report(1 / epoch):
            return

options = {"storage": "tune.db", "resumable": sys.argv[2] == "True", "stopper": pt.stoppers.Median()}
study = pt.Study({"x": pt.Float(0, 1)}, minimize="y", **options)
study.optimize(objective, trials=int(sys.argv[3]), executor=SlurmExecutor(job_name=sys.argv[1], time=60))
"""


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    pytest.importorskip("submitit", reason="submitit is not installed (the extra 'slurm')")
    with running_slurm(tmp_path_factory.mktemp("slurm")):
        yield


@pytest.fixture(autouse=True)
def name(tmp_path, monkeypatch):
    """The name of this test's jobs, none of which may be left behind."""
    monkeypatch.chdir(tmp_path)
    yield secrets.token_hex(4)
    assert not slurm("squeue", "-h", "--states=PENDING,RUNNING")
    wait_until(lambda: not slurm("squeue", "-h"))


def executor(**parameters):
    from paretune.integrations.slurm import SlurmExecutor

    return SlurmExecutor(**parameters)


def jobs(name):
    lines = slurm("squeue", "-h", "--states=all", "-o", "%i %j").splitlines()
    return sorted(line.split()[0] for line in lines if name in line)


def new_study(**arguments):
    arguments = {"storage": "tune.db", "sampler": pt.samplers.Random(), "seed": 0} | arguments
    return pt.Study({"x": pt.Float(0, 1)}, minimize="y", **arguments)


def start_driver(name, resumable=True, count=1):
    driver = subprocess.Popen([sys.executable, "-c", DRIVER, name, str(resumable), str(count)])
    wait_until(lambda: len(list(Path().glob("starts-*"))) == count)
    wait_until(lambda: all(trial.curve for trial in pt.Study.load("tune.db").trials))
    return driver


def assert_complete(starts):
    for trial in pt.Study.load("tune.db").trials:
        assert (trial.state, trial.steps, trial.metrics) == ("complete", [1, 2, 3], {"y": 1 / 3})
        assert Path(f"starts-{trial.number}").read_text().split() == starts
    assert not list(Path().glob("**/slurm/jobs/*"))


def test_trials_pause_and_resume():
    assert_pauses_as_in_one_process("tune.db", executor=executor(), workers=1)


def test_trials_are_stopped_fail_and_time_out_alone(name):
    def objective(trial):
        if trial.number == 3:
            raise ValueError("no memory")
        time.sleep(600 * (trial.number == 4))
        yield from [trial.number] * 4

    study = new_study(stopper=pt.stoppers.Halving(first_step=1))
    study.optimize(objective, trials=5, workers=1, executor=executor(job_name=name), trial_timeout=3)
    assert [trial.state for trial in study.trials] == ["complete", "stopped", "stopped", "failed", "failed"]
    assert "no memory" in study.trials[3].error
    assert "trial_timeout" in study.trials[4].error
    assert len(jobs(name)) == 5


def test_a_crashed_job_is_run_again_and_time_in_the_queue_is_no_cost(name):
    def objective(trial):
        if not Path("crashed").exists():
            Path("crashed").touch()
            os._exit(1)
        listening = [each for each in psutil.net_connections() if each.status == "LISTEN" and each.pid]
        own = {each.laddr.ip for each in listening if psutil.Process(each.pid).name() == "srun"}
        return float(own <= {"127.0.0.1"})

    study, start = new_study(), time.monotonic()
    study.optimize(objective, trials=1, executor=executor(job_name=name, setup=["sleep 3"]))
    assert (study.trials[0].metrics, len(jobs(name))) == ({"y": 1}, 2)
    assert study.spent < time.monotonic() - start - 6


@pytest.mark.parametrize(("number", "resumable"), [("SIGKILL", False), ("SIGKILL", True), ("SIGTERM", False)])
def test_a_restarted_study_takes_its_jobs_over(name, number, resumable):
    with start_driver(name, resumable, 2) as driver:
        driver.send_signal(getattr(signal, number))
    Path("go").touch()
    if not resumable:
        wait_until(lambda: not slurm("squeue", "-h"))
    assert start_driver(name, resumable, 2).wait() == 0
    assert_complete(["0"])
    assert len(jobs(name)) == 2


@pytest.mark.parametrize(
    "command", ["scontrol requeue {}", "scontrol update JobId={} EndTime=now+2", "scancel {}"]
)
def test_a_job_that_is_cut_off_goes_on_from_its_last_step(name, command, monkeypatch):
    monkeypatch.setenv("PARETUNE_GRACE_SECONDS", "1")
    with start_driver(name) as driver:
        slurm(*command.format(*jobs(name)).split())
        wait_until(lambda: len(jobs(name)) == 2)
        Path("go").touch()
    assert driver.returncode == 0
    assert_complete(["0", "1"])


def test_ctrl_c_cancels_the_jobs(name, monkeypatch):
    monkeypatch.setenv("PARETUNE_GRACE_SECONDS", "1")
    with start_driver(name) as driver:
        driver.send_signal(signal.SIGINT)
    assert not slurm("squeue", "-h", "--states=PENDING,RUNNING")
    wait_until(lambda: not slurm("squeue", "-h"))
    Path("go").touch()
    assert start_driver(name).wait() == 0
    assert_complete(["0", "1"])


def test_the_job_of_a_trial_that_was_discarded_meanwhile_is_cancelled(name, monkeypatch):
    monkeypatch.setenv("PARETUNE_GRACE_SECONDS", "1")
    with start_driver(name) as driver:
        driver.kill()
    study = new_study(resumable=True)
    study.discard(0)
    study.optimize(lambda trial: 1.0, trials=1, executor=executor())
    Path("go").touch()
    assert [trial.state for trial in study.trials] == ["discarded", "complete"]


def test_a_program_runs_on_slurm_and_as_an_array_job(name):
    project("say(loss=x, job=os.environ['SLURM_JOB_NAME'])", f'slurm = {{ job_name = "{name}" }}')
    assert main(["run", "job/tune.toml", "--trials", "1"]) == 0
    command = f"{sys.executable} -m paretune run job/tune.toml --once"
    slurm("sbatch", "--wait", "--array=1-4", "--job-name=array", "--wrap", command)
    assert sorted(t.metrics["job"].partition("-")[0] for t in trials().values()) == sorted(
        [name, *["array"] * 3]
    )


def test_a_cancelled_program_gets_one_sigterm_and_time_to_save(name):
    project(
        """
signals = []
signal.signal(signal.SIGTERM, lambda *_: signals.append(1))
if os.environ["PARETUNE_START_STEP"] == "0":
    open("began", "w").close()
    while not signals: time.sleep(0.01)
    time.sleep(3)
    say(loss=len(signals))
""",
        f'resumable = true\nslurm = {{ job_name = "{name}" }}',
        high=0,
    )
    with subprocess.Popen([sys.executable, "-m", "paretune", "run", "job/tune.toml"]):
        wait_until(Path("job/began").exists)
        slurm("scancel", *jobs(name))
    assert (trials()[0].state, trials()[0].metrics, len(jobs(name))) == ("complete", {"loss": 1}, 2)


def test_what_cannot_work_is_refused():
    study = new_study()
    with pytest.raises(WorkerError, match="invalid partition"):
        study.optimize(float, trials=1, executor=executor(partition="none"))
    with pytest.raises(WorkerError, match=r"cannot start.*no-python"):
        study.optimize(float, trials=1, executor=executor(python="/no-python"))
    assert [trial.state for trial in study.trials] == ["running"]
    with pytest.raises(ValueError, match="needs storage="):
        new_study(storage=None).optimize(float, trials=1, executor=executor())
    for parameters in ({"nodes": 2}, {"partitoin": "all"}, {"additional_parameters": {"array": "1-3"}}):
        with pytest.raises(ValueError, match=r"nodes|partitoin|array"):
            executor(**parameters)


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[2] / "docs" / "slurm.md").read_text("utf-8")
    subprocess.run([sys.executable, "-c", page.partition("```py\n")[2].partition("```")[0]], check=True)
    assert [trial.steps for trial in pt.Study.load("tune.db").trials] == [[1, 2, 3]] * 2
