import paretune as pt


class StopOdd(pt.stoppers.Stopper):
    """Stops every odd trial at its first report."""

    def start(self): ...
    def observe(self, number, step, metrics): ...
    def may_continue(self, number, step, metrics):
        return number % 2 == 0
