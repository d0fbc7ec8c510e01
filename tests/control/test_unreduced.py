"""Finding the examples' losses behind a scalar loss."""

import pytest

torch = pytest.importorskip("torch")

import torch.nn.functional as F  # noqa: E402
from torch import nn  # noqa: E402

from paretune.control.unreduced import unreduced  # noqa: E402

OUTPUTS = torch.linspace(-1, 2, 12).view(4, 3).square().requires_grad_()
LABELS = torch.tensor([0, 2, 1, 1])
ENTROPIES = F.cross_entropy(OUTPUTS, LABELS, reduction="none")


def after_a_metric():
    F.l1_loss(OUTPUTS, torch.ones(4, 3))
    loss = F.cross_entropy(OUTPUTS, LABELS)
    loss *= 2
    return loss


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (lambda: nn.CrossEntropyLoss()(OUTPUTS, LABELS), ENTROPIES),
        (
            lambda: F.cross_entropy(OUTPUTS, torch.tensor([0, 2, -100, 1]), reduction="sum") / 3,
            ENTROPIES[[0, 1, 3]],
        ),
        (lambda: F.cross_entropy(OUTPUTS, F.one_hot(LABELS).float()), ENTROPIES),
        (lambda: OUTPUTS.square().sum() + F.cross_entropy(OUTPUTS, LABELS), ENTROPIES),
        (lambda: F.cross_entropy(OUTPUTS, LABELS, reduction="none").mean(), ENTROPIES),
        (after_a_metric, ENTROPIES),
        (lambda: F.mse_loss(OUTPUTS, torch.zeros(4, 3)).sqrt(), OUTPUTS.square()),
        (lambda: -torch.mean(OUTPUTS.sum(1)), OUTPUTS.sum(1)),
        (lambda: F.cross_entropy(OUTPUTS[:1], LABELS[:1]), ENTROPIES[:1]),
    ],
)
def test_the_losses_are_found(loss, expected):
    torch.testing.assert_close(unreduced(loss), expected)


def test_a_loss_without_examples_is_refused():
    with pytest.raises(ValueError, match="no loss per example"):
        unreduced(lambda: OUTPUTS[0, 0] * 2)
