"""Each example's slope along a direction, gᵢ·d, from forward passes with the weights moved a little."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import torch
from torch import Tensor, nn

from paretune.control.features import spread

# The move aims to change the losses by this share of their spread. Less would drown in the rounding
# of bfloat16, and more would bend.
AIM = 0.1
AIM_TOLERANCE = 4.0
MOST_TRIES = 4
# Shares of the weights' length: the first move, and the longest.
FIRST_LENGTH = 1e-3
MOST_LENGTH = 0.05
# Two passes that differ by more than this share of the losses' spread were not on the same batch.
MOST_NOISE = 0.003

RandomState: TypeAlias = tuple[Tensor, dict[torch.device, Tensor]]


class FiniteDifference:
    """Repeats a forward pass under the random state that it had, and leaves no trace of having done so."""

    def __init__(self, forward: Callable[[], Tensor], weights: Sequence[Tensor], guess: float | None) -> None:
        """Make this just before the pass. `guess` is the rate that last moved the losses by their spread."""
        self._forward, self._guess = forward, guess
        self._devices = {tensor.device for tensor in weights if tensor.device.type != "cpu"}
        self._random_state = self._read_random_state()

    def slopes(self, directions: Mapping[Tensor, Tensor], reach: float, check: bool) -> Tensor:
        # The step's own losses would not do: its pass may have changed buffers, as spectral norm does.
        losses = self._repeat()
        scale = spread(losses)
        if check and (
            (again := self._repeat()).shape != losses.shape or _rms(again - losses) > MOST_NOISE * scale
        ):
            raise ValueError(
                "the function given to step returns other losses when it is called again. Draw and augment "
                "the batch outside it; only PyTorch's global random generators, as in dropout, are rewound"
            )
        longest = MOST_LENGTH * reach
        rate = min(AIM * self._guess, longest) if self._guess else FIRST_LENGTH * reach
        for _ in range(MOST_TRIES):
            with _moved(directions, rate):
                changes = losses - self._repeat()
            slopes, share = changes / rate, _rms(changes) / (AIM * scale)
            if share < AIM_TOLERANCE and (share > 1 / AIM_TOLERANCE or rate == longest):
                break
            # The moved losses may be unchanged, or not finite.
            rate = min(rate / (max(share, 1e-3) if share < 1e3 else 1e3), longest)
        return slopes

    def _repeat(self) -> Tensor:
        present = self._read_random_state()
        _write_random_state(self._random_state)
        try:
            with _buffers_kept():
                return self._forward().cpu().double()
        finally:
            _write_random_state(present)

    def _read_random_state(self) -> RandomState:
        states = {device: torch.get_device_module(device).get_rng_state(device) for device in self._devices}
        return torch.get_rng_state(), states


def _write_random_state(state: RandomState) -> None:
    torch.set_rng_state(state[0])
    for device, device_state in state[1].items():
        torch.get_device_module(device).set_rng_state(device_state, device)


def _rms(values: Tensor) -> float:
    return values.square().mean().sqrt().item()


@contextmanager
def _moved(directions: Mapping[Tensor, Tensor], rate: float) -> Iterator[None]:
    """Step the weights, then put back their exact values. Autocast's copies of them go stale both times."""
    originals = {tensor: tensor.detach().clone() for tensor in directions}
    try:
        for tensor, direction in directions.items():
            tensor.detach().sub_(direction * rate)
        torch.clear_autocast_cache()
        yield
    finally:
        for tensor, original in originals.items():
            tensor.detach().copy_(original)
        torch.clear_autocast_cache()


@contextmanager
def _buffers_kept() -> Iterator[None]:
    """Undo what a forward pass does to buffers, so that batch norm counts each batch once."""
    originals: dict[Tensor, Tensor] = {}
    seen: set[nn.Module] = set()
    thread = threading.get_ident()

    def keep(module: nn.Module, _: object) -> None:
        # The hook is global, because the controller is not given the model.
        if not torch.compiler.is_compiling() and threading.get_ident() == thread and module not in seen:
            seen.update(module.modules())
            originals.update(
                {buffer: buffer.clone() for buffer in module.buffers() if buffer not in originals}
            )

    try:
        with nn.modules.module.register_module_forward_pre_hook(keep):
            yield
    finally:
        for buffer, original in originals.items():
            if not torch.equal(buffer, original):
                buffer.detach().copy_(original)
