"""What early stopping saves and what it loses, on real learning curves, beside Optuna's pruners.

Each search replays 100 runs of one corpus in a random order, and reports each checkpoint's validation
perplexity. A run's result is the perplexity of its best checkpoint, and only runs that complete count. The
study knows each run's settings, as it would in a real search.
"""

import argparse
import json
import math
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import paretune as pt
from benches.timing import duration, print_table

DATA = Path(__file__).parents[2] / "shared" / "data" / "nmt_learning_curves" / "nmtlc.jsonl"
RUNS = 100
STOPPERS = ("Auto", "Halving", "Hyperband", "Median")
PRUNERS = ("SuccessiveHalvingPruner", "HyperbandPruner", "MedianPruner")
# The reference lies this far beyond the largest model, in the natural log of the parameter count.
SIZE_MARGIN = 0.1


class Run(NamedTuple):
    curve: list[float]
    log_size: float
    settings: dict[str, float]


#: Takes the runs, and returns the steps that were trained and the positions of the runs that completed.
Search = Callable[[list[Run]], tuple[int, list[int]]]


def read_corpora(path: Path, task: str) -> list[list[Run]]:
    """Return the runs of each corpus."""
    corpora = defaultdict(list)
    for record in map(json.loads, path.read_text().splitlines()):
        if record["task"] == task:
            settings = record["hyperparams"]
            run = Run(record["perplexity_curve"], math.log(_parameters(settings, task)), settings)
            corpora[record["dataset_name"]].append(run)
    return list(corpora.values())


def _parameters(settings: dict[str, Any], task: str) -> int:
    """Estimate a Transformer's weights: an encoder and a decoder, two embeddings and the output layer."""
    width, hidden = settings["model_size"], settings["ff_num_hidden"]
    vocabulary = settings["bpe"] * (1000 if task == "scratch" else 1)
    return int(settings["num_layers"] * (12 * width**2 + 4 * width * hidden) + 3 * vocabulary * width)


def with_stopper(name: str, objectives: list[str], runs: list[Run]) -> tuple[int, list[int]]:
    def objective(trial: pt.Trial) -> Any:
        curve, log_size, _ = runs[trial.number]
        # A trial's result is its last row, so a run that keeps its best checkpoint reports the best so far.
        for perplexity in accumulate(curve, min):
            yield {"perplexity": perplexity, "size": log_size}

    values = {setting: sorted({run.settings[setting] for run in runs}) for setting in runs[0].settings}
    space = {setting: pt.Ordinal(own) for setting, own in values.items() if len(own) > 1}
    stopper = getattr(pt.stoppers, name)()
    study = pt.Study(space, minimize=objectives, stopper=stopper, allow_repeats=True, seed=0)
    for run in runs:
        study.enqueue({setting: run.settings[setting] for setting in space})
    study.optimize(objective, trials=len(runs), progress=False)
    complete = [trial.number for trial in study.trials if trial.state == "complete"]
    return sum(len(trial.curve) for trial in study.trials), complete


def with_pruner(name: str, runs: list[Run]) -> tuple[int, list[int]]:
    import optuna

    def objective(trial: optuna.Trial) -> float:
        for step, perplexity in enumerate(runs[trial.number].curve, start=1):
            trial.report(perplexity, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return min(runs[trial.number].curve)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Hyperband derives each trial's bracket from the study's name.
    study = optuna.create_study(
        study_name="curves", sampler=optuna.samplers.RandomSampler(0), pruner=getattr(optuna.pruners, name)()
    )
    study.optimize(objective, n_trials=len(runs))
    complete = [trial.number for trial in study.trials if trial.state.name == "COMPLETE"]
    return sum(len(trial.intermediate_values) for trial in study.trials), complete


def measure(search: Search, corpora: list[list[Run]], seeds: int) -> dict[str, float]:
    """Return means over corpora and seeds."""
    rows = []
    for corpus in corpora:
        for seed in range(seeds):
            runs = [corpus[index] for index in np.random.default_rng(seed).permutation(len(corpus))[:RUNS]]
            start = time.process_time()
            steps, complete = search(runs)
            seconds = time.process_time() - start
            points = np.array([(min(run.curve), run.log_size) for run in runs])
            reference = np.median(points[:, 0]), points[:, 1].max() + SIZE_MARGIN
            gap = points[complete, 0].min() / points[:, 0].min() - 1
            kept = pt.hypervolume(points[complete], reference) / pt.hypervolume(points, reference)
            rows.append(
                (steps / sum(len(run.curve) for run in runs), gap, gap <= 0.01, kept, seconds / steps)
            )
    return dict(zip(("steps", "gap", "close", "kept", "seconds"), np.mean(rows, axis=0), strict=True))


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches stopping", description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the path of nmtlc.jsonl")
    parser.add_argument("--task", choices=["scratch", "finetune"], default="scratch")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args(arguments)
    if not options.data.exists():
        print(f"Skipped: {options.data} is missing; give --data.\n")
        return
    corpora = read_corpora(options.data, options.task)

    searches: dict[str, Search] = {
        f"{name}()": partial(with_stopper, name, ["perplexity"]) for name in STOPPERS
    }
    if not options.no_peers:
        searches |= {f"Optuna {name}()": partial(with_pruner, name) for name in PRUNERS}
    results = ((name, measure(search, corpora, options.seeds)) for name, search in searches.items())
    print_table(
        ["Perplexity", "Steps trained", "Gap to the best run", "Searches within 1%", "Time per step"],
        (
            [
                name,
                f"{row['steps']:.1%}",
                f"{row['gap']:.2%}",
                f"{row['close']:.0%}",
                duration(row["seconds"]),
            ]
            for name, row in results
        ),
    )

    searches = {f"{name}()": partial(with_stopper, name, ["perplexity", "size"]) for name in STOPPERS}
    results = ((name, measure(search, corpora, options.seeds)) for name, search in searches.items())
    print_table(
        ["Perplexity and size", "Steps trained", "Hypervolume kept", "Time per step"],
        (
            [name, f"{row['steps']:.1%}", f"{row['kept']:.1%}", duration(row["seconds"])]
            for name, row in results
        ),
    )
