"""Tells each open page what has changed since it last asked."""

import re
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from paretune.dashboard.live import Store
from paretune.dashboard.page import Address, Page
from paretune.dashboard.pages.frame import render
from paretune.dashboard.patches import patch_between

MAX_PAGES = 16
# The HTML travels as a list of pieces, so that a patch need hold only the new rows of a table or a log.
_PIECE_START = re.compile(r"(?=<(?:div|tr|p|li|section|label)\b)|(?<=\n)")


@dataclass
class _Tab:
    page: Page = field(default_factory=Page)
    sent: dict[str, Any] | None = None
    serial: int = 0


class Updates:
    """For one thread at a time."""

    def __init__(self, store: Store, name: str | None) -> None:
        self._store = store
        self._name = name
        self._tabs: OrderedDict[str, _Tab] = OrderedDict()

    def since(self, tab_id: str, serial: int | None, address: Address) -> dict[str, Any]:
        """Return the patch from the state `serial` of a browser's tab, or else from nothing, to the next."""
        tab = self._tabs.setdefault(tab_id, _Tab())
        self._tabs.move_to_end(tab_id)
        if len(self._tabs) > MAX_PAGES:
            self._tabs.popitem(last=False)
        tab.page.begin(address)
        title, html = render(tab.page, self._store, self._name)
        state = {"title": title, "html": _PIECE_START.split(html), "drawings": tab.page.drawings}
        patch = patch_between(tab.sent if serial == tab.serial else None, state)
        tab.sent = state
        tab.serial += 1
        return {"serial": tab.serial, "patch": patch}
