"""Corrections to a study, in memory and on SQLite. Each is followed by a look at the front."""

from functools import partial

import paretune as pt
from benches.scale.case import Case
from benches.scale.filled import filled_study

EDITS = {
    "`discard` of the best trial": lambda study: study.discard(study.best()),
    "`discard` of every other trial": lambda study: study.discard(study.trials[::2]),
    "`retry` of all failed trials": pt.Study.retry,
    "`annotate`": lambda study: study.annotate(study.best(), {"size": 1.0}),
    "`add_note`": lambda study: study.add_note("A remark"),
    "`add_setting`": lambda study: study.add_setting("warmup", pt.Int(0, 100), 0),
    "`add_objective`": lambda study: study.add_objective(minimize="memory"),
    "`remove_files`": pt.Study.remove_files,
    "`copy`": lambda study: study.copy("copy.db"),
}


def editing(edit, storage, size):
    study = filled_study(size, storage=storage)
    study.best()
    return lambda: (edit(study), study.front)


CASES = [
    Case(prefix + name, partial(editing, edit, storage))
    for prefix, storage in (("", None), ("Stored: ", "study.db"))
    for name, edit in EDITS.items()
]
