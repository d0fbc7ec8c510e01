"""Weights that sum to 1, as the shares of a data mixture do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretune.kernels.arrays import Floats
from paretune.space.numeric import Float
from paretune.space.setting import INACTIVE, Cells, Setting, When

# How far rounding may move a sum from 1.
SUM_TOLERANCE = 1e-9
# Keeps the logarithm of a code's distance from 1 finite.
MAX_CODE = 1 - 1e-16


class Weight(Float):
    """A setting that is a share of a whole, as in a mixture of data sets. A group's weights sum to 1.

    Args:
        low: The least share.
        high: The greatest share.
        group: Tells the mixtures of one space apart.
        when: As for `Float`. It must be the same for a whole group.
    """

    def __init__(
        self, low: float = 0.0, high: float = 1.0, *, group: str = "weights", when: When = None
    ) -> None:
        if not isinstance(group, str):
            raise TypeError(f"group must be a name, not {group!r}")
        self.group = group
        super().__init__(low, high, when=when)
        if self.low < 0 or self.high > 1:
            raise ValueError(f"{self!r}: a weight lies between 0 and 1")

    def arguments(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "group": self.group}


class WeightGroup:
    """Converts between the codes and the cells of one group, in place.

    Codes become exponential variables, in proportion to which the weights share what their lower ends leave.
    Even codes thus give even mixtures, and each mixture's own codes give it back.
    """

    def __init__(self, group: str, settings: Mapping[str, Setting]) -> None:
        members = {
            index: (name, setting)
            for index, (name, setting) in enumerate(settings.items())
            if isinstance(setting, Weight) and setting.group == group
        }
        self.columns = list(members)
        self.names = [name for name, _ in members.values()]
        self.lows, self.highs = np.array([(own.low, own.high) for _, own in members.values()]).T
        subject = f"the weights {', '.join(map(repr, self.names))}"
        if len(members) < 2:
            raise ValueError(f"{self.names[0]!r} is the only Weight of its group, so it would always be 1")
        if len({repr(own.when) for _, own in members.values()}) > 1:
            raise ValueError(f"{subject} sum to 1, so they need the same when=")
        if not self.lows.sum() + SUM_TOLERANCE < 1 < self.highs.sum() - SUM_TOLERANCE:
            raise ValueError(
                f"{subject} have no room to sum to 1: their ranges give from {self.lows.sum():g} "
                f"to {self.highs.sum():g}"
            )
        self._spare = 1 - self.lows.sum()

    def decode(self, unit: Floats, cells: Cells) -> None:
        codes = np.nan_to_num(unit[:, self.columns], nan=0.5).clip(0, MAX_CODE)
        weights = self.shared_out(np.maximum(-np.log1p(-codes), 1e-300))
        is_inactive = cells[:, self.columns] == INACTIVE
        cells[:, self.columns] = np.where(is_inactive, INACTIVE, weights.view(np.int64))

    def encode(self, cells: Cells, unit: Floats) -> None:
        """The codes of weights outside their range are left as they are."""
        linear = unit[:, self.columns]
        unit[:, self.columns] = np.where(np.abs(linear - 0.5) <= 0.5, self.codes(self.weights(cells)), linear)

    def codes(self, weights: Floats) -> Floats:
        return np.asarray(-np.expm1(-len(self.columns) * ((weights - self.lows) / self._spare).clip(0, 1)))

    def weights(self, cells: Cells) -> Floats:
        """Return the group's values; NaN where it is inactive."""
        own = cells[:, self.columns]
        return np.where(own == INACTIVE, np.nan, own.view(np.float64))

    def sums_to_one(self, cells: Cells) -> NDArray[np.bool_]:
        return np.asarray(~(np.abs(self.weights(cells).sum(axis=1) - 1) > SUM_TOLERANCE))

    def shared_out(self, claims: Floats, given: Floats | None = None) -> Floats:
        """Return weights in proportion to positive claims, as far as their ranges and the `given` ones let.

        `given` is NaN where a weight is free.
        """
        fixed = np.full(claims.shape, np.nan) if given is None else given
        while True:
            is_free = np.isnan(fixed)
            floors = np.where(is_free, self.lows, fixed)
            free_claims = claims * is_free
            left = np.maximum(1 - floors.sum(axis=1, keepdims=True), 0)
            weights = floors + left * (
                free_claims / np.maximum(free_claims.sum(axis=1, keepdims=True), 1e-305)
            )
            if not (is_over := is_free & (weights > self.highs)).any():
                return np.ascontiguousarray(weights)
            fixed = np.where(is_over, self.highs, fixed)


def weight_groups(settings: Mapping[str, Setting]) -> dict[str, WeightGroup]:
    """Return the groups of weights by name."""
    groups = dict.fromkeys(setting.group for setting in settings.values() if isinstance(setting, Weight))
    for name, setting in settings.items() if groups else ():
        for parent in setting.when:
            if isinstance(settings[parent], Weight):
                raise ValueError(f"{name!r} cannot depend on the weight {parent!r}")
    return {group: WeightGroup(group, settings) for group in groups}
