"""Form elements. The page's script writes each one's value into the address, under its name."""

from collections.abc import Iterable

from paretune.report.markup import Html, tag
from paretune.report.variables import shortened

OPTION_LENGTH = 40


def select(label: str, name: str, options: Iterable[tuple[str, str]], chosen: str) -> Html:
    """Offer values, each with its text."""
    listed = (
        tag("option", shortened(text, OPTION_LENGTH), value=value, selected="" if value == chosen else None)
        for value, text in options
    )
    return tag("label", tag("span", label), tag("select", *listed, name=name))


def row_of(*controls: str) -> Html:
    return tag("div", *controls, class_="controls")
