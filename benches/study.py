"""What a study itself costs per trial, beside Rustuna, the fastest peer."""

import argparse
import multiprocessing
import resource
import time

import numpy as np

import paretune as pt
from benches.timing import duration, print_table

ROUNDS = 3
EPOCHS = 50


def space_of(width: int) -> dict[str, pt.Float]:
    return {f"x{index}": pt.Float(0, 1) for index in range(width)}


def metrics_of(params):
    """Two conflicting objectives that cost next to nothing, for floats and for columns alike."""
    return {"a": params["x0"] + params["x2"], "b": 1 - params["x0"] + params["x1"]}


def ours_singly(sampler, trials: int, **options) -> float:
    start = time.perf_counter()
    study = pt.Study(space_of(10), minimize=["a", "b"], sampler=sampler, seed=0, **options)
    for _ in range(trials):
        trial = study.ask()
        study.tell(trial, metrics_of(trial.params))
    assert len(study.front)
    return (time.perf_counter() - start) / trials


def ours_vectorized(sampler, trials: int, **options) -> float:
    start = time.perf_counter()
    study = pt.Study(space_of(10), minimize=["a", "b"], sampler=sampler, seed=0, **options)
    study.optimize(lambda batch: metrics_of(batch.params), trials=trials, vectorized=True, progress=False)
    assert len(study.front)
    return (time.perf_counter() - start) / trials


def rustuna_singly(sampler_name: str, trials: int, **options) -> float:
    """Rustuna's front is left out of its time, in its favour."""
    import rustuna

    start = time.perf_counter()
    sampler = getattr(rustuna.samplers, sampler_name)(seed=0)
    study = rustuna.create_study(directions=["minimize", "minimize"], sampler=sampler, **options)
    names = list(space_of(10))
    for _ in range(trials):
        trial = study.ask()
        metrics = metrics_of({name: trial.suggest_float(name, 0, 1) for name in names})
        study.tell(trial.number, [metrics["a"], metrics["b"]])
    return (time.perf_counter() - start) / trials


def compared(work: str, ours, theirs) -> list[str]:
    our_time, their_time = np.min([(ours(), theirs()) for _ in range(ROUNDS)], axis=0)
    return [work, duration(our_time), duration(their_time), f"{their_time / our_time:.1f}x"]


def overhead_rows():
    def nsga2():
        return rustuna_singly("NSGAIISampler", 10_000)

    yield compared(
        "Ask and tell, `Random`",
        lambda: ours_singly(pt.samplers.Random(), 10_000),
        lambda: rustuna_singly("RandomSampler", 10_000),
    )
    for kind in (pt.samplers.ParetoCMA, pt.samplers.NSGA2):
        name = kind.__name__
        yield compared(f"Ask and tell, `{name}`", lambda kind=kind: ours_singly(kind(), 10_000), nsga2)
        yield compared(
            f"Vectorised, `{name}(population=1000)`",
            lambda kind=kind: ours_vectorized(kind(population=1000), 200_000),
            nsga2,
        )


def per_report(stopper) -> float:
    """Return the whole time of a search whose trials do nothing but report, over its reports."""

    def objective(trial):
        final = trial.params["x0"]
        for epoch in range(1, EPOCHS + 1):
            if not trial.report({"loss": final + 1 / epoch}):
                return

    study = pt.Study(space_of(10), minimize="loss", sampler=pt.samplers.Random(), stopper=stopper, seed=0)
    start = time.perf_counter()
    study.optimize(objective, trials=1000, progress=False)
    return (time.perf_counter() - start) / study.table()["steps"].sum()


def report_rows():
    for name, stopper in (("None", None), ("`Halving`", pt.stoppers.Halving())):
        yield [name, duration(min(per_report(stopper) for _ in range(ROUNDS)))]


def million_trials() -> list[str]:
    stamps = [(0, time.perf_counter())]
    study = pt.Study(
        space_of(37), minimize=["a", "b"], sampler=pt.samplers.ParetoCMA(population=1000), seed=0
    )
    study.optimize(
        lambda batch: metrics_of(batch.params),
        trials=1_000_000,
        vectorized=True,
        progress=False,
        callbacks=lambda _, batch: stamps.append((batch.numbers[-1] + 1, time.perf_counter())),
    )
    assert len(study.front)
    at = np.interp([0, 100_000, 900_000, 1_000_000], *zip(*stamps, strict=True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return [
        duration(at[3] - at[0]),
        duration((at[1] - at[0]) / 1e5),
        duration((at[3] - at[2]) / 1e5),
        f"{peak:.2f} GB",
    ]


def main(arguments: list[str]) -> None:
    argparse.ArgumentParser(prog="python -m benches study", description=__doc__).parse_args(arguments)
    print("Per trial, with 10 floats and 2 objectives; `Random` against Rustuna's, others against NSGA-II.\n")
    print_table(["Work", "paretune", "Rustuna", "Ratio"], overhead_rows())
    print(f"Per report, in 1,000 trials of up to {EPOCHS} steps.\n")
    print_table(["Stopper", "Time"], report_rows())
    print("A million vectorised `ParetoCMA` trials of 37 floats, in a process of their own.\n")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        header = ["Time", "Per trial, first tenth", "Per trial, last tenth", "Peak memory"]
        print_table(header, [pool.apply(million_trials)])
