"""HTML in which text is escaped unless it was built here."""

from html import escape


class Html(str):
    """Finished markup."""


def tag(name: str, /, *children: str, **attributes: object) -> Html:
    """Build an element. `class_` and `data_row` give the attributes `class` and `data-row`."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    end = "" if name in ("img", "input") else f"</{name}>"
    return Html(f"<{name}{listed}>{joined(*children)}{end}")


def joined(*parts: str) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part, quote=False) for part in parts))
