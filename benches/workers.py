"""How busy local workers are kept, and what a trial and a report cost on top, beside joblib and Optuna.

Each figure comes from a fresh interpreter, so that no library finds workers that are already running.
Optuna's own `n_jobs` uses threads; for processes it recommends one `optimize` in each, on a shared journal.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benches.timing import duration, print_table

WORKERS = 4
NAP_SECONDS = 0.05

#: When a trial's objective began and ended.
Span = tuple[float, float]
#: Runs so many trials, each of which naps for so many seconds and then reports so many steps.
Contender = Callable[[int, float, int], list[Span]]


def with_paretune(trials: int, nap: float, reports: int) -> list[Span]:
    import paretune as pt

    def objective(trial: Any) -> dict[str, float]:
        began = time.time()
        time.sleep(nap)
        for _ in range(reports):
            trial.report(0.0)
        return {"loss": trial.params["x"], "began": began, "ended": time.time()}

    stopper = pt.stoppers.Halving() if reports else None
    study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", sampler=pt.samplers.Random(), stopper=stopper)
    study.optimize(objective, trials=trials, workers=WORKERS, progress=False)
    table = study.table()
    return list(zip(table["began"], table["ended"], strict=True))


def with_joblib(trials: int, nap: float, reports: int) -> list[Span]:
    import joblib

    def objective() -> Span:
        began = time.time()
        time.sleep(nap)
        return began, time.time()

    # A tuner cannot batch its trials, since each should be proposed with the latest results in view.
    return joblib.Parallel(WORKERS, batch_size=1)(joblib.delayed(objective)() for _ in range(trials))


def with_optuna(trials: int, nap: float, reports: int) -> list[Span]:
    import joblib
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    def work(path: str) -> list[Span]:
        spans = []

        def objective(trial: optuna.Trial) -> float:
            x, began = trial.suggest_float("x", 0, 1), time.time()
            time.sleep(nap)
            for step in range(1, reports + 1):
                trial.report(0.0, step)
                trial.should_prune()
            spans.append((began, time.time()))
            return x

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(
            study_name="workers",
            storage=JournalStorage(JournalFileBackend(path)),
            sampler=optuna.samplers.RandomSampler(),
            pruner=optuna.pruners.SuccessiveHalvingPruner(),
            load_if_exists=True,
        )
        study.optimize(objective, n_trials=trials // WORKERS)
        return spans

    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "journal.log"))
        parts = joblib.Parallel(WORKERS)(joblib.delayed(work)(path) for _ in range(WORKERS))
    return [span for part in parts for span in part]


CONTENDERS: dict[str, Contender] = {"paretune": with_paretune, "joblib": with_joblib, "optuna": with_optuna}


def measure(name: str, trials: int, nap: float = 0.0, reports: int = 0) -> dict[str, float]:
    """Return the seconds of the whole call, from the first trial to the last, and in the trials."""
    command = [sys.executable, "-m", "benches", "workers", "--one", json.dumps([name, trials, nap, reports])]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def _measure_here(name: str, trials: int, nap: float, reports: int) -> dict[str, float]:
    __import__(name)
    start = time.time()
    began, ended = zip(*CONTENDERS[name](trials, nap, reports), strict=True)
    return {"call": time.time() - start, "running": max(ended) - min(began), "busy": sum(ended) - sum(began)}


def _row(name: str, trials: int) -> list[str]:
    naps = measure(name, trials, NAP_SECONDS)
    busy = naps["busy"] / WORKERS
    quick = 400 if name == "optuna" else 8000
    per_trial = duration(measure(name, quick)["running"] / quick)
    per_report = "-" if name == "joblib" else duration(measure(name, 8, 0, quick // 8)["running"] / quick)
    overheads = [duration(naps["call"] - naps["running"]), per_trial, per_report]
    return [name, f"{busy / naps['call']:.1%}", f"{busy / naps['running']:.1%}", *overheads]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches workers", description=__doc__)
    parser.add_argument("--trials", type=int, default=400, help="how many trials of 50 ms")
    parser.add_argument("--only", nargs="+", choices=list(CONTENDERS), default=list(CONTENDERS))
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if options.one:
        print(json.dumps(_measure_here(*json.loads(options.one))))
        return
    print(f"{WORKERS} worker processes, {options.trials} trials that sleep {duration(NAP_SECONDS)}.\n")
    print_table(
        ["", "Busy, whole call", "Busy, once started", "Start and end", "An empty trial", "A judged report"],
        (_row(name, options.trials) for name in options.only),
    )
