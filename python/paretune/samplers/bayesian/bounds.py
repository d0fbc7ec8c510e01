"""Keeps a search from settling on the end of a range for no reason.

A model is least sure at the ends, and any chance slope peaks there, so they draw every setting whose effect
is lost in the noise. Good values do often lie at an end, though. So each setting may try its ends now and
then, and stays at one only where the model sees a clear gain.
"""

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.samplers.base import Problem
from paretune.samplers.bayesian.posterior import Posterior

# A value within this share of a range is at its end. Settings with few values have none in between.
END = 0.01
MIN_LEVELS = 50
# This share of the latest trials may lie at a setting's ends without evidence.
FREE_SHARE = 0.08
LATEST = 100
# An end is clearly better than the middle if it gains so many standard deviations of the difference.
CLEAR_GAIN = 2.0
# Otherwise the search keeps a random share of the range away, which is smaller the more evidence there is.
MIN_MARGIN = 0.015
MAX_MARGIN = 0.25
# Each checked setting costs three predictions. Of more, the rest keep their ends.
MAX_CHECKED = 100


def search_bounds(
    problem: Problem, posterior: Posterior, rng: "np.random.Generator"
) -> tuple[Floats, Floats]:
    """Return the lowest and the highest unit code that the next trial may have, for each setting."""
    space = problem.space
    lower, upper = np.zeros(len(space)), np.ones(len(space))
    distances = np.abs(problem.results().unit[-LATEST:] - 0.5)
    is_spent = (distances > 0.5 - END).sum(axis=0) > FREE_SHARE * (distances >= 0).sum(axis=0)
    settings = np.flatnonzero(is_spent & ~space.is_choice & (space.levels >= MIN_LEVELS))[:MAX_CHECKED]
    if len(settings):
        doubts = 1 - _gains(problem, posterior, settings) / CLEAR_GAIN
        margins = MIN_MARGIN + (MAX_MARGIN - MIN_MARGIN) * doubts * rng.random(doubts.shape)
        margins[doubts <= 0] = 0.0
        lower[settings] += margins[0]
        upper[settings] -= margins[1]
    return lower, upper


def _gains(problem: Problem, posterior: Posterior, settings: Indices) -> Floats:
    """Return what the lower ends, and in a second row the upper, gain over the middle at the best trial.

    It is the most that any objective or constraint gains, in standard deviations, and at least 0.
    """
    points = np.tile(posterior.centres[0], (3, len(settings), 1))
    points[:, np.arange(len(settings)), settings] = [[0.0], [1.0], [0.5]]
    points = points.reshape(-1, len(problem.space))
    gains = np.zeros((2, len(settings)))
    for process in [*posterior.objectives, *(constraint.process for constraint in posterior.constraints)]:
        if process is not None:
            means, stds = np.reshape(process.predict(points), (2, 3, -1))
            gains = np.fmax(gains, (means[2] - means[:2]) / np.hypot(stds[2], stds[:2]))
    for losses in posterior.known(problem.space.decode(np.nan_to_num(points, nan=0.5))):
        at_ends, in_middle = np.split(losses.reshape(3, -1), [2])
        gains[at_ends < in_middle] = CLEAR_GAIN
    return gains
