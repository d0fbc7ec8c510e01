"""Without its extras the package works, and says how to get each one."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from paretune.extras import REQUIREMENTS, needs_extra

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
FOR_CONTRIBUTORS = {"bench", "docs", "lint", "test"}

WITHOUT_EXTRAS = """
import sys

LIBRARIES = "distributed duckdb joblib optuna pandas plotly polars psycopg ray sklearn torch".split()
LIBRARIES += "lightgbm lightning mlflow submitit transformers xgboost".split()

class Absent:
    def find_spec(self, name, path, target=None):
        if name in LIBRARIES:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, Absent())
import paretune as pt

study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", sampler=pt.samplers.Random())
study.optimize(lambda trial: trial.params["x"], trials=3)
"""


def declared(extra):
    for requirement in PROJECT["optional-dependencies"][extra]:
        if requirement.startswith("paretune["):
            for included in requirement.removeprefix("paretune[").removesuffix("]").split(","):
                yield from declared(included)
        else:
            yield requirement


def test_the_commands_install_what_the_extras_declare():
    extras = PROJECT["optional-dependencies"].keys() - FOR_CONTRIBUTORS
    assert {extra: sorted(declared(extra)) for extra in extras} == REQUIREMENTS


def test_a_missing_library_keeps_its_kind_of_error():
    with pytest.raises(ModuleNotFoundError) as caught, needs_extra("demo", "the demo"):
        import no_such_library  # noqa: F401
    assert str(caught.value) == (
        "the demo needs the extra 'demo' (No module named 'no_such_library'). "
        'Install it with: pip install "plotly>=5.18" "scikit-learn>=1.6"'
    )


def test_a_library_that_is_too_old_gets_the_same_remedy():
    with pytest.raises(ImportError, match=r"cannot import name.*torch>=2"), needs_extra("torch", "this"):
        from math import newer_function  # noqa: F401


@pytest.mark.slow
@pytest.mark.parametrize(
    ("extra", "code"),
    [
        ("dask", "import paretune.execution.dask"),
        ("demo", "from paretune.cli import main; sys.argv[1:] = ['demo']; sys.exit(main())"),
        ("lightgbm", "from paretune.integrations.lightgbm import TrialCallback"),
        ("lightning", "pt.integrations.lightning.TrialCallback"),
        ("mlflow", "from paretune.integrations import MLflowCallback"),
        ("optuna", "from paretune.integrations import OptunaSampler"),
        ("parquet", "pt.tables.read_table('results.parquet')"),
        ("plot", "study.report('report.html')"),
        ("postgres", "pt.Study.load('postgresql:///studies')"),
        ("ray", "from paretune.integrations.ray import RayExecutor"),
        ("sklearn", "from paretune.integrations import ParetoSearchCV"),
        ("slurm", "from paretune.integrations.slurm import SlurmExecutor"),
        ("torch", "pt.control.REPS([0]).ask(); pt.control.StepSizeController"),
        ("transformers", "from paretune.integrations.transformers import TrialCallback"),
        ("xgboost", "from paretune.integrations.xgboost import TrialCallback"),
    ],
)
def test_each_feature_names_its_extra_and_leaves_no_file(extra, code, tmp_path):
    command = [sys.executable, "-c", WITHOUT_EXTRAS + code]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    last_line = finished.stderr.splitlines()[-1]
    assert finished.returncode == 1
    assert f"needs the extra '{extra}'" in last_line
    assert last_line.endswith(f'"{REQUIREMENTS[extra][-1]}"')
    assert list(tmp_path.iterdir()) == []
