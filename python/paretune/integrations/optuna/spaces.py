"""A define-by-run space, pieced together from what trials have asked for."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from paretune.integrations.lists import setting_of_list
from paretune.space import Choice, Float, Int, Setting
from paretune.space.listed import identity

# An integer with more values than this is not taken for a switch, such as a number of layers.
MAX_SWITCH_VALUES = 64
# A range that has changed this often, and in this share of its trials, follows other parameters.
MIN_CHANGES = 3
CHANGING_SHARE = 0.2


def setting_of(distribution: BaseDistribution) -> Setting:
    if isinstance(distribution, FloatDistribution):
        return Float(distribution.low, distribution.high, log=distribution.log, step=distribution.step)
    if isinstance(distribution, IntDistribution):
        return Int(distribution.low, distribution.high, log=distribution.log, step=distribution.step)
    if not isinstance(distribution, CategoricalDistribution):
        raise TypeError(f"{distribution!r} is not a float, int or categorical distribution")
    listed = setting_of_list(distribution.choices)
    # 0, 1, 2, ... as categories are labels; for an order there is suggest_int.
    return Choice(listed.values) if listed.values == tuple(range(listed.size)) else listed


class SeenSpace:
    """The parameters of the trials so far, and the conditions that would explain which of them each had."""

    def __init__(self) -> None:
        #: The latest of each parameter, in the order of first use.
        self.distributions: dict[str, BaseDistribution] = {}
        #: Set whenever the space may have changed.
        self.has_changed = False
        self._uses: Counter[str] = Counter()
        self._changes: Counter[str] = Counter()
        # For each set of parameters that a complete trial had, the values that its switches took.
        self._branches: dict[frozenset[str], dict[str, set[Hashable]]] = {}

    def add(self, trial: FrozenTrial) -> None:
        for name, distribution in trial.distributions.items():
            self._uses[name] += 1
            if distribution != (earlier := self.distributions.get(name)):
                self._changes[name] += earlier is not None
                self.distributions[name] = distribution
                self.has_changed = True
        # Any other trial may have ended before it asked for all its parameters.
        if trial.state == TrialState.COMPLETE:
            if (names := frozenset(trial.params)) not in self._branches:
                self._branches[names] = defaultdict(set)
                self.has_changed = True
            for name, distribution in trial.distributions.items():
                taken = self._branches[names][name]
                if _switch_values(distribution) and (key := identity(trial.params[name])) not in taken:
                    taken.add(key)
                    self.has_changed |= len(self._branches) > 1

    def is_floating(self, name: str) -> bool:
        """Tell whether a range differs from trial to trial, as in `suggest_float("y", 0, x)`."""
        is_numeric = not isinstance(self.distributions[name], CategoricalDistribution)
        return is_numeric and self._changes[name] >= max(MIN_CHANGES, CHANGING_SHARE * self._uses[name])

    def condition(self, name: str) -> dict[str, list[Any]]:
        """Return a `when` on the simplest switch that tells the trials with a parameter from those without.

        Values not yet seen count as having it: a needless proposal costs less than a missing one.
        """
        having = [names for names in self._branches if name in names]
        if len(having) in (0, len(self._branches)):
            return {}
        found = []
        for parent, distribution in self.distributions.items():
            lacking = [names for names in self._branches if name not in names and parent in names]
            if not lacking or not all(parent in names for names in having) or self.is_floating(parent):
                continue
            on, off = (
                {key for names in side for key in self._branches[names][parent]} for side in (having, lacking)
            )
            if accepted := _accepted(distribution, on, off):
                # A switch that is itself conditional stands closer to the parameter.
                reach = sum(parent in names for names in self._branches)
                found.append((len(on) + len(off), reach, {parent: accepted}))
        return min(found, key=lambda entry: entry[:2])[2] if found else {}


def _switch_values(distribution: BaseDistribution) -> range | tuple[Any, ...]:
    if isinstance(distribution, IntDistribution):
        is_small = (distribution.high - distribution.low) // distribution.step < MAX_SWITCH_VALUES
        return range(distribution.low, distribution.high + 1, distribution.step) if is_small else ()
    return tuple(distribution.choices) if isinstance(distribution, CategoricalDistribution) else ()


def _accepted(distribution: BaseDistribution, on: set[Hashable], off: set[Hashable]) -> list[Any]:
    """Return a switch's values that may turn a parameter on. An integer does so from or up to a threshold."""
    values = list(_switch_values(distribution))
    ons, offs = ([at for at, value in enumerate(values) if identity(value) in keys] for keys in (on, off))
    if on & off or not ons or not offs:
        return []
    if isinstance(distribution, CategoricalDistribution):
        return [value for value in values if identity(value) not in off]
    return values[offs[-1] + 1 :] if offs[-1] < ons[0] else values[: offs[0]] if ons[-1] < offs[0] else []
