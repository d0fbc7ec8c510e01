"""What storage costs beside Rustuna's, and whether a study survives being killed."""

import argparse
import multiprocessing
import os
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np

import paretune as pt
from benches.study import compared, metrics_of, ours_singly, ours_vectorized, rustuna_singly, space_of
from benches.timing import duration, print_table

MILLION = 1_000_000
EPOCHS = 9
EDIT_EVERY = 7
FINAL = ("complete", "stopped", "discarded")


def fresh(folder: Path) -> str:
    return str(folder / f"{uuid.uuid4().hex}.db")


def ours_optimizing(trials: int, storage: str) -> float:
    start = time.perf_counter()
    study = pt.Study(space_of(10), minimize=["a", "b"], sampler=pt.samplers.Random(), storage=storage, seed=0)
    study.optimize(lambda trial: metrics_of(trial.params), trials=trials, progress=False)
    return (time.perf_counter() - start) / trials


def overhead_rows(folder: Path):
    from rustuna.storages import SQLite3Storage

    def theirs():
        return rustuna_singly("RandomSampler", 100, storage=SQLite3Storage(fresh(folder)))

    def asking():
        return ours_singly(pt.samplers.Random(), 300, storage=fresh(folder))

    yield compared("Ask and tell, a commit each", asking, theirs)
    yield compared("`optimize`, grouped commits", lambda: ours_optimizing(50_000, fresh(folder)), theirs)


def million_rows(folder: Path):
    for sampler in (pt.samplers.Random(), pt.samplers.ParetoCMA(population=1000), pt.samplers.Auto()):
        path = fresh(folder)
        per_trial = ours_vectorized(sampler, MILLION, storage=path)
        start = time.perf_counter()
        assert len(pt.Study.load(path).front)
        reopening, size = time.perf_counter() - start, Path(path).stat().st_size
        yield [f"`{sampler!r}`", duration(per_trial), duration(reopening), f"{size / 1e6:.0f} MB"]


def search(storage: str | None, name: str, trials: int, workers: int, calls: Path) -> pt.Study:
    """Run a search that pauses trials, and that discards and annotates some as it goes."""

    def objective(trial):
        with calls.open("a") as log:
            log.write(f"{trial.number}\n")
        metrics = metrics_of(trial.params)
        for epoch in range(trial.start_step + 1, EPOCHS + 1):
            time.sleep(0.02 * bool(storage))
            yield {"a": metrics["a"] + 1 / epoch, "b": metrics["b"], "usd": epoch}

    def edit(study, _=None):
        # Each edit is made once, also if a kill came between the trial and its callback.
        for trial in study.trials[::EDIT_EVERY]:
            if trial.state == "complete" and trial.number % (2 * EDIT_EVERY):
                study.discard(trial)
            elif trial.state == "complete" and "checked" not in trial.metrics:
                study.annotate(trial, {"checked": 1})

    options = {"sampler": pt.samplers.ParetoCMA(), "stopper": pt.stoppers.Halving(), "resumable": True}
    study = pt.Study(
        space_of(10), minimize=["a", "b"], cost="usd", storage=storage, name=name, seed=5, **options
    )
    edit(study)
    study.optimize(objective, trials=trials, workers=workers, callbacks=edit, progress=False)
    return study


def survive(storage: str, workers: int, kills: int, folder: Path) -> list[object]:
    """Kill a search at random moments, check the store after each, and let it finish."""
    name, rng = uuid.uuid4().hex, np.random.default_rng(0)
    calls, total = folder / name, 3 * kills * workers
    calls.touch()
    saved: list[tuple[dict, list, str]] = []
    lost = doubled = 0
    for _ in range(kills):
        before = calls.stat().st_size
        process = multiprocessing.get_context("fork").Process(
            target=search, args=(storage, name, total, workers, calls)
        )
        process.start()
        while calls.stat().st_size == before and process.is_alive():
            time.sleep(0.002)
        time.sleep(rng.uniform(0.03, 0.25))
        assert process.is_alive(), "the search ended before the last kill"
        process.kill()
        process.join()
        # Workers end with their parent, but may be writing their last line.
        time.sleep(0.05)
        called = set(map(int, calls.read_text()[before:].split()))
        doubled += sum(number in called and state in FINAL for number, (*_, state) in enumerate(saved))
        now = [(trial.params, trial.curve, trial.state) for trial in pt.Study.load(storage, name).trials]
        lost += len(saved) - sum(map(is_kept, saved, now))
        saved = now
    table = search(storage, name, total, workers, calls).table()
    finished = f"{np.isin(table['state'], ('complete', 'stopped')).sum():,} of {total:,}"
    is_same = "n/a"
    if workers == 1:
        unbroken = search(None, name, total, 1, Path(os.devnull)).table()
        is_same = (
            "yes" if all(str(table[key].tolist()) == str(unbroken[key].tolist()) for key in table) else "no"
        )
    return ["PostgreSQL" if "://" in storage else "SQLite", workers, kills, lost, doubled, finished, is_same]


def is_kept(before: tuple[dict, list, str], after: tuple[dict, list, str]) -> bool:
    """Tell whether a trial still has its settings, its reports and any result that it had."""
    (params, curve, state), (params_now, curve_now, state_now) = before, after
    keeps_state = state not in FINAL or state_now in (state, "discarded")
    return params == params_now and curve == curve_now[: len(curve)] and keeps_state


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches storage", description=__doc__)
    parser.add_argument("--kills", type=int, help="instead of timing, kill each search this many times")
    parser.add_argument("--postgres", metavar="URL", help="a server on which to kill searches too")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if options.kills:
            stores = filter(None, [fresh(folder), options.postgres])
            rows = (survive(store, workers, options.kills, folder) for store in stores for workers in (1, 4))
            print_table(["Store", "Workers", "Kills", "Lost", "Doubled", "Finished", "As if unbroken"], rows)
            return
        print("Per trial on SQLite, with 10 floats, 2 objectives and random search.\n")
        print_table(["Work", "paretune", "Rustuna", "Ratio"], overhead_rows(folder))
        print("A million vectorised trials on SQLite.\n")
        print_table(["Sampler", "Per trial", "Reopening, with the front", "File"], million_rows(folder))
