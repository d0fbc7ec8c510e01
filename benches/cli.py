"""The command line from start to exit: its help, and the front of a large CSV file beside pandas."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benches.timing import duration, print_table, race
from paretune.tables import write_table

PEER = """
import sys, moocore, pandas
table = pandas.read_csv(sys.argv[1])
front = moocore.is_nondominated(table[["BLEU", "ms"]], maximise=[True, False], keep_weakly=True)
table[front].sort_values("ms").to_csv(sys.stdout, index=False)
"""


def _results(rows: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    return {
        "name": np.array([f"run{row}" for row in range(rows)], dtype=object),
        "optimizer": rng.choice(["sgd", "adam"], rows),
        "layers": rng.integers(1, 9, rows),
        **{name: rng.random(rows) for name in ("lr", "dropout", "momentum", "decay", "BLEU", "ms")},
    }


def _output(arguments: list[str], _: object = None) -> list[str]:
    finished = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    return finished.stdout.splitlines()


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches cli", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args(arguments).rows
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "results.csv"))
        write_table(_results(rows), path)
        goal = ["--maximize", "BLEU", "--minimize", "ms", "--format", "csv"]
        ours, peer = ["-m", "paretune", "front", path, *goal], ["-c", PEER, path]
        assert _output(ours) == _output(peer)
        commands = {
            "paretune --help": ["-m", "paretune", "--help"],
            f"paretune front, {rows:,} rows of 9 columns": ours,
            "the same with pandas and moocore": peer,
        }
        seconds = race({name: partial(_output, command) for name, command in commands.items()}, [None])
    print_table(["Command", "Time"], ([name, duration(time)] for name, time in seconds.items()))
