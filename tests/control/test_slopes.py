"""Directions against PyTorch's own steps, and slopes against explicit per-example gradients."""

import copy

import pytest

torch = pytest.importorskip("torch")

from torch import nn, optim  # noqa: E402

from paretune.control.directions import directions_of  # noqa: E402
from paretune.control.double_backward import DoubleBackward  # noqa: E402
from paretune.control.finite_difference import FiniteDifference  # noqa: E402
from paretune.control.replay import Replay  # noqa: E402
from paretune.control.weights import reach_and_size  # noqa: E402

OPTIMIZERS = [
    (optim.SGD, {}),
    (optim.SGD, {"momentum": 0.9, "dampening": 0.3}),
    (optim.SGD, {"momentum": 0.8, "nesterov": True}),
    (optim.RMSprop, {}),
    (optim.RMSprop, {"momentum": 0.7, "centered": True, "alpha": 0.8}),
    (optim.Adam, {}),
    (optim.Adam, {"betas": (0.5, 0.6), "amsgrad": True}),
    (optim.AdamW, {"fused": True}),
]


@pytest.mark.parametrize("extra", [{"weight_decay": 0}, {"weight_decay": 0.2, "maximize": True}], ids=str)
@pytest.mark.parametrize(("kind", "options"), OPTIMIZERS, ids=str)
def test_the_direction_is_the_optimisers_next_step(kind, options, extra):
    torch.manual_seed(0)
    weights = nn.Parameter(torch.randn(4, 3, dtype=torch.float64))
    optimizer = kind([weights], lr=0.1, **options, **extra)
    for _ in range(6):
        weights.grad = torch.randn_like(weights)
        expected = weights.detach() - 0.1 * directions_of(optimizer, [1.0])[weights]
        optimizer.step()
        torch.testing.assert_close(weights.detach(), expected)


class Case:
    def __init__(self, precision=None):
        torch.manual_seed(0)
        layers = (
            nn.Conv1d(1, 8, 3),
            nn.BatchNorm1d(8),
            nn.Tanh(),
            nn.Flatten(),
            nn.Dropout(0.3),
            nn.Linear(64, 3),
        )
        self.model, self.precision = nn.Sequential(*layers), None
        self.x, self.y = torch.randn(12, 1, 10), torch.randint(3, (12,))
        self.weights = list(self.model.parameters())
        torch.manual_seed(1)
        gradients = [torch.autograd.grad(loss, self.weights, retain_graph=True) for loss in self.losses()]
        self.gradients = [torch.stack(rows) for rows in zip(*gradients, strict=True)]
        self.directions = {w: rows.mean(0) for w, rows in zip(self.weights, self.gradients, strict=True)}
        self.slopes = sum(rows.flatten(1) @ rows.mean(0).flatten() for rows in self.gradients)
        self.precision = precision
        torch.manual_seed(1)

    def losses(self):
        with torch.autocast("cpu", self.precision, enabled=bool(self.precision)):
            return nn.functional.cross_entropy(self.model(self.x), self.y, reduction="none")

    def miss(self, probe):
        _, slopes = probe.measure(self.directions, reach_and_size(self.directions, self.weights)[0])
        return (torch.tensor(slopes) - self.slopes).norm() / self.slopes.norm()


@pytest.mark.parametrize(("precision", "tolerance"), [(None, 1e-5), (torch.bfloat16, 0.03)])
def test_a_double_backward_gives_the_slopes_and_the_gradient(precision, tolerance):
    case = Case(precision)
    assert case.miss(DoubleBackward(case.losses(), case.weights, None, check=True)) < tolerance
    for weights, mean in case.directions.items():
        torch.testing.assert_close(weights.grad, mean, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("guess", [None, 1e-6, 1e6])
@pytest.mark.parametrize(("precision", "tolerance"), [(None, 0.1), (torch.bfloat16, 0.25)])
def test_a_finite_difference_gives_the_slopes_and_leaves_no_trace(precision, tolerance, guess):
    case = Case(precision)
    probe = FiniteDifference(Replay([case.losses], case.weights), guess, is_repeatable=False)
    case.losses()
    state, random_state = copy.deepcopy(case.model.state_dict()), torch.get_rng_state()
    assert case.miss(probe) < tolerance
    torch.testing.assert_close(case.model.state_dict(), state, atol=0, rtol=0)
    assert torch.equal(torch.get_rng_state(), random_state)
