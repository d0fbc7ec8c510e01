"""Each command of the command line, without the start of Python, which `benches cli` includes."""

import contextlib
import os
import shlex
from functools import partial
from pathlib import Path

import paretune as pt
from benches.scale.case import SIZES, Case, case
from benches.scale.filled import filled_study
from paretune.cli import main
from paretune.tables import write_table

GOAL = "--maximize accuracy --minimize latency energy"
TUNE = """
command = ["sh", "-c", 'echo "{\\"loss\\": $0, \\"size\\": $1}"', "{x}", "{width}"]
minimize = ["loss", "size"]
sampler = "Random"
[space]
x = { type = "float", low = 0, high = 1 }
width = { type = "int", low = 1, high = 512 }
"""


def _run(line: str) -> None:
    with (
        Path(os.devnull).open("w") as sink,
        contextlib.redirect_stdout(sink),
        contextlib.redirect_stderr(sink),
    ):
        assert main(shlex.split(line)) == 0, line


def _on_study(line: str, size: int):
    if "tune.db" in line:
        filled_study(size, storage="tune.db")
    else:
        write_table(filled_study(size).table(), "trials.csv")
    return partial(_run, line)


def _case(line: str, sizes=SIZES) -> Case:
    return Case(f"`paretune {line.replace(f' {GOAL}', '')}`", partial(_on_study, line), sizes)


ON_A_STUDY = [
    _case("status tune.db"),
    _case("front tune.db"),
    _case("best tune.db accuracy --at-most latency=10"),
    _case("export tune.db trials.csv"),
    _case("report tune.db"),
    _case("discard tune.db 1"),
    _case("retry tune.db"),
    _case("note tune.db remark"),
    _case("copy tune.db copy.db"),
    _case(f"front trials.csv {GOAL}"),
    _case(f"report trials.csv {GOAL}"),
    _case(f"compare trials.csv {GOAL} --seeds 2 --trials 50", SIZES[:2]),
]


@case("`paretune run`, of a shell's `echo`", sizes=[100])
def run(size):
    Path("tune.toml").write_text(TUNE)
    return partial(_run, f"run tune.toml --trials {size}")


def _stored_by_config(size: int) -> None:
    Path("tune.toml").write_text(TUNE)
    space = {"x": pt.Float(0, 1), "width": pt.Int(1, 512)}
    with pt.Study(space, minimize=["loss", "size"], sampler=pt.samplers.Random(), storage="tune.db") as study:
        study.optimize(
            lambda batch: (batch.params["x"], batch.params["width"]),
            trials=size,
            vectorized=True,
            progress=False,
        )


@case("`paretune run`, 20 more trials")
def run_more(size):
    _stored_by_config(size)
    return partial(_run, f"run tune.toml --trials {size + 20}")


@case("`paretune ask`, and then `tell`")
def ask_and_tell(size):
    _stored_by_config(size)
    return lambda: (_run("ask tune.toml"), _run(f"tell tune.toml {size} loss=0.5 size=3"))


@case("`paretune demo`, which trains networks", sizes=[100])
def demo(size):
    return partial(_run, f"demo --trials {size}")
