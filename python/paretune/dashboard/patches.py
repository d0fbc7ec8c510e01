"""The difference between two JSON values, which `dashboard.js` applies.

| Patch | Meaning |
|---|---|
| `{"value": v}` | It is now `v`. |
| `{"keys": {key: patch}, "drop": [key]}` | Entries of a dict or list have changed, or are gone. |
| `{"splices": [[start, end, items]]}` | In a list, each of these spans is replaced, the last first. |
"""

from difflib import SequenceMatcher
from typing import Any

Patch = dict[str, Any]

# A shorter list is sent whole.
MIN_SPLICED = 8


def patch_between(old: Any, new: Any) -> Patch:
    if isinstance(old, dict) and isinstance(new, dict):
        return _entries(old, new) | {"drop": [key for key in old if key not in new]}
    if isinstance(old, list) and isinstance(new, list):
        if not any(isinstance(item, dict | list) for items in (old, new) for item in items):
            return _splices(old, new) if len(new) >= MIN_SPLICED else {"value": new}
        if len(old) <= len(new):
            return _entries(dict(enumerate(old)), dict(enumerate(new)))
    return {"value": new}


def _entries(old: dict[Any, Any], new: dict[Any, Any]) -> Patch:
    changed = (key for key in new if key not in old or (old[key] is not new[key] and old[key] != new[key]))
    return {"keys": {key: patch_between(old.get(key), new[key]) for key in changed}}


def _splices(old: list[Any], new: list[Any]) -> Patch:
    edits = reversed(SequenceMatcher(None, old, new).get_opcodes())
    return {
        "splices": [
            [start, end, new[first:last]] for kind, start, end, first, last in edits if kind != "equal"
        ]
    }
