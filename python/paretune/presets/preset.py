"""A space that brings a baseline and earlier studies with it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from paretune.arguments import suggestion
from paretune.kernels.arrays import Floats
from paretune.presets.spaces import MODELS
from paretune.space import Column, Setting, Space
from paretune.space.listed import Listed
from paretune.space.numeric import Range

METRICS = ("loss", "error", "size", "seconds")


class Preset(dict[str, Setting]):
    """A dict of settings. As a study's space, it also gives the baseline, and studies to learn from.

    It stays a preset through changes, `|` and `copy`. `dict(preset)` is the space alone.
    """

    def __init__(self, model: str, prefix: str, settings: Mapping[str, Setting]) -> None:
        super().__init__(settings)
        self.model = model
        self.prefix = prefix

    @property
    def defaults(self) -> dict[str, Any]:
        """The model's defaults, or where a range has been narrowed past one, its nearest value."""
        defaults = {}
        for name, (_, default) in MODELS[self.model].items():
            if isinstance(setting := self.get(self.prefix + name), Setting):
                with suppress(ValueError):
                    defaults[self.prefix + name] = _nearest(setting, default)
        return defaults

    def studies(self) -> Iterator[tuple[str, dict[str, Column], dict[str, Floats]]]:
        """Yield each study that it has learned from: its data set, its settings and its metrics."""
        import json
        from importlib.resources import files

        stored = json.loads(files("paretune.presets").joinpath(f"{self.model}.json").read_bytes())
        for dataset, rows in stored["studies"].items():
            columns = dict(zip(stored["columns"], zip(*rows, strict=True), strict=True))
            metrics = {name: np.array(columns.pop(name), dtype=np.float64) for name in METRICS}
            yield (
                dataset,
                {self.prefix + name: np.fromiter(own, object) for name, own in columns.items()},
                metrics,
            )

    def copy(self) -> "Preset":
        return Preset(self.model, self.prefix, self)

    def __or__(self, other: Mapping[str, Setting]) -> "Preset":  # type: ignore[override]
        return Preset(self.model, self.prefix, {**self, **other})

    def __ror__(self, other: Mapping[str, Setting]) -> "Preset":  # type: ignore[override]
        return Preset(self.model, self.prefix, {**other, **self})

    def __reduce__(self) -> tuple[Any, ...]:
        return Preset, (self.model, self.prefix, dict(self))


def preset_of(model: str, prefix: str, changes: Mapping[str, Setting | None]) -> Preset:
    if not isinstance(prefix, str):
        raise TypeError(f"prefix must be text, such as 'model__', not {prefix!r:.80}")
    own = {name: setting for name, (setting, _) in MODELS[model].items()}
    for name, setting in changes.items():
        if setting is None and name not in own:
            raise ValueError(f"the preset has no setting {name!r} to leave out; {suggestion(name, own)}")
        if setting is not None and not isinstance(setting, Setting):
            raise TypeError(
                f"{name} must be a setting or None, not {setting!r:.80}; Choice([value]) holds it fixed"
            )
    settings = {
        prefix + name: setting.replace(
            when={prefix + parent: wanted for parent, wanted in setting.when.items()}
        )
        for name, setting in (own | dict(changes)).items()
        if setting is not None
    }
    return Preset(model, prefix, settings)


def _nearest(setting: Setting, value: Any) -> Any:
    is_number = isinstance(value, int | float)
    if isinstance(setting, Listed) and is_number and setting.holds_numbers:
        return min(setting.values, key=lambda own: abs(own - value))
    if isinstance(setting, Range) and is_number:
        value = min(max(value, setting.low), setting.high)
        if setting.step is None:
            return value
        value = round(value) if isinstance(setting.low, int) else value
    alone = Space({"x": setting.replace(when=None)})
    return alone.params(alone.decode(alone.encode(np.array([[setting.cell(value)]]))), 0)["x"]
