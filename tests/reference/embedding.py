"""The one-hot embedding, by its definition."""

import numpy as np


def one_hot(space, unit, hot=1.0):
    """Give each value of a choice a column. An inactive number is 0.5, and an inactive choice all zeros."""
    columns = []
    for codes, is_choice, levels in zip(unit.T, space.is_choice, space.levels, strict=True):
        if is_choice:
            columns += [hot * (np.floor(codes * levels) == value) for value in range(int(levels))]
        else:
            columns.append(np.nan_to_num(codes, nan=0.5))
    return np.column_stack(columns)
