"""Variables as genes of a Gaussian: one for a number, and one per value of a choice, whose largest wins."""

import numpy as np

from paretune.evolution.members import Members
from paretune.evolution.task import Variables
from paretune.kernels.arrays import Floats

# The least deviation of a discrete number is this share of a step, or less if there are many such, so that
# a draw moves about half a variable on average (after CMA-ES with margin, Hamano et al. 2022).
MAX_MARGIN = 0.4
MIN_MARGIN = 0.17
CHOICE_FLOOR = 0.15
# How far the gene of a given choice stands above those of the others.
CHOICE_LEAD = 0.25


class Genome:
    """The genes of some variables, each in [0, 1]."""

    def __init__(self, variables: Variables) -> None:
        widths = np.where(variables.is_choice, variables.levels, 1).astype(np.int64)
        # The variable of each gene, and the first gene of each variable.
        self._owners = owners = np.repeat(np.arange(len(widths)), widths)
        self._starts = np.cumsum(widths) - widths
        self._choices = [
            (int(i), slice(self._starts[i], self._starts[i] + widths[i]))
            for i in np.flatnonzero(variables.is_choice & variables.is_discrete)
        ]
        self.is_free = variables.levels[owners] > 1
        self.is_continuous = variables.is_continuous[owners]
        self.centre = np.full(len(owners), 0.5)
        self.bounds = (0.5 - 0.5 * self.is_free, 0.5 + 0.5 * self.is_free)
        margin = max(MIN_MARGIN, MAX_MARGIN / max(int(variables.is_discrete.sum()), 1) ** 0.2)
        self._floors = np.where(variables.is_choice, CHOICE_FLOOR, margin * variables.first_steps)[owners]
        self._log_spans = variables.log_spans[owners]
        self.has_moving_floors = bool(self._log_spans.any())
        is_even = variables.is_discrete & ~variables.is_choice & (variables.log_spans == 0)
        # The genes of discrete numbers with even steps, and how many values each has.
        self._stepped = np.flatnonzero(is_even[owners])
        self._levels = variables.levels[is_even]
        self.has_steps = bool(is_even.any())

    def floors(self, mean: Floats) -> Floats:
        """Return the least deviation of each gene around `mean`, which keeps discrete ones from freezing."""
        return np.asarray(self._floors * np.exp(-self._log_spans * mean))

    def centred(self, generation: Members, mean: Floats) -> Floats:
        """Return the genes, in whose better half each discrete number that left `mean` is mid-step.

        A draw that barely crossed to a better value would hardly move the mean (Marty and others, 2024).
        """
        levels = self._levels
        genes = generation.genes.copy()
        block = np.ix_(generation.order()[: generation.size // 2], self._stepped)
        values = np.minimum(np.floor(genes[block] * levels), levels - 1)
        has_moved = values != np.minimum(np.floor(mean[self._stepped] * levels), levels - 1)
        genes[block] = np.where(has_moved, (values + 0.5) / levels, genes[block])
        return genes

    def decode(self, genes: Floats) -> Floats:
        """Return the unit codes that genes stand for."""
        if not self._choices:
            return genes
        unit = genes.take(self._starts, axis=1)
        for variable, own in self._choices:
            unit[:, variable] = (genes[:, own].argmax(axis=1) + 0.5) / (own.stop - own.start)
        return unit

    def encode(self, unit: Floats, near: Floats) -> Floats:
        """Return genes for unit codes, like `near` wherever the codes leave that open."""
        codes = unit.take(self._owners, axis=1)
        genes = np.where(np.isnan(codes), near, codes)
        for variable, own in self._choices:
            others = near[own]
            index = np.minimum(np.floor(unit[:, variable, None] * len(others)), len(others) - 1)
            is_chosen = index == np.arange(len(others))
            # The chosen gene rises and its rivals sink, until it leads.
            rival = np.where(is_chosen, 0, others).max(axis=1, keepdims=True)
            middle = np.clip((rival + others) / 2, CHOICE_LEAD / 2, 1 - CHOICE_LEAD / 2)
            raised = (np.maximum(others, middle + CHOICE_LEAD / 2) * is_chosen).max(axis=1, keepdims=True)
            is_active = is_chosen.any(axis=1, keepdims=True)
            lowered = np.minimum(others, np.where(is_active, np.maximum(raised - CHOICE_LEAD, 0), 1))
            genes[:, own] = np.where(is_chosen, raised, lowered)
        return genes
