"""Options that several commands share."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

from cyclopts import Parameter

from paretune.cli.output import Format

Source: TypeAlias = Annotated[
    str, Parameter(help="A study's .db file, URL or tune.toml, or a CSV, JSON or Parquet table.")
]
StudySource: TypeAlias = Annotated[str, Parameter(help="A study's .db file, URL or tune.toml.")]
Names: TypeAlias = Annotated[list[str] | None, Parameter(consume_multiple=True)]
FormatOption: TypeAlias = Annotated[Format, Parameter(help="JSON is a list of row objects.")]
StudyName: TypeAlias = Annotated[str | None, Parameter(help="Which study, if the store holds several.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table of results.

    Args:
        minimize: Columns in which lower is better.
        maximize: Columns in which higher is better.
        decimal: The decimal mark, '.' or ',', if the file does not show it.
        encoding: The file's encoding.
    """

    minimize: Names = None
    maximize: Names = None
    decimal: str | None = None
    encoding: Literal["utf-8", "utf-16", "latin-1"] = "utf-8"

    @property
    def objectives(self) -> dict[str, Any]:
        return {"minimize": split_names(self.minimize), "maximize": split_names(self.maximize)}

    @property
    def dialect(self) -> dict[str, Any]:
        return {"decimal": self.decimal, "encoding": self.encoding}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class LimitOptions:
    """Limits on metrics.

    Args:
        at_most: Upper limits, as in latency=10.
        at_least: Lower limits, as in accuracy=0.9.
    """

    at_most: Names = None
    at_least: Names = None

    @property
    def limits(self) -> dict[str, Any]:
        return {
            "at_most": _limits(self.at_most, "--at-most"),
            "at_least": _limits(self.at_least, "--at-least"),
        }


NO_TABLE_OPTIONS = TableOptions()
NO_LIMITS = LimitOptions()


def split_names(given: list[str] | None) -> list[str]:
    """Take a,b for two names. A comma before a space belongs to its name."""
    return [name for names in given or () for name in re.split(",(?! )", names) if name]


def _limits(given: list[str] | None, option: str) -> dict[str, float]:
    limits = {}
    for limit in given or ():
        name, _, bound = limit.rpartition("=")
        try:
            limits[name.strip()] = float(bound if name.strip() else "")
        except ValueError:
            raise ValueError(f"{option} takes NAME=NUMBER, as in latency=10, not {limit!r}") from None
    return limits
