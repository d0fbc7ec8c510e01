"""The median stopping rule."""

from paretune.arguments import whole_number
from paretune.stoppers.ranking import RankingStopper


class Median(RankingStopper):
    """Stops a run as soon as it is in the worse half of those that have reached the same step.

    Its score is its best value so far in each objective. Runs are ordered by front and then by spread; the
    first front is thinned only if it is large.

    Args:
        first_step: The first step that is judged. By default it is step 3: step 1 if whole runs have fewer
            than 9 steps, and a hundredth of the way if they have over 300.
        every: Judges only every so many steps from `first_step` on.
        min_trials: No run is stopped at a step that fewer runs have reached.
        max_steps: The steps of a whole run. By default this is learned from the trials that complete.
    """

    def __init__(
        self,
        *,
        first_step: int | None = None,
        every: int = 1,
        min_trials: int = 5,
        max_steps: int | None = None,
    ) -> None:
        self.every = whole_number(every, "every", 1)
        super().__init__(1 / 2, min_trials, first_step, max_steps)

    def rung_at(self, number: int, step: int) -> int | None:
        return None if (step - (self.first_step or 0)) % self.every else step
