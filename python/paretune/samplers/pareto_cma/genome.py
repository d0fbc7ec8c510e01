"""Settings as genes in [0, 1]: one for a number, and one per value of a `Choice`, whose largest wins."""

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.space import Cells, Space
from paretune.space.numeric import Range

# The least deviation of a discrete number is this share of a step, or less if there are many such, so that
# a draw moves about half a setting on average (after CMA-ES with margin, Hamano et al. 2022).
MAX_MARGIN = 0.4
MIN_MARGIN = 0.17
CHOICE_FLOOR = 0.15
# How far the gene of a given choice stands above those of the others.
CHOICE_LEAD = 0.25


class Genome:
    """The genes of a space."""

    def __init__(self, space: Space) -> None:
        self._space = space
        levels, self.is_choice = space.levels[space.owners], space.is_choice[space.owners]
        self.is_free = levels > 1
        self.is_continuous = np.isinf(levels)
        self.centre = np.full(len(levels), 0.5)
        self.bounds = (0.5 - 0.5 * self.is_free, 0.5 + 0.5 * self.is_free)
        discrete = int(np.count_nonzero(np.isfinite(space.levels) & (space.levels > 1)))
        margin = max(MIN_MARGIN, MAX_MARGIN / max(discrete, 1) ** 0.2)
        self._floors = np.where(self.is_choice, CHOICE_FLOOR, margin / levels)
        # On a log scale, a step's share of the range shrinks by the factor high / low from end to end.
        self._log_spans = np.zeros(len(levels))
        for gene, setting in enumerate(space.settings[space.names[owner]] for owner in space.owners):
            if isinstance(setting, Range) and setting.log and setting.step and setting.size > 1:
                self._log_spans[gene] = span = np.log(setting.high + setting.step) - np.log(setting.low)
                self._floors[gene] = margin * min(setting.step / setting.low / span, 1.0)
        self.has_moving_floors = bool(self._log_spans.any())

    def floors(self, mean: Floats) -> Floats:
        """Return the least deviation of each gene around `mean`, which keeps discrete ones from freezing."""
        return np.asarray(self._floors * np.exp(-self._log_spans * mean))

    def cells(self, genes: Floats) -> Cells:
        """Return the settings that genes stand for."""
        return self._space.decode(self._space.from_one_hot(genes))

    def genes(self, unit: Floats, near: Floats) -> Floats:
        """Return genes for unit codes, like `near` wherever the codes leave that open."""
        space = self._space
        coded = space.one_hot(unit)
        genes = np.where(np.isnan(unit).take(space.owners, axis=1) | self.is_choice, near, coded)
        for setting in np.flatnonzero(space.is_choice & (space.levels > 1)):
            own = space.owners == setting
            is_chosen, others = coded[:, own] > 0, near[own]
            # The chosen gene rises and its rivals sink, until it leads.
            rival = np.where(is_chosen, 0, others).max(axis=1, keepdims=True)
            middle = np.clip((rival + others) / 2, CHOICE_LEAD / 2, 1 - CHOICE_LEAD / 2)
            raised = (np.maximum(others, middle + CHOICE_LEAD / 2) * is_chosen).max(axis=1, keepdims=True)
            is_active = is_chosen.any(axis=1, keepdims=True)
            lowered = np.minimum(others, np.where(is_active, np.maximum(raised - CHOICE_LEAD, 0), 1))
            genes[:, own] = np.where(is_chosen, raised, lowered)
        return genes
