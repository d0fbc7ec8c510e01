"""The `paretune` command. Each command imports what it needs when it runs, which keeps `--help` quick."""

from paretune.cli.app import main

__all__ = ["main"]
