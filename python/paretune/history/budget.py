"""How a study is being run."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Budget:
    """What one call of `optimize` may spend, as samplers and stoppers see it. None means unknown."""

    #: The study's total number of trials.
    trials: int | None = None
    #: The study's total cost, in the cost metric or else in seconds.
    cost: float | None = None
    workers: int = 1
    #: Whether trials are asked for in batches of columns, which means that they are cheap.
    vectorized: bool = False
