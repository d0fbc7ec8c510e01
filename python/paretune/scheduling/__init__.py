"""What to evaluate next, and whether a running trial goes on."""

from paretune.scheduling.scheduler import Resume, Scheduler, Start

__all__ = ["Resume", "Scheduler", "Start"]
