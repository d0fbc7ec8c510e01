"""Durations and costs in words."""


def duration_text(seconds: float) -> str:
    """Write a duration in its two largest units, as in "3 min 20 s"."""
    if seconds < 10:
        return f"{seconds:.2g} s" if seconds >= 0.001 else "0 s"
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    if hour:
        return f"{hour:,} h {minute} min" if minute else f"{hour:,} h"
    return f"{minute} min {second} s" if minute and second else f"{minute} min" if minute else f"{second} s"


def cost_text(amount: float, metric: str | None) -> str:
    """Write a cost, which is in seconds where the study names no metric for it."""
    if metric is None:
        return duration_text(amount)
    return f"{amount:,.0f} {metric}" if 1e5 <= amount < 1e15 else f"{amount:,.6g} {metric}"
