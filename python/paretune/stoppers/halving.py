"""Asynchronous successive halving."""

from paretune.arguments import whole_number
from paretune.stoppers.ranking import RankingStopper
from paretune.stoppers.rung import RungKey


class Halving(RankingStopper):
    """At steps r, rη, rη², ... only the best 1/η of the runs that have reached the step go on.

    A run is judged as soon as it gets there, so no worker waits. Its score is its value there in each
    objective. Runs are ordered by front and then by spread; the first front is thinned only if it is large.

    Args:
        eta: η, the factor by which the runs are thinned out.
        first_step: r. By default runs are judged at their reports η, η², ..., from the third on: from the
            first if whole runs have fewer than 9, and from a hundredth of the way if they have over 300.
        min_trials: No run is stopped at a step that fewer runs have reached.
        max_steps: The last step of a whole run. By default this is learned from the trials that complete.
    """

    def __init__(
        self,
        *,
        eta: int = 3,
        first_step: float | None = None,
        min_trials: int = 2,
        max_steps: int | None = None,
    ) -> None:
        self.eta = whole_number(eta, "eta", 2)
        super().__init__(1 / self.eta, min_trials, first_step, max_steps)

    def rung_after(self, number: int, step: float) -> RungKey:
        rung = self.first_step or self.interval
        while rung <= step:
            rung *= self.eta
        return RungKey(rung)
