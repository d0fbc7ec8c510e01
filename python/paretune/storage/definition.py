"""What a study is, as plain data, and what may change about it when it is resumed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from paretune.history import FAILED, Goal, History
from paretune.space import INACTIVE, Cells, Choice, Float, Int, Ordinal, Setting, Space
from paretune.space.listed import Listed, identity
from paretune.storage.plain import to_plain

KINDS: dict[str, type[Setting]] = {kind.__name__: kind for kind in (Float, Int, Ordinal, Choice)}
REMEDY = "resume it as it was, or give the new study another name= or storage="


def definition_of(history: History, goal: Goal, given: Space) -> dict[str, Any]:
    """Describe a study. `given` is its space before a sampler moved any range."""
    for name, setting in history.space.settings.items():
        try:
            to_plain(list(setting.known) if isinstance(setting, Listed) else None, exact=True)
        except TypeError as error:
            raise TypeError(
                f"{name!r} cannot be stored: {error}; list names, and look the objects up"
            ) from None
    return {
        "space": space_to_plain(history.space),
        "given": space_to_plain(given),
        "goal": goal.arguments(),
        "seed": history.seed,
    }


def space_to_plain(space: Space) -> list[dict[str, Any]]:
    return [{"name": name, **_setting_to_plain(setting)} for name, setting in space.settings.items()]


def space_from_plain(plain: list[dict[str, Any]]) -> Space:
    return Space({entry["name"]: _setting_from_plain(entry) for entry in plain})


def is_same(first: Any, second: Any) -> bool:
    """Compare plain data, telling 0, 0.0 and False apart."""
    return identity(first) == identity(second)


def require_same_objectives(stored: Mapping[str, Any], history: History, goal: Goal, subject: str) -> None:
    """Refuse other objectives, unless every trial has failed, as it does when one is misspelt."""
    if history.count and len(history.numbers_in(FAILED)) == history.count:
        return
    old_goal = Goal(**stored["goal"])
    differences = [
        f"it has {direction}={before}, not {after}"
        for direction in ("minimize", "maximize")
        if set(before := getattr(old_goal, direction)) != set(after := getattr(goal, direction))
    ]
    _refuse(differences, subject)


def require_same_settings(stored: Mapping[str, Any], space: Space, subject: str) -> None:
    """Refuse a space in which the stored trials would lose their meaning."""
    old, differences = space_from_plain(stored["space"]).settings, []
    for name in dict.fromkeys([*old, *space.settings]):
        if name not in space.settings:
            differences.append(f"it has the setting {name!r}, which is now missing")
        elif name not in old and not space.settings[name].when:
            differences.append(f"its trials have no value for the new setting {name!r}")
        elif name in old and _cell_kind(old[name]) is not _cell_kind(space.settings[name]):
            differences.append(f"its {name!r} is {old[name]!r}, not {space.settings[name]!r}")
    _refuse(differences, subject)


def require_same_activity(history: History, subject: str) -> None:
    """Refuse conditions under which a stored trial would lack a setting, or have one too many."""
    cells = history.cells[: history.count]
    is_inactive = cells == INACTIVE
    should_be = history.space.apply_conditions(np.where(is_inactive, 0, cells)) == INACTIVE
    for number, index in np.argwhere(is_inactive != should_be)[:1]:
        name, has = history.space.names[index], "no" if is_inactive[number, index] else "a"
        when = history.space.settings[name].when
        _refuse([f"its trial {number} has {has} value for {name!r}, against when={when}"], subject)


class Translation:
    """Turns cells written under one definition into a history's own."""

    def __init__(self, written: Space, history: History) -> None:
        settings, is_widened = dict(history.space.settings), False
        self._columns: list[tuple[int, int, Cells | None]] = []
        for index, (name, setting) in enumerate(settings.items()):
            source, indices = written.settings.get(name), None
            if isinstance(setting, Listed) and isinstance(source, Listed):
                settings[name] = wider = setting.knowing(source.known)
                indices = np.array([wider.cell(value) for value in source.known])
                is_widened |= len(wider.known) > len(setting.known)
            if source is not None:
                self._columns.append((index, written.positions[name], indices))
        if is_widened:
            history.space = Space(settings)
        self._width = len(settings)
        self._is_identity = written.names == list(settings) and all(
            indices is None or (indices == np.arange(len(indices))).all() for _, _, indices in self._columns
        )

    def __call__(self, written: Cells) -> Cells:
        if self._is_identity:
            return written
        cells = np.full((len(written), self._width), INACTIVE)
        for index, source, indices in self._columns:
            column = written[:, source]
            cells[:, index] = (
                column if indices is None else np.where(column < 0, column, indices[column.clip(0)])
            )
        return cells


def _refuse(differences: list[str], subject: str) -> None:
    if differences:
        raise ValueError(f"{subject} is a different search: {'; '.join(differences)}. To go on, {REMEDY}")


def _cell_kind(setting: Setting) -> type:
    return Listed if isinstance(setting, Listed) else Int if isinstance(setting, Int) else Float


def _setting_to_plain(setting: Setting) -> dict[str, Any]:
    kind = next(name for name, kind in KINDS.items() if isinstance(setting, kind))
    plain = {"kind": kind, "arguments": setting.arguments()}
    if isinstance(setting, Listed) and len(setting.known) > setting.size:
        plain["retired"] = list(setting.known[setting.size :])
    return plain | {"when": {parent: _wanted_to_plain(wanted) for parent, wanted in setting.when.items()}}


def _setting_from_plain(plain: Mapping[str, Any]) -> Setting:
    when = {parent: _wanted_from_plain(wanted) for parent, wanted in plain["when"].items()}
    setting = KINDS[plain["kind"]](**plain["arguments"], when=when)
    return setting.knowing(plain.get("retired", ())) if isinstance(setting, Listed) else setting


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
