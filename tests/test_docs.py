"""The Python blocks of each page run as they stand, in order, and so does each example."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PROGRAMS = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))] + sorted(
    ROOT.glob("examples/*.py")
)
OPTIONAL = "dask|distributed|optuna|ray|torch"


def name_of(path):
    return path.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("path", PROGRAMS, ids=name_of)
def test_the_code_runs(path, tmp_path):
    text = path.read_text("utf-8")
    (tmp_path / "program.py").write_text(
        text if path.suffix == ".py" else "\n".join(BLOCK.findall(text)), "utf-8"
    )
    finished = subprocess.run([sys.executable, "program.py"], cwd=tmp_path, capture_output=True, text=True)
    if finished.returncode and (missing := re.search(f"No module named '({OPTIONAL})'", finished.stderr)):
        pytest.skip(f"{missing[1]} is not installed")
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []
