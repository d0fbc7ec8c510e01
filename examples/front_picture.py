"""Tune a small network on digits, and draw its front of accuracy against size.

`python examples/front_picture.py docs/front.svg` makes the manual's picture, which needs kaleido and
Chrome or Chromium. Without a path, it writes front.html.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import paretune as pt
from paretune import report

pixels, digits = load_digits(return_X_y=True)
x_train, x_held, y_train, y_held = train_test_split(pixels / 8 - 1, digits, test_size=0.5, random_state=0)


def objective(trial):
    model = MLPClassifier(**trial.params, batch_size=100, random_state=np.random.RandomState(trial.seed))
    for _ in range(15):
        model.partial_fit(x_train, y_train, classes=np.arange(10))
    weights = sum(array.size for array in model.coefs_ + model.intercepts_)
    return {"accuracy": model.score(x_held, y_held), "weights": weights}


space = {
    "hidden_layer_sizes": pt.Int(4, 128, log=True),
    "activation": pt.Choice(["relu", "tanh"]),
    "learning_rate_init": pt.Float(1e-3, 0.1, log=True),
    "alpha": pt.Float(1e-6, 1.0, log=True),
}
study = pt.Study(space, maximize="accuracy", minimize="weights", seed=0)
study.optimize(objective, trials=60)

path = Path(sys.argv[1] if len(sys.argv) > 1 else "front.html")
figure = report.plot_front(study)
figure.update_layout(title=f"A network on handwritten digits, after {len(study.trials)} trials", margin_t=76)
if path.suffix == ".html":
    figure.write_html(path)
else:
    figure.layout.updatemenus = ()  # A picture's buttons cannot be pressed.
    figure.write_image(path, width=820, height=420)
print(f"{study.summary()}\nWrote {path}")
