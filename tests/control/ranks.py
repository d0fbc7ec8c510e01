"""One rank of a distributed run: `ranks.py JOB FOLDER`. It saves its results in the folder."""

import os
import subprocess
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path

import torch

from paretune.control import StepSizeController


def results_of_two_ranks(job, folder):
    """Run a function of this file in two processes, which meet in a file and talk over loopback."""
    shared = {
        "GLOO_SOCKET_IFNAME": "lo",
        "MASTER_ADDR": "127.0.0.1",
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
    }
    processes = [
        subprocess.Popen(
            [sys.executable, __file__, job, folder],
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    assert [process.wait() for process in processes] == [0, 0]
    return [torch.load(folder / f"{rank}.pt") for rank in "01"]


def own_loop(rank, _):
    results = {}
    for form in ("tensor", "function", "list"):
        model = network(torch.nn.BatchNorm1d(24, track_running_stats=form != "list"), torch.nn.Dropout(0.1))
        parallel = torch.nn.parallel.DistributedDataParallel(model)
        controller = StepSizeController(torch.optim.AdamW(model.parameters()), 80, clip_norm=1)
        torch.manual_seed(rank)
        rates = []
        for step in range(80):
            # The processes have batches of different sizes, and one of them has two bad ones.
            scale = float("nan") if rank and step in (4, 5) else 1
            parts = [partial(losses_of, parallel, *batch(24 + 16 * rank), scale) for _ in range(2)]
            controller.step(parts if form == "list" else parts[0] if form == "function" else parts[0]())
            rates.append(controller.rate)
        results[form] = rates, flat(model).tolist(), controller.skipped, error_of(model)
    return results


def in_lightning(rank, folder):
    from lightning.pytorch import LightningModule, Trainer

    from paretune.control.lightning import ControllerCallback

    class Module(LightningModule):
        def training_step(self, batch):
            rates[self.global_step] = callback.rate
            return losses_of(self.network, *batch).mean()

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    rates, callback, module = {}, ControllerCallback(), Module()
    module.network = network(torch.nn.BatchNorm1d(24))
    options = {
        "accelerator": "cpu",
        "devices": 2,
        "strategy": "ddp",
        "accumulate_grad_batches": 2,
        "max_epochs": 2,
    }
    trainer = Trainer(callbacks=[callback], default_root_dir=folder, logger=False, **options)
    trainer.fit(module, torch.utils.data.DataLoader(torch.utils.data.TensorDataset(*batch(1280)), 16))
    return list(rates.values()), flat(module).tolist()


def in_transformers(rank, folder):
    from transformers import Trainer, TrainingArguments

    from paretune.control.transformers import attach_controller

    class Model(torch.nn.Sequential):
        def forward(self, x, labels):
            return {"loss": torch.nn.functional.cross_entropy(super().forward(x), labels)}

    model = Model(*network())
    options = {
        "gradient_accumulation_steps": 2,
        "num_train_epochs": 1,
        "logging_steps": 1,
        "save_strategy": "no",
    }
    rows = [{"x": x, "labels": y} for x, y in zip(*batch(1280), strict=True)]
    trainer = Trainer(model, TrainingArguments(folder, use_cpu=True, **options), train_dataset=rows)
    assert trainer.args.world_size == 2
    attach_controller(trainer)
    trainer.train()
    return [entry["learning_rate"] for entry in trainer.state.log_history[:-1]], flat(model).tolist()


if __name__ == "__main__":
    from small_runs import batch, error_of, flat, losses_of, network

    rank, folder = int(os.environ["RANK"]), Path(sys.argv[2])
    torch.set_num_threads(1)
    store = (folder / "store").as_uri()
    torch.distributed.init_process_group("gloo", store, timedelta(seconds=300), world_size=2, rank=rank)
    torch.save(globals()[sys.argv[1]](rank, folder), folder / f"{rank}.pt")
    torch.distributed.destroy_process_group()
