"""Bringing values to the host: from a device, which makes the host wait, and from other processes."""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

T = TypeVar("T")


def stacked(scalars: Sequence[Tensor]) -> Tensor:
    """Stack scalars, of a model that may lie on several devices, on the first one's."""
    device = scalars[0].device
    return torch.stack([scalar if scalar.device == device else scalar.to(device) for scalar in scalars])


def read(scalars: Sequence[Tensor]) -> list[float]:
    """Return the scalars' values, waiting for the device only once."""
    return stacked(scalars).tolist() if scalars else []


def process_count() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def gathered(value: T) -> list[T]:
    """Return every process's value, in the order of their ranks. All processes must call this together."""
    values: list[Any] = [value] * process_count()
    if len(values) > 1:
        distributed.all_gather_object(values, value)
    return values
