"""Try an installed wheel in an environment with no extras: `python .ci/smoke.py`."""

import json
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import paretune as pt

SOURCE = Path(__file__).resolve().parents[1] / "python" / "paretune"
INSTALLED = Path(pt.__file__).resolve().parent

# A program of its own, so that its files are closed before they are deleted, as Windows requires.
STUDY = """
import sys
import paretune as pt

def objective(trial):
    for epoch in range(1, 5):
        yield {"error": (1 - trial.params["x"]) ** 2 + 1 / epoch, "size": trial.params["x"]}

space = {"x": pt.Float(0, 1), "kind": pt.Choice(["a", "é"])}
study = pt.Study(space, minimize=["error", "size"], stopper=pt.stoppers.Median(), storage="tune.db", seed=0)
study.optimize(objective, trials=int(sys.argv[1]), workers=2)
assert {trial.state for trial in study.trials} <= {"complete", "stopped"}
"""


def check_every_file_is_installed() -> None:
    assert INSTALLED != SOURCE, "this is an editable install"
    files = [path for path in SOURCE.rglob("*.*") if path.suffix not in (".pyc", ".pyd", ".so")]
    missing = [path for path in files if not (INSTALLED / path.relative_to(SOURCE)).exists()]
    assert files and not missing, missing


def check_every_subpackage_imports() -> None:
    for path in INSTALLED.glob("*/__init__.py"):
        import_module(f"paretune.{path.parent.name}")


def check_kernels() -> None:
    points = [[1, 4], [2, 2], [3, 3], [4, 1]]
    assert pt.pareto_rank(points).tolist() == [0, 0, 1, 0]
    assert pt.hypervolume(points, [5, 5]) == 11
    assert abs(pt.CubicRBF([[0], [1], [2], [3]], [1, 3, 5, 7]).predict([[1.5]])[0] - 4) < 1e-9


def check_a_study_and_the_commands(folder: str) -> None:
    def run(*arguments: str, status: int = 0) -> str:
        done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True)
        assert done.returncode == status, done.stderr.decode(errors="replace")
        return (done.stderr if status else done.stdout).decode()

    for total in ("10", "20"):
        run("-c", STUDY, total)
    run("-m", "paretune", "export", "tune.db", "trials.csv")
    assert len(Path(folder, "trials.csv").read_bytes().splitlines()) == 1 + 20
    goal = ["--minimize", "error", "--minimize", "size"]
    assert json.loads(run("-m", "paretune", "front", "trials.csv", *goal, "--format", "json"))
    assert "needs the extra 'plot'" in run("-m", "paretune", "report", "tune.db", status=1)


if __name__ == "__main__":
    check_every_file_is_installed()
    check_every_subpackage_imports()
    check_kernels()
    with tempfile.TemporaryDirectory(suffix=" é#%") as folder:
        check_a_study_and_the_commands(folder)
    print(f"paretune {pt.__version__} works from {INSTALLED}")
