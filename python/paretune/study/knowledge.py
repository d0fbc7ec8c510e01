"""What a study is told beforehand: rules, a baseline and earlier studies. Each is kept with the study."""

from collections.abc import Iterable, Mapping
from typing import Any

from paretune.history import History
from paretune.history.baseline import baseline_params
from paretune.history.events import Noted
from paretune.space import Space
from paretune.space.given import cells_of_params
from paretune.space.region import Region
from paretune.space.rules import Rule, Rules


def region_of(require: Rule | Iterable[Rule], space: Space) -> Region | None:
    return Region(rules, space) if (rules := Rules(require, space)) else None


def stored_region(history: History) -> Region | None:
    """Return what the rules of an earlier run allow."""
    note = history.latest_notes.get("require", {"rules": [], "functions": []})
    if note["functions"]:
        raise ValueError(
            f"the study was run with a function as a rule ({', '.join(note['functions'])}), which cannot be "
            "stored; give require= again, or require=[] to search without rules"
        )
    return region_of(note["rules"], history.space)


def keep_rules(history: History, region: Region | None) -> None:
    """Record the rules, if they have changed."""
    texts, functions = ([], []) if region is None else (region.rules.texts, region.rules.function_names)
    note = {"kind": "require", "rules": texts, "functions": functions}
    if note != history.latest_notes.get("require", note | {"rules": [], "functions": []}):
        history.apply(Noted([note]))


def check_hand_picked(space: Space, region: Region | None, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with those that were left out, or refuse them."""
    row = cells_of_params(space, params)
    whole = space.params(row, 0)
    if region is not None and (rule := region.rules.broken_by(space, row)) is not None:
        hint = "; those that were left out took the middle of their range" * (len(whole) > len(params))
        raise ValueError(f"the settings {whole!r:.500} break the rule {rule!r}{hint}")
    return whole


def check_baseline(space: Space, region: Region | None, baseline: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return check_hand_picked(space, region, baseline)
    except (TypeError, ValueError) as error:
        raise type(error)(f"baseline: {error}") from None


def keep_baseline(
    history: History, params: dict[str, Any], given: Iterable[str], region: Region | None
) -> dict[str, Any] | None:
    """Record a baseline, unless the stored one agrees with the `given` settings. Return the one to run."""
    space, stored = history.space, baseline_params(history)
    if stored is None or any(name not in stored or stored[name] != params[name] for name in given):
        history.apply(Noted([{"kind": "baseline", "params": params}]))
        return params
    try:
        return check_hand_picked(space, region, stored)
    except ValueError:
        # The ranges or the rules have left it behind. If it has run, it still counts.
        return None
