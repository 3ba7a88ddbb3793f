"""`--model auto`: several learners, blended with weights that inner cross-validation chooses.

A learner takes standardised features, a target and the inner folds. It returns a predictor and each
training row's prediction from outside its fold.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor

from nrp.models.kernels import gaussian_process, ridge_with_products
from nrp.models.linear import expected_above, fit_linear
from nrp.models.sample import Array, Mask, Predictor, Sample, rmse

Learner: TypeAlias = Callable[[Array, Array, list[Mask]], tuple[Predictor, Array]]

INNER_FOLDS = 5
KERNEL_ROWS = 2500  # kernel methods take cubic time; past this, boosting takes their place


def _bagged(fit: Callable[[Array, Array], Predictor]) -> Learner:
    """The mean of the folds' models predicts better than one more fit on all rows would, and is free."""

    def learner(z: Array, y: Array, folds: list[Mask]) -> tuple[Predictor, Array]:
        models = [fit(z[~test], y[~test]) for test in folds]
        held_out = np.empty(len(y))
        for test, model in zip(folds, models, strict=True):
            held_out[test] = model(z[test])
        return lambda new: np.mean([model(new) for model in models], axis=0), held_out

    return learner


def _learners(rows: int, seed: int) -> dict[str, Learner]:
    def linear(z: Array, y: Array) -> Predictor:
        return fit_linear(z, y, np.zeros(len(y), bool), products=True, sparse=True)

    def forest(z: Array, y: Array) -> Any:
        trees = ExtraTreesRegressor(16, min_samples_leaf=2, max_features=0.4, random_state=seed)
        return trees.fit(z, y).predict

    def boosting(z: Array, y: Array) -> Any:
        trees = HistGradientBoostingRegressor(
            max_iter=200, max_features=0.3, max_bins=63, early_stopping=True, random_state=seed
        )
        return trees.fit(z, y).predict

    if rows > KERNEL_ROWS:
        return {"linear": _bagged(linear), "boosted trees": _bagged(boosting)}
    return {
        "linear": _bagged(linear),
        "ridge with products": ridge_with_products,
        "extra trees": _bagged(forest),
    }


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]
    predictors: dict[str, Predictor]
    held_out: Array

    def __call__(self, z: Array) -> Array:
        parts = [weight * self.predictors[name](z) for name, weight in self.weights.items()]
        return np.asarray(np.sum(parts, axis=0))


def _impute(sample: Sample, held_out: Array) -> Array:
    """Censored rows at their expected values, given a model of them (Schmee and Hahn, 1979)."""
    y, censored = sample.y.copy(), sample.censored
    deviation = rmse(y[~censored], held_out[~censored]) if (~censored).any() else 0.0
    y[censored] = expected_above(y[censored], held_out[censored], deviation + 1e-6)
    return y.clip(max=sample.y.max() + np.ptp(sample.y))


def fit_auto(z: Array, sample: Sample, seed: int) -> Blend:
    y, censored, small = sample.y, sample.censored, len(sample) <= KERNEL_ROWS
    folds = sample.folds(INNER_FOLDS if small else 3, seed)
    fits = {}
    if small:
        fits["Gaussian process"] = gaussian_process(z, y, censored, folds)
        y = _impute(sample, fits["Gaussian process"][1])
    elif censored.any():
        y = _impute(sample, fit_linear(z, y, censored, products=True, sparse=True).held_out)
    fits |= {name: learner(z, y, folds) for name, learner in _learners(len(y), seed).items()}
    held_out = np.column_stack([held for _, held in fits.values()])
    # Weights that sum to 1: the blend's error is then the same blend of the learners' errors.
    errors = (sample.observable(held_out) - sample.y[:, None]) / (np.std(sample.y) * np.sqrt(len(y)))
    weights = nnls(np.vstack([errors, np.ones(len(fits))]), np.append(np.zeros(len(y)), 1))[0]
    weights /= weights.sum()
    return Blend(
        {name: float(weight) for name, weight in zip(fits, weights, strict=True) if weight > 0},
        {name: predictor for name, (predictor, _) in fits.items()},
        held_out @ weights,
    )
