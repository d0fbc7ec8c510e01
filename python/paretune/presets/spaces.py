"""Each model's space, under the names of its scikit-learn estimator, and its defaults.

A penalty that is 0 by default is given the lower end of its range, which has no measurable effect.
"""

from typing import Any

from paretune.space import Choice, Float, Int, Ordinal, Setting

LAYERS = [(8,), (16,), (32,), (64,), (100,), (256,), (64, 64), (128, 128), (128, 128, 128)]

#: By model and setting, the range and the default.
MODELS: dict[str, dict[str, tuple[Setting, Any]]] = {
    "xgboost": {
        "n_estimators": (Int(10, 500, log=True), 100),
        "learning_rate": (Float(0.005, 1.0, log=True), 0.3),
        "max_depth": (Int(1, 12), 6),
        "min_child_weight": (Float(0.01, 100.0, log=True), 1.0),
        "subsample": (Float(0.3, 1.0), 1.0),
        "colsample_bytree": (Float(0.2, 1.0), 1.0),
        "reg_alpha": (Float(1e-4, 30.0, log=True), 1e-4),
        "reg_lambda": (Float(1e-3, 300.0, log=True), 1.0),
    },
    "lightgbm": {
        "n_estimators": (Int(10, 500, log=True), 100),
        "learning_rate": (Float(0.005, 1.0, log=True), 0.1),
        "num_leaves": (Int(2, 256, log=True), 31),
        "min_child_samples": (Int(2, 128, log=True), 20),
        "subsample": (Float(0.3, 1.0), 1.0),
        # LightGBM ignores `subsample` unless this is set.
        "subsample_freq": (Int(1, 1), 1),
        "colsample_bytree": (Float(0.2, 1.0), 1.0),
        "reg_alpha": (Float(1e-4, 30.0, log=True), 1e-4),
        "reg_lambda": (Float(1e-4, 300.0, log=True), 1e-4),
    },
    "hist_gradient_boosting": {
        "max_iter": (Int(10, 300, log=True), 100),
        "learning_rate": (Float(0.005, 1.0, log=True), 0.1),
        "max_leaf_nodes": (Int(2, 128, log=True), 31),
        "min_samples_leaf": (Int(2, 128, log=True), 20),
        "max_features": (Float(0.1, 1.0), 1.0),
        "l2_regularization": (Float(1e-4, 300.0, log=True), 1e-4),
    },
    "mlp": {
        "hidden_layer_sizes": (Ordinal(LAYERS), (100,)),
        "activation": (Choice(["relu", "tanh"]), "relu"),
        "learning_rate_init": (Float(1e-4, 0.1, log=True), 1e-3),
        "alpha": (Float(1e-6, 10.0, log=True), 1e-4),
        "batch_size": (Int(32, 512, log=True), 200),
        "max_iter": (Int(10, 200, log=True), 200),
    },
}
