"""The manual's site builds without a warning, stands alone, and its reference has every public name."""

import ast
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import paretune as pt

inventory = pytest.importorskip("mkdocstrings").Inventory

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PYTHON_BLOCK = re.compile(r"^```(?:python|py)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# These lack an underscore only because other packages of paretune use them.
INTERNAL_MEMBERS = {"paretune.Trial.owner", "paretune.Trial.report_replayable"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return folder


@pytest.fixture(scope="module")
def documented(site):
    with (site / "objects.inv").open("rb") as file:
        return set(inventory.parse_sphinx(file))


def is_documented(name, documented):
    if name in documented:
        return True
    # An object with two public names is shown under one of them.
    value = pkgutil.resolve_name(name)
    return isinstance(value, type(pt)) or f"{value.__module__}.{value.__qualname__}" in documented


def test_the_reference_has_every_exported_name(documented):
    subpackages = [getattr(pt, name) for name in pt._SUBPACKAGES]
    names = [
        f"{module.__name__}.{name}"
        for module in [pt, *subpackages]
        for name in getattr(module, "__all__", [])
        if not name.startswith("_")
    ]
    assert "paretune.samplers.GP" in names
    assert [name for name in names if not is_documented(name, documented)] == []


def test_the_reference_has_every_name_that_the_manual_imports(documented):
    blocks = [
        block for page in ROOT.glob("docs/**/*.md") for block in PYTHON_BLOCK.findall(page.read_text("utf-8"))
    ]
    names = {
        f"{node.module}.{alias.name}"
        for block in blocks
        for node in ast.walk(ast.parse(block))
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "paretune"
        for alias in node.names
    }
    assert "paretune.integrations.lightning.TrialCallback" in names
    assert sorted(name for name in names if not is_documented(name, documented)) == []


def test_the_reference_has_every_member_of_a_study_a_trial_and_a_batch(documented):
    members = [
        f"paretune.{kind.__name__}.{name}"
        for kind in (pt.Study, pt.Trial, pt.Batch)
        for name in dir(kind)
        if not name.startswith("_")
    ]
    assert set(members) - documented == INTERNAL_MEMBERS


def test_no_page_loads_anything_from_another_host(site):
    pages = list(site.rglob("*.html"))
    remote = re.compile(r"""<(?:script|link|img|iframe)\b[^>]*\b(?:src|href)=["'](?:https?:)?//[^>]*""")
    assert len(pages) > 40
    assert [tag for page in pages for tag in remote.findall(page.read_text("utf-8"))] == []
