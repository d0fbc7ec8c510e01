"""A reader's view of the processes at work, on each kind of store."""

import socket

import pytest

import paretune as pt
from paretune.dashboard.activity import activity_of
from paretune.dashboard.live import Store
from tests.report.studies import EveryOther


class PauseThenStop(EveryOther):
    def decide(self, number, step, metrics):
        return [pt.stoppers.Decision.PAUSE, pt.stoppers.Decision.STOP, pt.stoppers.Decision.CONTINUE][number]


@pytest.mark.slow
def test_a_reader_follows_each_trials_status(storage):
    study = pt.Study(
        {"x": pt.Float(0, 1)},
        minimize="loss",
        storage=storage,
        sampler=pt.samplers.Random(),
        stopper=PauseThenStop(),
        resumable=True,
    )
    store = Store(storage)

    def statuses():
        (name,) = store.names()
        return {trial.number: (trial.status, trial.host) for trial in activity_of(store.study(name)).trials}

    trials, host = [study.ask() for _ in range(3)], socket.gethostname()
    assert statuses() == dict.fromkeys(range(3), ("running", host))
    for trial in trials:
        trial.report({"loss": 1.0})
    assert [status for status, _ in statuses().values()] == ["pausing", "stopping", "running"]
    for trial in trials:
        study.tell(trial)
    assert statuses() == {}
    study.retry(1)
    assert statuses() == {1: ("waiting", "")}
    assert store.study("default").state_counts.counts == study.columns.state_counts()
