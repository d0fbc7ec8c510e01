import numpy as np
import pytest

import paretune as pt
from paretune.samplers import Random

PLANE = {"x": pt.Float(0, 1), "y": pt.Float(0, 1)}


@pytest.mark.slow
@pytest.mark.parametrize("design", ["sobol", "latin"])
def test_designs_put_one_point_in_every_stratum(design, tmp_path):
    def interrupt(study, trial):
        return trial.number == 70

    for callbacks in (interrupt, ()):
        study = pt.Study(PLANE, minimize="loss", sampler=Random(design), seed=0, storage=tmp_path / "a.db")
        study.optimize(lambda trial: 0, trials=128, callbacks=callbacks)
    for name in PLANE:
        assert sorted((study.table()[name] * 128).astype(int)) == list(range(128))


def test_single_asks_and_batches_draw_the_same_trials():
    singly, together = (pt.Study(PLANE, minimize="loss", sampler=Random(), seed=3) for _ in range(2))
    assert [singly.ask().params["x"] for _ in range(200)] == together.ask_batch(200).params["x"].tolist()


def test_rare_values_are_found_before_the_space_counts_as_exhausted():
    study = pt.Study({"n": pt.Int(1, 30_000, log=True)}, minimize="loss", sampler=Random(), seed=0)
    study.optimize(lambda batch: batch.params["n"], vectorized=True)
    assert np.array_equal(np.sort(study.table()["n"]), np.arange(1, 30_001))
