"""Generations that cost no trials: CMA-ES runs on a quadratic model for as long as that ranks trials well.

The model follows lq-CMA-ES (Hansen, 2019), and its use s*ACM-ES (Loshchilov, Schoenauer and Sebag, 2012).
"""

import numpy as np

from paretune.evolution.members import Members
from paretune.kernels.arrays import Floats, Mask
from paretune.kernels.cma import CMA
from paretune.saved_state import State
from paretune.surrogates.blas import one_blas_thread

# A model is fitted to at least and at most so many trials per coefficient.
MIN_ROWS = 1.1
MAX_ROWS = 2.0
# The best trial weighs this many times as much as the worst.
BEST_WEIGHT = 20.0
RIDGE = 1e-10
# The model earns generations as its recent rank correlation with new trials rises from this to 1.
MIN_CORRELATION = 0.75
MAX_GENERATIONS = 10
# A model that ranks worse than this rests for some generations, in proportion to its number of coefficients.
POOR_CORRELATION = 0.6
REST_GENERATIONS = 8
COSTLY_SIZE = 250
# The mean may move this many times the length of a typical step before the model must be fitted again.
TRUST_RADIUS = 1.5


class QuadraticSurrogate:
    """The latest trials of one run, and the model of them. `is_free` marks the genes that can vary."""

    def __init__(self, is_free: Mask, state: State | None = None) -> None:
        self._is_free, width = is_free, int(is_free.sum())
        self._pairs = np.triu_indices(width, 1)
        self._arrays: State = dict(state or {}) or {
            "genes": np.empty((0, width)),
            "losses": np.empty(0),
            "correlation": np.array(0.0),
            "rest": np.array(0),
        }

    def state(self) -> State:
        return dict(self._arrays)

    @one_blas_thread()
    def follow(self, search: CMA, generation: Members) -> None:
        """Take in a generation that `search` was just told, and move the search on as far as is safe."""
        arrays, genes, losses = self._arrays, generation.genes[:, self._is_free], generation.losses[:, 0]
        if not genes.size or generation.violations.any() or not np.isfinite(losses).all():
            # The model knows nothing of limits and failures, so it would walk into them.
            arrays["correlation"] = np.array(0.0)
            return
        if "coefficients" in arrays:
            ranks = np.array([self._predict(genes), losses]).argsort().argsort()
            spearman = 1 - 6 * np.square(ranks[0] - ranks[1]).mean() / (len(losses) ** 2 - 1)
            arrays["correlation"] = np.array((arrays["correlation"] + spearman) / 2)
            if spearman < POOR_CORRELATION:
                arrays["rest"] = np.array(REST_GENERATIONS * (len(arrays["coefficients"]) // COSTLY_SIZE))
        kept = int(MAX_ROWS * (1 + 2 * genes.shape[1] + len(self._pairs[0])))
        arrays["genes"] = np.concatenate([arrays["genes"], genes])[-kept:]
        arrays["losses"] = np.concatenate([arrays["losses"], losses])[-kept:]
        if arrays["rest"] > 0:
            arrays["rest"] = np.array(arrays["rest"] - 1)
            arrays.pop("coefficients", None)
            return
        with np.errstate(all="ignore"):
            if self._fit(search):
                self._run_on_model(search)

    def _fit(self, search: CMA) -> bool:
        """Fit the richest model that the trials afford, in the coordinates of the search's Gaussian."""
        arrays, width = self._arrays, self._arrays["genes"].shape[1]
        arrays.pop("coefficients", None)
        losses = arrays["losses"]
        sizes = (1 + width, 1 + 2 * width, 1 + 2 * width + len(self._pairs[0]))
        size = max((size for size in sizes if MIN_ROWS * size < len(losses)), default=0)
        if not size:
            return False
        try:
            factor = np.linalg.cholesky(search.covariance[np.ix_(self._is_free, self._is_free)])
            arrays["centre"], arrays["whitening"] = search.mean[self._is_free], np.linalg.inv(factor).T
            weights = np.linspace(BEST_WEIGHT, 1, len(losses))[losses.argsort().argsort()]
            terms = self._terms(arrays["genes"], size) * weights[:, None]
            scales = np.linalg.norm(terms, axis=0)
            terms /= scales
            targets = terms.T @ (weights * (losses - losses.min()))
            coefficients = np.linalg.solve(terms.T @ terms + RIDGE * np.eye(size), targets) / scales
        except np.linalg.LinAlgError:
            return False
        if np.isfinite(coefficients).all():
            arrays["coefficients"] = coefficients
        return "coefficients" in arrays

    def _run_on_model(self, search: CMA) -> None:
        earned = (float(self._arrays["correlation"]) - MIN_CORRELATION) / (1 - MIN_CORRELATION)
        for _ in range(round(MAX_GENERATIONS * earned)):
            if np.square(self._whitened(search.mean[self._is_free])).mean() > TRUST_RADIUS**2:
                return
            genes = search.ask()
            places = self._predict(genes[:, self._is_free]).argsort().argsort()
            # Told as violations, the model's values order the points and set no record.
            search.tell(genes, places, violations=1 + places)

    def _whitened(self, genes: Floats) -> Floats:
        return np.asarray((genes - self._arrays["centre"]) @ self._arrays["whitening"])

    def _terms(self, genes: Floats, size: int) -> Floats:
        z = self._whitened(genes)
        return np.column_stack([np.ones(len(z)), z, z * z, z[:, self._pairs[0]] * z[:, self._pairs[1]]])[
            :, :size
        ]

    def _predict(self, genes: Floats) -> Floats:
        coefficients = self._arrays["coefficients"]
        return np.asarray(self._terms(genes, len(coefficients)) @ coefficients)
