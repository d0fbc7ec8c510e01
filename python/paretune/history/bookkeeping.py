"""The columns that a study's table has besides settings and metrics, for its writer and its readers."""

from collections.abc import Collection

#: Goes in front of one of these columns' names if a setting or a metric has it too.
OWN_PREFIX = "trial_"
#: Goes in front of a metric's name if a setting has it too.
METRIC_PREFIX = "metric_"

#: What became of a trial.
OUTCOME_COLUMNS = ("state", "error")
#: Other tools write columns of these names too, with the same meaning.
COMMON_COLUMNS = ("number", *OUTCOME_COLUMNS, "steps", "started", "duration")
#: A study with a baseline or with reruns has these as well.
MARK_COLUMNS = ("baseline", "rerun_of", "reruns")
#: After reruns, these follow a metric's name in the columns for the ends of its interval.
INTERVAL_SUFFIXES = ("_low", "_high")


def own_column(name: str, columns: Collection[str]) -> str:
    """Return the name under which a study's table with these columns holds one of its own."""
    return OWN_PREFIX + name if OWN_PREFIX + name in columns else name
