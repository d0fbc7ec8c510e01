"""IGD, IGD+ and the epsilon indicator beside the fastest other library, whose results must agree."""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial

import moocore
import numpy as np
from pymoo.indicators.igd import IGD
from pymoo.indicators.igd_plus import IGDPlus
from scipy.spatial import KDTree

import paretune as pt
from benches.shapes import SHAPES
from benches.timing import duration, print_table, race

# Points, reference points, and objectives.
SIZES = [(20, 100, 2), (100, 1000, 2), (100, 1000, 3), (200, 2000, 8), (10_000, 10_000, 3), (5000, 5000, 10)]
LARGE_SIZES = [(100_000, 100_000, 2), (100_000, 100_000, 3)]
# Peers that compare all pairs are left out past these numbers of values, for their time and for their memory.
MAX_PAIR_VALUES = 1e9
MAX_PYMOO_PAIR_VALUES = 1e6

Indicator = Callable[[np.ndarray, np.ndarray], float]

OURS: dict[str, Indicator] = {
    "IGD": pt.igd,
    "IGD+": pt.igd_plus,
    "additive ε": pt.epsilon_indicator,
    "multiplicative ε": partial(pt.epsilon_indicator, multiplicative=True),
}
PEERS: dict[str, dict[str, Indicator]] = {
    "IGD": {
        "moocore": moocore.igd,
        "pymoo": lambda points, reference: IGD(reference)(points),
        "SciPy": lambda points, reference: KDTree(points, balanced_tree=False).query(reference)[0].mean(),
    },
    "IGD+": {"moocore": moocore.igd_plus, "pymoo": lambda points, reference: IGDPlus(reference)(points)},
    "additive ε": {"moocore": moocore.epsilon_additive},
    "multiplicative ε": {"moocore": moocore.epsilon_mult},
}


def sets(seed: int, n: int, k: int, m: int) -> tuple[np.ndarray, np.ndarray]:
    """A front, and points up to 2% behind it."""
    random = np.random.default_rng(seed)
    points = SHAPES["sphere"](random, n, m) * random.uniform(1, 1.02, (n, 1))
    return points + 1, SHAPES["sphere"](random, k, m) + 1


def row(name: str, n: int, k: int, m: int) -> list[object]:
    limits = {"moocore": MAX_PAIR_VALUES, "pymoo": MAX_PYMOO_PAIR_VALUES, "SciPy": math.inf}
    peers = {peer: function for peer, function in PEERS[name].items() if n * k * m <= limits[peer]}
    inputs = [sets(seed, n, k, m) for seed in range(max(1, 20_000 // (n + k)))]
    for peer, function in peers.items():
        if not math.isclose(function(*inputs[0]), OURS[name](*inputs[0]), rel_tol=1e-9):
            raise AssertionError(f"{peer} has another {name} at {n, k, m}")
    contenders = {"paretune": OURS[name], **peers}
    times = race(
        {who: lambda pair, f=f: f(*pair) for who, f in contenders.items()},
        inputs,
        seconds=0.1,
        clock=time.process_time,
    )
    mine = times.pop("paretune")
    if not times:
        return [name, n, k, m, duration(mine), "", "", ""]
    peer = min(times, key=times.__getitem__)
    return [name, n, k, m, duration(mine), peer, duration(times[peer]), f"{times[peer] / mine:.1f}x"]


def main(arguments: list[str]) -> None:
    argparse.ArgumentParser(prog="python -m benches indicators", description=__doc__).parse_args(arguments)
    header = ["indicator", "points", "reference", "m", "paretune", "fastest peer", "its time", "ratio"]
    print_table(header, (row(name, *size) for name in OURS for size in SIZES + LARGE_SIZES))
