"""A stopper that pauses, and what must come of it wherever the trials run."""

import paretune as pt
from paretune.stoppers import Decision


class InTurns(pt.stoppers.Stopper):
    """Pauses each trial at every multiple of `every`, and resumes them once no new one can start."""

    def __init__(self, every=10):
        self.every = every

    observe = may_continue = lambda *_: None

    def start(self):
        self._judged = set()

    def decide(self, number, step, metrics):
        is_due = not step % self.every and (number, step) not in self._judged
        self._judged.add((number, step))
        return Decision.PAUSE if is_due else Decision.CONTINUE

    def next_to_resume(self, may_start):
        return None if may_start else min(self.history.paused, key=self.history.curves.last_step)


def assert_pauses_as_in_one_process(storage=None, **where):
    def objective(trial):
        with (trial.directory / "starts").open("a") as file:
            print(trial.start_step, file=file)
        for epoch in range(trial.start_step + 5, 16, 5):
            yield {"y": trial.params["x"] / epoch, "epoch": epoch}

    def outcome(storage, **where):
        arguments = {"stopper": InTurns(), "step": "epoch", "resumable": True, "storage": storage}
        study = pt.Study(
            {"x": pt.Float(0, 1)}, minimize="y", sampler=pt.samplers.Random(), seed=0, **arguments
        )
        study.optimize(objective, trials=2, **where)
        return [(t.state, t.steps, t.curve, (t.directory / "starts").read_text()) for t in study.trials]

    expected = outcome(None)
    assert (expected[1][:2], expected[1][3]) == (("complete", [5, 10, 15]), "0\n10\n")
    assert outcome(storage, **where) == expected
