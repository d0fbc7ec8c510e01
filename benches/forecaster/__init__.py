"""Fit the network that forecasts learning curves, on the development tasks alone, and write its weights."""

import argparse
import json
from itertools import pairwise

import numpy as np

from benches.forecaster.examples import SHARES, examples
from benches.stopping import DATA
from benches.timing import print_table
from benches.training.yahpo import FOLDER
from paretune.surrogates.learning_curves.network import MIN_SPREAD, WEIGHTS

STUDIES = 16_000
WIDTHS = (48, 32)
UPDATES = 6000
BATCH = 512
# Whether a run will win is decided in the lower tail.
LEVELS = np.array([0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])


def _fit(inputs: np.ndarray, targets: np.ndarray) -> tuple[list[np.ndarray], object]:
    """Minimise the quantile loss. Return the layers, and a function that gives quantiles for features."""
    import torch

    torch.manual_seed(0)
    mean, deviation = inputs.mean(axis=0), inputs.std(axis=0)
    linears = [torch.nn.Linear(*shape) for shape in pairwise([inputs.shape[1], *WIDTHS, 3])]
    network = torch.nn.Sequential(*(part for linear in linears for part in (linear, torch.nn.ReLU())))[:-1]
    levels = torch.tensor(LEVELS, dtype=torch.float32)
    logits, weights = torch.logit(levels), (levels * (1 - levels)) ** -0.5

    def quantiles(features: np.ndarray) -> torch.Tensor:
        outputs = network(torch.tensor((features - mean) / deviation, dtype=torch.float32))
        spreads = torch.nn.functional.softplus(outputs[:, 1:]) + MIN_SPREAD
        medians = torch.tensor(features[:, :1], dtype=torch.float32) + outputs[:, :1]
        return medians + logits * torch.where(logits < 0, spreads[:, :1], spreads[:, 1:])

    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=UPDATES)
    for rows in np.random.default_rng(0).integers(len(inputs), size=(UPDATES, BATCH)):
        misses = torch.tensor(targets[rows, None], dtype=torch.float32) - quantiles(inputs[rows])
        optimizer.zero_grad()
        (weights * torch.maximum(levels * misses, (levels - 1) * misses)).mean().backward()
        optimizer.step()
        schedule.step()
    layers = [np.vstack([linear.bias.detach(), linear.weight.detach().T]).astype(float) for linear in linears]
    layers[0][1:] /= deviation[:, None]
    layers[0][0] -= mean @ layers[0][1:]
    return layers, lambda features: quantiles(features).detach().numpy()


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches forecaster", description=__doc__)
    parser.add_argument("--without", nargs="+", choices=SHARES, help="leave families out, and write nothing")
    left_out = parser.parse_args(arguments).without or []
    for path in (DATA, FOLDER):
        if not path.exists():
            parser.error(f"{path} is missing")
    with np.errstate(all="ignore"):
        inputs, targets, families = examples(STUDIES, seed=0)
    is_used = ~np.isin(families, left_out)
    layers, quantiles = _fit(inputs[is_used], targets[is_used])
    if not left_out:
        WEIGHTS.write_text(
            json.dumps([layer.round(4).tolist() for layer in layers], separators=(",", ":")) + "\n"
        )
    misses = targets[:, None] - quantiles(inputs)

    def row(family: str) -> list[str]:
        own = misses[families == family]
        shares = (f"{np.mean(own[:, level] < 0):.1%}" for level in (1, 2, 5))
        return [family + " (left out)" * (family in left_out), f"{np.abs(own[:, 5]).mean():.3f}", *shares]

    print_table(["Curves", "Mean warped error", "Below the 3% quantile", "10%", "50%"], map(row, SHARES))
