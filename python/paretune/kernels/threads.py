"""How many threads the kernels use."""

import os

from paretune._core import threads as native
from paretune.arguments import whole_number

MAX_THREADS = 4096


def set_num_threads(n: int | None) -> None:
    """Let each kernel call use up to `n` threads; `None` means every core that the process may use.

    Results do not depend on it. `PARETUNE_NUM_THREADS` sets the starting value.
    """
    native.set_num_threads(0 if n is None else whole_number(n, "the number of threads", 1, MAX_THREADS))


def get_num_threads() -> int:
    """Return how many threads a kernel call may use."""
    return native.get_num_threads()


if _setting := os.environ.get("PARETUNE_NUM_THREADS", "").strip():
    if not _setting.isdecimal() or not 1 <= int(_setting) <= MAX_THREADS:
        raise ValueError(f"PARETUNE_NUM_THREADS must be a number from 1 to {MAX_THREADS}, not {_setting!r}")
    set_num_threads(int(_setting))
