"""Train a model, and score it on rows that it has not seen. Every step of training is inside the fold."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from nrp.errors import InputError
from nrp.models.eliminate import CORRELATED, Elimination, eliminate
from nrp.models.linear import fit_linear
from nrp.models.sample import Array, Mask, Predictor, Sample, r_squared, rmse

MODELS = ("linear", "plain", "auto")
FOLDS = {"linear": 10, "plain": 10, "auto": 5}


@dataclass(frozen=True)
class Model:
    """Call it on raw rows with the training sample's columns.

    A prediction may pass the sample's cap. It stays within the training targets' range, widened by its
    own length on each side. `held_out` holds inner held-out predictions of the training rows, and `blend`
    each learner's weight.
    """

    elimination: Elimination
    predictor: Predictor
    held_out: Array
    limits: tuple[float, float]
    blend: dict[str, float]

    def __call__(self, x: Array) -> Array:
        return np.clip(self.predictor(self.elimination(x)), *self.limits)


def check_model(model: str) -> None:
    if model not in MODELS:
        raise InputError(f"there is no model {model!r}; choose from {', '.join(MODELS)}")


def train(sample: Sample, model: str = "linear", *, seed: int = 0, correlated: float = CORRELATED) -> Model:
    """`plain` is the paper's linear fit, `linear` adds products, and `auto` blends several learners."""
    check_model(model)
    span = float(np.ptp(sample.y))
    limits = max(sample.floor, sample.y.min() - span), sample.y.max() + span
    if model == "auto":
        from nrp.models.auto import fit_auto

        # Its learners are regularised, so only duplicates go: the gap between near twins can matter.
        elimination = eliminate(sample.x, sample.names, 1 - 1e-9, full_rank=False)
        if elimination.kept and span:
            blend = fit_auto(elimination(sample.x), sample, seed)
            return Model(elimination, blend, blend.held_out, limits, blend.weights)
    elimination = eliminate(sample.x, sample.names, correlated)
    linear = fit_linear(elimination(sample.x), sample.y, sample.censored, products=model != "plain")
    return Model(elimination, linear, np.clip(linear.held_out, *limits), limits, {"linear": 1.0})


@dataclass(frozen=True)
class Validation:
    """`model` is trained on all rows, and each of `folds` pairs held-out rows with the model that lacks them.

    Scores cap predictions as the targets are capped; `held_out` and `fitted` are not capped.
    """

    r2_train: float
    r2_cv: float
    rmse_cv: float
    sample: Sample = field(repr=False)
    model: Model = field(repr=False)
    folds: list[tuple[Mask, Model]] = field(repr=False)
    held_out: Array = field(repr=False)
    fitted: Array = field(repr=False)


def validate(
    sample: Sample,
    model: str = "linear",
    *,
    folds: int | None = None,
    seed: int = 0,
    correlated: float = CORRELATED,
    jobs: int = 1,
) -> Validation:
    check_model(model)
    if folds is not None and folds < 2:
        raise InputError(f"cross-validation needs 2 folds or more, not {folds}")
    sample.check()
    tests = sample.folds(folds or FOLDS[model], seed)

    def without(test: Mask) -> Model:
        return train(sample.rows(~test), model, seed=seed, correlated=correlated)

    if model == "auto":
        import nrp.models.auto  # noqa: F401  (loads the libraries whose threads are limited below)

        # With more, the separate thread pools of NumPy and SciPy fight, and take four times as long.
        # OpenMP keeps its limit for each thread.
        with threadpool_limits(1), ThreadPoolExecutor(jobs, "", threadpool_limits, (1, "openmp")) as pool:
            final, *models = pool.map(without, [np.zeros(len(sample), bool), *tests])
    else:
        final, *models = map(without, [np.zeros(len(sample), bool), *tests])
    held_out = np.empty(len(sample))
    for test, fold in zip(tests, models, strict=True):
        held_out[test] = fold(sample.x[test])
    fitted = final(sample.x)
    return Validation(
        r_squared(sample.y, sample.observable(fitted)),
        r_squared(sample.y, sample.observable(held_out)),
        rmse(sample.y, sample.observable(held_out)),
        sample,
        final,
        list(zip(tests, models, strict=True)),
        held_out,
        fitted,
    )


def cross_validate(
    features: pd.DataFrame,
    target: ArrayLike,
    model: str = "linear",
    *,
    censored: ArrayLike | None = None,
    cap: float = math.inf,
    groups: ArrayLike | None = None,
    folds: int | None = None,
    seed: int = 0,
    correlated: float = CORRELATED,
) -> Validation:
    """Fit and score any table. Where `censored`, the target is a lower bound; `groups` share a fold."""
    sample = Sample.of(features, target, censored=censored, groups=groups, cap=cap)
    return validate(sample, model, folds=folds, seed=seed, correlated=correlated)


def best_single(sample: Sample, folds: int = 10, seed: int = 0) -> tuple[str, float]:
    """The feature that predicts best alone, and the held-out R² of a line through each fold's choice."""

    def choose(part: Sample) -> tuple[str, Predictor]:
        scale = eliminate(part.x, part.names, math.inf, full_rank=False)
        slopes = scale(part.x).T @ (part.y - part.y.mean()) / len(part)
        if not len(slopes):
            return "", lambda x: np.full(len(x), part.y.mean())
        j = int(np.abs(slopes).argmax())
        return scale.kept[j], lambda x: part.y.mean() + slopes[j] * scale(x)[:, j]

    held_out = np.empty(len(sample))
    for test in sample.folds(folds, seed):
        held_out[test] = choose(sample.rows(~test))[1](sample.x[test])
    return choose(sample)[0], r_squared(sample.y, sample.observable(held_out))
