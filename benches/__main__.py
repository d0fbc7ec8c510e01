"""Run the benchmarks: all the quick ones, or one by name with its own options."""

import argparse
import importlib

from benches.timing import use_one_thread

# Each is a module of this package with `main(arguments: list[str])`.
QUICK = [
    "imports",
    "grid",
    "approximate",
    "rbf",
    "cma",
    "indicators",
    "archive",
    "minimize",
    "study",
    "storage",
    "workers",
    "report",
    "dashboard",
    "cli",
]
SLOW = ["scale", "control", "quality", "population", "suites", "stopping", "training", "forecaster", "prior"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
    parser.add_argument("name", nargs="?", choices=QUICK + SLOW)
    parser.add_argument("options", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    use_one_thread()
    for name in [arguments.name] if arguments.name else QUICK:
        print(f"## {name}\n")
        importlib.import_module(f"benches.{name}").main(arguments.options)


if __name__ == "__main__":
    main()
