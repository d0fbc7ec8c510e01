"""The record of a running `optimize`, from which `paretune status` and the dashboard know its budget."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic, time

from paretune.history.budget import Budget
from paretune.history.events import Optimizing
from paretune.study.manager import TrialManager


@contextmanager
def announced(manager: TrialManager, budget: Budget, deadline: float | None) -> Iterator[None]:
    """Note the start and the end of the block in a stored study. Each goes with the next commit."""
    if (store := manager.store) is None:
        yield
        return
    from socket import gethostname

    history = manager.history
    with store.lock:
        spent = 0.0 if budget.cost is None else manager.scheduler.costs.spent()
        timeout = None if deadline is None else deadline - monotonic()
        event = Optimizing(store.replica.owner, gethostname(), budget, timeout, time(), history.ended, spent)
        is_spent = history.counted >= (budget.trials or math.inf) or spent >= (budget.cost or math.inf)
        # Running the script of a finished study again writes nothing.
        if has_work := history.finished < history.counted or not is_spent:
            history.apply(event)
    try:
        yield
    finally:
        if has_work:
            with store.lock:
                history.apply(replace(event, is_over=True))
