"""Repeating a forward pass under the random state that it had, and leaving no trace of having done so."""

import random
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks

from paretune.control.losses import Closure, flattened

Context: TypeAlias = Callable[[], AbstractContextManager[object]]


class RandomState:
    """The state of the global generators of Python, NumPy and PyTorch."""

    def __init__(self, devices: set[torch.device]) -> None:
        self._python = random.getstate()
        self._numpy = np.random.get_state()  # noqa: NPY002
        self._torch = torch.get_rng_state()
        self._devices = {device: torch.get_device_module(device).get_rng_state(device) for device in devices}

    def restore(self) -> None:
        random.setstate(self._python)
        np.random.set_state(self._numpy)  # noqa: NPY002
        torch.set_rng_state(self._torch)
        for device, state in self._devices.items():
            torch.get_device_module(device).set_rng_state(state, device)


class Replay:
    """Gives a step's losses again, at the weights of the moment. Make it just before the step's own pass."""

    def __init__(
        self, closures: Sequence[Closure], weights: Sequence[Tensor], context: Context = nullcontext
    ) -> None:
        self._closures = closures
        self._context = context
        self._devices = {tensor.device for tensor in weights if not tensor.is_cpu}
        self._random_state = RandomState(self._devices)
        self._keeps_activations = False

    def __call__(self) -> Tensor:
        """Return the losses. The first part has its graph, to be looked at but not differentiated."""
        if not self._keeps_activations:
            try:
                return self._run()
            except RuntimeError:
                # The losses may take gradients themselves, as a penalty does. Any other error comes again.
                self._keeps_activations = True
        return self._run()

    def _run(self) -> Tensor:
        present = RandomState(self._devices)
        self._random_state.restore()
        # Gradients stay on, since code and kernels may differ without them, but nothing is saved for them.
        memory = nullcontext() if self._keeps_activations else saved_tensors_hooks(_discard, _refuse)
        try:
            # Compiled code would be compiled again, or would wait in a CUDA graph for a backward pass.
            with (
                torch.compiler.set_stance("force_eager"),
                torch.enable_grad(),
                memory,
                self._context(),
                _scratch_buffers(),
            ):
                first, *others = self._closures
                # Each part is copied at once, because a CUDA graph writes the next to the same memory.
                parts = [flattened(first()).clone()]
                parts += [flattened(closure()).detach().clone() for closure in others]
                return torch.cat(parts)
        finally:
            present.restore()


def _discard(_: Tensor) -> None:
    return None


def _refuse(_: None) -> Tensor:
    raise RuntimeError("the activations of this pass were not kept")


@contextmanager
def _scratch_buffers() -> Iterator[None]:
    """Give each module that runs copies of its buffers, so that batch norm counts each batch once."""
    originals: list[tuple[nn.Module, str, Tensor]] = []
    copies: dict[Tensor, Tensor] = {}
    seen: set[nn.Module] = set()
    thread = threading.get_ident()

    def swap(called: nn.Module, _: object) -> None:
        if called in seen or threading.get_ident() != thread:
            return
        for _, module in called.named_modules(seen):
            for name, buffer in list(module.named_buffers(recurse=False)):
                originals.append((module, name, buffer))
                setattr(module, name, copies.setdefault(buffer, buffer.clone()))

    try:
        # The hook is global, because the controller is not given the model.
        with warnings.catch_warnings(), nn.modules.module.register_module_forward_pre_hook(swap):
            warnings.filterwarnings("ignore", "Using `torch.compile.module.` when there are global hooks")
            yield
    finally:
        for module, name, buffer in originals:
            setattr(module, name, buffer)
