"""Evaluated points."""

from typing import NamedTuple

import numpy as np

from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.saved_state import Stateful


class Members(NamedTuple):
    """A row per point."""

    genes: Floats
    losses: Floats
    #: 0 for a feasible point, and infinite for a failed one, whose other values may be NaN.
    violations: Floats
    #: A column per constraint, which holds where its value is 0 or less.
    constraints: Floats

    @classmethod
    def none(cls) -> "Members":
        return cls(np.empty((0, 0)), np.empty((0, 0)), np.empty(0), np.empty((0, 0)))

    @property
    def size(self) -> int:
        return len(self.genes)

    def best_row(self) -> int:
        """Return the row with the least violation and then the least of the first loss."""
        if not np.count_nonzero(self.violations):
            return int(self.losses[:, 0].argmin())
        return int(self.order()[0])

    def order(self) -> Indices:
        """Return the rows by violation and then by the first loss."""
        return np.lexsort((self.losses[:, 0], self.violations))

    def take(self, rows: Indices) -> "Members":
        genes, losses, violations, constraints = self
        return Members(genes.take(rows, 0), losses.take(rows, 0), violations[rows], constraints.take(rows, 0))

    def where(self, is_wanted: Mask) -> "Members":
        return self.take(np.flatnonzero(is_wanted))


def joined(parts: list[Members]) -> Members:
    """Return the members of all the parts, in order."""
    parts = [members for members in parts if members.size] or [Members.none()]
    return parts[0] if len(parts) == 1 else Members(*map(np.concatenate, zip(*parts, strict=True)))


def members_of(genes: Floats, losses: Floats, constraints: Floats | None) -> Members:
    """Return results as members. A row with NaN has failed."""
    if constraints is None or not constraints.size:
        constraints = losses[:, :0]
        violations = np.zeros(len(genes))
    else:
        violations = _total_excess(constraints, 1.0)
    if np.count_nonzero(is_nan := np.isnan(losses)):
        violations[is_nan.any(axis=1)] = np.inf
    return Members(genes, losses, violations, constraints)


class ConstraintScales(Stateful):
    """Measures each constraint in its typical size at the start, so that none drowns out the others."""

    saved = ("_scales",)

    def __init__(self) -> None:
        self._scales = np.empty(0)

    def applied(self, members: Members) -> Members:
        """Return the members with their violations on these scales."""
        constraints = members.constraints
        if constraints.shape[1] < 2:
            return members
        is_failed = members.violations == np.inf
        if len(self._scales) != constraints.shape[1]:
            self._scales = np.zeros(constraints.shape[1])
        if not self._scales.all():
            sizes = np.abs(np.nan_to_num(constraints[~is_failed], posinf=0, neginf=0))
            typical = (sizes / max(len(sizes), 1)).sum(axis=0)
            self._scales = np.where(self._scales > 0, self._scales, typical)
        violations = _total_excess(constraints, np.where(self._scales > 0, self._scales, 1))
        violations[is_failed] = np.inf
        return members._replace(violations=violations)


def _total_excess(constraints: Floats, scales: Floats | float) -> Floats:
    with np.errstate(over="ignore"):
        totals = (np.maximum(constraints, 0) / scales).sum(axis=1)
    return np.asarray(np.fmin(totals, np.inf))
