"""Which of a trial's checkpoints is whole, and what had been measured when it was saved."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

RECORD_NAME = "paretune-checkpoint.json"


@dataclass
class Checkpoint:
    """The record of a framework's checkpoint. It is written after the checkpoint, which is then whole."""

    #: Relative to the trial's directory, which may be moved.
    name: str
    #: The steps and rows up to it. A kill can keep the last of them from the study.
    curve: list[tuple[float, dict[str, float]]]
    #: Whether training had ended.
    is_final: bool
    #: Whether to delete it once there is a later one.
    is_temporary: bool
    #: What the callback needs besides, as plain data.
    state: dict[str, Any]

    @classmethod
    def read(cls, directory: Path) -> Self | None:
        path = directory / RECORD_NAME
        return cls(**json.loads(path.read_text("utf-8"))) if path.exists() else None

    def write(self, directory: Path) -> None:
        """Replace the directory's record in one step, so that a kill leaves the old one or the new."""
        draft = directory / f"{RECORD_NAME}.new"
        draft.write_text(json.dumps(vars(self)), "utf-8")
        draft.replace(directory / RECORD_NAME)

    def delete_files(self, directory: Path) -> None:
        path = directory / self.name
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
