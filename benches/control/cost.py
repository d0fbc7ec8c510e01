"""What the controller adds to the time of a training run."""

from time import perf_counter

from benches.control import runs
from benches.control.tasks import OPTIMIZERS, TRAINING, UNSEEN
from benches.timing import duration, print_table
from paretune.control import StepSizeController

TASKS = UNSEEN | {"Tiny CNN": TRAINING["MNIST, CNN"]}
# Every plain run lives to its end at this rate.
RATE = 0.001
# The two runs take turns of this many steps, so that a busy moment of the machine slows both.
TURN = 25


def show(families: list[str]) -> None:
    rows = ([name, *(_cell(task, family) for family in families)] for name, task in TASKS.items())
    print("A plain step, and what the controller adds over a whole run.\n")
    print_table(["Task", *families], rows)


def _cell(task, family):
    _seconds(task, family, steps=TURN)  # PyTorch loads much on first use.
    plain, controlled = _seconds(task, family, task.steps)
    return f"{duration(plain / task.steps)}, {controlled / plain - 1:+.0%}"


def _seconds(task, family, steps):
    (network, closures), (twin, twin_closures) = task.start(0), task.start(0)
    optimizer = OPTIMIZERS[family](network.parameters(), lr=RATE)
    controller = StepSizeController(OPTIMIZERS[family](twin.parameters()), task.steps)
    plain = controlled = 0.0
    for first in range(0, steps, TURN):
        start = perf_counter()
        assert runs.train(closures[first : first + TURN], optimizer)
        middle = perf_counter()
        for closure in twin_closures[first : first + TURN]:
            controller.step(closure if task.closure else closure())
        plain, controlled = plain + middle - start, controlled + perf_counter() - middle
    return plain, controlled
