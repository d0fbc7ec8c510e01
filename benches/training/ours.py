"""Our study on a task."""

from typing import Any

import paretune as pt
from benches.training.search import Job, Search


def study_of(arguments: str, search: Search, **more: Any) -> pt.Study:
    """`arguments` are those of `Study`, as text. They may use `samplers`, `stoppers` and a run's `steps`."""
    names = {"samplers": pt.samplers, "stoppers": pt.stoppers, "steps": search.task.steps}
    options = eval(f"dict({arguments})", names) | more | ({"cost": "steps"} if search.mode.by_steps else {})
    return pt.Study(search.task.space, minimize=list(search.mode.objectives), seed=search.seed, **options)


def run(arguments: str, search: Search, **more: Any) -> pt.Study:
    study, steps = study_of(arguments, search, **more), search.task.steps

    def metrics(values: list[float]) -> dict[str, float]:
        return dict(zip(search.mode.objectives, values, strict=True))

    def ask() -> Job:
        trial = study.ask()

        def report(step: int, values: list[float]) -> bool:
            if not search.mode.by_steps:
                study.tell(trial, metrics(values))
                return False
            goes_on = trial.report(metrics(values) | {"steps": step}, step=step) and step < steps
            if not goes_on:
                study.tell(trial)
            return goes_on

        return Job(trial.number, trial.params, report, trial.start_step + search.first_report)

    if search.mode.by_steps or search.workers > 1:
        limit = {"budget": search.budget} if search.mode.by_steps else {"trials": search.budget // steps}
        study.plan(**limit, workers=search.workers)
        search.run(ask)
    else:
        study.optimize(
            lambda trial: metrics(search.train(trial.number, trial.params, steps)),
            trials=search.budget // steps,
            progress=False,
        )
    return study
