"""`Auto` on the standard suites of evolutionary computation, beside pymoo, pygmo, cma and modcma."""

from benches.suites.command import main

__all__ = ["main"]
