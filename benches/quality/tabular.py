"""Tables of trained neural networks, each with one objective and with two.

NMT is Zhang and Duh's (2020), HPOLib is Klein and Hutter's (2019), and NAS-Bench-201 is Dong and
Yang's (2020). The last two come from the `simple-hpo-bench` package, as means over training seeds.
"""

import itertools
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benches.quality.cache import cached_array
from benches.quality.task import Problem, Task
from paretune import Choice, Ordinal

NMT_FOLDER = Path(__file__).parents[3] / "shared" / "data" / "hpo_nmt"
NMT_CORPORA = ("zh-en", "ru-en", "ja-en", "en-ja", "sw-en", "so-en")
NMT_SETTINGS = (
    "bpe_symbols",
    "num_layers",
    "num_embed",
    "ff_num_hidden",
    "attention_heads",
    "initial_learning_rate",
)
# family: class in the package, data sets, and the sign that turns each metric into a loss
GRIDS = {
    "hpolib": (
        "HPOLib",
        ("naval_propulsion", "parkinsons_telemonitoring", "protein_structure", "slice_localization"),
        {"val_loss": 1, "train_time": 1},
    ),
    "nas201": ("NASBench201", ("cifar10", "cifar100", "imagenet"), {"val_acc": -1, "model_size": 1}),
}


def _nmt(corpus: str, objectives: int) -> Problem:
    table = np.genfromtxt(NMT_FOLDER / f"{corpus}.csv", delimiter=",", names=True)
    rows = {name: table[name] for name in NMT_SETTINGS}
    values = np.column_stack([-table["dev_bleu"], table["dev_gpu_time"]])[:, :objectives]
    results = dict(zip(zip(*rows.values(), strict=True), values.tolist(), strict=True))

    def look_up(params: dict[str, Any]) -> list[float]:
        return results[tuple(params[name] for name in rows)]

    space = {name: Ordinal(np.unique(column).tolist()) for name, column in rows.items()}
    return Problem(space, lambda seed: look_up, values, np.median(values, axis=0), rows)


def _grid(family: str, dataset: str, objectives: int) -> Problem:
    import hpo_benchmarks

    class_name, _, signs = GRIDS[family]
    benchmark = getattr(hpo_benchmarks, class_name)
    levels: dict[str, list[Any]] = benchmark.search_space
    shape = [len(values) for values in levels.values()]

    def means() -> np.ndarray:
        # The package's public call returns one training seed at random.
        results = benchmark(dataset)._dataset
        cells = [results["".join(map(str, cell))] for cell in itertools.product(*map(range, shape))]
        return np.array([[sign * sum(cell[m]) / len(cell[m]) for m, sign in signs.items()] for cell in cells])

    values = cached_array(f"{family}-{dataset}", means)[:, :objectives]
    grid = values.reshape(*shape, objectives)

    def look_up(params: dict[str, Any]) -> list[float]:
        return grid[tuple(levels[name].index(params[name]) for name in levels)].tolist()

    space = {name: (Choice if isinstance(v[0], str) else Ordinal)(v) for name, v in levels.items()}
    return Problem(space, lambda seed: look_up, values, np.median(values, axis=0))


TASKS = [
    *(Task(f"{corpus}-{m}", "nmt", m, partial(_nmt, corpus, m)) for m in (1, 2) for corpus in NMT_CORPORA),
    *(
        Task(f"{dataset.split('_')[0]}-{m}", family, m, partial(_grid, family, dataset, m))
        for family, (_, datasets, _) in GRIDS.items()
        for m in (1, 2)
        for dataset in datasets
    ),
]
