"""A study in a few lines of text."""

from collections.abc import Mapping
from typing import Any

from paretune.errors import NoResultError
from paretune.history import Goal, TrialColumns
from paretune.kernels.arrays import Indices
from paretune.results.amounts import cost_text
from paretune.results.best import best_trial
from paretune.results.edges import open_edges_of
from paretune.results.picks import describe_trial, listed, pick_lines


def summary_of(
    history: TrialColumns, goal: Goal, front: Indices, reference: Mapping[str, float], spent: float
) -> str:
    """Describe the trials, the front, the recommended trial, and the study's recorded events."""
    states = ", ".join(f"{count:,} {name}" for name, count in history.state_counts().items() if count)
    lines = [f"Trials: {history.count:,}" + (f" ({states})" if states else "")]
    # Seconds are left out, so that a seed repeats the summary.
    lines += [f"Spent: {cost_text(spent, goal.cost)}"] if goal.cost else []
    lines += [f"Sampler: {method}"] if (method := history.noted_sampler()) else []
    try:
        best = best_trial(history, goal, front, None, None, None)
    except NoResultError as error:
        lines.append(f"No result: {error}")
    else:
        if len(goal.objectives) > 1:
            size = "1 trial" if len(front) == 1 else f"{len(front):,} trials"
            lines.append(f"Front: {size}; hypervolume reference {listed(reference)}")
        label = "Best" if len(goal.objectives) == 1 else "Recommended"
        lines.append(f"{label}: {describe_trial(history, best)}")
        lines.append(f"  {listed(history.space.params(history.cells, best))}")
        edges = open_edges_of(history.space, history.cells[best : best + 1])
        lines += [f"Edge: {edge}; a wider one may do better" for edge in edges]
    lines += pick_lines(history, front)
    return "\n".join(lines + [line for note in history.notes if (line := describe_note(note))])


def describe_note(note: Mapping[str, Any]) -> str | None:
    """Return a line on a recorded event, if it is one to show."""
    if note["kind"] == "move":
        (old_low, old_high), (low, high) = note["from"], note["to"]
        return (
            f"Moved: {note['setting']} from {old_low:.4g}..{old_high:.4g} to {low:.4g}..{high:.4g}, "
            f"after {note['trials']:,} trials"
        )
    if note["kind"] == "final":
        again = f" (use {note['use']} of the test set)" if note["use"] > 1 else ""
        return (
            f"Final score{again}: trial {note['trial']}, {listed(note['metrics'])}; "
            f"the search took {note['trials']:,} trials and {note['seconds']:.4g} s"
        )
    if note["kind"] == "require":
        return f"Rules: {'; '.join(note['rules'] + note['functions']) or 'none any more'}"
    if note["kind"] == "learn" and note["studies"]:
        origins = ", ".join(note["origins"][:5]) + (", ..." if len(note["origins"]) > 5 else "")
        studies = "1 study" if note["studies"] == 1 else f"{note['studies']:,} studies"
        return f"Learned from: {note['trials']:,} trials of {studies}, in {origins}"
    if note["kind"] == "note":
        subject = f" on trial {note['trial']}" if "trial" in note else ""
        return f"Note{subject}: {note['text']}"
    if note["kind"] == "setting":
        value, trials = note["value"], note["trials"]
        return f"Added: the setting {note['setting']}, which was {value!r} in the first {trials:,} trials"
    if note["kind"] == "objective":
        return f"Added: the objective {', '.join(note['metrics'])}, after {note['trials']:,} trials"
    return None
