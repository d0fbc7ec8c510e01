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
    """Sets the rate to exp(Σ weight · feature), for one family of optimisers.

    Args:
        optimizer: The family: "sgd", "momentum", "rmsprop" or "adam".
        weights: Each feature's weight, by its name.
    """

    optimizer: str
    weights: Mapping[str, float]

    def __post_init__(self) -> None:
        _require_among(self.optimizer, OPTIMIZERS, "family of optimisers")
        if not isinstance(self.weights, Mapping):
            raise TypeError(f"weights must map features' names to numbers, not be {self.weights!r}")
        # Policies saved by 0.2 weigh surges, which are now clipped, and a `slack` that had another meaning.
        retired = ("surge", "slack") if "surge" in self.weights else ()
        given = {name: value for name, value in self.weights.items() if name not in retired}
        for name in given:
            _require_among(name, FEATURES, "feature")
        weights = {name: real_number(value, f"the weight of {name}") for name, value in given.items()}
        object.__setattr__(self, "weights", weights)

    @property
    def needs_total_steps(self) -> bool:
        """Whether the rates depend on the run's length."""
        return "remaining" in self.weights or "horizon" in self.weights

    @property
    def is_scale_free(self) -> bool:
        """Whether the rates follow the unit of the loss, as ours do and the paper's do not."""
        return "even_rate" in self.weights

    def rate(self, features: Mapping[str, float]) -> float:
        """Return the rate for the features' values."""
        least, most = SCALE_FREE_RATES if self.is_scale_free else PAPER_RATES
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
        """Read a policy from a JSON file that `save` wrote."""
        try:
            return cls(**json.loads(Path(path).read_bytes()))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path} does not hold a policy: {error}") from error

    def save(self, path: str | PathLike[str]) -> None:
        """Write the policy to a JSON file."""
        Path(path).write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")


def _require_among(name: object, known: tuple[str, ...], what: str) -> None:
    if name not in known:
        raise ValueError(f"{name!r} is not a {what}; {suggestion(name, known)}")
