"""Hypothesis strategies for sets of points."""

import numpy as np
from hypothesis import strategies as st

from benches.shapes import CLASSIC, PRACTICAL

#: The shapes that can be drawn in any size.
SHAPES = CLASSIC | {name: shape for name, shape in PRACTICAL.items() if not name.endswith("-run")}
#: The forms in which users hand over a matrix.
LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda points: np.repeat(points, 2, axis=1)[:, ::2],
    "list": lambda points: points.tolist() or points,
}
layouts = st.sampled_from(list(LAYOUTS)).map(LAYOUTS.get)


@st.composite
def point_sets(draw, rows, columns, infinities=True):
    """Draw a matrix in one of the benchmarks' shapes, often with ties, repeats, -0.0 and infinities.

    `rows` and `columns` are strategies. The values come from a seed, so large sets are cheap to draw.
    """
    n, m = draw(rows), draw(columns)
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    points = SHAPES[draw(st.sampled_from(list(SHAPES)))](random, n, m)
    if not n:
        return points
    if levels := draw(st.sampled_from([0, 0, 3, 30])):
        tied = random.random(m) < draw(st.sampled_from([1, 0.5]))
        points[:, tied] = np.round(points[:, tied] * levels) / levels
    if draw(st.booleans()):
        points[random.integers(n, size=n // 4)] = points[random.integers(n, size=n // 4)]
    if share := draw(st.sampled_from([0, 0, 0.01, 0.2])):
        odd = random.random((n, m)) < share
        points[odd] = random.choice([0.0, -0.0, np.inf, -np.inf] if infinities else [0.0, -0.0], odd.sum())
    return points
