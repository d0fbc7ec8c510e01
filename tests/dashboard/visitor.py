"""A browser's part in the dashboard, without the browser."""

import json
import re
from xml.etree import ElementTree

import paretune as pt
from paretune.dashboard.live import Store
from paretune.dashboard.page import Address
from paretune.dashboard.updates import Updates
from tests.report.studies import SPACE, network


def tuned(storage, trials=60, objective=network, **options):
    options = {"maximize": "accuracy", "minimize": "latency", "seed": 0} | options
    study = pt.Study(SPACE, sampler=pt.samplers.Random(), storage=storage, **options)
    study.optimize(objective, trials=trials)
    return study


def patched(old, patch):
    if "value" in patch:
        return patch["value"]
    new = old.copy()
    for start, end, items in patch.get("splices", ()):
        new[start:end] = items
    for key in patch.get("drop", ()):
        del new[key]
    for key, own in patch.get("keys", {}).items():
        if isinstance(new, list):
            new[int(key) : int(key) + 1] = [patched([*old, None][min(int(key), len(old))], own)]
        else:
            new[key] = patched(old.get(key), own)
    return new


class Visitor:
    def __init__(self, storage):
        self.updates = Updates(Store(storage), None)
        self.state = self.serial = None

    def visit(self, choices=(), **named):
        sent = json.dumps(self.updates.since("tab", self.serial, Address(choices, **named)), allow_nan=False)
        answer, self.bytes = json.loads(sent), len(sent)
        self.state, self.serial = patched(self.state, answer["patch"]), answer["serial"]
        markup = re.sub(r"<((?:input|img) [^>]*)>", r"<\1/>", "".join(self.state["html"]))
        self.root = ElementTree.fromstring(f"<body>{markup}</body>".encode(errors="backslashreplace"))
        return self

    def text(self, element_id=None):
        element = self.root if element_id is None else self.root.find(f".//*[@id='{element_id}']")
        return None if element is None else " ".join(element.itertext())

    def rows(self, table="trials"):
        """Return a table's rows as dicts by heading."""
        header, *rows = self.root.iterfind(f".//table[@id='{table}']//tr")
        names = ["".join(cell.itertext()) for cell in header]
        return [dict(zip(names, ("".join(cell.itertext()) for cell in row), strict=True)) for row in rows]

    def numbers(self):
        return [int(row["trial"]) for row in self.rows()]

    @property
    def pick(self):
        card = self.root.find(".//*[@id='pick']")
        return None if card is None else int(card.get("data-trial"))

    def figure(self, name):
        return next(own["figures"][name] for own in self.state["drawings"].values() if name in own["figures"])

    def drawn(self, figure, *names):
        """Return the trials that a figure marks, in all or under some names of its legend."""
        traces = (own for own in self.figure(figure)["data"] if not names or own.get("name") in names)
        return {number for trace in traces for number in trace.get("customdata", ())}
