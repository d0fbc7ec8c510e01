"""What may change about a study when it is resumed."""

import numpy as np

from paretune.history import FAILED, Goal, TrialColumns
from paretune.space import INACTIVE, Float, Int, Setting, Space
from paretune.space.listed import Listed

REMEDY = "resume it as it was, or give the new study another name= or storage="


def require_same_settings(stored: Space, space: Space, subject: str) -> None:
    """Refuse a space in which the stored trials would lose their meaning."""
    old = stored.settings
    differences = []
    for name in dict.fromkeys([*old, *space.settings]):
        if name not in space.settings:
            differences.append(f"it has the setting {name!r}, which is now missing")
        elif name not in old and not space.settings[name].when:
            differences.append(
                f"its trials have no value for the new setting {name!r} (give the one that they had, with "
                f"Study.load(...).add_setting({name!r}, setting, value) or `paretune add-setting`)"
            )
        elif name in old and _cell_kind(old[name]) is not _cell_kind(space.settings[name]):
            differences.append(f"its {name!r} is {old[name]!r}, not {space.settings[name]!r}")
    _refuse(differences, subject)


def require_fitting_objectives(stored: Goal, history: TrialColumns, subject: str) -> None:
    """Refuse other objectives, except further ones that the trials have recorded.

    While every trial has failed, as it does when an objective is misspelt, any will do.
    """
    goal = history.goal
    if history.count and len(history.numbers_in(FAILED)) == history.counted:
        return
    pairs = [
        (direction, getattr(stored, direction), getattr(goal, direction))
        for direction in ("minimize", "maximize")
    ]
    differences = [
        f"it has {way}={before}, not {after}" for way, before, after in pairs if set(before) != set(after)
    ]
    if not all(set(before) <= set(after) for _, before, after in pairs):
        _refuse(differences, subject)
    added = [name for name in goal.objectives if name not in stored.objectives]
    if lacks := [lack for lack in map(history.describe_missing, added) if lack]:
        _refuse(differences + lacks, subject)


def require_same_activity(history: TrialColumns, subject: str) -> None:
    """Refuse conditions under which a stored trial would lack a setting, or have one too many."""
    cells = history.cells[: history.count]
    is_inactive = cells == INACTIVE
    should_be = history.space.apply_conditions(np.where(is_inactive, 0, cells)) == INACTIVE
    if len(wrong := np.argwhere(is_inactive != should_be)):
        number, index = wrong[0]
        name = history.space.names[index]
        has = "no" if is_inactive[number, index] else "a"
        when = history.space.settings[name].when
        _refuse([f"its trial {number} has {has} value for {name!r}, against when={when}"], subject)


def _refuse(differences: list[str], subject: str) -> None:
    if differences:
        raise ValueError(f"{subject} is a different search: {'; '.join(differences)}. To go on, {REMEDY}")


def _cell_kind(setting: Setting) -> type:
    return Listed if isinstance(setting, Listed) else Int if isinstance(setting, Int) else Float
