import pytest

from tests.integrations.frameworks.studies import regression

xgboost = pytest.importorskip("xgboost")
from paretune.integrations.xgboost import TrialCallback  # noqa: E402

METRIC = "rmse"
PARAMS = {"nthread": 1, "learning_rate": 0.4, "max_depth": 3, "lambda": 2.5, "eval_metric": ["mae", "rmse"]}
TRAINING, VALIDATION = (xgboost.DMatrix(*regression(200, seed), nthread=1) for seed in (0, 1))


def train(trial, steps=4, on_step=lambda: None, patience=None, **options):
    """Return the loss of the model that training gives."""

    def squared_error(predictions, data):
        on_step()
        return predictions - data.get_label(), 1 + 0 * predictions

    model = xgboost.train(
        PARAMS,
        TRAINING,
        steps,
        obj=squared_error,
        evals=[(TRAINING, "train"), (VALIDATION, "valid")],
        early_stopping_rounds=patience,
        verbose_eval=False,
        callbacks=[TrialCallback(trial, **options)],
    )
    assert type(model) is xgboost.Booster
    rounds = model.best_iteration + 1 if patience else 0
    return (
        (model.predict(VALIDATION, iteration_range=(0, rounds)) - VALIDATION.get_label()) ** 2
    ).mean() ** 0.5
