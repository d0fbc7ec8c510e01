"""Reading a study: its front, its picks, its tables and its hypervolume."""

from benches.scale.case import case
from benches.scale.filled import filled_study


@case("`front`")
def front(size):
    study = filled_study(size)
    return lambda: study.front
