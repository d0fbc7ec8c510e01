import numpy as np
import pytest

import paretune as pt
from paretune.samplers.base.table import Table
from paretune.space import Space
from paretune.surrogates.embedding import UNIT_APART
from tests.reference.embedding import one_hot

SPACE = Space(
    {
        "n": pt.Int(1, 9),
        "kind": pt.Choice(["a", "b", "c"]),
        "rate": pt.Float(0, 1, step=0.25, when={"kind": "a"}),
        "mode": pt.Choice([0, 1, 2], when={"kind": "b"}),
    }
)


@pytest.mark.parametrize("allow_repeats", [False, True])
def test_each_proposal_claims_the_first_of_the_nearest_open_rows(allow_repeats):
    rng = np.random.default_rng(0)
    rows, wanted = rng.permutation(SPACE.enumerate(1000))[:40], SPACE.decode(rng.random((50, 4)))
    table = Table(SPACE, rows, allow_repeats)
    table.close(rows[:5])

    left, expected = rows if allow_repeats else rows[5:], []
    for point in one_hot(SPACE, SPACE.encode(wanted[: 50 if allow_repeats else 35]), UNIT_APART):
        nearest = np.square(one_hot(SPACE, SPACE.encode(left), UNIT_APART) - point).sum(axis=1).argmin()
        expected.append(left[nearest])
        left = left if allow_repeats else np.delete(left, nearest, axis=0)
    assert np.array_equal(table.claim_nearest(wanted), expected)
    assert np.array_equal(table.open_rows(), left)
