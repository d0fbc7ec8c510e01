"""Trials as Slurm jobs: `study.optimize(objective, executor=SlurmExecutor(partition="gpu"), workers=8)`."""

from paretune.integrations.slurm.executor import SlurmExecutor

__all__ = ["SlurmExecutor"]
