"""A million trials of a cheap objective, evaluated as NumPy columns."""

import time

import numpy as np

import paretune as pt

space = {f"x{index}": pt.Float(0, 1) for index in range(37)}


def zdt1(batch):
    """Zitzler, Deb and Thiele's first problem. Its front is f2 = 1 - sqrt(f1)."""
    first, *rest = batch.params.values()
    distance = 1 + 9 * np.mean(rest, axis=0)
    return {"f1": first, "f2": distance * (1 - np.sqrt(first / distance))}


start = time.perf_counter()
study = pt.Study(space, minimize=["f1", "f2"], seed=0)
study.optimize(zdt1, trials=1_000_000, vectorized=True)

print(*study.summary().splitlines()[:3], sep="\n")
print(f"Hypervolume {study.hypervolume([1, 1]):.5f} of a possible {2 / 3:.5f}")
print(f"{time.perf_counter() - start:.1f} s")
