"""What a study is, apart from its trials, and its form as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from paretune.history import Goal
from paretune.space import Choice, Float, Int, Ordinal, Setting, Space, Weight
from paretune.space.listed import Listed, identity
from paretune.storage.log import Record
from paretune.storage.serialization import pack, to_plain, unpack

KINDS: dict[str, type[Setting]] = {kind.__name__: kind for kind in (Weight, Float, Int, Ordinal, Choice)}


@dataclass(frozen=True)
class Definition:
    space: Space
    #: The space before a sampler moved any range.
    given: Space
    goal: Goal
    seed: int
    #: Drawn when the study was created; None if that was in format 1.
    identity: str | None
    #: For each setting that was added later, the value that the trials before it had.
    fills: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def of_record(record: Record) -> "Definition":
        plain = unpack(record.header, record.data)[0]
        space, given = _space_from_plain(plain["space"]), _space_from_plain(plain["given"])
        goal = Goal(**plain["goal"], cost=plain.get("cost"), keep_stopped=plain.get("keep_stopped", False))
        return Definition(space, given, goal, plain["seed"], plain.get("identity"), plain.get("fills", {}))

    def record(self, owner: str) -> Record:
        """Return the record that gives meaning to the cells that follow it. Its checksum is their key."""
        require_storable(self.space)
        return Record("define", owner, *pack(self.to_plain(), {}))

    def changed(self, space: Space, goal: Goal, fills: Mapping[str, Any]) -> "Definition":
        added = {name: setting for name, setting in space.settings.items() if name not in self.given.settings}
        given = Space(self.given.settings | added) if added else self.given
        return replace(self, space=space, given=given, goal=goal, fills=dict(fills))

    def is_same(self, other: "Definition") -> bool:
        return identity(self.to_plain()) == identity(other.to_plain())

    def was_given(self, space: Space) -> bool:
        return identity(_space_to_plain(self.given)) == identity(_space_to_plain(space))

    def to_plain(self) -> dict[str, Any]:
        return {
            "space": _space_to_plain(self.space),
            "given": _space_to_plain(self.given),
            "goal": self.goal.arguments(),
            "cost": self.goal.cost,
            **({"keep_stopped": True} if self.goal.keep_stopped else {}),
            "seed": self.seed,
            "identity": self.identity,
            "fills": dict(self.fills),
        }


def require_storable(space: Space) -> None:
    for name, setting in space.settings.items():
        try:
            to_plain(list(setting.known) if isinstance(setting, Listed) else None, exact=True)
        except TypeError as error:
            raise TypeError(
                f"{name!r} cannot be stored: {error}; list names, and look the objects up"
            ) from None


def _space_to_plain(space: Space) -> list[dict[str, Any]]:
    return [{"name": name, **_setting_to_plain(setting)} for name, setting in space.settings.items()]


def _space_from_plain(plain: list[dict[str, Any]]) -> Space:
    return Space({entry["name"]: _setting_from_plain(entry) for entry in plain})


def _setting_to_plain(setting: Setting) -> dict[str, Any]:
    kind = next(name for name, kind in KINDS.items() if isinstance(setting, kind))
    plain = {"kind": kind, "arguments": setting.arguments()}
    if isinstance(setting, Listed) and len(setting.known) > setting.size:
        plain["retired"] = list(setting.known[setting.size :])
    return plain | {"when": {parent: _wanted_to_plain(wanted) for parent, wanted in setting.when.items()}}


def _setting_from_plain(plain: Mapping[str, Any]) -> Setting:
    when = {parent: _wanted_from_plain(wanted) for parent, wanted in plain["when"].items()}
    setting = KINDS[plain["kind"]](**plain["arguments"], when=when)
    return setting.with_retired(plain.get("retired", ())) if isinstance(setting, Listed) else setting


def _wanted_to_plain(wanted: Any) -> dict[str, Any]:
    if isinstance(wanted, Setting):
        return {"setting": _setting_to_plain(wanted)}
    if isinstance(wanted, range):
        return {"range": [wanted.start, wanted.stop, wanted.step]}
    if isinstance(wanted, set | frozenset):
        return {"value": sorted(wanted, key=repr)}
    return {"value": wanted.tolist() if isinstance(wanted, np.ndarray) else wanted}


def _wanted_from_plain(plain: Mapping[str, Any]) -> Any:
    if "setting" in plain:
        return _setting_from_plain(plain["setting"])
    return range(*plain["range"]) if "range" in plain else plain["value"]
