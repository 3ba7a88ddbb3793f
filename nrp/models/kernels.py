"""Two kernel learners. Their held-out predictions come from one inverse, with no fit for each fold."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from nrp.models.linear import expected_above
from nrp.models.sample import Array, Mask, Predictor, at_most

TUNING_ROWS = 800
TUNING_STEPS = 20
PRIOR = 0.25  # the precision of the prior on each log length scale
REACH = 4.0  # standard deviations; a feature counts as no further out than this


def _inverse(matrix: Array) -> tuple[Array, float]:
    """The inverse and log determinant of a positive definite matrix."""
    factor = np.linalg.cholesky(matrix)
    lower = lapack.dpotri(factor, lower=True)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, np.diag(lower))
    return inverse, 2 * float(np.log(np.diag(factor)).sum())


def _regress(
    kernel: Callable[[Array, Array], Array], noise: Array, z: Array, y: Array, folds: list[Mask]
) -> tuple[Predictor, Array]:
    inverse = _inverse(kernel(z, z) + np.diag(noise))[0]
    dual = inverse @ y
    held_out = y.copy()
    for test in folds:  # Rasmussen and Williams, equation 5.12, by blocks
        held_out[test] -= cho_solve(cho_factor(inverse[np.ix_(test, test)]), dual[test])
    return lambda new: kernel(new, z) @ dual, held_out


def ridge_with_products(z: Array, y: Array, folds: list[Mask]) -> tuple[Predictor, Array]:
    """Ridge regression on all features and all their products, as a quadratic kernel."""

    def kernel(a: Array, b: Array) -> Array:
        dot = np.clip(a, -REACH, REACH) @ np.clip(b, -REACH, REACH).T / z.shape[1]
        return np.asarray(1 + dot + 0.1 * dot * dot)

    centred = y - y.mean()
    fits = [_regress(kernel, np.full(len(y), noise), z, centred, folds) for noise in (0.002, 0.02, 0.2)]
    predictor, held_out = min(fits, key=lambda fit: float(np.sum((fit[1] - centred) ** 2)))
    return lambda new: y.mean() + predictor(new), y.mean() + held_out


def _matern(a: Array, b: Array) -> tuple[Array, Array]:
    """The Matérn 3/2 kernel of scaled rows, and its exponential factor."""
    distance = -2 * a @ b.T  # in place from here on, which halves the time
    distance += (a * a).sum(axis=1)[:, None]
    distance += (b * b).sum(axis=1)
    np.sqrt(np.maximum(distance, 0, out=distance), out=distance)
    decay = np.negative(distance)
    np.exp(decay, out=decay)
    distance += 1
    distance *= decay
    return distance, decay


def _tune(z: Array, y: Array, extra: Array, logs: Array, prior: Array, steps: int) -> Array:
    """Maximise the marginal likelihood. `logs` are of the inverse length scales, signal and noise."""
    p = z.shape[1]

    def loss(logs: Array) -> tuple[float, Array]:
        scaled, (signal, noise) = z * np.exp(logs[:p]), np.exp(logs[p:])
        shape, decay = _matern(scaled, scaled)
        inverse, log_determinant = _inverse(signal * shape + np.diag(noise + extra))
        dual = inverse @ y
        slope = 0.5 * (inverse - np.outer(dual, dual))
        pull = signal * slope * decay
        by_scale = 2 * ((scaled * (pull @ scaled)).sum(axis=0) - pull.sum(axis=1) @ scaled**2)
        gradient = np.append(by_scale, [signal * np.vdot(slope, shape), noise * np.trace(slope)])
        drift = (logs - prior) * np.append(np.full(p, PRIOR), [0.1, 0.1])  # against overfitting
        return 0.5 * (y @ dual + log_determinant + drift @ (logs - prior)), gradient + drift

    bounds = [(-9, 2)] * p + [(-5, 6), (-11, 1)]
    found = minimize(loss, logs, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": steps})
    return np.asarray(found.x)


def _propagate(
    covariance: Array, bound: Array, censored: Mask, y: Array, extra: Array
) -> tuple[Array, Array]:
    """Expectation propagation: a censored row stands as a value `y`, with `extra` variance, that has the
    effect of "above `bound`" (Rasmussen and Williams, section 3.6).
    """
    y, extra = y.copy(), extra.copy()
    for _ in range(5):
        inverse = _inverse(covariance + np.diag(extra))[0]
        total = 1 / np.diag(inverse)[censored]
        mean = y[censored] - (inverse @ y)[censored] * total  # each row as the others predict it
        variance = np.maximum(total - extra[censored], 1e-6)
        above = expected_above(bound[censored], mean, np.sqrt(variance))
        shrink = np.clip((above - mean) * (above - bound[censored]) / variance, 1e-4, 0.99)
        precision, old = 0.7 * shrink / (variance * (1 - shrink)), 0.3 / extra[censored]  # damped
        y[censored] = (precision * (mean + (above - mean) / shrink) + old * y[censored]) / (precision + old)
        extra[censored] = 1 / (precision + old)
    return y, extra


def gaussian_process(z: Array, bound: Array, censored: Mask, folds: list[Mask]) -> tuple[Predictor, Array]:
    """A length scale for each feature, so that useless ones fade out. `bound` is the target, or where
    `censored` a lower bound on it.
    """
    rows, p = at_most(len(z), TUNING_ROWS), z.shape[1]
    centre, unit = bound.mean(), bound.std()
    z, bound = np.clip(z, -REACH, REACH), (bound - centre) / unit
    y, extra = bound + censored, censored.astype(np.float64)
    logs = prior = np.append(np.full(p, -0.5 * np.log(p) - 1), [np.log(2), np.log(0.1)])

    def kernel(a: Array, b: Array) -> Array:
        scales = np.exp(logs[:p])
        return np.asarray(np.exp(logs[p]) * _matern(np.clip(a, -REACH, REACH) * scales, b * scales)[0])

    for steps in (TUNING_STEPS // 3, TUNING_STEPS // 2) if censored.any() else (TUNING_STEPS,):
        logs = _tune(z[rows], y[rows], extra[rows], logs, prior, steps)
        if censored.any():
            y, extra = _propagate(kernel(z, z) + np.exp(logs[-1]) * np.eye(len(z)), bound, censored, y, extra)
    predictor, held_out = _regress(kernel, np.exp(logs[-1]) + extra, z, y, folds)
    return lambda new: centre + unit * predictor(new), centre + unit * held_out
