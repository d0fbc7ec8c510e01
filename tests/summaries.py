"""Comparing the summaries of two runs."""

import re


def untimed_summary(study):
    """Return the summary without the seconds spent, which differ from run to run."""
    return re.sub(r"\nSpent: .*", "", study.summary())
