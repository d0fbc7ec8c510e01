"""Reads the public cases of the moocore test suite.

Two of its conventions differ from ours: its filter keeps one of equal rows, and its contributions ignore
dominated rows.
"""

import itertools
import json

import numpy as np


def read_sets(path, union=False):
    """Return the file's sets of points, which blank lines and comments separate."""
    lines = [line.partition("#")[0].split() for line in path.read_text().splitlines()]
    sets = [np.array(list(rows), dtype=float) for filled, rows in itertools.groupby(lines, bool) if filled]
    return [np.vstack(sets)] if union else sets


def cases(folder, kind):
    """Return the cases of a kind, each with its `sets`. An expected file is read as a list of sets too."""
    chosen = [case for case in json.loads((folder / "cases.json").read_text()) if case["kind"] == kind]
    for case in chosen:
        case["sets"] = read_sets(folder / case["input"], case["union"])
        if "expected_file" in case:
            case["expected"] = read_sets(folder / case["expected_file"], case["union"])
    return chosen
