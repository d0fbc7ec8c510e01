"""What the controller adds to the time of a training run."""

import dataclasses
from time import process_time

from benches.control import runs
from benches.control.tasks import OPTIMIZERS, UNSEEN
from benches.timing import duration, print_table
from paretune.control import StepSizeController

# The tasks, with whether they have a double backward.
TASKS = {"GPT": False, "ResNet": True, "CNN": True, "LSTM": False, "Regression": True}
# Every plain run lives to its end at this rate.
RATE = 0.001
STEPS = 1000
# The runs take turns of this many steps, so that a busy moment of the machine slows all of them.
TURN = 20


def show(families: list[str]) -> None:
    print(f"A plain step, and what the controller adds over {STEPS:,} steps.\n")
    header = ["Optimiser", "Task", "Plain step", "Given a function", "Given the losses"]
    print_table(header, (_row(name, family) for family in families for name in TASKS))


def _row(name, family):
    forms = ["plain", "function", "losses"][: 2 + TASKS[name]]
    _seconds(UNSEEN[name], family, forms, TURN)  # PyTorch loads much on first use.
    plain, *controlled = _seconds(UNSEEN[name], family, forms, STEPS)
    extras = [f"{seconds / plain - 1:+.1%}" for seconds in controlled]
    return [family, name, duration(plain / STEPS), *[*extras, ""][:2]]


def _seconds(task, family, forms, steps):
    trainers = [_trainer(dataclasses.replace(task, steps=steps), family, form) for form in forms]
    seconds = [0.0] * len(forms)
    for first in range(0, steps, TURN):
        for place, train in enumerate(trainers):
            start = process_time()
            train(slice(first, first + TURN))
            seconds[place] += process_time() - start
    return seconds


def _trainer(task, family, form):
    """Return a function that takes a slice of the run's steps."""
    network, closures = task.start(0)
    optimizer = OPTIMIZERS[family](network.parameters(), lr=RATE)
    if form == "plain":
        return lambda turn: runs.train(task, closures[turn], optimizer)
    controller = StepSizeController(optimizer, task.steps, clip_norm=task.clip_norm)
    return lambda turn: [controller.step(part if form == "function" else part()) for part in closures[turn]]
