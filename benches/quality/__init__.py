"""Search quality: regret against evaluations, beside random search, Optuna and pySOT."""

from benches.quality.command import main

__all__ = ["main"]
