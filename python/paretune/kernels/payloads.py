"""The payloads of an archive's members."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretune._core.archive import Front
from paretune.kernels.arrays import Floats, Indices, Mask

# When the slots run out, there must be this many free ones per member afterwards, and this many in all.
SPARE_SHARE = 0.5
MIN_SPARE = 32


class Payloads:
    """An array of slots. A payload is written once, and its slot is used again after its point is dropped.

    Args:
        indices: The archive's index of each member, ascending.
        payload: Their payloads. The array is kept.
    """

    def __init__(self, indices: Indices, payload: NDArray[Any]) -> None:
        self._store = payload
        self._free = np.empty(0, dtype=np.int64)
        # By the index of an addition's first row: which of its rows were taken, and their slots.
        self._taken = {0: (indices, np.arange(len(indices)))}

    def add(self, front: Front, points: Floats, payload: NDArray[Any]) -> Mask:
        """Add `points` to `front`, and keep the payloads of those that it takes."""
        count, first = len(points), front.offered
        self._check(payload, count)
        if len(self._free) < count:
            self._make_room(front.members()[1], count)
        if payload.dtype != self._store.dtype:
            self._store = self._store.astype(np.promote_types(self._store.dtype, payload.dtype), copy=False)
        # All rows are stored first, so that neither Ctrl-C nor a lack of memory leaves a member without.
        free = self._free
        slots = free[:count].copy()
        self._store[slots] = payload
        self._free = free[count:]
        self._taken[first] = np.arange(count), slots
        is_member = front.add(points)
        rows = is_member.nonzero()[0]
        if len(rows):
            self._taken[first] = rows, slots[rows]
        else:
            del self._taken[first]
        free[len(rows) : count] = slots[~is_member]
        self._free = free[len(rows) :]
        return is_member

    def of(self, indices: Indices) -> NDArray[Any]:
        """Return a new array with the payloads of the members at these ascending `indices`."""
        return self._store.take(self._slots_of(indices), axis=0)

    def _slots_of(self, indices: Indices) -> Indices:
        taken = np.concatenate([first + rows for first, (rows, _) in self._taken.items()])
        slots = np.concatenate([slots for _, slots in self._taken.values()])
        return slots[taken.searchsorted(indices)]

    def _make_room(self, indices: Indices, count: int) -> None:
        """Free the slots of all but the members at `indices`, and grow until `count` more rows fit well."""
        slots = self._slots_of(indices)
        self._taken = {0: (indices, slots)}
        needed = len(slots) + count + max(int(SPARE_SHARE * len(slots)), MIN_SPARE)
        if len(self._store) < needed:
            # In place, the system moves a large array's pages and does not copy them. No view of it exists.
            self._store.resize((needed, *self._store.shape[1:]), refcheck=False)
        is_free = np.ones(len(self._store), dtype=bool)
        is_free[slots] = False
        self._free = is_free.nonzero()[0]

    def _check(self, payload: NDArray[Any], count: int) -> None:
        shape, dtype = (count, *self._store.shape[1:]), self._store.dtype
        if payload.shape != shape:
            raise ValueError(
                f"payload must have shape {shape}, with one entry per point, not {payload.shape}"
            )
        if payload.dtype == dtype or dtype.kind == "O":
            return
        # A common dtype would turn numbers into text, or not exist.
        kinds = {payload.dtype.kind, dtype.kind}
        if not (kinds <= set("biuf") or kinds in ({"U"}, {"S"})):
            raise ValueError(f"payload must have the dtype {dtype} as before, not {payload.dtype}")
