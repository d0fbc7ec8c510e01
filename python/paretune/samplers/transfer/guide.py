"""What earlier studies have to offer a search."""

from weakref import WeakKeyDictionary

import numpy as np

from paretune.history import TrialColumns
from paretune.kernels.arrays import Floats
from paretune.kernels.pareto import pareto_rank
from paretune.samplers.transfer.guided_model import GuidedModel
from paretune.samplers.transfer.source_models import SourceModels, unit_codes
from paretune.samplers.transfer.trust import Trust, comparable, trust_in
from paretune.surrogates.gp import Model
from paretune.surrogates.targets import clip_outliers

# Trust is judged on at most so many of the first results, which are the most varied.
MAX_JUDGED = 250


class Guide:
    """Models of a history's sources. They depend on its space and goal, and not on its trials."""

    def __init__(self, history: TrialColumns) -> None:
        self.space = history.space
        self.goal = history.goal
        self.sources = history.sources
        self.units = [unit_codes(source, self.space) for source in self.sources]
        #: By objective or limited metric, where any source has it.
        self.models: dict[str, SourceModels] = {}
        for name in self.goal.required:
            if len(
                models := SourceModels(self.space, self.sources, self.units, name, self.goal.sign_of(name))
            ):
                self.models[name] = models

    def guided_models(self) -> dict[str, Model]:
        return {name: GuidedModel(self.space, models) for name, models in self.models.items()}

    def trust(self, unit: Floats, losses: Floats) -> dict[str, Trust]:
        """Judge each objective's sources by the (n, m) losses so far. A failed trial says nothing of them."""
        rows = np.flatnonzero(~np.isnan(losses).any(axis=1))[:MAX_JUDGED]
        columns = zip(self.goal.objectives, clip_outliers(losses[rows]).T, strict=True)
        return {
            name: trust_in(self.models[name].predict(unit[rows]), comparable(own))
            for name, own in columns
            if name in self.models
        }

    def winners(self, count: int) -> Floats:
        """Return the codes of each source's best `count` rows, which may lie outside the space."""
        best = []
        for source, unit in zip(self.sources, self.units, strict=True):
            rows = np.arange(len(unit))
            losses = clip_outliers(self.goal.losses(source.metrics, rows))
            ranks = pareto_rank(losses) + np.random.default_rng(0).random(len(rows))
            best.append(unit[np.argsort(ranks)[:count]])
        return np.concatenate(best)


_cache: WeakKeyDictionary[TrialColumns, Guide] = WeakKeyDictionary()


def guide_of(history: TrialColumns) -> Guide | None:
    """Return the guide of a study that has sources. It is fitted once for each space and goal."""
    if not history.sources:
        return None
    kept = _cache.get(history)
    if kept is None or not (
        kept.space is history.space and kept.goal is history.goal and kept.sources is history.sources
    ):
        kept = _cache[history] = Guide(history)
    return kept
