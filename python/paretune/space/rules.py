"""`require=`: rules between settings, as text or as functions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from paretune.kernels.arrays import Mask
from paretune.space.setting import Cells
from paretune.space.space import Space


@runtime_checkable
class Condition(Protocol):
    """A rule, or one of the parts that it joins by `and`."""

    #: The whole rule, for messages.
    text: str
    #: The settings that it reads; None if it may read any.
    names: Any

    def holds(self, space: Space, cells: Cells) -> Mask: ...


Rule: TypeAlias = str | Callable[[dict[str, Any]], bool] | Condition


class FunctionCondition:
    """A function of a trial's params, which is called for each row."""

    names = None

    def __init__(self, function: Callable[[dict[str, Any]], bool]) -> None:
        self._function = function
        self.text: str = getattr(function, "__name__", type(function).__name__)

    def holds(self, space: Space, cells: Cells) -> Mask:
        cells = np.ascontiguousarray(cells)
        function = self._function
        params = space.params
        try:
            verdicts = [function(params(cells, row)) for row in range(len(cells))]
        except Exception as error:
            error.add_note(f"raised by the rule {self.text}, which takes a dict of the active settings")
            raise
        if any(verdict is None for verdict in verdicts):
            raise TypeError(f"the rule {self.text} must return True or False, not None")
        return np.fromiter(map(bool, verdicts), bool, len(cells))


class Rules:
    """Conditions that every proposal must meet. Those given as text come first, since they are faster."""

    def __init__(self, rules: Rule | Iterable[Rule], space: Space) -> None:
        is_several = isinstance(rules, Iterable) and not isinstance(rules, str | Mapping)
        listed: list[Any] = list(rules) if is_several else [rules]  # type: ignore[arg-type]
        for rule in listed:
            if not isinstance(rule, str | Condition) and not callable(rule):
                raise TypeError(
                    "require takes text such as 'width % heads == 0', or functions of the params, "
                    f"not {rule!r:.80}"
                )
        self.texts = [rule for rule in listed if isinstance(rule, str)]
        functions = [
            FunctionCondition(rule) if callable(rule) else rule
            for rule in listed
            if not isinstance(rule, str)
        ]
        self.function_names = [function.text for function in functions]
        self.conditions: list[Condition] = []
        for text in self.texts:
            from paretune.space.expressions import parse_rule

            self.conditions += parse_rule(text, space.settings)
        self.conditions += functions

    def __bool__(self) -> bool:
        return bool(self.conditions)

    def broken_by(self, space: Space, row: Cells) -> str | None:
        """Return the first rule that a (1, d) row breaks, if any."""
        return next((own.text for own in self.conditions if not own.holds(space, row)[0]), None)


def all_hold(conditions: Sequence[Condition], space: Space, cells: Cells) -> Mask:
    """Tell which rows meet every condition. Each sees only the rows that met those before it."""
    mask = np.ones(len(cells), dtype=bool)
    for condition in conditions:
        mask[mask] = condition.holds(space, cells if mask.all() else cells[mask])
    return mask
