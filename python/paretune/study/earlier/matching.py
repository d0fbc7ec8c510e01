"""Which metric of an earlier search stands for which of this one."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping

from paretune.history import Goal
from paretune.kernels.arrays import Floats

#: As the sign of an objective, it takes that of the one it is matched with.
UNKNOWN = 0.0

_TRAINING_COST = re.compile(r"(fit|train).*(time|sec|cost)|duration|^(seconds|time|cost|usd)$", re.IGNORECASE)
_COST = re.compile(
    r"time|second|latency|throughput|speed|cost|size|memory|bytes|param|weights|leaves|nodes|trees|flop|energy"
    r"|(^|[\W_])(ms|us|s|kb|mb|gb|ram|fps|qps)$",
    re.IGNORECASE,
)
_ERROR_RATE = re.compile(r"acc|err|f1", re.IGNORECASE)


def is_cost(name: str) -> bool:
    """Tell by its name whether a metric measures what a model costs, and not how good it is."""
    return bool(_COST.search(name) or _TRAINING_COST.search(name))


def namesakes(names: Collection[str], others: Collection[str]) -> dict[str, str]:
    """Return those of `names` that are among the `others`, in any case or spacing, with that other."""
    from paretune.tables.names import fold

    folded = {fold(other): other for other in others}
    return {
        name: name if name in others else folded[fold(name)]
        for name in names
        if name in others or fold(name) in folded
    }


def paired_objectives(own: Mapping[str, float], theirs: Mapping[str, float]) -> dict[str, str]:
    """Pair objectives that have different names, given with their signs, where that is not ambiguous."""
    own, theirs, pairs = dict(own), dict(theirs), dict[str, str]()
    kinds: list[Callable[[str, float], Hashable]] = [
        lambda name, sign: (is_cost(name), sign),
        lambda name, sign: is_cost(name) and not set(theirs.values()) <= {UNKNOWN},
    ]
    for kind_of in kinds:
        for kind in dict.fromkeys(kind_of(*objective) for objective in own.items()):
            left, right = (
                [name for name in side if kind_of(name, side[name]) == kind] for side in (own, theirs)
            )
            # Optuna's numbered values could be in any order.
            if len(left) == len(right) and (len(left) == 1 or theirs[right[0]] != UNKNOWN):
                pairs.update(zip(left, right, strict=True))
        own = {name: sign for name, sign in own.items() if name not in pairs}
        theirs = {name: sign for name, sign in theirs.items() if name not in pairs.values()}
    return pairs


def preset_metrics(metrics: Mapping[str, Floats], goal: Goal) -> dict[str, Floats]:
    """Return a preset's loss, error, size or seconds for each of a goal's metrics, going by its name."""
    chosen = {}
    for name in goal.required:
        if is_cost(name):
            chosen[name] = metrics["seconds" if _TRAINING_COST.search(name) else "size"]
        elif name in goal.objectives:
            chosen[name] = metrics["error" if _ERROR_RATE.search(name) else "loss"]
    return {name: goal.sign_of(name) * column for name, column in chosen.items()}
