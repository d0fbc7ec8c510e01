"""What a caller knows about a table, and wants from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from paretune.kernels.arrays import Indices
from paretune.space import Setting
from paretune.tables.memory import Columns
from paretune.tables.states import tells_state

MAX_COLUMNS = 5_000
# Python's codec for each encoding. That of UTF-8 also drops a byte-order mark.
ENCODINGS = {"utf-8": "utf-8-sig", "utf-16": "utf-16", "latin-1": "latin-1"}


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_table`, checked."""

    numbers: list[str]
    settings: Mapping[str, Setting | None]
    decimal: str | None
    encoding: str
    select: Callable[[Columns], Indices] | None
    #: Whether the columns that nobody named are only carried along, to be printed as they were written.
    keeps_spelling: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.encoding not in ENCODINGS:
            raise ValueError(f"encoding must be one of {', '.join(ENCODINGS)}, not {self.encoding!r}")

    def names(self, name: str) -> bool:
        """Tell whether the caller asked for a column by name, or needs it for the rows' states."""
        return name in self.numbers or name in self.settings or tells_state(name)
