"""Regret against training cost, on models that are really trained and on recorded curves."""

from benches.training.command import main

__all__ = ["main"]
