"""A Pareto front that takes additions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from paretune._core import archive as native
from paretune.arguments import whole_number
from paretune.kernels.arrays import Floats, Indices, Mask, Maximize, as_floats, as_points, signs
from paretune.kernels.payloads import Payloads

__all__ = ["Archive"]

UNBOUNDED = 2**62


class Archive:
    """The points that no other dominates, among all that were added. Of equal points the first is kept.

    >>> archive = Archive()
    >>> archive.add([[1, 4], [3, 3]], ["a", "b"])
    array([ True,  True])
    >>> archive.add([[2, 2], [4, 4]], ["c", "d"])
    array([ True, False])
    >>> archive.points.tolist(), archive.payload.tolist()
    ([[1.0, 4.0], [2.0, 2.0]], ['a', 'c'])

    Args:
        capacity: The most members to keep. Past it, the member that adds the least hypervolume is dropped,
            again and again.
        reference: The reference point of that hypervolume: one number, or one per column. By default it lies
            a tenth of the front's range beyond its worst values, and the best member in each column stays.
        maximize: One bool, or one per column. Columns are minimised by default.
    """

    def __init__(
        self, capacity: int | None = None, *, reference: ArrayLike | None = None, maximize: Maximize = False
    ) -> None:
        self._capacity = UNBOUNDED if capacity is None else whole_number(capacity, "capacity", 1, UNBOUNDED)
        self._reference = None if reference is None else _checked_reference(reference, capacity)
        signs(maximize, np.size(maximize))
        self._maximize: Maximize = False if maximize is False else np.array(maximize)
        # The first addition tells the number of columns.
        self._front: native.Front | None = None
        self._payloads: Payloads | None = None

    def add(self, points: ArrayLike, payload: ArrayLike | None = None) -> Mask:
        """Offer a batch of points, and return which of them are members afterwards.

        An addition that raises changes nothing.

        Args:
            points: One point a row, and one objective a column. Infinities are ordinary values, and NaN
                raises a `ValueError`.
            payload: An entry or a row for each point, of any dtype, such as the `x` that gave it. Give one
                with every addition, or with none.
        """
        array = as_points(points, self._maximize)
        if not len(array):
            return np.zeros(0, dtype=bool)
        entries = None if payload is None else np.asarray(payload)
        front = self._front
        if front is None or not front.offered:
            front = self._front = self._new_front(array.shape[1])
            self._payloads = (
                None if entries is None else Payloads(self.indices, np.atleast_1d(entries)[:0].copy())
            )
        if entries is None and self._payloads is None:
            return front.add(array)
        if entries is None or self._payloads is None:
            raise ValueError("payload must be given with every addition to an archive, or with none")
        return self._payloads.add(front, array, entries)

    @property
    def points(self) -> Floats:
        """The members, one a row, in the order in which they were added."""
        if self._front is None:
            return np.empty((0, np.size(self._maximize) if np.ndim(self._maximize) else 0))
        return as_points(self._front.members()[0], self._maximize)

    @property
    def payload(self) -> NDArray[Any] | None:
        """The payload of each member, or None if none was given."""
        return None if self._payloads is None or not len(self) else self._payloads.of(self.indices)

    @property
    def indices(self) -> Indices:
        """The position of each member among all the rows that were ever offered."""
        return np.empty(0, dtype=np.int64) if self._front is None else self._front.members()[1]

    def __len__(self) -> int:
        return 0 if self._front is None else self._front.size

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.points if self._front is not None else [], dtype=dtype)

    def __repr__(self) -> str:
        bound = "" if self._capacity == UNBOUNDED else f", capacity {self._capacity:,}"
        return f"<Archive of {len(self):,} points{bound}>"

    def __getstate__(self) -> dict[str, Any]:
        front = self._front
        contents = None if front is None else (*front.members(), front.offered)
        return vars(self) | {"_front": contents, "_payloads": self.payload}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if (contents := state["_front"]) is not None:
            self._front = self._new_front(contents[0].shape[1])
            self._front.restore(*contents)
        if (payload := state["_payloads"]) is not None:
            self._payloads = Payloads(self.indices, payload.copy())

    def _new_front(self, width: int) -> native.Front:
        reference = self._reference
        if reference is not None:
            if reference.shape not in ((), (width,)):
                raise ValueError(f"reference has {reference.size} values, but points has {width} columns")
            reference = reference * signs(self._maximize, width)
        return native.Front(width, self._capacity, reference)


def _checked_reference(reference: ArrayLike, capacity: int | None) -> Floats:
    point = as_floats(reference, "reference").copy()
    if capacity is None:
        raise ValueError("reference only decides which members to drop past a capacity; give a capacity too")
    if point.ndim > 1 or not np.isfinite(point).all():
        raise ValueError(f"reference must be one finite number, or one per column, not {reference!r}")
    return point
