"""Starting from what is known: earlier studies, presets, and the rerun of finalists."""

from benches.prior.command import main

__all__ = ["main"]
