import subprocess
import sys

import pytest

import paretune as pt


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["benchmarks", "control", "integrations", "report", "samplers", "stoppers", "storage", "tables"]
)
def test_a_subpackage_is_imported_when_first_used(name):
    code = f"""
import sys, paretune as pt
assert "paretune.{name}" not in sys.modules and "{name}" in dir(pt)
assert pt.{name} is sys.modules["paretune.{name}"]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_public_name_is_there_for_a_star_import():
    code = "from paretune import *; Study({'x': Float(0, 1)}, minimize='y', sampler=samplers.Random()), Trial"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="'paretune' has no attribute 'Studdy'"):
        _ = pt.Studdy
