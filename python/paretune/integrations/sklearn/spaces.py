"""scikit-learn's `param_distributions` as a space."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from paretune.integrations.lists import setting_of_list
from paretune.space import Choice, Float, Int, Setting
from paretune.space.listed import bounded

# A distribution is searched by its quantiles, short of this share at each end. Random draws never hit
# an end either, and one such as C = 0 is often invalid.
TAIL = 5e-4
# An object that can only draw is searched among this many of its draws.
DRAWS = 100
# A longer `range` is searched as integers, and never listed.
MAX_LISTED = 10_000
BRANCH = "param_distributions"


class Distributions:
    """The settings to search, and the way back from their values to an estimator's parameters."""

    def __init__(
        self, given: Mapping[str, Any] | Sequence[Mapping[str, Any]], rng: np.random.RandomState
    ) -> None:
        branches = [given] if isinstance(given, Mapping) else list(given)
        if not branches or not all(isinstance(branch, Mapping) for branch in branches):
            raise TypeError(f"param_distributions must be a dict or a list of dicts, not {given!r:.200}")
        self.space: dict[str, Setting] = {}
        self._targets: dict[str, tuple[str, Callable[[Any], Any]]] = {}
        if has_branches := len(branches) > 1 or not branches[0]:
            self.space[BRANCH] = Choice(range(len(branches)))
        for index, branch in enumerate(branches):
            prefix, chosen = (f"[{index}] ", {BRANCH: index}) if has_branches else ("", {})
            for name, distribution in branch.items():
                setting, convert = _setting_of(name, distribution, rng)
                when = {prefix + parent: wanted for parent, wanted in setting.when.items()}
                self.space[prefix + name] = setting.replace(when=when | chosen)
                self._targets[prefix + name] = name, convert

    def params(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: convert(values[key]) for key, (name, convert) in self._targets.items() if key in values}


def _setting_of(name: str, given: Any, rng: np.random.RandomState) -> tuple[Setting, Callable[[Any], Any]]:
    if isinstance(given, Setting):
        return given, _unchanged
    if getattr(getattr(given, "dist", None), "name", None) == "randint":
        return Int(*given.support()), _unchanged
    if isinstance(given, range) and given[MAX_LISTED:]:
        return Int(*sorted((given[0], given[-1])), step=abs(given.step)), _unchanged
    if hasattr(
        source := getattr(given, "dist", given), "xk"
    ):  # rv_discrete(values=...), which may be shifted
        values = source.xk[source.pk > 0]
        shift = given.support()[0] - source.xk[0]
        return setting_of_list((values + shift if shift else values).tolist()), _unchanged
    if hasattr(given, "ppf"):
        kind = int if hasattr(given, "pmf") and float(given.ppf(0.5)).is_integer() else float
        return Float(TAIL, 1 - TAIL), lambda quantile: kind(given.ppf(quantile))
    if hasattr(given, "rvs"):
        return setting_of_list(given.rvs(random_state=rng) for _ in range(DRAWS)), _unchanged
    if (
        isinstance(given, str | Mapping | set)
        or not isinstance(given, Iterable)
        or not (values := bounded(given, f"param_distributions[{name!r}]"))
    ):
        raise TypeError(
            f"param_distributions[{name!r}] must be a list of values, a SciPy distribution, or a setting "
            f"such as paretune.Float(0, 1), not {given!r:.200}"
        )
    return setting_of_list(values), _unchanged


def _unchanged(value: Any) -> Any:
    return value
