"""What a GPU would do to the controller, imitated on a CPU."""

import copy
import math
import random
from functools import partial

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch import nn, optim  # noqa: E402
from torch.overrides import TorchFunctionMode  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

from paretune.control import StepSizeController  # noqa: E402
from paretune.control.gradients import GradientGuard  # noqa: E402
from tests.control.small_runs import batch, both_ways, error_of, flat, losses_of, network, train  # noqa: E402


class Reads:
    """Counts the reads of tensors' values, each of which would wait for a GPU."""

    def __enter__(self):
        self.count = 0
        outer = self

        class Scalars(TorchDispatchMode):
            def __torch_dispatch__(self, func, types, args=(), kwargs=None):
                outer.count += func.name().split("::")[1] in ("_local_scalar_dense", "equal", "nonzero")
                return func(*args, **kwargs or {})

        class Arrays(TorchFunctionMode):
            def __torch_function__(self, func, types, args=(), kwargs=None):
                outer.count += func in (torch.Tensor.tolist, torch.Tensor.numpy, torch.Tensor.__array__)
                return func(*args, **kwargs or {})

        self.modes = Scalars().__enter__(), Arrays().__enter__()
        return self

    def __exit__(self, *error):
        for mode in reversed(self.modes):
            mode.__exit__(*error)


def deep_network():
    blocks = [layer for _ in range(8) for layer in (nn.BatchNorm1d(24), nn.Tanh(), nn.Linear(24, 24))]
    return network(*blocks)


@pytest.mark.parametrize("form", ["tensor", "function", "list"])
@pytest.mark.parametrize("scaled", [False, True])
def test_an_ordinary_step_never_waits_and_a_measuring_one_a_few_times(form, scaled):
    model = deep_network()
    scaler = torch.amp.GradScaler("cpu", enabled=scaled)
    controller = StepSizeController(
        optim.AdamW(model.parameters(), fused=True), 50, clip_norm=1, scaler=scaler
    )
    train(controller, model, 5, closure=True)
    counts = {}
    for step in range(5, 13):
        losses = partial(losses_of, model, *batch())
        given = {"tensor": losses(), "function": losses, "list": [losses, losses]}[form]
        with Reads() as reads:
            controller.step(given)
        counts[step] = reads.count
    waits = {step: count for step, count in counts.items() if count}
    assert list(waits) == [7, 11]
    assert max(waits.values()) <= 7 < len(list(model.parameters()))


@pytest.mark.parametrize("kind", [optim.SGD, optim.RMSprop, optim.AdamW])
def test_an_ordinary_step_reads_nothing_without_a_fused_optimiser_either(kind):
    model = network()
    controller = StepSizeController(kind(model.parameters()), clip_norm=1)
    train(controller, model, 12)
    # Reading a tensor on the meta device is an error.
    twin = copy.deepcopy(model).to("meta")
    controller.optimizer.param_groups[0]["params"] = list(twin.parameters())
    for _ in range(3):
        assert controller.step(losses_of(twin, *(part.to("meta") for part in batch()))).is_meta
    assert controller.steps == 15


@pytest.mark.parametrize(
    ("gradient", "limit", "expected"),
    [([3, 4], 1, [0.6, 0.8]), ([3, 4], None, [3, 4]), ([0, 0], 1, [0, 0])]
    + [([3, bad], limit, [0, 0]) for bad in (math.nan, math.inf) for limit in (1, None)],
)
def test_on_a_device_a_gradient_is_clipped_or_cleared(gradient, limit, expected, monkeypatch):
    weights = nn.Parameter(torch.zeros(2))
    weights.grad = torch.tensor(gradient, dtype=torch.float32)
    guard = GradientGuard(optim.Adam([weights]), limit)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    assert guard.apply([weights], None, wait=False) is None
    assert weights.grad.tolist() == pytest.approx(expected)


def float16_losses(model, x, y):
    """The gradients of these losses round to zero in float16, unless they are scaled."""
    with torch.autocast("cpu", torch.float16):
        return losses_of(model, x, y, scale=2.0**-22)


@pytest.mark.parametrize("form", ["tensor", "function", "list"])
@pytest.mark.parametrize("fused", [False, True])
def test_float16_trains_with_a_scaler(form, fused):
    model = network()
    # The first factors overflow, and so does each later doubling.
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**45, growth_interval=30)
    optimizer = optim.SGD(model.parameters(), momentum=0.9, fused=fused)
    controller = StepSizeController(optimizer, 200, scaler=scaler)
    for _ in range(200):
        parts = [partial(float16_losses, model, *batch()) for _ in range(2)]
        controller.step(parts if form == "list" else parts[0] if form == "function" else parts[0]())
    assert 0 < controller.skipped < 20
    assert error_of(model) < 0.15
    resumed = torch.amp.GradScaler("cpu")
    StepSizeController(optimizer, scaler=resumed).load_state_dict(controller.state_dict())
    assert resumed.get_scale() == scaler.get_scale()


@pytest.mark.parametrize("form", ["tensor", "function", pytest.param("compiled", marks=pytest.mark.slow)])
@pytest.mark.parametrize("scaler", [None, torch.amp.GradScaler("cpu", enabled=False)])
def test_float16_without_a_scaler_is_refused(form, scaler):
    model = network()
    before = flat(model)
    losses = partial(
        float16_losses, torch.compile(model, backend="aot_eager") if form == "compiled" else model, *batch()
    )
    assert losses().dtype == torch.float32
    with pytest.raises(TypeError, match=r"float16.*GradScaler"):
        StepSizeController(optim.Adam(model.parameters()), scaler=scaler).step(
            losses() if form == "tensor" else losses
        )
    assert torch.equal(flat(model), before)


class AtomicSum(nn.Module):
    """Adds up in bfloat16, in another order each time, as `index_add_` does on a GPU."""

    def __init__(self):
        super().__init__()
        self.orders = np.random.default_rng(0)

    def forward(self, inputs):
        total = torch.zeros_like(inputs, dtype=torch.bfloat16)
        for share in self.orders.permutation([3.0, -2.7, 1.9, -1.2]):
            total = total + (share * inputs).bfloat16()
        return total.float()


def test_kernels_that_are_not_repeatable_give_about_the_same_rates():
    def rates(model):
        found = train(StepSizeController(optim.Adam(model.parameters()), 200), model, 200, closure=True)
        assert error_of(model) < 0.15
        return np.log(found)

    noisy, (x, y) = network(AtomicSum()), batch()
    assert not torch.equal(losses_of(noisy, x, y), losses_of(noisy, x, y))
    assert np.abs(rates(network(AtomicSum())) - rates(network())).mean() < 0.2


class Graphed(torch.autograd.Function):
    """A linear layer as under a CUDA graph: a forward pass overwrites the last output and gradient."""

    @staticmethod
    def forward(context, inputs, weights, memory):
        context.save_for_backward(inputs)
        context.memory = memory
        memory.fill(math.nan)
        return inputs @ weights

    @staticmethod
    def backward(context, gradient):
        context.memory[:] = context.saved_tensors[0].T @ gradient
        return None, torch.from_numpy(context.memory), None


@pytest.mark.parametrize("parts", [1, 2])
def test_gradients_survive_a_forward_pass_that_reuses_their_memory(parts):
    def trained(layer):
        torch.manual_seed(0)
        weights = nn.Parameter(torch.randn(6, 2))
        controller = StepSizeController(optim.SGD([weights]))
        for _ in range(10):
            controller.step([partial(losses_of, lambda x: layer(x, weights), *batch()) for _ in range(parts)])
        assert not controller.skipped
        return weights

    memory = np.zeros((6, 2), np.float32)
    torch.testing.assert_close(trained(lambda x, w: Graphed.apply(x, w, memory)), trained(torch.matmul))


@pytest.mark.slow
def test_a_measurement_runs_no_compiled_code():
    calls = []

    def backend(graph, _):
        return lambda *inputs: calls.append(1) or graph(*inputs)

    model = network()
    train(StepSizeController(optim.Adam(model.parameters())), torch.compile(model, backend=backend), 6, True)
    assert len(calls) == 6


def test_all_global_random_generators_are_rewound():
    def losses():
        x, y = batch()
        return losses_of(model, x * random.random() + np.random.rand(), y)  # noqa: NPY002

    model = network()
    controller = StepSizeController(optim.Adam(model.parameters()))
    random.seed(0)
    for _ in range(3):
        controller.step(losses)
    reference = random.Random(0)
    assert random.random() == [reference.random() for _ in range(4)][-1]


@both_ways
def test_losses_that_take_gradients_themselves_train(closure):
    """The network learns a function from its derivative."""
    model = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1, bias=False))
    x = torch.linspace(-1, 1, 32)[:, None].requires_grad_()

    def losses():
        return (torch.autograd.grad(model(x).sum(), x, create_graph=True)[0] - x).square()

    controller = StepSizeController(optim.Adam(model.parameters()), 150)
    means = [controller.step(losses if closure else losses()) for _ in range(150)]
    assert means[-1] < 0.05 * means[0]
