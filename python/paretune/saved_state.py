"""The state of a search as named numeric arrays, which a store can hold."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: A search's state: numeric arrays by name.
State: TypeAlias = dict[str, NDArray[Any]]

#: Raise this when the arrays that a sampler saves change their meaning. An older state is then passed over,
#: and the sampler learns from the study's results instead.
STATE_FORMAT = 6


def nested(prefix: str, state: State) -> State:
    """Return the state of a part under a prefix, to merge with its owner's."""
    return {f"{prefix}/{name}": array for name, array in state.items()}


def part(prefix: str, state: State) -> State:
    """Undo `nested`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in state.items() if name.startswith(start)}


class Stateful:
    """An object whose state is the attributes named in `saved`.

    Each is a number, an array, a named tuple of arrays, another such object, or a list of those.
    """

    saved: tuple[str, ...] = ()

    def state(self) -> State:
        """Return a copy of all that has been learned."""
        state: State = {}
        for name in self.saved:
            value = getattr(self, name)
            if isinstance(value, Stateful):
                state |= nested(name, value.state())
            elif isinstance(value, list):
                for index, item in enumerate(value):
                    state |= nested(f"{name}/{index}", item.state())
            elif hasattr(value, "_asdict"):
                state |= nested(name, {field: array.copy() for field, array in value._asdict().items()})
            else:
                state[name] = np.array(value)
        return state

    def restore(self, state: State) -> None:
        """Continue from `state()`. The object must be new, and built with the same arguments."""
        for name in self.saved:
            value = getattr(self, name)
            if isinstance(value, Stateful):
                value.restore(part(name, state))
            elif isinstance(value, list):
                for index, item in enumerate(value):
                    item.restore(part(f"{name}/{index}", state))
            elif hasattr(value, "_asdict"):
                setattr(self, name, value._replace(**part(name, state)))
            else:
                setattr(self, name, state[name].copy() if state[name].ndim else state[name].item())
