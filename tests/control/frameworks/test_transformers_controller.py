"""The controller under the Hugging Face Trainer."""

import math

import pytest

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

import torch.nn.functional as F  # noqa: E402

from paretune.control import StepSizeController  # noqa: E402
from paretune.control.transformers import attach_controller  # noqa: E402
from tests.control.small_runs import flat  # noqa: E402

pytestmark = pytest.mark.slow
STEPS = 40


def language_model(dropout=0.0):
    torch.manual_seed(0)
    drops = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), dropout)
    config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=32, n_layer=1, n_head=2, **drops)
    return transformers.GPT2LMHeadModel(config)


def counting():
    """Rows that count upwards, of which the last few tokens are not scored."""
    rows = [(torch.arange(8) + start) % 16 for start in range(16 * STEPS)]
    return [
        {"input_ids": row, "labels": row.masked_fill(torch.arange(8) > 7 - place % 3, -100)}
        for place, row in enumerate(rows)
    ]


def train(folder, model, resume=None, **options):
    """Return the trainer, and the logged rates."""
    defaults = {
        "per_device_train_batch_size": 16,
        "num_train_epochs": 1,
        "logging_steps": 1,
        "save_steps": 15,
    }
    arguments = transformers.TrainingArguments(
        folder, use_cpu=True, disable_tqdm=True, report_to=[], **defaults | options
    )
    trainer = transformers.Trainer(model, arguments, train_dataset=counting(), eval_dataset=counting()[:16])
    attach_controller(trainer)
    trainer.train(resume_from_checkpoint=resume)
    return trainer, [
        entry["learning_rate"] for entry in trainer.state.log_history if "learning_rate" in entry
    ]


@pytest.mark.parametrize("parts", [1, 2])
def test_accumulation_and_clipping_give_the_logged_rates_of_a_plain_loop(parts, tmp_path):
    options = {"gradient_accumulation_steps": parts, "per_device_train_batch_size": 16 // parts}
    trainer, rates = train(tmp_path, language_model(), train_sampling_strategy="sequential", **options)

    twin = language_model()
    controller = StepSizeController(torch.optim.AdamW(twin.parameters(), weight_decay=0), STEPS, clip_norm=1)
    expected = []
    for rows in torch.utils.data.DataLoader(counting(), 16):
        labels = rows["labels"][:, 1:]

        def losses(rows=rows, labels=labels):
            return F.cross_entropy(
                twin(rows["input_ids"]).logits[:, :-1][labels >= 0], labels[labels >= 0], reduction="none"
            )

        controller.step(losses)
        expected.append(controller.rate)
    assert trainer.state.global_step == STEPS
    assert rates == pytest.approx(expected, rel=0.05)
    assert trainer.evaluate()["eval_loss"] < math.log(16) / 2


@pytest.mark.parametrize(
    "options", [{}, {"bf16": True, "label_smoothing_factor": 0.1, "optim": "adamw_torch"}]
)
def test_a_resumed_run_is_the_unbroken_one(options, tmp_path):
    options |= {"eval_strategy": "steps", "eval_steps": 15}
    trainer, rates = train(tmp_path, language_model(0.1), **options)
    resumed, resumed_rates = train(
        tmp_path / "again", language_model(0.1), str(tmp_path / "checkpoint-15"), **options
    )
    assert len(set(rates)) == STEPS
    assert resumed_rates == rates
    assert torch.equal(flat(resumed.model), flat(trainer.model))


def test_a_scheduler_of_ones_own_is_refused(tmp_path):
    model = language_model()
    optimizer = torch.optim.AdamW(model.parameters())
    optimizers = optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 1)
    trainer = transformers.Trainer(
        model, transformers.TrainingArguments(tmp_path, use_cpu=True), optimizers=optimizers
    )
    with pytest.raises(ValueError, match="no scheduler"):
        attach_controller(trainer)
