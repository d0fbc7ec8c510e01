"""One open page: what its address asks for, and the parts of it that need not be made again."""

import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from time import monotonic, thread_time
from typing import Any, TypeVar
from urllib.parse import urlencode

import numpy as np

from paretune.report.canvas import hover_texts
from paretune.report.markup import Html
from paretune.report.sections import Figures
from paretune.report.view import View

T = TypeVar("T")

# A slow part is left as it is for this many times as long as it took to make.
LAG_FACTOR = 15


class Address(dict[str, str]):
    """The choices in a page's address. They come from anywhere, so one that makes no sense is ignored."""

    def number(self, name: str) -> int | None:
        text = self.get(name, "")
        return int(text) if text.isdecimal() and len(text) < 19 else None

    def having(self, *prefixes: str) -> tuple[tuple[str, str], ...]:
        """Return some of the choices, as a key for what depends on them."""
        return tuple(sorted(item for item in self.items() if item[0].startswith(prefixes)))

    def link(self, changes: Mapping[str, object] | None = None, **named: object) -> str:
        """Return the address with some choices changed; None drops one."""
        merged = self | dict(changes or {}) | named
        chosen = {name: value for name, value in merged.items() if value is not None}
        return "#" + urlencode(chosen, errors="backslashreplace")


class PartFigures(Figures):
    """The figures of one part, and the hover texts of their trials."""

    def __init__(self, known: Mapping[tuple[int, int], str]) -> None:
        super().__init__()
        self._known = known
        #: By trial and role. Only those that the part's last making lacked are written anew.
        self.texts: dict[tuple[int, int], str] = {}

    def explain(self, view: View) -> None:
        keys = list(zip(view.rows.tolist(), view.roles.tolist(), strict=True))
        new = hover_texts(view, np.flatnonzero([key not in self._known for key in keys]))
        self.texts |= {key: self._known.get(key) or new[key[0]] for key in keys}


@dataclass
class _Part:
    html: Html
    texts: Mapping[tuple[int, int], str]
    #: As JSON data.
    drawing: dict[str, Any]


@dataclass
class _CacheEntry:
    key: Hashable
    version: Hashable
    value: Any
    due: float


@dataclass
class Page:
    address: Address = field(default_factory=Address)
    #: The figures and hover texts of each part that has been asked for since `begin`.
    drawings: dict[str, Any] = field(default_factory=dict)
    _cache: dict[str, _CacheEntry] = field(default_factory=dict)
    _previous_cache: dict[str, _CacheEntry] = field(default_factory=dict)

    def begin(self, address: Address) -> None:
        """Start on the next state of the page. What that does not use is then forgotten."""
        self.address, self.drawings = address, {}
        self._previous_cache, self._cache = self._cache, {}

    def cached(
        self,
        name: str,
        key: Hashable,
        make: Callable[[], T],
        version: Hashable = None,
        *,
        is_slow: bool = False,
    ) -> T:
        """Return what `make` gave before, unless its key or version has changed.

        A value that `is_slow` to make may be of an older version for a while, but never of another key.
        """
        entry = self._cache.get(name) or self._previous_cache.get(name)
        if entry is None or entry.key != key or (entry.version != version and monotonic() >= entry.due):
            began = thread_time()
            value = make()
            entry = _CacheEntry(
                key, version, value, monotonic() + is_slow * LAG_FACTOR * (thread_time() - began)
            )
        self._cache[name] = entry
        result: T = entry.value
        return result

    def part(
        self,
        name: str,
        key: Hashable,
        version: Hashable,
        make: Callable[[PartFigures], Html],
        *,
        is_slow: bool = False,
    ) -> Html:
        """Like `cached`, for HTML with figures."""
        from plotly.io.json import to_json_plotly

        def made() -> _Part:
            earlier = self._previous_cache.get(name)
            part_figures = PartFigures(earlier.value.texts if earlier and earlier.key == key else {})
            html = make(part_figures)
            hovers = {str(row): text for (row, _), text in part_figures.texts.items()}
            figures = json.loads(to_json_plotly(dict(part_figures), engine="json"))
            return _Part(html, part_figures.texts, {"figures": figures, "hovers": hovers})

        part = self.cached(name, key, made, version, is_slow=is_slow)
        self.drawings[name] = part.drawing
        return part.html
