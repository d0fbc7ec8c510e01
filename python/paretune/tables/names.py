"""Finding the named columns, however they are spelt and whichever tool wrote them."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from paretune.arguments import suggestion

# What other tools put before a setting's name. Where a user's own column may start so too, as "param_count"
# does, a second column identifies the tool.
SETTING_PREFIXES = {
    "params_": ("number", "datetime_start", "state"),  # Optuna
    "param_": ("params", "mean_fit_time", "mean_test_score"),  # scikit-learn
    "params.": (),  # MLflow
    "config/": (),  # Ray Tune
    "config.": (),  # pandas.json_normalize
}
METRIC_PREFIXES = ("metrics.", "values_", "user_attrs_")
_PREFIX = re.compile("|".join(map(re.escape, [*SETTING_PREFIXES, *METRIC_PREFIXES])), re.IGNORECASE)


def fold(name: str) -> str:
    """Return a name without its case, spaces, underscores and hyphens, or the # that NumPy puts before it."""
    return re.sub(r"^\ufeff?#|[\s_\ufeff-]+", "", unicodedata.normalize("NFKC", name).casefold())


def spellings(cell: str) -> set[str]:
    """Return the folded names that a header's cell may stand for."""
    prefix = _PREFIX.match(cell)
    return {fold(cell), fold(cell[prefix.end() :])} if prefix else {fold(cell)}


def name_columns(cells: Sequence[str], required: Collection[str], optional: Iterable[str] = ()) -> list[str]:
    """Return a distinct name for each column, in the caller's spelling where it is one of those given."""
    names = list(cells)
    given = dict.fromkeys([*required, *optional])
    by_spelling: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        for spelling in spellings(cell):
            by_spelling.setdefault(spelling, []).append(index)
    for name in given:
        alike = by_spelling.get(fold(name), [])
        free = [i for i in alike if names[i] not in given]
        prefixes = METRIC_PREFIXES if name in required else tuple(SETTING_PREFIXES)
        matches = (
            [i for i in alike if names[i] == name]
            or [i for i in free if fold(names[i]) == fold(name)]
            or [i for i in free if names[i].lower().startswith(prefixes)]
            or free
        )
        if len(matches) > 1:
            positions = " and ".join(str(index + 1) for index in matches)
            raise ValueError(f"columns {positions} could both be {name!r}; rename one")
        if matches:
            names[matches[0]] = name
        elif name in required:
            raise ValueError(f"there is no column {name!r}; {suggestion(name, filter(None, names))}")
    distinct: dict[str, None] = {}
    for position, name in enumerate(names, start=1):
        while not name or name in distinct:
            name = f"{name or 'column'}_{position}"
        distinct[name] = None
    return list(distinct)


def marked_settings(names: Collection[str]) -> list[str]:
    """Return the columns that the tool which wrote the table marks as settings, if it does."""
    prefixes = tuple(
        prefix
        for prefix, signs in SETTING_PREFIXES.items()
        if not signs or any(sign in names for sign in signs)
    )
    return [name for name in names if name.startswith(prefixes)]
