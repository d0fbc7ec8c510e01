"""Small programs to tune."""

import json
import sys
from pathlib import Path

import paretune as pt

PRELUDE = """\
import json, os, signal, subprocess, sys, time
x = int(sys.argv[2])
def say(**metrics): print(json.dumps(metrics))
def leave_child():
    child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"])
    with open("pids", "a") as file: print(os.getpid(), child.pid, file=file)
"""


def project(body, options="", high=3):
    Path("job").mkdir(exist_ok=True)
    Path("job/train.py").write_text(PRELUDE + body)
    Path("job/tune.toml").write_text(
        f'command = [{json.dumps(sys.executable)}, "-S", "train.py"]\nminimize = "loss"\n'
        f'trials = {high + 1}\n{options}\n[space]\nx = {{ type = "int", low = 0, high = {high} }}\n'
    )


def trials():
    return {trial.params["x"]: trial for trial in pt.Study.load("job/tune.db").trials}
