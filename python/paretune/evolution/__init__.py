"""Population methods on plain arrays. The samplers and `minimize` are built on them."""

from paretune.evolution.choice import choose_method
from paretune.evolution.method import Method
from paretune.evolution.task import Plan, Task, Variables

__all__ = ["Method", "Plan", "Task", "Variables", "choose_method"]
