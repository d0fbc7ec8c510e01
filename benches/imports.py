"""What an import costs in a fresh interpreter, on top of NumPy's, with bytecode cached."""

import argparse
import math
import os
import subprocess
import sys

from benches.timing import duration, print_table

# `import pymoo` alone loads nothing that can be used.
STATEMENTS = [
    "import paretune",
    "from paretune import Study",
    "import moocore",
    "import optuna",
    "import pymoo.algorithms.moo.nsga2",
    "import rustuna",
]
PROGRAM = """
from time import perf_counter
start = perf_counter()
import numpy
between = perf_counter()
{}
print(between - start, perf_counter() - between)
"""


def _seconds(statement: str) -> list[float]:
    """Return the time of NumPy's import, and then that of the statement."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM.format(statement)], env=environment)
    return list(map(float, output.split()))


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches imports", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="the best counts; the first fills the cache")
    numpy, best = math.inf, dict.fromkeys(STATEMENTS, math.inf)
    for statement in STATEMENTS * parser.parse_args(arguments).rounds:
        first, second = _seconds(statement)
        numpy, best[statement] = min(numpy, first), min(best[statement], second)
    rows = [[f"then `{statement}`", duration(seconds)] for statement, seconds in best.items()]
    print_table(["Statement", "Time"], [["`import numpy`", duration(numpy)], *rows])
