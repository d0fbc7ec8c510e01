"""Tune a network for accuracy, speed and size, with workers, early stopping and storage.

Kill it at any moment and run it again: it goes on where it was. It needs the extra `demo`.
"""

import time

import joblib
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import paretune as pt

images, labels = load_digits(return_X_y=True)
x, x_test, y, y_test = train_test_split(images / 16, labels, test_size=0.2, random_state=0)
x_train, x_valid, y_train, y_valid = train_test_split(x, y, test_size=0.25, random_state=0)

space = {
    "layers": pt.Int(1, 3),
    "width": pt.Int(8, 128, log=True),
    "lr": pt.Float(1e-4, 0.3, log=True),
    "solver": pt.Choice(["adam", "sgd"]),
    "momentum": pt.Float(0.5, 0.99, when={"solver": "sgd"}),
}


def objective(trial):
    params = trial.params
    model = MLPClassifier(
        [params["width"]] * params["layers"],
        solver=params["solver"],
        learning_rate_init=params["lr"],
        momentum=params.get("momentum", 0),
        random_state=trial.seed,
    )
    for _ in range(20):
        model.partial_fit(x_train, y_train, classes=range(10))
        start = time.process_time()
        predictions = model.predict(x_valid)
        yield {
            "accuracy": (predictions == y_valid).mean(),
            "ms": 1000 * (time.process_time() - start),
            "weights": sum(layer.size for layer in model.coefs_),
        }
    joblib.dump(model, trial.directory / "model.joblib")


study = pt.Study(
    space,
    maximize="accuracy",
    minimize=["ms", "weights"],
    at_least={"accuracy": 0.8},
    stopper=pt.stoppers.Halving(),
    storage="network.db",
    seed=0,
)
study.optimize(objective, trials=60, workers=2)


def held_out_accuracy(trial):
    return {"accuracy": joblib.load(trial.directory / "model.joblib").score(x_test, y_test)}


if not any(note["kind"] == "final" for note in study.notes):
    study.evaluate_final(held_out_accuracy, study.best("accuracy", at_most={"weights": 5000}))
print(study.summary())
print("The report is in", study.report("network.html"))
