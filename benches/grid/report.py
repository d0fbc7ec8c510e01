"""The grid's tables and plot."""

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from benches.grid.measure import Outcome
from benches.timing import duration, print_table


def by_kernel(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    names = dict.fromkeys(outcome.kernel for outcome in outcomes)
    return {name: [outcome for outcome in outcomes if outcome.kernel == name] for name in names}


def mean_ratio(outcomes: Sequence[Outcome]) -> str:
    return f"{geometric_mean(outcome.ratio for outcome in outcomes):.1f}x" if outcomes else ""


def print_worst(outcomes: Sequence[Outcome], count: int) -> None:
    """Print the cells with the lowest ratios. A peer that was cut off gives a lower bound."""

    def row(outcome: Outcome) -> list[object]:
        bound = "> " if outcome.agreed is None else ""
        result = {True: "same", False: "DIFFERENT", None: "peer cut off"}[outcome.agreed]
        times = [duration(outcome.ours), bound + duration(outcome.theirs), f"{bound}{outcome.ratio:.2f}x"]
        return [outcome.kernel, *outcome.cell, outcome.peer, *times, result]

    worst = sorted(outcomes, key=lambda outcome: (outcome.agreed is not False, outcome.ratio))[:count]
    header = ["Kernel", "Shape", "m", "n", "Fastest peer", "Ours", "Theirs", "Ratio", "Result"]
    print_table(header, map(row, worst))


def print_means(outcomes: Sequence[Outcome]) -> None:
    """Print geometric means of the ratios: by number of objectives and size, then for each whole kernel."""
    kernels = by_kernel(outcomes)
    sizes = sorted({outcome.cell.n for outcome in outcomes})
    print_table(
        ["Kernel", "m", *(f"n = {n:,}" for n in sizes)],
        (
            [name, m, *(mean_ratio([o for o in own if (o.cell.m, o.cell.n) == (m, n)]) for n in sizes)]
            for name, own in kernels.items()
            for m in sorted({outcome.cell.m for outcome in own})
        ),
    )
    print_table(
        ["Kernel", "Cells", "Geometric mean", "Worst", "Under 2x", "Under 1x", "Cut off"],
        (
            [
                name,
                len(own),
                mean_ratio(own),
                f"{min(outcome.ratio for outcome in own):.2f}x",
                sum(outcome.ratio < 2 for outcome in own),
                sum(outcome.ratio < 1 for outcome in own),
                sum(outcome.agreed is None for outcome in own),
            ]
            for name, own in kernels.items()
        ),
    )


def plot(outcomes: Sequence[Outcome], path: Path) -> None:
    """Draw every cell's ratio against its size, one panel a kernel and one colour a number of objectives."""
    from matplotlib.figure import Figure

    kernels = by_kernel(outcomes)
    widths = sorted({outcome.cell.m for outcome in outcomes})
    figure = Figure(figsize=(1 + 3.2 * len(kernels), 4), layout="constrained")
    panels = figure.subplots(1, len(kernels), sharey=True, squeeze=False)[0]
    for panel, (name, own) in zip(panels, kernels.items(), strict=True):
        for place, m in enumerate(widths):
            cells = [outcome for outcome in own if outcome.cell.m == m]
            shift = 4 ** ((place + 0.5) / len(widths) - 0.5)
            panel.scatter([o.cell.n * shift for o in cells], [o.ratio for o in cells], s=9, label=f"m = {m}")
        panel.axhline(1, color="black", linewidth=1)
        panel.axhline(2, color="grey", linewidth=1, linestyle="--")
        panel.set(xscale="log", yscale="log", xlabel="points", title=f"{name}: {mean_ratio(own)}")
    panels[0].set_ylabel("times as fast as the fastest peer")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
    print(f"The plot is in {path}.\n")
