"""What trials would give on average, judged from all of them together."""

import numpy as np

from paretune.errors import TooLargeError
from paretune.kernels.arrays import Floats
from paretune.space import Space
from paretune.surrogates.gp import Features, Model
from paretune.surrogates.targets import ordinary_range

MAX_TRIALS = 100_000
# Of more trials, so many at even intervals are modelled. Choosing the best would keep their luck.
MAX_MODELLED = 1000
MAX_FOR_PARAMETERS = 300
EVALUATIONS = 40


def denoised(space: Space, unit: Floats, losses: Floats) -> Floats:
    """Return the model's mean of each loss. Infinite ones and blow-ups stay as they are."""
    if len(losses) > MAX_TRIALS:
        raise TooLargeError(
            f"a model takes up to {MAX_TRIALS:,} trials, not {len(losses):,}; use study.front"
        )
    best, worst = ordinary_range(losses)
    if best == worst:
        return losses
    rows = np.flatnonzero((best <= losses) & (losses <= worst))
    unit, values = unit[rows], losses[rows]
    model = Model(Features(space))
    few, many = (
        np.unique(np.linspace(0, len(rows) - 1, n, dtype=int)) for n in (MAX_FOR_PARAMETERS, MAX_MODELLED)
    )
    logs = model.fit(unit[few], values[few], evaluations=EVALUATIONS).logs
    process = model.fit(unit[many], values[many], start=logs, evaluations=0)
    means, deviations = process.predict(unit)
    expected = losses.copy()
    # The mean of a log-normal.
    expected[rows] = process.warp.backward(means + deviations**2 / 2)
    return expected
