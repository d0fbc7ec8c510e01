"""How much each source is trusted, for users to read."""

from collections import defaultdict

import numpy as np

from paretune.history import COMPLETE, TrialColumns
from paretune.samplers.transfer import guide_of

MAX_LINES = 20


def trust_by_source(history: TrialColumns) -> dict[str, float]:
    """Return each source's expected correlation with the complete trials, as a mean over the objectives."""
    if (guide := guide_of(history)) is None:
        return {}
    numbers = history.numbers_in(COMPLETE)
    unit = history.space.encode(history.cells[numbers]).clip(0, 1)
    found = defaultdict(list)
    for name, trust in guide.trust(unit, history.goal.losses(history.metrics, numbers)).items():
        for position, correlation in zip(guide.models[name].positions, trust.correlations, strict=True):
            found[position].append(correlation)
    return {own.label: float(np.mean(found.get(at, 0.0))) for at, own in enumerate(history.sources)}


def trust_lines(history: TrialColumns) -> list[str]:
    """Return a line for each source, the most trusted first. A preset's studies share one."""
    groups = defaultdict(list)
    for source, trust in zip(history.sources, trust_by_source(history).values(), strict=True):
        groups[source.origin if source.origin.startswith("preset ") else source.label].append(trust)
    lines = [
        f"Trust in {label}: {np.mean(own):.2f}"
        + f", from {min(own):.2f} to {max(own):.2f} over its {len(own)} studies" * (len(own) > 1)
        for label, own in sorted(groups.items(), key=lambda group: -np.mean(group[1]))
    ]
    rest = f"Trust in {len(lines) - MAX_LINES} more is lower; see study.trust"
    return lines[:MAX_LINES] + [rest] * (len(lines) > MAX_LINES)
