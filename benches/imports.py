"""What an import costs in a fresh interpreter, on top of NumPy's, with bytecode cached."""

import argparse
import os
import subprocess
import sys

from benches.timing import duration, print_table

# `import pymoo` alone loads nothing that can be used.
MODULES = ["paretune", "moocore", "optuna", "pymoo.algorithms.moo.nsga2", "rustuna"]
PROGRAM = """
from time import perf_counter
start = perf_counter()
import numpy
between = perf_counter()
import {}
print(between - start, perf_counter() - between)
"""


def _seconds(module: str) -> list[float]:
    """Return the time of NumPy's import, and then that of the module's."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM.format(module)], env=environment)
    return list(map(float, output.split()))


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches imports", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="the best counts; the first fills the cache")
    runs = [
        (module, *_seconds(module)) for _ in range(parser.parse_args(arguments).rounds) for module in MODULES
    ]
    rows = [["numpy", duration(min(numpy for _, numpy, _ in runs))]]
    rows += [
        [f"then {name}", duration(min(own for module, _, own in runs if module == name))] for name in MODULES
    ]
    print_table(["Import", "Time"], rows)
