"""scikit-learn's `param_distributions` as a space."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from paretune.arguments import suggestion
from paretune.integrations.lists import setting_of_list
from paretune.kernels.arrays import Indices
from paretune.space import INACTIVE, Cells, Choice, Column, Float, Int, Setting, Space
from paretune.space.listed import bounded
from paretune.values import is_blank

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
        self._branches: list[dict[str, _Parameter]] = []
        if has_branches := len(branches) > 1 or not branches[0]:
            self.space[BRANCH] = Choice(range(len(branches)))
        for index, branch in enumerate(branches):
            prefix, chosen = (f"[{index}] ", {BRANCH: index}) if has_branches else ("", {})
            self._branches.append({})
            for name, distribution in branch.items():
                setting, quantiles_of = _setting_of(name, distribution, rng)
                when = {prefix + parent: wanted for parent, wanted in setting.when.items()}
                self.space[prefix + name] = setting.replace(when=when | chosen)
                self._branches[-1][name] = _Parameter(prefix + name, setting.replace(when=None), quantiles_of)

    @cached_property
    def parameters(self) -> Space:
        """Every parameter of any branch, under the estimator's name for it."""
        return Space({name: own.values for branch in self._branches for name, own in branch.items()})

    def params(self, trials: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Return the estimator's parameters for each trial's settings."""
        candidates: list[dict[str, Any]] = [{} for _ in trials]
        for branch in self._branches:
            for name, parameter in branch.items():
                rows = [row for row, settings in enumerate(trials) if parameter.key in settings]
                values = parameter.values_at([trials[row][parameter.key] for row in rows])
                for row, value in zip(rows, values, strict=True):
                    candidates[row][name] = value
        return candidates

    def settings(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Undo `params`, in the branch that fits best. What that lacks is left out."""
        fits = [
            sum(own.fit(params[name]) for name, own in branch.items() if name in params)
            for branch in self._branches
        ]
        branch = self._branches[index := fits.index(max(fits))]
        chosen = {BRANCH: index} if BRANCH in self.space else {}
        return chosen | {
            own.key: own.searched(params[name]) for name, own in branch.items() if name in params
        }

    def check(self, params: Mapping[str, Any]) -> None:
        """Refuse parameters that the search could not give."""
        branch = self._branches[self.settings(params).get(BRANCH, 0)]
        for name, value in params.items():
            if name not in branch:
                raise ValueError(f"{name!r} is not searched; {suggestion(name, branch)}")
            if branch[name].fit(value) < 1:
                raise ValueError(f"{name}={value!r} is not among the values that are searched")

    def columns(self, params: dict[str, Column]) -> dict[str, Column]:
        """Like `settings`, for a table."""
        rows = [
            self.settings(dict(zip(params, row, strict=True))) for row in zip(*params.values(), strict=True)
        ]
        keys = dict.fromkeys(key for row in rows for key in row)
        return {key: np.fromiter((row.get(key) for row in rows), object) for key in keys} or params

    def by_branch(self, space: Space, cells: Cells) -> Iterator[tuple[Indices, Space, Cells]]:
        """Yield each branch's rows, a space of the parameters themselves, and the rows' cells in that."""
        chosen = cells[:, space.positions[BRANCH]] if BRANCH in self.space else np.zeros(len(cells))
        for index, (branch, own_space) in enumerate(zip(self._branches, self._spaces, strict=True)):
            rows = np.flatnonzero(chosen == index)
            own_cells = np.full((len(rows), len(own_space)), INACTIVE)
            for name, own in branch.items():
                column = cells[rows, space.positions[own.key]]
                if own.distribution is not None:
                    column = own.values.cells(own.distribution.ppf(own.setting.column(column)))
                own_cells[:, own_space.positions[name]] = column
            yield rows, own_space, own_cells

    @cached_property
    def _spaces(self) -> list[Space]:
        every = self.parameters.settings
        return [
            Space(every | {name: own.values for name, own in branch.items()}) for branch in self._branches
        ]


@dataclass
class _Parameter:
    #: Its name in the space.
    key: str
    setting: Setting
    #: What the setting is the quantile of; None if it is the parameter itself.
    distribution: Any

    @cached_property
    def values(self) -> Setting:
        """A setting whose cells can hold the parameter's values."""
        if self.distribution is None:
            return self.setting
        is_whole = hasattr(self.distribution, "pmf") and float(self.distribution.ppf(0.5)).is_integer()
        return Int(0, 1) if is_whole else Float(0, 1)

    def values_at(self, searched: list[Any]) -> list[Any]:
        """Return the parameter at each value of its setting. SciPy takes as long for one as for hundreds."""
        if self.distribution is None or not searched:
            return searched
        return list(
            map(int if isinstance(self.values, Int) else float, self.distribution.ppf(np.array(searched)))
        )

    def searched(self, value: Any) -> Any:
        """Undo `values_at`. A whole number gets the middle of its quantiles."""
        if self.distribution is None or not isinstance(value, Real):
            return value
        below = self.distribution.pmf(value) / 2 if hasattr(self.distribution, "pmf") else 0
        return float(np.clip(self.distribution.cdf(value) - below, TAIL, 1 - TAIL))

    def fit(self, value: Any) -> int:
        """Return 1 for a value that it can take, 0 for none, and -1 for any other."""
        try:
            self.values.cell(value)
        except ValueError:
            return 0 if is_blank(value) else -1
        if not hasattr(self.distribution, "support"):
            return 1
        low, high = self.distribution.support()
        return 1 if low <= float(value) <= high else -1


def _setting_of(name: str, given: Any, rng: np.random.RandomState) -> tuple[Setting, Any]:
    """Return the setting to search, and the distribution whose quantile that is, if any."""
    if isinstance(given, Setting):
        return given, None
    if getattr(getattr(given, "dist", None), "name", None) == "randint":
        return Int(*given.support()), None
    if isinstance(given, range) and given[MAX_LISTED:]:
        return Int(*sorted((given[0], given[-1])), step=abs(given.step)), None
    # rv_discrete(values=...), which may be shifted
    if hasattr(source := getattr(given, "dist", given), "xk"):
        values = source.xk[source.pk > 0]
        shift = given.support()[0] - source.xk[0]
        return setting_of_list((values + shift if shift else values).tolist()), None
    if hasattr(given, "ppf"):
        return Float(TAIL, 1 - TAIL), given
    if hasattr(given, "rvs"):
        return setting_of_list(given.rvs(random_state=rng) for _ in range(DRAWS)), None
    if (
        isinstance(given, str | Mapping | set)
        or not isinstance(given, Iterable)
        or not (values := bounded(given, f"param_distributions[{name!r}]"))
    ):
        raise TypeError(
            f"param_distributions[{name!r}] must be a list of values, a SciPy distribution, or a setting "
            f"such as paretune.Float(0, 1), not {given!r:.200}"
        )
    return setting_of_list(values), None
