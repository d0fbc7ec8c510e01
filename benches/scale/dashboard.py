"""Each page of the dashboard: the server's work when it is opened, and when one result arrives."""

import json
from functools import partial

from benches.scale.case import Case
from benches.scale.filled import filled_study
from benches.scale.running import objective
from paretune.dashboard.live import Store
from paretune.dashboard.page import Address
from paretune.dashboard.updates import Updates

PAGES = {
    "overview": {},
    "sorted trials": {"view": "trials", "sort": "metric.latency"},
    "settings": {"view": "settings"},
    "one trial": {"trial": "1"},
}


def answer(updates, serial, page):
    sent = updates.since("tab", serial, Address(page))
    json.dumps(sent)
    return sent["serial"]


def opening(page, size):
    filled_study(size, storage="study.db").close()
    return partial(answer, Updates(Store("study.db"), None), None, page)


def following(page, size):
    study = filled_study(size, storage="study.db")
    updates = Updates(Store("study.db"), None)
    serial = answer(updates, None, page)
    trial = study.ask()
    study.tell(trial, objective(trial))
    return partial(answer, updates, serial, page)


CASES = [
    Case(f"Dashboard, {name}: {moment}", partial(prepare, page))
    for name, page in PAGES.items()
    for moment, prepare in (("opened", opening), ("one more result", following))
]
