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
PATIENCE = 15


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


class Sheet(Figures):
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
class _Kept:
    subject: Hashable
    version: Hashable
    value: Any
    due: float


@dataclass
class Page:
    address: Address = field(default_factory=Address)
    #: The figures and hover texts of each part that has been asked for since `begin`.
    drawings: dict[str, Any] = field(default_factory=dict)
    _kept: dict[str, _Kept] = field(default_factory=dict)
    _earlier: dict[str, _Kept] = field(default_factory=dict)

    def begin(self, address: Address) -> None:
        """Start on the next state of the page. What that does not use is then forgotten."""
        self.address, self.drawings = address, {}
        self._earlier, self._kept = self._kept, {}

    def keep(
        self,
        name: str,
        subject: Hashable,
        make: Callable[[], T],
        version: Hashable = None,
        *,
        is_slow: bool = False,
    ) -> T:
        """Return what `make` gave before, unless its subject or version has changed.

        What `is_slow` may lag behind its version for a while, but never behind its subject.
        """
        kept = self._kept.get(name) or self._earlier.get(name)
        if kept is None or kept.subject != subject or (kept.version != version and monotonic() >= kept.due):
            began = thread_time()
            value = make()
            kept = _Kept(subject, version, value, monotonic() + is_slow * PATIENCE * (thread_time() - began))
        self._kept[name] = kept
        result: T = kept.value
        return result

    def part(
        self,
        name: str,
        subject: Hashable,
        version: Hashable,
        make: Callable[[Sheet], Html],
        *,
        is_slow: bool = False,
    ) -> Html:
        """Like `keep`, for HTML with figures."""
        from plotly.io.json import to_json_plotly

        def made() -> _Part:
            earlier = self._earlier.get(name)
            sheet = Sheet(earlier.value.texts if earlier and earlier.subject == subject else {})
            html = make(sheet)
            hovers = {str(row): text for (row, _), text in sheet.texts.items()}
            figures = json.loads(to_json_plotly(dict(sheet), engine="json"))
            return _Part(html, sheet.texts, {"figures": figures, "hovers": hovers})

        part = self.keep(name, subject, made, version, is_slow=is_slow)
        self.drawings[name] = part.drawing
        return part.html
