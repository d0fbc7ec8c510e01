"""`paretune demo`: a real model, tuned for two objectives."""

from pathlib import Path
from typing import Any

import numpy as np

from paretune.cli.options import FormatOption
from paretune.cli.output import note
from paretune.cli.run import print_outcome
from paretune.extras import needs_extra
from paretune.history import Trial
from paretune.space import Choice, Float, Int
from paretune.stoppers import Auto
from paretune.study import Study

STORAGE = Path("paretune-demo.db")
EPOCHS = 20
BATCH_SIZE = 64


def demo(*, trials: int = 60, format: FormatOption = "table") -> None:
    """Tune a small network on digits, for its error against its size.

    Runs are paused and resumed by their learning curves. The study goes to
    paretune-demo.db in the current folder, and its report to
    paretune-demo.html. Run it again with more trials to resume.

    Args:
        trials: The study's total.
    """
    with needs_extra("demo", "the demo"):
        import plotly  # noqa: F401 (the report comes last, and must not fail then)
        from sklearn.datasets import load_digits
        from sklearn.model_selection import train_test_split
    from threadpoolctl import threadpool_limits

    pixels, digits = load_digits(return_X_y=True)
    pixels = (pixels / 8 - 1).astype(np.float32)
    data = train_test_split(pixels, digits, test_size=0.4, stratify=digits, random_state=0)
    space = {
        "width": Int(4, 256, log=True),
        "layers": Int(1, 2),
        "activation": Choice(["relu", "tanh"]),
        "learning_rate": Float(1e-4, 0.1, log=True),
        "weight_decay": Float(1e-6, 1.0, log=True),
    }
    study = Study(
        space,
        minimize=["validation_error", "weights"],
        stopper=Auto(max_steps=EPOCHS),
        resumable=True,
        storage=STORAGE,
        seed=0,
    )
    resumed = f", resuming {STORAGE} after {len(study.trials)}" if len(study.trials) else ""
    note(f"Tuning a network on scikit-learn's digits: {trials} trials{resumed}.\n")
    # Matrices this small are multiplied faster by one thread.
    with threadpool_limits(1):
        study.optimize(lambda trial: _train(trial, *data), trials=trials)
    print_outcome(study, format)
    note(f"Report: {study.report(STORAGE.with_suffix('.html'))}")
    note(f"Next, try: paretune best {STORAGE} validation_error --at-most weights=2000")


def _train(trial: Trial, x_train: Any, x_held: Any, y_train: Any, y_held: Any) -> None:
    import joblib

    checkpoint = trial.directory / "paused.joblib"
    model, done = joblib.load(checkpoint) if checkpoint.exists() else (_network(trial), 0)
    for epoch in range(done + 1, EPOCHS + 1):
        model.partial_fit(x_train, y_train, classes=np.arange(10))
        weights = sum(array.size for array in model.coefs_ + model.intercepts_)
        metrics = {"validation_error": np.mean(model.predict(x_held) != y_held), "weights": weights}
        if not trial.report(metrics, step=epoch) and epoch < EPOCHS:
            # Written whole or not at all, in case the process is killed.
            joblib.dump((model, epoch), draft := checkpoint.with_suffix(".draft"))
            draft.replace(checkpoint)
            return


def _network(trial: Trial) -> Any:
    from sklearn.neural_network import MLPClassifier

    params = trial.params
    return MLPClassifier(
        hidden_layer_sizes=[params["width"]] * params["layers"],
        activation=params["activation"],
        learning_rate_init=params["learning_rate"],
        alpha=params["weight_decay"],
        batch_size=BATCH_SIZE,
        random_state=np.random.RandomState(trial.seed),
    )
