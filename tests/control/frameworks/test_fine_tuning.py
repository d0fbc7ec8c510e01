"""The default policies on really pretrained networks. One that is wiped out misses four labels in five."""

from functools import partial

import pytest

pytest.importorskip("transformers")
pytest.importorskip("platformdirs")

import torch
from sklearn.datasets import load_digits

from benches.control import data
from benches.control.networks import PretrainedResNet
from benches.control.tasks import MINILM, TINY_BERT, Task, fine_tuned_encoder
from paretune.control import StepSizeController


def digits():
    images, labels = load_digits(return_X_y=True)
    images = torch.nn.functional.interpolate(torch.tensor(images).view(-1, 1, 8, 8) / 16, 32, mode="bilinear")
    return data.split(images, labels, 300)


CASES = {
    "MiniLM": (fine_tuned_encoder(MINILM, "Python", 8, 80), 0.55),
    "tiny BERT": (fine_tuned_encoder(TINY_BERT, "Python", 16, 300), 0.55),
    "ResNet-18": (Task(digits, partial(PretrainedResNet, 10), 16, 50), 0.25),
}


@pytest.mark.slow
@pytest.mark.parametrize("is_timed", [True, False], ids=["timed", "open"])
@pytest.mark.parametrize(("task", "most_error"), CASES.values(), ids=CASES)
def test_fine_tuning_needs_no_argument(task, most_error, is_timed):
    network, closures = task.start(0)
    controller = StepSizeController(
        torch.optim.AdamW(network.parameters(), fused=True), task.steps if is_timed else None
    )
    for closure in closures:
        controller.step(closure)
    assert task.error(network) < most_error
