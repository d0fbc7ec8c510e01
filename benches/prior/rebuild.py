"""Run the studies that the presets ship: a search on each data set, and then their winners on all of them."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

import paretune as pt
from benches.prior.models import train
from benches.training.task import Params
from paretune.presets.preset import METRICS
from paretune.space import Space
from paretune.space.given import cells_of_params

TRIALS = 28
INITIAL = 8
# A data set's winner is the mean of its best few trials. The winners are merged into so many.
BEST = 3
SHARED = 15
# The networks take too long to train for that step.
BOOSTERS = ("xgboost", "lightgbm", "hist_gradient_boosting")

Row = dict[str, Any]


def searched(preset: pt.presets.Preset, dataset: str, trials: int, seed: int) -> list[Row]:
    """Search from nothing, with a design that is wide enough to show what is bad too."""

    def objective(trial: pt.Trial) -> dict[str, float]:
        return train(preset.model, dataset, trial.params, trial.number, sized=True)

    sampler = pt.samplers.GP(initial=INITIAL)
    study = pt.Study(dict(preset), minimize="loss", baseline=preset.defaults, sampler=sampler, seed=seed)
    study.optimize(objective, trials=trials, progress=False)
    return [trial.params | trial.metrics for trial in study.trials if trial.state == "complete"]


def shared_settings(space: Space, studies: dict[str, list[Row]]) -> list[Params]:
    """Return the middle of the space, and typical winners.

    A search soon stays near its own winner, so it cannot show how the others' would do on its data.
    """
    winners = []
    for rows in studies.values():
        best = sorted(rows, key=lambda row: row["loss"])[:BEST]
        cells = [cells_of_params(space, {name: row[name] for name in space.names}) for row in best]
        winners.append(space.encode(np.concatenate(cells)).mean(axis=0))
    clusters = fcluster(ward(winners), SHARED, "maxclust")
    centres = [np.array(winners)[clusters == cluster].mean(axis=0) for cluster in np.unique(clusters)]
    cells = np.concatenate([space.middle, space.decode(np.array(centres))])
    return [space.params(cells, row) for row in range(len(cells))]


def write(preset: pt.presets.Preset, studies: dict[str, list[Row]], folder: Path) -> None:
    def rounded(value: Any) -> Any:
        return float(f"{value:.4g}") if isinstance(value, float) else value

    columns = [*preset, *METRICS]
    tables = {
        name: [[rounded(row[own]) for own in columns] for row in rows] for name, rows in studies.items()
    }
    text = json.dumps({"columns": columns, "studies": tables}, separators=(",", ":"))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{preset.model}.json").write_text(text)


def add_shared(preset: pt.presets.Preset, studies: dict[str, list[Row]]) -> None:
    shared = shared_settings(Space(preset), studies)
    for dataset, rows in studies.items():
        rows += [params | train(preset.model, dataset, params, TRIALS, sized=True) for params in shared]


def rebuild(model: str, datasets: Sequence[str], trials: int, folder: Path) -> None:
    preset = getattr(pt.presets, model)()
    studies = {dataset: searched(preset, dataset, trials, seed) for seed, dataset in enumerate(datasets)}
    if model in BOOSTERS:
        add_shared(preset, studies)
    write(preset, studies, folder)
    print(f"Rebuilt {model}", file=sys.stderr, flush=True)
