"""Telling a pretrained network from a new one, and a normalised one from a plain one."""

from functools import partial

import pytest

torch = pytest.importorskip("torch")

from torch import nn, optim  # noqa: E402

from paretune.control import Policy, StepSizeController  # noqa: E402
from paretune.control.weights import count_normalized, count_pretrained  # noqa: E402
from tests.control.small_runs import batch, losses_of, train  # noqa: E402

STARTS = [
    nn.init.normal_,
    nn.init.uniform_,
    nn.init.kaiming_uniform_,
    nn.init.trunc_normal_,
    nn.init.orthogonal_,
    nn.init.zeros_,
    nn.init.ones_,
    partial(nn.init.normal_, std=1e-4),
]


@pytest.mark.parametrize("start", STARTS)
def test_new_weights_do_not_look_trained(start):
    shapes = [(8, 8), (10, 64), (16, 1, 3, 3), (64, 32, 3, 3), (2, 100), (3000, 16), (128, 512)]
    assert count_pretrained([start(torch.empty(shape)) for shape in shapes for _ in range(5)]) == 0


@pytest.mark.parametrize(("norm", "expected"), [(nn.BatchNorm1d, 2), (nn.LayerNorm, 0), (nn.Identity, 0)])
@pytest.mark.parametrize("in_bfloat16", [False, True])
def test_matrices_before_batch_norm_are_counted(norm, expected, in_bfloat16):
    model = nn.Sequential(
        nn.Linear(6, 48), norm(48), nn.ReLU(), nn.Linear(48, 48), norm(48), nn.Linear(48, 2)
    )
    with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
        losses_of(model, *batch()).mean().backward()
    assert count_normalized(list(model.parameters())) == expected


def trained_network():
    model = nn.Sequential(nn.Linear(6, 48), nn.ReLU(), nn.Linear(48, 48), nn.ReLU(), nn.Linear(48, 2))
    train(StepSizeController(optim.Adam(model.parameters()), 150), model, 150)
    return model


def test_a_trained_network_gets_lower_rates():
    model = trained_network()
    weights = {"even_rate": 1, "bias": -20}
    rates = []
    for policy in (Policy("adam", weights), Policy("adam", weights | {"pretrained": -1})):
        torch.manual_seed(0)
        rates += train(StepSizeController(optim.Adam(model.parameters()), policy=policy), model, 1)
    assert rates[1] < 0.6 * rates[0]


def test_thawing_the_network_under_a_head_is_measured_at_once():
    model = trained_network()
    model[:-1].requires_grad_(False)
    controller = StepSizeController(optim.Adam(model.parameters()))
    head_rate = train(controller, model, 120)[-1]
    model.requires_grad_(True)
    assert train(controller, model, 1)[0] < head_rate / 3
