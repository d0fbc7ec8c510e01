import math
import pickle

import numpy as np
import optuna
import pytest

import paretune as pt
from paretune.integrations import OptunaSampler, from_optuna

optuna.logging.set_verbosity(optuna.logging.ERROR)
pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
needs_named_constraints = pytest.mark.skipif(
    not hasattr(optuna.Trial, "set_constraint"), reason="needs Optuna 5"
)


class Spy(pt.samplers.Random):
    """Random search that shows the test each problem that it is given."""

    def __init__(self):
        super().__init__()
        self.problems = []

    def start(self):
        super().start()
        self.problems.append(self.problem)

    def propose(self, count):
        return pt.samplers.base.Proposals(self.problem.untried.uniform(count, self.rng))


def run(objective, trials, sampler=None, catch=(), n_jobs=1, seed=0, **options):
    study = optuna.create_study(sampler=OptunaSampler(sampler, seed=seed), **options)
    study.optimize(objective, n_trials=trials, catch=catch, n_jobs=n_jobs)
    return study


def seen(spy, study):
    """Return the sampler's problem and results once it has been shown every finished trial."""
    study.ask({"probe": optuna.distributions.FloatDistribution(0, 1)})
    return spy.problems[-1], spy.problems[-1].results()


def bowl(trial):
    return (trial.suggest_float("x", -5, 5) - 2) ** 2 + (trial.suggest_float("y", -5, 5) + 1) ** 2


def network(trial):
    loss = trial.suggest_categorical("batch", [64, 16, 32]) / 100
    if trial.suggest_categorical("optimizer", ["sgd", "adam", None]) == "sgd":
        loss += trial.suggest_float("momentum", 0, 1)
        if trial.suggest_categorical("nesterov", [True, False]):
            loss += trial.suggest_float("damping", 0, 1)
    return loss + sum(
        trial.suggest_int(f"units{i}", 8, 512, log=True) for i in range(trial.suggest_int("layers", 1, 3))
    )


CONDITIONS = {
    "momentum": {"optimizer": ["sgd"]},
    "nesterov": {"optimizer": ["sgd"]},
    "damping": {"nesterov": [True]},
    "units1": {"layers": [2, 3]},
    "units2": {"layers": [3]},
}


def test_maximising_mirrors_minimising_and_a_seed_repeats():
    down = run(bowl, 25, pt.samplers.ParetoCMA())
    up = run(lambda trial: -bowl(trial), 25, pt.samplers.ParetoCMA(), direction="maximize")
    assert [trial.params for trial in down.trials] == [trial.params for trial in up.trials]


def test_a_sampler_keeps_its_state_from_trial_to_trial():
    assert run(bowl, 250, pt.samplers.ParetoCMA()).best_value < 1e-4


@pytest.mark.slow
def test_the_default_beats_optunas_with_half_the_trials():
    theirs = [optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)) for seed in range(3)]
    for study in theirs:
        study.optimize(bowl, n_trials=50)
    ours = [run(bowl, 25, seed=seed) for seed in range(3)]
    assert np.median([study.best_value for study in ours]) < np.median([study.best_value for study in theirs])


@pytest.mark.parametrize("values", [["none", "skip", "conv1", "conv3", "pool"], [0, 1, 2, 3, 4]])
def test_on_categories_it_proposes_what_a_native_study_does(values):
    effects = np.random.default_rng(0).random((2, 4, 5))

    def losses(params):
        return effects[:, range(4), [values.index(params[name]) for name in "abcd"]].sum(axis=1).tolist()

    def script(trial):
        return losses({name: trial.suggest_categorical(name, values) for name in "abcd"})

    first, *others = run(script, 25, directions=["minimize"] * 2).trials
    seed = np.random.SeedSequence([0, 1]).generate_state(1).item()  # The adapter's, from its second trial.
    native = pt.Study(dict.fromkeys("abcd", pt.Choice(values)), minimize=["f", "g"], seed=seed)
    native.add_trials([first.params | dict(zip("fg", first.values, strict=True))])
    native.optimize(lambda trial: dict(zip("fg", losses(trial.params), strict=True)), trials=25)
    assert [trial.params for trial in others] == [trial.params for trial in native.trials[1:]]


def test_an_optuna_that_hides_trials_is_an_error(monkeypatch):
    study, original = run(bowl, 4), optuna.Study.get_trials
    monkeypatch.setattr(optuna.Study, "get_trials", lambda self, **options: original(self, **options)[::2])
    with pytest.raises(RuntimeError, match="hides some"):
        bowl(study.ask())


def test_conditions_are_learned_and_the_space_settles():
    spy = Spy()
    study = run(network, 80, spy)
    problem, results = seen(spy, study)
    assert {
        name: setting.when for name, setting in problem.space.settings.items() if setting.when
    } == CONDITIONS
    assert repr(problem.space.settings["batch"]) == "Ordinal(values=[16, 32, 64])"
    cells = problem.cells(results.numbers)
    assert [problem.space.params(cells, row) for row in range(80)] == [
        trial.params for trial in study.trials[:80]
    ]
    assert len(spy.problems) < 15


def test_after_a_change_of_range_the_trials_inside_it_still_count():
    spy = Spy()
    study = run(lambda trial: trial.suggest_float("x", 0, 10), 20, spy)
    study.optimize(lambda trial: trial.suggest_float("x", 5, 20), n_trials=20)
    problem, results = seen(spy, study)
    assert repr(problem.space.settings["x"]) == "Float(low=5.0, high=20.0)"
    assert list(results.losses[:, 0]) == [trial.value for trial in study.trials[:40] if trial.value >= 5]


def test_a_range_that_follows_another_parameter_is_searched_too():
    def objective(trial):
        x = trial.suggest_float("x", 1, 10)
        return (x - 4) ** 2 + (trial.suggest_float("y", 0, x) - 3) ** 2

    study = run(objective, 250, pt.samplers.ParetoCMA())
    assert all(trial.params["y"] <= trial.params["x"] for trial in study.trials)
    assert study.best_value < 1e-4


def test_pruned_and_failed_trials_reach_the_sampler_as_such():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if trial.number == 1:
            raise MemoryError
        for step in range(0 if trial.number == 2 else 3):
            trial.report(x + 3 - step, 10 * step)
        if trial.number in (2, 3):
            raise optuna.TrialPruned
        return math.nan if trial.number == 4 else x

    spy = Spy()
    study = run(objective, 6, spy, catch=MemoryError)
    _, results = seen(spy, study)
    assert list(np.flatnonzero(results.failed)) == [1, 2, 4]
    assert list(np.flatnonzero(results.stopped)) == [3]
    assert (results.steps[3], results.losses[3, 0]) == (3, study.trials[3].params["x"] + 3 - 2)


def test_hyperband_shows_the_sampler_every_bracket():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for step in range(9):
            trial.report(x, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return x

    spy = Spy()
    _, results = seen(
        spy, run(objective, 30, spy, pruner=optuna.pruners.HyperbandPruner(1, 9), study_name="a")
    )
    assert (len(results), len(spy.problems), results.stopped.any()) == (30, 1, True)


@pytest.mark.parametrize("by_function", [pytest.param(False, marks=needs_named_constraints), True])
@pytest.mark.filterwarnings("ignore:`constraints_func`")
def test_constraints_become_limits(by_function):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if not by_function:
            trial.set_constraint("floor", 0.5 - x)
        return x

    spy, function = Spy(), (lambda trial: [0.5 - trial.params["x"]]) if by_function else None
    study = optuna.create_study(sampler=OptunaSampler(spy, seed=0, constraints_func=function))
    study.optimize(objective, n_trials=20)
    _, results = seen(spy, study)
    assert results.violations == pytest.approx(np.maximum(0.5 - results.losses[:, 0], 0))
    assert study.best_value >= 0.5


def test_fixed_and_added_trials_are_learned_as_they_ran():
    spy = Spy()
    study = run(bowl, 2, spy)
    study.enqueue_trial({"x": 1.5})
    study.enqueue_trial({"x": 0.0, "y": 0.0})
    study.optimize(bowl, n_trials=2)
    study.add_trial(
        optuna.create_trial(params={"x": 5, "y": 5}, distributions=study.trials[0].distributions, value=7)
    )
    _, results = seen(spy, study)
    assert results.unit * 10 - 5 == pytest.approx(
        np.array([[t.params["x"], t.params["y"]] for t in study.trials[:5]])
    )


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_a_small_grid_is_covered_without_repeats_and_the_study_goes_on(n_jobs):
    def objective(trial):
        return trial.suggest_int("a", 1, 4) + trial.suggest_int("b", 1, 5)

    study = run(objective, 1, pt.samplers.Random())
    study.optimize(objective, n_trials=19, n_jobs=n_jobs)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 20
    study.optimize(objective, n_trials=3)
    assert len(study.trials) == 23


@pytest.mark.slow
def test_two_processes_with_one_seed_share_a_study(tmp_path):
    spies, options = (
        [Spy(), Spy()],
        {"storage": f"sqlite:///{tmp_path / 'a.db'}", "study_name": "a", "load_if_exists": True},
    )
    studies = [optuna.create_study(sampler=OptunaSampler(spy, seed=0), **options) for spy in spies]
    for _ in range(4):
        trials = [study.ask() for study in studies]
        for study, trial, value in zip(studies, trials, list(map(bowl, trials)), strict=True):
            study.tell(trial, value)
    assert len({trial.value for trial in studies[0].trials}) == 8
    bowl(studies[1].ask())
    problem, results = seen(spies[0], studies[0])
    assert (len(results), len(problem.running())) == (8, 2)


def test_a_pickled_study_goes_on_and_a_sampler_serves_another_study():
    study = pickle.loads(pickle.dumps(run(bowl, 3, study_name="a")))
    study.optimize(bowl, n_trials=2)
    other = optuna.create_study(sampler=study.sampler, study_name="a", directions=["minimize", "maximize"])
    other.optimize(lambda trial: (trial.suggest_int("n", 1, 9),) * 2, n_trials=3)
    assert (len(study.trials), len({trial.params["n"] for trial in other.trials})) == (5, 3)


def test_optunas_own_sampler_is_refused():
    with pytest.raises(TypeError, match="one of paretune's"):
        OptunaSampler(optuna.samplers.TPESampler())


def optuna_study(objective, trials, **options):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0), **options)
    study.optimize(objective, n_trials=trials, catch=MemoryError)
    return study


def test_an_import_has_the_same_trials_conditions_and_best_and_goes_on():
    source = optuna_study(network, 60)
    study = from_optuna(source, sampler=pt.samplers.Random(), seed=0)
    assert [trial.params for trial in study.trials] == [trial.params for trial in source.trials]
    assert {name: setting.when for name, setting in study.space.items() if setting.when} == CONDITIONS
    assert study.best().metrics == {"value": source.best_value}
    study.optimize(lambda trial: -1, trials=61)
    assert study.best().number == 60


@needs_named_constraints
def test_an_import_keeps_directions_constraints_states_and_attributes():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        trial.set_user_attr("path", f"model-{trial.number}")
        if trial.number in (1, 2):
            raise [MemoryError, optuna.TrialPruned][trial.number - 1]
        trial.set_constraint("size", x - 0.8)
        return x, x + y

    source = optuna_study(objective, 30, directions=["maximize", "minimize"])
    source.ask()
    study = from_optuna(source, objectives=["gain", "cost"])
    assert study.objectives == {"cost": "minimize", "gain": "maximize"}
    assert set(study.front.numbers) == {trial.number for trial in source.best_trials}
    assert [trial.state for trial in study.trials[:4]] == ["complete", "failed", "failed", "complete"]
    assert (len(study.trials), study.trials[5].metrics["path"]) == (30, "model-5")


def test_importing_again_adds_only_the_new_trials(tmp_path):
    source = optuna_study(bowl, 3)
    from_optuna(source, storage=tmp_path / "tune.db")
    source.optimize(bowl, n_trials=2)
    assert len(from_optuna(source, storage=tmp_path / "tune.db").trials) == 5


def test_an_import_spans_changed_ranges_and_says_which_trials_lack_a_setting():
    source = optuna_study(lambda trial: trial.suggest_float("x", 0, 1), 5)
    source.optimize(
        lambda trial: trial.suggest_float("x", 0.5, 2) + trial.suggest_float("y", 0, 1), n_trials=4
    )
    with pytest.warns(UserWarning, match="5 complete trials .* 'y'"):
        assert len(from_optuna(source).trials) == 4
    study = from_optuna(source, defaults={"y": 0})
    assert (len(study.trials), repr(study.space["x"])) == (9, "Float(low=0.0, high=2.0)")


def test_an_import_keeps_a_choice_of_none_and_a_pruned_trials_last_value():
    def objective(trial):
        trial.suggest_categorical("kind", [None, "0", 0.5])
        trial.report(trial.number, 0)
        raise optuna.TrialPruned

    source = optuna_study(objective, 12)
    study = from_optuna(source)
    assert [trial.params for trial in study.trials] == [trial.params for trial in source.trials]
    assert (study.trials[4].state, study.trials[4].metrics) == ("stopped", {"value": 4})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_optuna("sqlite:///a.db"), "optuna.load_study"),
        (lambda: from_optuna(optuna.create_study()), "give a space"),
        (lambda: from_optuna(optuna_study(bowl, 1), objectives=["a", "b"]), "the study's 1 values"),
    ],
)
def test_a_bad_import_is_explained(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
