"""From earlier searches to the few rows of each that a study keeps."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from paretune.connection_strings import hide_passwords
from paretune.errors import StorageError, TooLargeError
from paretune.history import Goal, History
from paretune.history.events import Learned, Noted
from paretune.history.sources import Source
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import pareto_rank
from paretune.presets import Preset
from paretune.space import Column, Space
from paretune.space.listed import Listed, identity
from paretune.study.earlier.matching import namesakes, paired_objectives
from paretune.study.earlier.reading import Converted, Earlier, read_earlier
from paretune.surrogates.targets import clip_outliers

if TYPE_CHECKING:
    from paretune.storage import Storage

#: A study, a store, a table, a preset, a fitted scikit-learn search or an Optuna study, or a list of those.
LearnFrom: TypeAlias = Any

MAX_SOURCES = 500
# The sources share so many rows, within these limits for each. Half of a source's are its best.
TOTAL_ROWS = 4000
MIN_ROWS = 60
MAX_ROWS = 200
# Ranking by fronts is kept to about so many rows.
MAX_RANKED = 5000


def listed_sources(learn_from: LearnFrom) -> list[Any]:
    """A list of rows is one table, and any other list has several sources."""
    if not isinstance(learn_from, list | tuple):
        is_several = isinstance(learn_from, Iterable) and iter(learn_from) is learn_from
        return listed_sources(list(learn_from)) if is_several else [learn_from]
    is_rows = bool(learn_from) and all(map(_is_row, learn_from))
    return [learn_from] if is_rows else list(learn_from)


class SourceReader:
    """Reads sources for the study `name` in `storage`, which may be in one of their stores itself."""

    def __init__(self, space: Space, goal: Goal, storage: "Storage | None", name: str | None) -> None:
        self._space = space
        self._goal = goal
        self._storage = storage
        self._name = name

    def is_new_study(self) -> bool:
        if self._storage is None:
            return True
        from paretune.storage.opening import checked_name, study_names

        try:
            return checked_name(self._name) not in study_names(self._storage)
        except StorageError:
            return True

    def read(self, given: Sequence[Any], stored: Sequence[Source]) -> list[Source]:
        """Return the sources of everything `given`. A file or a preset among the `stored` is not read."""
        found: list[Source] = []
        for origin, one in {_origin(one, position): one for position, one in enumerate(given)}.items():
            is_named = isinstance(one, str | os.PathLike | Preset)
            found += [own for own in stored if is_named and own.origin == origin] or self._read(one, origin)
            if len(found) > MAX_SOURCES:
                raise TooLargeError(f"learn_from takes at most {MAX_SOURCES} studies; give the most similar")
        size = int(np.clip(TOTAL_ROWS // max(len(found), 1), MIN_ROWS, MAX_ROWS))
        kept = set(map(id, stored))
        return [own if id(own) in kept else _sampled(own, self._goal, size) for own in found]

    def _read(self, given: Any, origin: str) -> list[Source]:
        """A store may also hold studies of other things, so it is refused only if none is of use."""
        sources, reasons = [], []
        try:
            for earlier in read_earlier(given, self._space, self._goal, (self._storage, self._name)):
                try:
                    sources.append(_matched(earlier, origin, self._space, self._goal))
                except ValueError as error:
                    reasons.append(f"{earlier.name}: {error}" if earlier.name else str(error))
        except Exception as error:
            error.add_note(f"raised in reading {origin}, to learn from it")
            raise
        if not sources:
            why = "; ".join(reasons[:3]) or "it holds only this study"
            raise ValueError(f"nothing can be learned from {origin}: {why}")
        return sources


def keep_sources(history: History, sources: Sequence[Source]) -> None:
    """Record the sources, if they have changed."""
    if list(map(_contents, sources)) != list(map(_contents, history.sources)):
        history.apply(Learned(tuple(sources)))
        origins = list(dict.fromkeys(source.origin for source in sources))
        trials = sum(source.trials for source in sources)
        history.apply(
            Noted([{"kind": "learn", "origins": origins, "studies": len(sources), "trials": trials}])
        )


def _is_row(given: Any) -> bool:
    return type(given) is dict and any(not isinstance(value, Iterable) for value in given.values())


def _origin(given: Any, position: int) -> str:
    given = given.source if isinstance(given, Converted) else given
    if isinstance(given, Preset):
        return f"preset {given.model}" + f" ({given.prefix})" * bool(given.prefix)
    if isinstance(given, str | os.PathLike):
        return hide_passwords(os.fspath(given))
    return f"learn_from[{position}]"


def _matched(earlier: Earlier, origin: str, space: Space, goal: Goal) -> Source:
    count = len(next(iter((earlier.metrics | earlier.settings).values()), ()))
    if count < 2:
        raise ValueError(
            f"it has {count} finished trial{'s' * (count != 1)}; to try given settings, enqueue them"
        )
    named = namesakes(goal.required, earlier.metrics)
    metrics = {name: earlier.metrics[other] for name, other in named.items()}
    own = {name: goal.sign_of(name) for name in goal.objectives if name not in named}
    theirs = {name: sign for name, sign in earlier.objectives.items() if name not in named.values()}
    for name, other in paired_objectives(own, theirs).items():
        if other in earlier.metrics:
            metrics[name] = earlier.metrics[other] * (own[name] * theirs[other] or 1.0)
    metrics = {name: column for name, column in metrics.items() if np.isfinite(column).any()}
    if metrics.keys().isdisjoint(goal.objectives):
        has = [*earlier.metrics, *(name for name in earlier.settings if name not in space.settings)]
        raise ValueError(
            f"it has no results for {' or '.join(goal.objectives)}, but {has!r:.300}; rename one"
        )
    settings, levels = {}, {}
    for name, other in namesakes(space.names, earlier.settings).items():
        if isinstance(space.settings[name], Listed):
            settings[name], levels[name] = _as_levels(earlier.settings[other])
        else:
            settings[name] = _as_numbers(earlier.settings[other])
    if not settings:
        raise ValueError(
            f"it has none of the settings {space.names!r:.300}, but {list(earlier.settings)!r:.300}"
        )
    return Source(origin, earlier.name, count, settings, levels, metrics, list(named) * earlier.has_own_units)


def _as_levels(column: Column) -> tuple[Floats, list[Any]]:
    values = column.tolist()
    keys = list(map(identity, values))
    levels = dict(zip(keys, values, strict=True))
    indices = {key: index for index, key in enumerate(levels)}
    return np.array([indices[key] for key in keys], dtype=np.float64), list(levels.values())


def _as_numbers(column: Column) -> Floats:
    """What is no finite number, such as "auto", has no place in a range."""
    numbers = column.astype(np.float64) if column.dtype.kind in "fiub" else np.full(len(column), np.nan)
    for row, value in enumerate(column.tolist() if column.dtype.kind not in "fiub" else ()):
        with suppress(TypeError, ValueError, OverflowError):
            numbers[row] = float(value)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _sampled(source: Source, goal: Goal, size: int) -> Source:
    """Keep the best rows, and others at random, which outline the rest of the space."""
    order = np.random.default_rng(0).permutation(source.trials)
    best = _best(clip_outliers(goal.losses(source.metrics, order)), size // 2)
    rows = np.sort(np.concatenate([order[best], np.delete(order, best)[: size - len(best)]]))
    settings = {name: column[rows] for name, column in source.settings.items()}
    levels = {}
    for name, values in source.levels.items():
        used, indices = np.unique(settings[name], return_inverse=True)
        settings[name], levels[name] = indices.astype(np.float64), [values[int(index)] for index in used]
    metrics = {name: column[rows] for name, column in source.metrics.items()}
    return source._replace(settings=settings, levels=levels, metrics=metrics)


def _best(losses: Floats, count: int) -> Indices:
    rows = np.arange(len(losses))
    if len(rows) > MAX_RANKED:
        ranks = losses.argsort(axis=0, kind="stable").argsort(axis=0)
        rows = np.flatnonzero(
            (ranks < count).any(axis=1) | (ranks.sum(axis=1).argsort().argsort() < MAX_RANKED)
        )
    return rows[np.argsort(pareto_rank(losses[rows]), kind="stable")[:count]]


def _contents(source: Source) -> tuple[Any, ...]:
    columns: Mapping[str, Floats] = source.settings | source.metrics
    return source.label, identity(source.levels), [(name, own.tobytes()) for name, own in columns.items()]
