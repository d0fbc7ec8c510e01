"""Rules on an estimator's parameters, for a search that moves through quantiles and branches."""

from collections.abc import Iterable

import numpy as np

from paretune.integrations.sklearn.spaces import Distributions
from paretune.kernels.arrays import Mask
from paretune.space import Cells, Space
from paretune.space.rules import Condition, Rule, Rules


class ParameterCondition:
    """Shows a condition the parameters' own values, a branch at a time."""

    names = None

    def __init__(self, condition: Condition, distributions: Distributions) -> None:
        self.text = condition.text
        self._condition = condition
        self._distributions = distributions

    def holds(self, space: Space, cells: Cells) -> Mask:
        mask = np.ones(len(cells), dtype=bool)
        for rows, own_space, own_cells in self._distributions.by_branch(space, cells):
            mask[rows] = self._condition.holds(own_space, own_cells)
        return mask


def conditions_of(require: Rule | Iterable[Rule] | None, distributions: Distributions) -> list[Condition]:
    rules = Rules([] if require is None else require, distributions.parameters)
    return [ParameterCondition(condition, distributions) for condition in rules.conditions]
