"""What the controller adds to the time of a training run."""

from functools import partial

from benches.control import runs
from benches.control.tasks import OPTIMIZERS, TRAINING, UNSEEN
from benches.timing import duration, print_table, race
from paretune.control import Policy

TASKS = UNSEEN | {"Tiny CNN": TRAINING["MNIST, CNN"]}
# Rates at which every task's plain run lives to its end.
RATES = {"sgd": 0.03, "momentum": 0.01, "rmsprop": 0.001, "adam": 0.003}
SECONDS = 2.0


def show(families: list[str]) -> None:
    rows = ([name, *(_cell(task, family) for family in families)] for name, task in TASKS.items())
    print("A plain step, and what the controller adds over a whole run.\n")
    print_table(["Task", *families], rows)


def _cell(task, family):
    def steps_of(controlled):
        def steps(seed):
            network, closures = task.start(seed)
            optimizer = OPTIMIZERS[family](network.parameters(), lr=RATES[family])
            train = partial(runs.steer, task, Policy.shipped(family, "timed")) if controlled else runs.train
            assert train(closures, optimizer)

        return steps

    task.data()
    times = race({"plain": steps_of(False), "controlled": steps_of(True)}, [0], SECONDS)
    return f"{duration(times['plain'] / task.steps)}, {times['controlled'] / times['plain'] - 1:+.0%}"
