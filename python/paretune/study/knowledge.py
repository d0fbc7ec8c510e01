"""What a study is told beforehand: rules, a baseline and earlier studies. Each is kept with the study."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from paretune.history import History
from paretune.history.baseline import baseline_params
from paretune.history.events import Noted
from paretune.presets import Preset
from paretune.space import Space
from paretune.space.given import cells_of_params
from paretune.space.listed import identity
from paretune.space.region import Region
from paretune.space.rules import Rule, Rules
from paretune.study.additions import EnqueuedTrials
from paretune.study.earlier import LearnFrom, SourceReader, keep_sources, listed_sources

NO_RULES: dict[str, Any] = {"kind": "require", "rules": [], "functions": []}


class PriorKnowledge:
    """Checks the arguments of those names. None leaves a stored study with what it has.

    Call `complete` with the study's history, and then `record` inside a transaction.
    """

    def __init__(
        self,
        space: Space,
        preset: Preset | None,
        reader: SourceReader,
        require: Rule | Iterable[Rule] | None,
        baseline: Mapping[str, Any] | None,
        learn_from: LearnFrom,
    ) -> None:
        self._has_rules = require is not None
        #: What the rules allow; None without any.
        self.region = None if require is None else _region_of(require, space)
        self._given = baseline
        self._baseline = self._whole_baseline(space, preset)
        self._reader = reader
        self._keeps_sources = learn_from is None
        self._learn_from = [] if learn_from is None else listed_sources(learn_from)
        self._learn_from += [] if preset is None else [preset]
        # Those of a resumed study may be gone, and are read only if it lacks them.
        self._sources = (
            reader.read(self._learn_from, ()) if self._learn_from and reader.is_new_study() else None
        )

    @property
    def is_empty(self) -> bool:
        return not self._has_rules and self._baseline is None and self._keeps_sources and not self._learn_from

    def complete(self, history: History) -> None:
        """Add what the stored study has, and read the sources that it lacks."""
        if not self._has_rules:
            self.region = _stored_region(history)
        if self._sources is None and not (self._keeps_sources and history.sources):
            self._sources = self._reader.read(self._learn_from, history.sources)

    def record(self, history: History, enqueued: EnqueuedTrials) -> None:
        """Store whatever has changed, and have the baseline run next unless it has run."""
        note = NO_RULES
        if self.region is not None:
            note = note | {"rules": self.region.rules.texts, "functions": self.region.rules.function_names}
        if note != history.latest_notes.get("require", NO_RULES):
            history.apply(Noted([dict(note)]))
        if self._sources is not None:
            keep_sources(history, self._sources)
        if self._baseline is not None:
            self._record_baseline(history, self._baseline, enqueued)

    def _whole_baseline(self, space: Space, preset: Preset | None) -> dict[str, Any] | None:
        """A preset's defaults fill in what is not given. If they break a rule, there is no baseline."""
        if self._given is None and preset is None:
            return None
        try:
            given = {} if self._given is None else self._given
            if preset is not None:
                whole = cells_of_params(space.unconditional(), {**preset.defaults, **given})
                given = {**space.params(space.apply_conditions(whole), 0), **given}
            return checked_params(space, self.region, given)
        except (TypeError, ValueError) as error:
            if self._given is None:
                return None
            raise type(error)(f"baseline: {error}") from None

    def _record_baseline(self, history: History, params: Mapping[str, Any], enqueued: EnqueuedTrials) -> None:
        """The stored baseline stays if it agrees with the settings that were named."""
        stored = baseline_params(history)
        if stored is None or any(
            name not in stored or identity(stored[name]) != identity(params[name])
            for name in self._given or ()
        ):
            history.apply(Noted([{"kind": "baseline", "params": dict(params)}]))
            stored = params
        # If the ranges or the rules have left it behind, it still counts where it has run.
        with suppress(ValueError):
            enqueued.enqueue(checked_params(history.space, self.region, stored))


def checked_params(space: Space, region: Region | None, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with those that were left out, or refuse them."""
    row = cells_of_params(space, params)
    whole = space.params(row, 0)
    if region is not None and (rule := region.rules.broken_by(space, row)) is not None:
        hint = "; those that were left out took the middle of their range" if len(whole) > len(params) else ""
        raise ValueError(f"the settings {whole!r:.500} break the rule {rule!r}{hint}")
    return whole


def _region_of(require: Rule | Iterable[Rule], space: Space) -> Region | None:
    return Region(rules, space) if (rules := Rules(require, space)) else None


def _stored_region(history: History) -> Region | None:
    note = history.latest_notes.get("require", NO_RULES)
    if note["functions"]:
        raise ValueError(
            f"the study was run with a function as a rule ({', '.join(note['functions'])}), which cannot be "
            "stored; give require= again, or require=[] to search without rules"
        )
    return _region_of(note["rules"], history.space)
