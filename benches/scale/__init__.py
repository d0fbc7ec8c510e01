"""Time and peak memory of each public feature, at 100, 10,000 and 1,000,000 trials."""

import argparse
import importlib
import pkgutil
import time

from benches.scale.case import SIZES, Case, measure
from benches.timing import print_table


def all_cases() -> list[Case]:
    """Return the cases that the modules of this package define, in the order of their definition."""
    names = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
    members = (member for name in names for member in vars(importlib.import_module(name)).values())
    listed = (case for member in members for case in (member if isinstance(member, list) else [member]))
    return [case for case in listed if isinstance(case, Case)]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches scale", description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="the cases whose name or module holds a text")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, choices=SIZES)
    parser.add_argument("--cut-off", type=float, default=60, help="seconds for one set-up and call")
    parser.add_argument("--cpu", action="store_true", help="count processor time, as on a busy machine")
    options = parser.parse_args(arguments)
    clock = time.process_time if options.cpu else time.perf_counter
    cases = [case for case in all_cases() if any(case.matches(text) for text in options.only)]
    rows = (
        [case.name, *(measure(case, size, options.cut_off, clock) for size in options.sizes)]
        for case in cases
        if set(case.sizes) & set(options.sizes)
    )
    print("The time of one call, and the peak memory of the whole process during it.\n")
    print_table(["Feature", *(f"{size:,} trials" for size in options.sizes)], rows)
