"""Any sequence of operations leaves a study that reads back the same, and that agrees with a plain model."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import paretune as pt
from paretune.storage import sqlite
from tests.reference.pareto import pareto_rank

FINISHED = ("complete", "stopped", "failed")
picks = st.integers(0, 1000)
values = st.integers(0, 4).map(float)


def described(study):
    trials = [
        (t.number, t.params, t.seed, t.state, t.metrics, t.error, t.curve, t.steps, repr(t.duration), t.cost)
        for t in study.trials
    ]
    return trials, study.objectives, study.front.numbers.tolist(), study.spent, list(study.space)


class Operations(RuleBasedStateMachine):
    """The model is a state and a dict of steps for each trial."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "tune.db")
        self.space, self.objectives = {"x": pt.Float(0, 1)}, ["a"]
        self.states, self.curves, self.results = [], [], []
        self.held, self.halted = {}, set()
        self.open()
        self.reader = pt.Study.load(self.path)

    def open(self):
        self.study = pt.Study(
            self.space,
            minimize=self.objectives,
            sampler=pt.samplers.NSGA2(population=4),
            stopper=pt.stoppers.Median(first_step=1, min_trials=1),
            resumable=True,
            cost="usd",
            storage=self.path,
            seed=0,
        )

    def among(self, pick, states):
        numbers = [number for number, state in enumerate(self.states) if state in states]
        return numbers[pick % len(numbers)] if numbers else None

    @rule()
    def ask(self):
        trial = self.study.ask()
        if trial.number == len(self.states):
            self.states.append(None), self.curves.append({}), self.results.append(None)
        assert self.states[trial.number] in (None, "paused", "waiting")
        assert trial.start_step == max(self.curves[trial.number], default=0)
        self.states[trial.number], self.held[trial.number] = "running", trial

    @precondition(lambda self: "running" in self.states)
    @rule(
        pick=picks,
        leap=st.sampled_from([-1, 0, 0.5, 1, 1, 2]),
        a=values,
        b=values,
        tag=st.none() | st.text(max_size=2),
    )
    def report(self, pick, leap, a, b, tag):
        number = self.among(pick, ["running"])
        step = max(max(self.curves[number], default=0) + leap, 1)
        row = {"a": a, "b": b, "usd": float(step)} | ({} if tag is None else {"tag": tag})
        self.curves[number] = {at: old for at, old in self.curves[number].items() if at < step} | {step: row}
        if not self.held[number].report(row, step=step):
            self.halted.add(number)

    @precondition(lambda self: "running" in self.states)
    @rule(pick=picks, a=values, b=values, fails=st.sampled_from([False, False, False, True]))
    def tell(self, pick, a, b, fails):
        number = self.among(pick, ["running"])
        self.results[number] = {"a": a, "b": b, "usd": 9.0}
        self.study.tell(number, MemoryError() if fails else self.results[number])
        self.states[number] = "failed" if fails else "paused" if number in self.halted else "complete"
        self.halted.discard(number)

    @rule(pick=picks)
    def discard(self, pick):
        if (number := self.among(pick, [*FINISHED, "paused", "running", "waiting"])) is not None:
            self.reader.discard(number)
            self.states[number] = "discarded"

    @precondition(lambda self: "failed" in self.states)
    @rule(pick=picks)
    def retry(self, pick):
        self.study.retry(number := self.among(pick, ["failed"]))
        self.states[number], self.curves[number] = "waiting", {}

    @precondition(lambda self: "complete" in self.states)
    @rule(pick=picks, a=values)
    def annotate(self, pick, a):
        self.study.annotate(number := self.among(pick, ["complete"]), {"a": a, "seen": [1]})
        self.results[number]["a"] = a

    @rule(a=values)
    def add_trial(self, a):
        row = dict.fromkeys(self.space, 0.5) | {"x": 1 / (2 + len(self.states))}
        result = {"a": a, "b": 1.0, "usd": 2.0}
        assert self.study.add_trials([row | result]) == 1
        self.states.append("complete"), self.curves.append({}), self.results.append(result)

    @precondition(lambda self: len(self.space) < 3)
    @rule()
    def add_setting(self):
        self.space = self.space | {(name := f"y{len(self.space)}"): pt.Float(0, 1)}
        self.study.add_setting(name, self.space[name], 0.5)

    @precondition(lambda self: self.objectives == ["a"] and "running" not in self.states)
    @rule()
    def add_objective(self):
        self.objectives = ["a", "b"]
        self.study.add_objective(minimize="b")

    @precondition(lambda self: "running" not in self.states)
    @rule()
    def reopen(self):
        self.open()

    @invariant()
    def agrees_with_the_model(self):
        trials = self.study.trials
        assert [t.state for t in trials] == [state.replace("waiting", "running") for state in self.states]
        assert [dict(zip(t.steps, t.curve, strict=True)) for t in trials] == self.curves
        complete = [number for number, state in enumerate(self.states) if state == "complete"]
        ranks = pareto_rank([[self.results[number][name] for name in self.objectives] for number in complete])
        assert sorted(self.study.front.numbers) == [
            n for n, rank in zip(complete, ranks, strict=True) if not rank
        ]
        assert self.study.spent == sum(t.cost for t in trials if t.state != "discarded")
        assert described(self.reader) == described(self.study)

    def teardown(self):
        with self.folder:
            loaded = pt.Study.load(self.path)
            assert (described(loaded), loaded.notes) == (described(self.study), self.study.notes)
            loaded.copy(self.path, "copy")
            copy = pt.Study.load(self.path, "copy")
            assert (described(copy), copy.notes) == (described(loaded), loaded.notes)


@pytest.fixture(autouse=True)
def without_syncing(monkeypatch):
    monkeypatch.setattr(sqlite, "SYNCHRONOUS", "OFF")


TestOperations = Operations.TestCase
TestOperations.settings = settings(max_examples=25, stateful_step_count=40)
