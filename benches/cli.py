"""The command line from start to exit: its help, and the front of a CSV file beside pandas."""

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


def _row(rows: int, path: str) -> list[str]:
    write_table(_results(rows), path)
    goal = ["--maximize", "BLEU", "--minimize", "ms", "--format", "csv"]
    commands = {"ours": ["-m", "paretune", "front", path, *goal], "peer": ["-c", PEER, path]}
    ours, peer = ([line.partition(",")[0] for line in _output(command)] for command in commands.values())
    assert ours == peer
    seconds = race({name: partial(_output, command) for name, command in commands.items()}, [None], 0.6)
    return [f"{rows:,}", *map(duration, seconds.values()), f"{seconds['peer'] / seconds['ours']:.1f}x"]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches cli", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    sizes = parser.parse_args(arguments).rows
    (seconds,) = race({"help": partial(_output, ["-m", "paretune", "--help"])}, [None]).values()
    print(f"paretune --help takes {duration(seconds)}.\n")
    with tempfile.TemporaryDirectory() as folder:
        rows = (_row(size, str(Path(folder, "results.csv"))) for size in sizes)
        print_table(["Rows of 9 columns", "paretune front", "pandas and moocore", "Ratio"], rows)
