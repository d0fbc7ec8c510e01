"""The `paretune` command. Its overview loads no parser, and a command loads only what it needs."""

import gc
import sys
from collections.abc import Sequence

from paretune.cli.overview import OVERVIEW

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default this process's, and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words in ([], ["--help"], ["-h"]):
        print(OVERVIEW)
        return 0
    from paretune.cli.dispatch import dispatch

    if arguments is None:
        gc.freeze()  # The modules stay to the end, so looking for garbage among them only delays the exit.
    return dispatch(words)
