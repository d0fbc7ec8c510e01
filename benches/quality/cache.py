"""Runs and slow-to-make arrays, kept in the user's cache folder."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from benches.quality.task import Run, Task

FOLDER = user_cache_path("paretune") / "quality"


def run_path(task: Task, method: str, seed: int) -> Path:
    return FOLDER / "runs" / method / f"{task.name}_budget{task.budget}_seed{seed}.json"


def load_run(path: Path) -> Run:
    stored = json.loads(path.read_text())
    return Run(np.array(stored["values"]), stored["seconds"])


def save_run(path: Path, run: Run) -> None:
    text = json.dumps({"values": run.values.tolist(), "seconds": run.seconds})
    _write_whole(path, lambda draft: draft.write_text(text))


def array_path(name: str) -> Path:
    return FOLDER / "arrays" / f"{name}.npy"


def cached_array(name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
    path = array_path(name)
    if not path.exists():
        _write_whole(path, lambda draft: np.save(draft, make()))
    return np.load(path)


def _write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """Write through a draft, since another process may be reading the cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_stem(f"draft{os.getpid()}")
    write(draft)
    draft.replace(path)
