"""Log-linear policies, and the files that hold them."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path

from paretune.arguments import real_number, suggestion
from paretune.control.features import FEATURES

OPTIMIZERS = ("sgd", "momentum", "rmsprop", "adam")
KINDS = ("open", "timed", "paper")
SHIPPED = Path(__file__).with_name("policies")
PAPER_RATES = (1e-8, 10.0)
# A policy built on `even_rate` follows the scale of the loss, so only float32 bounds its rates.
SCALE_FREE_RATES = (1e-30, 1e30)


@dataclass(frozen=True)
class Policy:
    """Sets the rate to exp(Σ weight · feature), for one family of optimisers."""

    optimizer: str
    weights: Mapping[str, float]

    def __post_init__(self) -> None:
        _require_among(self.optimizer, OPTIMIZERS, "family of optimisers")
        if not isinstance(self.weights, Mapping):
            raise TypeError(f"weights must map features' names to numbers, not be {self.weights!r}")
        for name in self.weights:
            _require_among(name, FEATURES, "feature")
        weights = {name: real_number(value, f"the weight of {name}") for name, value in self.weights.items()}
        object.__setattr__(self, "weights", weights)

    @property
    def needs_total_steps(self) -> bool:
        return "remaining" in self.weights or "horizon" in self.weights

    def rate(self, features: Mapping[str, float]) -> float:
        least, most = SCALE_FREE_RATES if "even_rate" in self.weights else PAPER_RATES
        log_rate = sum(weight * features[name] for name, weight in self.weights.items())
        return min(max(math.exp(min(log_rate, math.log(2 * most))), least), most)

    @classmethod
    def shipped(cls, optimizer: str, kind: str = "open") -> "Policy":
        """Return a trained policy: "timed" needs `total_steps`, "open" does not, "paper" is the paper's."""
        _require_among(optimizer, OPTIMIZERS, "family of optimisers")
        _require_among(kind, KINDS, "kind of policy")
        return cls.load(SHIPPED / f"{optimizer}_{kind}.json")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Policy":
        try:
            return cls(**json.loads(Path(path).read_bytes()))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path} does not hold a policy: {error}") from error

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")


def _require_among(name: object, known: tuple[str, ...], what: str) -> None:
    if name not in known:
        raise ValueError(f"{name!r} is not a {what}; {suggestion(name, known)}")
