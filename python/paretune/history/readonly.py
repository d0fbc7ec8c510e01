"""Copies of a study's data that refuse changes, since the study would never learn of them."""

from typing import Any, NoReturn


class ReadOnlyMetrics(dict[str, Any]):
    """A trial's metrics."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "a trial's metrics cannot be changed here; store more with study.annotate(trial, {...}), "
            "or work on dict(trial.metrics)"
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class ReadOnlyNotes(list[dict[str, Any]]):
    """A study's notes."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "a study's notes cannot be changed here; store one with study.add_note(text), "
            "or work on list(study.notes)"
        )

    __setitem__ = __delitem__ = __iadd__ = append = clear = extend = insert = pop = remove = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
