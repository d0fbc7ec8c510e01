"""The sliders that limit metrics, and so move the recommended trial."""

import math
from contextlib import suppress

import numpy as np

from paretune.dashboard.live import LiveStudy
from paretune.dashboard.page import Address
from paretune.dashboard.pages.controls import select
from paretune.report.markup import Html, joined, tag
from paretune.report.variables import text_of
from paretune.report.view import Role, View

SIDES = {"at_most": "≤", "at_least": "≥"}
POSITIONS = 400
MAX_SLIDERS = 12
# A slider over positive values that span this factor moves by ratios.
LOG_SPAN = 8

Limits = dict[str, dict[str, float]]


def limits_in(address: Address, study: LiveStudy) -> Limits:
    """Return the limits that the address names as `at_most.latency=10`, as `study.best` takes them."""
    limits: Limits = {side: {} for side in SIDES}
    for key, text in address.items():
        side, _, name = key.partition(".")
        with suppress(ValueError):
            if side in SIDES and name in study.columns.metrics.columns and not math.isnan(float(text)):
                limits[side][name] = float(text)
    return limits


def sliders(address: Address, study: LiveStudy, view: View, limits: Limits, best_in: str | None) -> Html:
    """Offer a slider for each objective and limit, and a list of further ones. `view` has no such limits."""
    goal = study.goal
    if not view.counts[Role.PICK]:
        return joined()
    shown = [("at_most", name) for name in goal.minimize if not view.is_single]
    shown += [("at_least", name) for name in goal.maximize if not view.is_single]
    shown += [(side, name) for side in SIDES for name in getattr(goal, side)]
    every = [(side, name) for name in study.columns.metrics.columns for side in SIDES]
    # A slider that has been added stays at its loose end too, where its limit is "none".
    added = [(side, name) for side, name in every if f"{side}.{name}" in address]
    shown = list(dict.fromkeys(shown[:MAX_SLIDERS] + added))
    parts = [_slider(view, side, name, limits[side].get(name)) for side, name in shown]
    further = [
        (f"{side}.{name}", f"{name} {SIDES[side]}")
        for side, name in every
        if (side, name) not in shown and name not in (goal.maximize if side == "at_most" else goal.minimize)
    ]
    menus = []
    if not view.is_single:
        ways = [("", "the knee"), *((name, f"best {name}") for name in goal.objectives)]
        menus.append(select("Pick", "best", ways, best_in or ""))
    if further:
        menus.append(select("Limit", "+", [("", "add…"), *further], ""))
    if not parts and not menus:
        return joined()
    arguments = [repr(best_in)] if best_in else []
    arguments += [f"{side}={bounds}" for side, bounds in limits.items() if bounds]
    call = tag("code", f"study.best({', '.join(arguments)})")
    cleared = dict.fromkeys(["best", *(key for key, _ in address.having(*SIDES))])
    reset = tag("a", "Reset", href=address.link(cleared)) if arguments or added else ""
    return tag(
        "div",
        *parts,
        tag("div", *menus, class_="controls"),
        tag("p", call, reset, class_="call"),
        id="limits",
        class_="box",
    )


def _slider(view: View, side: str, name: str, bound: float | None) -> Html:
    """An objective ranges over the front, and any other metric over the trials within the study's limits."""
    is_objective = name in view.goal.objectives and not view.is_single
    values = view.metric(name)[view.roles <= (Role.FRONT if is_objective else Role.DOMINATED)]
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    is_log = 0 < LOG_SPAN * low < high
    if bound is None or low == high:
        share = float(side == "at_most")
    else:
        start, end, at = (
            math.log(own) if is_log else own / 2 for own in (low, high, min(max(bound, low), high))
        )
        share = (at - start) / (end - start or 1)
    key, label = f"{side}.{name}", f"{name} {SIDES[side]}"
    own = getattr(view.goal, side).get(name)
    number = tag(
        "input",
        type="number",
        step="any",
        name=key,
        value="" if bound is None else f"{bound:.15g}",
        placeholder="any" if own is None else text_of(own),
    )
    slider = tag(
        "input",
        type="range",
        name=key,
        aria_label=label,
        max=POSITIONS,
        value=round(share * POSITIONS),
        data_low=repr(low),
        data_high=repr(high),
        data_log="" if is_log else None,
        disabled="" if low == high else None,
        class_=side,
        style=f"--share:{share:.1%}",
    )
    return tag("div", tag("label", tag("span", label), number), slider, class_="limit")
