import pytest

from tests.integrations.frameworks.studies import regression

lightgbm = pytest.importorskip("lightgbm")
from paretune.integrations.lightgbm import TrialCallback  # noqa: E402

METRIC = "l2"
PARAMS = {"verbosity": -1, "num_threads": 1, "learning_rate": 0.3, "num_leaves": 9, "min_data_in_leaf": 3}
TRAINING, VALIDATION = regression(200, 0), regression(200, 1)


def train(trial, steps=4, on_step=lambda: None, resumes=True, patience=None, **options):
    """Return the loss of the model that training gives."""
    callback = TrialCallback(trial, **options)

    def after_round(env):
        on_step()

    model = lightgbm.train(
        PARAMS | {"early_stopping_round": patience},
        lightgbm.Dataset(*TRAINING),
        steps,
        valid_sets=[lightgbm.Dataset(*VALIDATION)],
        init_model=callback.checkpoint if resumes else None,
        callbacks=[after_round, callback],
    )
    return ((model.predict(VALIDATION[0], num_threads=1) - VALIDATION[1]) ** 2).mean()
