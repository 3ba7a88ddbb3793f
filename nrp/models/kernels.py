"""Two kernel learners. Their held-out predictions come from one inverse, with no fit for each fold."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from nrp.models.sample import Array, Mask, Predictor, at_most

TUNING_ROWS = 800
TUNING_STEPS = 20
REACH = 4.0  # standard deviations; a feature counts as no further out than this


def _inverse(matrix: Array) -> tuple[Array, float]:
    """The inverse and log determinant of a positive definite matrix."""
    factor = np.linalg.cholesky(matrix)
    lower = lapack.dpotri(factor, lower=True)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, np.diag(lower))
    return inverse, 2 * float(np.log(np.diag(factor)).sum())


def _regress(
    kernel: Callable[[Array, Array], Array], noise: float, z: Array, y: Array, folds: list[Mask]
) -> tuple[Predictor, Array]:
    inverse = _inverse(kernel(z, z) + noise * np.eye(len(z)))[0]
    dual = inverse @ (y - y.mean())
    held_out = y.copy()
    for test in folds:  # Rasmussen and Williams, equation 5.12, by blocks
        held_out[test] -= cho_solve(cho_factor(inverse[np.ix_(test, test)]), dual[test])
    return lambda new: y.mean() + kernel(new, z) @ dual, held_out


def ridge_with_products(z: Array, y: Array, folds: list[Mask]) -> tuple[Predictor, Array]:
    """Ridge regression on all features and all their products, as a quadratic kernel."""

    def kernel(a: Array, b: Array) -> Array:
        dot = np.clip(a, -REACH, REACH) @ np.clip(b, -REACH, REACH).T / z.shape[1]
        return np.asarray(1 + dot + 0.1 * dot * dot)

    fits = [_regress(kernel, noise, z, y, folds) for noise in (0.002, 0.02, 0.2)]
    return min(fits, key=lambda fit: float(np.sum((fit[1] - y) ** 2)))


def _matern(a: Array, b: Array) -> tuple[Array, Array]:
    """The Matérn 3/2 kernel of scaled rows, and its exponential factor."""
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    distance = np.sqrt(np.maximum(squares, 0))
    decay = np.exp(-distance)
    return (1 + distance) * decay, decay


def gaussian_process(z: Array, y: Array, folds: list[Mask]) -> tuple[Predictor, Array]:
    """A length scale for each feature, tuned by marginal likelihood, so that useless features fade out."""
    rows = at_most(len(z), TUNING_ROWS)
    near, target = np.clip(z[rows], -REACH, REACH), (y[rows] - y.mean()) / y.std()
    n, p = near.shape
    start = np.append(np.full(p, -0.5 * np.log(p) - 1), [np.log(2), np.log(0.1)])

    def loss(logs: Array) -> tuple[float, Array]:
        scaled, (signal, noise) = near * np.exp(logs[:p]), np.exp(logs[p:])
        shape, decay = _matern(scaled, scaled)
        inverse, log_determinant = _inverse(signal * shape + noise * np.eye(n))
        dual = inverse @ target
        slope = 0.5 * (inverse - np.outer(dual, dual))
        pull = signal * slope * decay
        by_scale = 2 * ((scaled * (pull @ scaled)).sum(axis=0) - pull.sum(axis=1) @ scaled**2)
        gradient = np.append(by_scale, [signal * np.vdot(slope, shape), noise * np.trace(slope)])
        drift = (logs - start) * np.append(np.full(p, 0.5), [0.1, 0.1])  # a weak prior, against overfitting
        return 0.5 * (target @ dual + log_determinant + drift @ (logs - start)), gradient + drift

    bounds = [(-9, 2)] * p + [(-5, 6), (-11, 1)]
    logs = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": TUNING_STEPS}
    ).x
    scales = np.exp(logs[:p])

    def kernel(a: Array, b: Array) -> Array:
        return _matern(np.clip(a, -REACH, REACH) * scales, np.clip(b, -REACH, REACH) * scales)[0]

    return _regress(kernel, float(np.exp(logs[-1] - logs[-2])), z, y, folds)
