"""Results from other searches, which guide this one and are never its trials."""

from typing import Any, NamedTuple

from paretune.kernels.arrays import Floats


class Source(NamedTuple):
    """Some rows of one earlier study. It holds values, not codes, so the space may change."""

    #: What the user gave: a path, a URL without its password, a preset, or a position in `learn_from`.
    origin: str
    #: Tells the studies of one origin apart; empty if there is only one.
    name: str
    #: How many trials it had, of which the rows may be a sample.
    trials: int
    #: Each setting's numbers, or else indices into its `levels`. NaN where a row lacks it.
    settings: dict[str, Floats]
    levels: dict[str, list[Any]]
    #: Under this study's names, and rising where this study's metric would. NaN where a trial failed.
    metrics: dict[str, Floats]
    #: The metrics that had the same name there, so that a limit on one may mean the same.
    namesakes: list[str]

    @property
    def label(self) -> str:
        return f"{self.origin}: {self.name}" if self.name else self.origin
