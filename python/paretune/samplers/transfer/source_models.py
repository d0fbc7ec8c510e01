"""What each earlier study says of one metric, anywhere in this study's space."""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Real

import numpy as np

from paretune.history.sources import Source
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.gp import Terms
from paretune.space import INACTIVE, Float, Ordinal, Setting, Space, Weight
from paretune.space.listed import Listed
from paretune.space.numeric import Range
from paretune.surrogates.gp import Features, Model
from paretune.surrogates.targets import clip_outliers

EVALUATIONS = 25
# The hyperparameters are fitted to at most so many rows.
MAX_FITTED = 100
# Predictions are raised by so many standard deviations, so that a source favours what it has seen.
CAUTION = 0.5
# Values outside the space count as lying at most this share of a range beyond it.
MAX_OVERHANG = 0.5
TYPICAL_POINTS = 128


class _SharedFeatures(Features):
    """All sources are asked about the same points in turn, so the last answer is kept."""

    _last: tuple[Floats, Terms] | None = None

    def __call__(self, points: Floats) -> Terms:
        if self._last is None or self._last[0] is not points:
            self._last = points, super().__call__(points)
        return self._last[1]


class SourceModels:
    """A Gaussian process for each source that has the metric.

    Predictions are standardised over the space, so that a source's own scale does not matter.
    """

    def __init__(
        self, space: Space, sources: Sequence[Source], units: Sequence[Floats], metric: str, sign: float
    ) -> None:
        model = Model(_SharedFeatures(space))
        typical = space.snap(np.random.default_rng(0).random((TYPICAL_POINTS, len(space))))
        #: The positions of the sources that say something about the metric.
        self.positions: list[int] = []
        self.processes = []
        self._ranges = []
        for position, (source, unit) in enumerate(zip(sources, units, strict=True)):
            values = clip_outliers(sign * source.metrics.get(metric, np.zeros(1))[:, None])[:, 0]
            if np.ptp(values) > 0:
                few = slice(None, None, -(-len(values) // MAX_FITTED))
                process = model.fit(unit[few], values[few], evaluations=EVALUATIONS)
                if len(values) > MAX_FITTED:
                    process = model.fit(unit, values, start=process.logs, evaluations=0)
                self.positions.append(position)
                self.processes.append(process)
                self._ranges.append(process.warp.forward(values).max() * np.array([-0.1, 1.25]))
        self._centres, self._spreads = np.zeros(len(self)), np.ones(len(self))
        outline = self.predict(typical)
        self._centres, self._spreads = outline.mean(axis=0), np.maximum(outline.std(axis=0), 1e-9)
        #: The predictions at random points of the space.
        self.outline: Floats = (outline - self._centres) / self._spreads

    def __len__(self) -> int:
        return len(self.processes)

    def predict(self, points: Floats, among: Indices | None = None) -> Floats:
        """Return a column for each source, or for those `among` them. Lower is better."""
        among = np.arange(len(self)) if among is None else among
        points, columns = points.copy(), np.empty((len(among), len(points)))
        for column, index in zip(columns, among.tolist(), strict=True):
            means, stds = self.processes[index].predict(points)
            low, high = self._ranges[index]
            np.minimum(np.maximum(means + CAUTION * stds, low), high, out=column)
        return (columns.T - self._centres[among]) / self._spreads[among]

    def standardised(self, index: int, value: float) -> float:
        """Return where a value in a source's own units would lie among its predictions."""
        warped = self.processes[index].warp.forward(np.array(value))
        return float((warped - self._centres[index]) / self._spreads[index])


def unit_codes(source: Source, space: Space) -> Floats:
    """Return a source's rows as codes: NaN for a setting that it lacks, or a value that has no place."""
    unit = np.full((len(next(iter(source.metrics.values()))), len(space)), np.nan)
    for name in source.settings.keys() & space.settings.keys():
        setting, numbers = space.settings[name], source.settings[name]
        is_given = ~np.isnan(numbers)
        if isinstance(setting, Listed):
            codes = np.array([_code_of_value(setting, value) for value in source.levels[name]])
            unit[is_given, space.positions[name]] = codes[numbers[is_given].astype(np.int64)]
        elif isinstance(setting, Range):
            unit[is_given, space.positions[name]] = _codes_of_numbers(setting, numbers[is_given])
    for group in space.weights.values():
        unit[:, group.columns] = group.codes(group.lows + unit[:, group.columns] * (group.highs - group.lows))
    is_inactive = space.decode(unit) == INACTIVE
    return np.where(is_inactive, np.nan, unit.clip(-MAX_OVERHANG, 1 + MAX_OVERHANG))


def _codes_of_numbers(setting: Range, numbers: Floats) -> Floats:
    """Interpolate between the codes of the two ends, and go on beyond them."""
    alone = Space({"x": _plain(setting)})
    ends = alone.decode(np.array([[0.0], [1.0]]))
    (first, last), values = alone.encode(ends)[:, 0], alone.columns(ends)["x"].astype(np.float64)
    if setting.log:
        numbers, values = np.log(np.maximum(numbers, 1e-300)), np.log(values)
    if values[0] == values[1]:
        return np.full(len(numbers), 0.5)
    return np.asarray(
        first + (last - first) * (numbers / 2 - values[0] / 2) / (values[1] / 2 - values[0] / 2)
    )


def _plain(setting: Range) -> Setting:
    return Float(setting.low, setting.high) if isinstance(setting, Weight) else setting.replace(when=None)


def _code_of_value(setting: Listed, value: object) -> float:
    with suppress(ValueError):
        if (index := setting.cell(value)) < setting.size:
            return (index + 0.5) / setting.size
    if isinstance(setting, Ordinal) and setting.holds_numbers and isinstance(value, Real):
        order = np.argsort(setting.values)
        return float(np.interp(float(value), np.array(setting.values)[order], order + 0.5) / setting.size)
    return np.nan
