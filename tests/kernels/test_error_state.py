"""No kernel's result or error depends on `np.seterr`."""

import pickle
from functools import partial

import numpy as np
import pytest

import paretune as pt
from paretune.samplers import ppe_score

BASE = np.random.default_rng(0).random((12, 3))
SIGNALLING_NAN = np.array([0x7F800001], np.uint32).view(np.float32)
with np.errstate(all="ignore"):
    INPUTS = {
        "tiny": BASE * 1e-310,
        "huge": BASE * 1.7e308,
        "both signs": (2 * BASE - 1) * 1.7e308,
        "all scales": BASE * np.logspace(-320, 308, 12)[:, None],
        "infinite": np.where(BASE > 0.8, np.inf, np.where(BASE < 0.1, -np.inf, BASE)),
        "nan": np.where(BASE > 0.8, np.nan, BASE),
        "signalling nan": np.where(BASE > 0.8, SIGNALLING_NAN, BASE.astype(np.float32)),
        "half": (BASE * 1e-6).astype(np.float16),
        "tiny long": BASE.astype(np.longdouble) * 1e-300 * 1e-300,
        "huge long": BASE.astype(np.longdouble) * 1e300 * 1e300,
        "integers": (BASE * 2.0**64).astype(np.uint64),
    }
MAXIMIZE = [True, False, True]
REFERENCE = [-2, 2, -2]


def rbf(points):
    model = pt.CubicRBF(points[:8], points[:8, 0], smooth=True)
    model.add(points[8:], points[8:, 0])
    model.set_y(points)
    return pickle.loads(pickle.dumps(model)).predict_with_distance(points)


def cma(points):
    search = pt.CMA([0, 0, 0], 1, population=8, bounds=(-1, None), maximize=MAXIMIZE, seed=0)
    for part in (points[:5], points[5:]):
        search.tell(part, part, -part[:, 0])
    return search.ask(), search.sigma, search.state()


KERNELS = {
    "rank": partial(pt.pareto_rank, maximize=MAXIMIZE),
    "filter": partial(pt.is_nondominated, maximize=MAXIMIZE),
    "crowding": partial(pt.crowding_distance, maximize=MAXIMIZE),
    "volume": partial(pt.hypervolume, reference=REFERENCE, maximize=MAXIMIZE),
    "reference": lambda points: pt.hypervolume(BASE, points[1], maximize=MAXIMIZE),
    "contributions": partial(pt.hypervolume_contributions, reference=REFERENCE, maximize=MAXIMIZE),
    "history": partial(pt.hypervolume_history, reference=REFERENCE, maximize=MAXIMIZE),
    "estimate": partial(pt.hypervolume_estimate, reference=REFERENCE, maximize=MAXIMIZE, samples=1, seed=0),
    "subset": partial(pt.select_subset, k=3, reference=REFERENCE, maximize=MAXIMIZE),
    "igd": lambda points: pt.igd(points, BASE, maximize=MAXIMIZE),
    "igd plus": lambda points: pt.igd_plus(BASE, points, maximize=MAXIMIZE),
    "epsilon": lambda points: pt.epsilon_indicator(points, BASE, multiplicative=True, maximize=MAXIMIZE),
    "archive": lambda points: pt.Archive(3, maximize=MAXIMIZE).add(points, points),
    "rbf": rbf,
    "cma": cma,
    "cma start": lambda points: pt.CMA(points[0], points[1], bounds=(None, points.max(axis=0)), seed=0).ask(),
    "ppe": lambda points: ppe_score(points[:6], 0.01, points[6:]),
    "ppe deviations": lambda points: ppe_score(BASE[:6], points[:6], BASE[6:], points[6:]),
}


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_raising_on_float_errors_changes_nothing(kernel):
    def outcome(points, handling):
        with np.errstate(all=handling):
            try:
                return kernel(points)
            except ValueError as error:
                return str(error)

    for name, points in INPUTS.items():
        np.testing.assert_equal(outcome(points, "raise"), outcome(points, "ignore"), err_msg=name)
