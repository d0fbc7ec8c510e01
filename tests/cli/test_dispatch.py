import subprocess
import sys
from pathlib import Path

import pytest

import paretune as pt
from paretune.cli.dispatch import COMMANDS, load_command


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(paretune, name):
    summary = load_command(name).__doc__.splitlines()[0][:40]
    assert f"\n  {name} " in paretune("--help").out
    assert summary in paretune(f"{name} --help").out


@pytest.mark.slow
def test_a_command_loads_only_what_it_needs(tmp_path):
    table = tmp_path / "trials.csv"
    table.write_text("a,b\n1,2\n2,1\n")
    code = "import sys; from paretune.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "front", str(table), "--minimize", "a,b"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert {module for module in COMMANDS.values() if f"paretune.cli.{module}" in loaded} == {"reading"}
    assert "paretune.study" not in loaded


def test_help_loads_no_heavy_library():
    code = "import sys; from paretune.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"cyclopts", "duckdb", "loky", "plotly", "scipy", "sklearn", "sqlalchemy"}.isdisjoint(
        loaded.split()
    )


@pytest.mark.parametrize(
    ("line", "named"), [("frnt", "front"), ("front", "SOURCE"), ("front a.csv --format xml", "xml")]
)
def test_misuse_is_one_line(paretune, line, named):
    outcome = paretune(line)
    assert (outcome.status, named.lower() in outcome.refusal.lower()) == (2, True)


def test_the_version(paretune):
    assert paretune("--version").out.strip() == pt.__version__


@pytest.mark.slow
def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "".join(f"{i},{-i}\n" for i in range(30_000)))
    command = [sys.executable, "-m", "paretune", "front", tmp_path / "t.csv", "--minimize", "a", "b"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().split() == [b"a", b"b"]
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.slow
def test_the_demo_stores_resumes_and_reports(paretune):
    pytest.importorskip("sklearn")
    pytest.importorskip("plotly")
    assert "validation_error" in paretune("demo --trials 2").out
    again = paretune("demo --trials 3")
    assert "after 2" in again.err
    assert "Recommended" in again.err
    status = paretune("status paretune-demo.db --format json").rows[0]
    assert status["complete"] + status["stopped"] == 3
    assert "validation_error" in Path("paretune-demo.html").read_text("utf-8")
