"""The tables of validation errors."""

import numpy as np

from benches.control.sweeps import best_scale, one_run, prodigy, schedules_of, tuned
from benches.control.tasks import TASKS
from benches.timing import print_table
from paretune.control import Policy

# The quicker tasks, on which the other optimisers and policies are compared.
QUICK = ("ResNet", "CNN", "LSTM", "Regression")


def show(tasks: list[str], seeds: int) -> None:
    print(f"AdamW's validation errors over {seeds} seeds, and the controller's over the better schedule's.\n")
    header = ["Task", "Cosine", "Linear", "One run", "Ratio", "Best of three scales", "Ratio"]
    print_table(header, (_row(task, seeds) for task in tasks))


def show_others(families: list[str], seeds: int) -> None:
    print(f"Errors over those of the better tuned schedule, or of a tuned fixed rate, over {seeds} seeds.\n")
    print_table(
        ["Optimiser", "Method", *QUICK], (row for family in families for row in _other_rows(family, seeds))
    )


def _row(task, seeds):
    policy = Policy.shipped("adam", "timed")
    seeds = 1 if TASKS[task].pretrained else seeds  # Their runs take many times as long.
    schedules = {schedule: tuned(task, "adam", schedule, seeds) for schedule in schedules_of(task)}
    best = min(errors.mean() for errors in schedules.values())
    ours = [one_run(task, policy, seeds, scale) for scale in (1.0, best_scale(task, policy))]
    return [
        task,
        *(_cell(schedules[name]) if name in schedules else "" for name in ("cosine", "linear")),
        *(cell for errors in ours for cell in (_cell(errors), f"{errors.mean() / best:.2f}")),
    ]


def _other_rows(family, seeds):
    def ratios(errors_of, schedules):
        best = [min(tuned(task, family, schedule, seeds).mean() for schedule in schedules) for task in QUICK]
        return [f"{np.mean(errors_of(task)) / error:.2f}" for task, error in zip(QUICK, best, strict=True)]

    def shipped(kind):
        return lambda task: one_run(task, Policy.shipped(family, kind), seeds)

    yield [family, "timed, over a schedule", *ratios(shipped("timed"), ["cosine", "linear"])]
    yield [family, "open, over a fixed rate", *ratios(shipped("open"), ["fixed"])]
    if family == "adam":
        yield [family, "paper, over a fixed rate", *ratios(shipped("paper"), ["fixed"])]
        rival = ratios(lambda task: [prodigy(task, seed) for seed in range(seeds)], ["cosine", "linear"])
        yield [family, "Prodigy, over a schedule", *rival]


def _cell(errors):
    return f"{errors.mean():.3f} ± {errors.std(ddof=1):.3f}" if len(errors) > 1 else f"{errors[0]:.3f}"
