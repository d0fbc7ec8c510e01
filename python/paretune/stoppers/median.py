"""The median stopping rule."""

from math import floor

from paretune.stoppers.ranking import RankingStopper
from paretune.stoppers.rung import RungKey
from paretune.stoppers.stopper import step_argument


class Median(RankingStopper):
    """Stops a run as soon as it is in the worse half of those that have reached the same step.

    Its score is its value there in each objective. Runs are ordered by front and then by spread; the
    first front is thinned only if it is large.

    Args:
        first_step: The first step that is judged. By default it is the third report: the first if whole runs
            have fewer than 9, and a hundredth of the way if they have over 300.
        every: Judges only every so many steps from `first_step` on. By default, at each report.
        min_trials: No run is stopped at a step that fewer runs have reached.
        max_steps: The last step of a whole run. By default this is learned from the trials that complete.
    """

    def __init__(
        self,
        *,
        first_step: float | None = None,
        every: float | None = None,
        min_trials: int = 3,
        max_steps: int | None = None,
    ) -> None:
        self.every = step_argument(every, "every")
        super().__init__(1 / 2, min_trials, first_step, max_steps)

    def rung_after(self, number: int, step: float) -> RungKey:
        origin, spacing = self.first_step or 0, self.every or self.interval
        return RungKey(origin + (floor((step - origin) / spacing) + 1) * spacing)
