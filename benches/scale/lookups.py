"""Old results as a benchmark."""

from functools import partial

from benches.scale.case import case
from benches.scale.filled import GOAL, filled_study
from paretune.benchmarks import LookupTable, compare

_lookup = partial(LookupTable, maximize=GOAL["maximize"], minimize=GOAL["minimize"])


@case("`LookupTable`")
def build(size):
    return partial(_lookup, filled_study(size).table())


@case("`compare` and its table, 2 seeds of 50 look-ups")
def comparison(size):
    lookup = _lookup(filled_study(size).table())
    return lambda: compare(lookup, seeds=2, trials=50).table()
