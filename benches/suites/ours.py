"""Our side: `minimize`, which runs the method that `Auto` chooses for these budgets."""

import numpy as np

import paretune as pt
from benches.suites.task import EQUALITY_TOLERANCE, Run


def search(run: Run, seed: int) -> None:
    task = run.task

    def objective(x: np.ndarray) -> np.ndarray | tuple[np.ndarray, ...]:
        values = run.batch(x)
        if not task.equalities + task.inequalities:
            return values
        losses, equalities, inequalities = np.split(values, np.cumsum([task.objectives, task.equalities]), 1)
        return losses, inequalities, equalities

    pt.minimize(
        objective,
        list(zip(task.lower, task.upper, strict=True)),
        evaluations=run.budget,
        seed=seed,
        integers=np.isfinite(task.levels),
        tolerance=EQUALITY_TOLERANCE,
        # The run keeps every evaluation, so the returned front is not needed.
        front_size=10,
    )
