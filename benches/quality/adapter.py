"""Our samplers inside an Optuna script, which shows them the problem just as it does the peers."""

from typing import Any

from benches.quality.ours import sampler_of
from benches.quality.peers import _decode, _is_active, _suggest, _UnevaluatedRows
from benches.quality.task import Objective, Problem

PREFIX = "optuna:"


def search(sampler: str, problem: Problem, objective: Objective, seed: int, budget: int) -> None:
    """The adapter has its defaults: it is told neither the budget nor which rows a table has."""
    import optuna

    from paretune.integrations import OptunaSampler

    class OnRows(OptunaSampler):
        """Moves each proposal to the nearest unevaluated row, whose settings the sampler then learns."""

        def sample_relative(self, *arguments: Any) -> dict[str, Any]:
            proposal = super().sample_relative(*arguments)
            nearest = rows.take_nearest([proposal[name] for name in problem.space])
            return dict(zip(problem.space, nearest, strict=True))

    def script(trial: optuna.Trial) -> Any:
        params: dict[str, Any] = {}
        for name, setting in problem.space.items():
            if _is_active(setting, params):
                params |= _decode(problem.space, {name: _suggest(trial, name, setting)})
        return objective(params)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    adapter = (OptunaSampler if problem.rows is None else OnRows)(
        sampler_of(sampler.removeprefix(PREFIX)), seed=seed
    )
    study = optuna.create_study(directions=["minimize"] * problem.front.shape[1], sampler=adapter)
    if problem.rows is not None:
        rows = _UnevaluatedRows(problem, seed)
        study.enqueue_trial(dict(zip(problem.space, rows.take_nearest(rows.left[0]), strict=True)))
    study.optimize(script, n_trials=budget)
