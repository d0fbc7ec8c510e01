"""Tune a network for accuracy, speed and size, with workers, early stopping and storage.

Kill it at any moment and run it again: it goes on where it was. It needs the extra `demo`.
docs/tutorial.md explains each step.
"""

import timeit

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
    "width": pt.Int(4, 128, log=True),
    "lr": pt.Float(1e-3, 1, log=True),
    "solver": pt.Choice(["adam", "sgd"]),
    "momentum": pt.Float(0, 0.99, when={"solver": "sgd"}),
}
EPOCHS = 20


def new_model(trial):
    params = trial.params
    return MLPClassifier(
        [params["width"]] * params["layers"],
        solver=params["solver"],
        learning_rate_init=params["lr"],
        momentum=params.get("momentum", 0),  # It is absent unless the solver is "sgd".
        random_state=trial.seed,
    )


def objective(trial):
    # A trial that was paused, or killed, goes on from the last epoch that it reported.
    done = trial.start_step
    model = joblib.load(trial.directory / f"{done}.joblib") if done else new_model(trial)
    for epoch in range(done + 1, EPOCHS + 1):
        model.partial_fit(x_train, y_train, classes=range(10))
        joblib.dump(model, trial.directory / f"{epoch}.joblib")
        yield {
            "accuracy": model.score(x_valid, y_valid),
            # The least of a few timings, since other workers disturb single ones.
            "ms": 1000 * min(timeit.repeat(lambda: model.predict(x_valid), number=1, repeat=3)),
            "weights": sum(layer.size for layer in model.coefs_),
        }


def held_out_accuracy(trial):
    return {"accuracy": joblib.load(trial.directory / f"{EPOCHS}.joblib").score(x_test, y_test)}


study = pt.Study(
    space,
    maximize="accuracy",
    minimize=["ms", "weights"],
    at_least={"accuracy": 0.8},
    stopper=pt.stoppers.Auto(max_steps=EPOCHS),
    resumable=True,
    storage="network.db",
    seed=0,
)
study.optimize(objective, trials=60, workers=2)

if study.final_score is None:
    study.evaluate_final(held_out_accuracy, study.best("accuracy", at_most={"weights": 5000}))
print(study.summary())
print("The report is in", study.report("network.html"))
