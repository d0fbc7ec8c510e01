"""What the population samplers do beyond the contract."""

import tracemalloc

import numpy as np
import pytest

import paretune as pt
from paretune.errors import TooLargeError
from paretune.evolution import Variables
from paretune.evolution.genome import Genome
from paretune.samplers import NSGA2, ParetoCMA, ParetoDE
from paretune.space import Space

every = pytest.mark.parametrize("kind", [ParetoCMA, NSGA2, ParetoDE])


def cube(width):
    return {f"x{index}": pt.Float(0, 1) for index in range(width)}


def matrix(columns, width):
    return np.column_stack([columns[f"x{index}"] for index in range(width)])


def run_batches(sampler, width, function, trials, objectives=1, seed=0, earlier=None):
    """Search the unit cube, and return every point and its losses."""
    names = [f"f{index}" for index in range(objectives)]

    def metrics(columns):
        x = matrix(columns, width)
        return dict(zip(names, np.reshape(function(x), (len(x), -1)).T, strict=True))

    study = pt.Study(cube(width), minimize=names, sampler=sampler, seed=seed)
    if earlier is not None:
        columns = dict(zip(cube(width), earlier.T, strict=True))
        study.add_trials(columns | metrics(columns))
    study.optimize(lambda batch: metrics(batch.params), trials=trials, vectorized=True)
    x = matrix(study.table(), width)
    return x, function(x)


def bowl(x):
    return ((x - 0.8) ** 2).sum(axis=1)


def wide_front(x):
    """ZDT1 with its optimum away from the bounds."""
    g = 1 + 9 * np.abs(x[:, 1:] - 0.3).mean(axis=1)
    return np.column_stack([x[:, 0], g - np.sqrt(g * x[:, 0])])


def test_discrete_settings_never_freeze():
    space = {"k": pt.Int(0, 1), "n": pt.Int(1, 9), "x": pt.Float(0, 1)}

    def loss(params):
        return (1 - params["k"]) + (params["n"] - 7) ** 2 + (params["x"] - 0.3) ** 2

    def best_params(seed):
        study = pt.Study(space, minimize="loss", sampler=ParetoCMA(), seed=seed)
        # Results this close together make the first Gaussian tiny.
        close = {"k": np.zeros(8, int), "n": np.full(8, 2), "x": 0.9 + np.arange(8) * 1e-9}
        study.add_trials(close | {"loss": loss(close)})
        study.optimize(lambda trial: loss(trial.params), trials=500)
        return study.best().params

    best = sorted(map(best_params, range(9)), key=loss)[4]
    assert best == {"k": 1, "n": 7, "x": pytest.approx(0.3, abs=1e-3)}
    assert type(best["k"]) is type(best["n"]) is int


@pytest.mark.parametrize("seed", range(5))
def test_a_plateau_is_left(seed):
    study = pt.Study(cube(1), minimize="loss", sampler=ParetoCMA(), seed=seed)
    study.enqueue({"x0": 0.1})
    study.optimize(lambda trial: float(trial.params["x0"] <= 0.9), trials=300)
    assert study.best().metrics["loss"] == 0


@pytest.mark.parametrize("is_running", [False, True])
def test_the_search_starts_around_a_baseline(is_running):
    space = {"x": pt.Float(0, 1), "k": pt.Choice(["a", "b", "c", "d"])}
    study = pt.Study(space, minimize="loss", sampler=ParetoCMA(population=400), seed=0)
    study.enqueue({"x": 0.7, "k": "c"})
    baseline = study.ask()
    if not is_running:
        study.tell(baseline, 1.0)
    params = study.ask_batch(400).params
    assert (params["x"].mean(), params["x"].std()) == pytest.approx((0.7, 0.1), abs=0.02)
    assert 0.6 < (params["k"] == "c").mean() < 0.95


@every
def test_every_result_of_many_asks_is_used(kind):
    def next_point(changed):
        study = pt.Study(cube(2), minimize="loss", sampler=kind(population=6), seed=0)
        trials = [study.ask() for _ in range(16)]
        assert len({trial.params["x0"] for trial in trials}) == 16
        for trial in reversed(trials):
            study.tell(trial, 0 if trial.number == changed else 1 + (trial.number + 1) % 17)
        return tuple(study.ask_batch(30).params["x0"])

    assert len({next_point(changed) for changed in range(16)}) == 16


@pytest.mark.slow
def test_restarts_find_the_better_basin():
    def two_basins(x):
        return np.minimum(((x - 0.4) ** 2).sum(axis=1) + 0.01, 3 * ((x - 0.9) ** 2).sum(axis=1))

    earlier = np.full((4, 3), 0.4) + np.eye(4, 3) / 99
    runs = [
        run_batches(ParetoCMA(), 3, two_basins, 12_000, seed=seed, earlier=earlier)[1] for seed in range(5)
    ]
    # Most restarts fall back into the wide basin, but without them no run would leave it.
    assert any(losses[:300].min() == pytest.approx(0.01) and losses.min() < 1e-12 for losses in runs)


@every
def test_earlier_results_give_a_head_start(kind):
    random = np.random.default_rng(0)
    earlier = np.vstack([random.random((60, 8)), 0.8 + 0.03 * random.standard_normal((40, 8))])
    _, losses = run_batches(kind(), 8, bowl, 500, earlier=earlier)
    assert np.median(losses[100:130]) < 0.05
    assert losses.min() < 0.5 * losses[:100].min()


@every
def test_mixed_conditional_spaces_are_solved(kind):
    space = {
        "optimizer": pt.Choice(["adam", "sgd", "lion", "muon"]),
        "momentum": pt.Float(0, 1, when={"optimizer": "sgd"}),
        "width": pt.Int(1, 1000, log=True),
        "depth": pt.Ordinal([2, 4, 8, 16]),
    }

    def loss(trial):
        params = trial.params
        return (
            abs(params.get("momentum", 0.1) - 0.9) + abs(np.log(params["width"] / 3)) + (params["depth"] != 8)
        )

    study = pt.Study(space, minimize="loss", sampler=kind(), seed=0)
    study.optimize(loss, trials=600)
    expected = {"optimizer": "sgd", "momentum": pytest.approx(0.9, abs=0.02), "width": 3, "depth": 8}
    assert study.best().params == expected


@pytest.mark.parametrize(("kind", "gap"), [(NSGA2, 0.015), (ParetoDE, 0.004)])
def test_a_wide_front_is_covered(kind, gap):
    _, losses = run_batches(kind(), 10, wide_front, 10_000, objectives=2)
    assert pt.hypervolume(losses, [1, 1]) > 2 / 3 - gap


def test_many_objectives_converge_where_crowding_does_not():
    def shell(x):
        direction = x[:, :10] + 1e-9
        return direction / np.linalg.norm(direction, axis=1)[:, None] * (1 + bowl(x[:, 10:]))[:, None]

    ours, crowded = (
        bowl(run_batches(kind(), 16, shell, 8000, 10)[0][-500:, 10:]) for kind in (ParetoDE, NSGA2)
    )
    assert np.median(ours) < min(0.02, np.median(crowded) / 3)


@pytest.mark.slow
@every
def test_large_populations_improve_alike_on_any_number_of_threads(kind):
    before, runs = pt.get_num_threads(), []
    try:
        for threads in (1, 3):
            pt.set_num_threads(threads)
            runs.append(
                run_batches(
                    kind(population=20_000), 6, lambda x: x[:, :3] + bowl(x[:, 3:])[:, None], 60_000, 3
                )
            )
    finally:
        pt.set_num_threads(before)
    (x, losses), (again, _) = runs
    assert (x == again).all()
    assert losses[40_000:].mean() < 0.8 * losses[:20_000].mean()


@every
def test_a_vectorised_objective_gets_whole_generations(kind):
    sizes = []
    study = pt.Study(cube(3), minimize="loss", sampler=kind(population=50), seed=0)
    study.optimize(lambda batch: sizes.append(len(batch)) or batch.params["x0"], trials=170, vectorized=True)
    assert sizes == [50, 50, 50, 20]


@pytest.mark.slow
@every
def test_asynchronous_workers_lose_little(kind):
    def best(workers):
        study = pt.Study(cube(5), minimize="loss", sampler=kind(), seed=0)
        running, random = [], np.random.default_rng(0)
        for _ in range(1000):
            running.append(study.ask())
            if len(running) >= workers:
                trial = running.pop(random.integers(workers))
                study.tell(trial, bowl(np.array([list(trial.params.values())]))[0])
        return np.log(study.best().metrics["loss"])

    assert best(4) < 0.6 * best(1) < 0


@every
@pytest.mark.parametrize("population", [1, 2.5, "9", 10**9])
def test_a_bad_population_is_refused_by_name(kind, population):
    with pytest.raises((TypeError, ValueError), match="population"):
        kind(population=population)


def test_too_many_genes_name_the_alternative():
    study = pt.Study({"k": pt.Choice(range(5000))}, minimize="loss", sampler=ParetoCMA())
    with pytest.raises(TooLargeError, match="ParetoDE"):
        study.ask()


def test_genes_for_foreign_settings_stand_for_them():
    space = Space(
        {"k": pt.Choice(["a", "b", "c"]), "j": pt.Choice([1, 2], when={"k": "a"}), "n": pt.Int(1, 9)}
    )
    genome, random = Genome(Variables(space.levels, space.is_choice)), np.random.default_rng(0)
    cells = space.decode(random.random((100, 3)))
    for near in (*random.random((20, 6)), np.zeros(6), np.ones(6)):
        genes = genome.encode(space.encode(cells), near)
        assert (space.decode(genome.decode(genes)) == cells).all()
        assert ((genes >= 0) & (genes <= 1)).all()


def tilted_valley(x):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
    return np.sqrt(((x - 0.6) @ rotation) ** 2 @ np.logspace(0, 4, 6)) ** 1.8


@pytest.mark.slow
def test_the_surrogate_saves_trials_on_a_smooth_loss():
    def typical_best(sampler):
        return np.median(
            [run_batches(sampler, 6, tilted_valley, 700, seed=seed)[1].min() for seed in range(5)]
        )

    assert typical_best(ParetoCMA(surrogate=True)) < typical_best(ParetoCMA()) / 1000


def test_the_surrogate_rests_where_it_cannot_rank():
    def noise(x):
        return np.sin(1e6 * x.sum(axis=1))

    plain, modelled = (run_batches(ParetoCMA(surrogate=on), 6, noise, 300)[0] for on in (False, True))
    assert (plain == modelled).all()


@pytest.mark.parametrize("odd", [1e308, np.inf, np.nan])
def test_the_surrogate_survives_extreme_losses(odd):
    def spoiled(x):
        return np.where(np.sin(1e6 * x[:, 0]) > 0.95, odd, bowl(x))

    assert np.nanmin(run_batches(ParetoCMA(surrogate=True), 3, spoiled, 500)[1]) < 1e-6


def test_a_checkpoint_keeps_the_surrogate():
    def run(is_broken):
        study = pt.Study(cube(6), minimize="loss", sampler=ParetoCMA(surrogate=True), seed=0)
        proposer = study._scheduler.proposals

        def restart(_, trial):
            if is_broken and trial.number % 31 == 0:
                saved = {name: np.array(array) for name, array in proposer.checkpoint().items()}
                proposer.reset()
                proposer.saved = saved

        study.optimize(
            lambda trial: tilted_valley(np.array([list(trial.params.values())]))[0],
            trials=300,
            callbacks=restart,
        )
        return study.table()["x0"].tolist()

    assert run(True) == run(False)


@pytest.mark.slow
def test_a_flood_of_results_over_a_wide_choice_starts_cma_at_the_best_in_bounded_memory():
    rng, space = np.random.default_rng(0), {"x": pt.Float(0, 1), "word": pt.Choice(range(500))}
    x, words = rng.random(200_000), rng.integers(500, size=200_000)
    study = pt.Study(space, minimize="loss", sampler=pt.samplers.ParetoCMA(), seed=0)
    study.add_trials({"x": x, "word": words, "loss": abs(x - 0.9)})
    tracemalloc.start()
    batch = study.ask_batch(20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert abs(np.median(batch.params["x"]) - 0.9) < 0.1
    assert peak < 200_000 * 501 * 8
