"""The Python blocks of each page run as they stand, in order, and so does each example."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

import paretune as pt

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NETWORK = ROOT / "examples" / "tune_network.py"
PROGRAMS = [
    *(page for page in PAGES if BLOCK.search(page.read_text("utf-8"))),
    *(example for example in sorted(ROOT.glob("examples/*.py")) if example != NETWORK),
]
FINISHED = ("complete", "stopped", "failed")
OPTIONAL = "accelerate|dask|distributed|lightgbm|lightning|mlflow|optuna|ray|torch|transformers|xgboost"
NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "MLFLOW_DISABLE_TELEMETRY": "true"}


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def run(program, folder):
    finished = subprocess.run(
        [sys.executable, program], cwd=folder, env=os.environ | NO_TELEMETRY, capture_output=True, text=True
    )
    if finished.returncode and (missing := re.search(f"No module named '({OPTIONAL})'", finished.stderr)):
        pytest.skip(f"{missing[1]} is not installed")
    if finished.returncode and re.search(r"^huggingface_hub\.errors\.", finished.stderr, re.MULTILINE):
        pytest.skip("the pretrained model cannot be downloaded")
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.mark.parametrize("path", PROGRAMS, ids=name_of)
def test_the_code_runs(path, tmp_path):
    text = path.read_text("utf-8")
    (tmp_path / "program.py").write_text(
        text if path.suffix == ".py" else "\n".join(BLOCK.findall(text)), "utf-8"
    )
    run("program.py", tmp_path)


def test_the_network_example_survives_a_kill_and_uses_the_test_set_once(tmp_path):
    def finished_trials():
        trials = pt.Study.load(tmp_path / "network.db").trials
        return {trial.number: (trial.params, trial.metrics) for trial in trials if trial.state in FINISHED}

    with subprocess.Popen([sys.executable, NETWORK], cwd=tmp_path) as search:
        while len(list(tmp_path.glob("network.db.trials/*/*/20.joblib"))) < 4 and search.poll() is None:
            time.sleep(0.05)
        search.kill()
    kept = finished_trials()
    assert 0 < len(kept) < 60

    output = run(NETWORK, tmp_path)
    trials = finished_trials()
    assert list(trials) == list(range(60))
    assert {number: trials[number] for number in kept} == kept
    assert pt.Study.load(tmp_path / "network.db").final_score["accuracy"] > 0.85
    assert (tmp_path / "network.html").exists()
    assert run(NETWORK, tmp_path) == output


def test_the_first_search_of_a_program_runs(tmp_path):
    page = (ROOT / "docs" / "programs.md").read_text("utf-8")
    config, program = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("toml", "py"))
    (tmp_path / "tune.toml").write_text(config.replace('"python"', json.dumps(sys.executable)), "utf-8")
    (tmp_path / "train.py").write_text(program, "utf-8")
    subprocess.run([sys.executable, "-m", "paretune", "run", "tune.toml"], cwd=tmp_path, check=True)
    with pt.Study.load(tmp_path / "tune.db") as study:
        assert len(study.trials) == 12
        assert {trial.state for trial in study.trials} <= {"complete", "stopped"}
        assert len(study.best().curve) == 10


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", BLOCK.sub("", page.read_text("utf-8")))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)
