"""The study: the one object that users drive."""

from paretune.study.study import Study

__all__ = ["Study"]
