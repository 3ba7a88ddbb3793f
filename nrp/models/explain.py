"""What a model leans on: held-out importance, effect curves, and the fewest features that do as well."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nrp.models.eliminate import eliminate
from nrp.models.sample import Array, Sample, at_most, r_squared
from nrp.models.validate import Validation, train

ALIKE = 0.8
ROWS = 2000
TOLERANCE = 0.02  # of R², that the smallest set may give up
LONGEST = 10


def _groups(sample: Sample) -> list[list[int]]:
    """The feature that is most like the target leads a group, and those with |r| above ALIKE join it."""
    scale = eliminate(sample.x, sample.names, np.inf, full_rank=False)
    z = scale(sample.x)
    alike = np.abs(z.T @ z) > ALIKE * len(z)
    left = np.argsort(-np.abs(z.T @ (sample.y - sample.y.mean())).round(6), kind="stable").tolist()
    groups = []
    while left:
        groups.append([scale.columns[j] for j in left if alike[left[0], j]])
        left = [j for j in left if not alike[left[0], j]]
    return groups


def importance(validation: Validation, seed: int = 0) -> pd.DataFrame:
    """The held-out R² that is lost when a group of correlated features is shuffled, largest first.

    Columns: `feature` (the group's leader), `importance`, its standard `error`, and the group's `others`.
    """
    sample, rng = validation.sample, np.random.default_rng(seed)
    groups = _groups(sample)
    losses = []
    for test, model in validation.folds:
        rows = np.flatnonzero(test)[at_most(int(test.sum()), ROWS // len(validation.folds))]
        donors = sample.x[rng.integers(len(sample), size=len(rows))]
        shuffled = np.tile(sample.x[rows], (len(groups), 1, 1))
        for table, group in zip(shuffled, groups, strict=True):
            table[:, group] = donors[:, group]
        predicted = sample.observable(model(np.vstack(list(shuffled)))).reshape(len(groups), -1)
        intact = sample.observable(validation.held_out[rows])
        losses.append((predicted - sample.y[rows]) ** 2 - (intact - sample.y[rows]) ** 2)
    loss = np.hstack(losses) / sample.y.var()
    table = pd.DataFrame(
        {
            "feature": [sample.names[group[0]] for group in groups],
            "importance": loss.mean(axis=1),
            "error": loss.std(axis=1) / np.sqrt(loss.shape[1]),
            "others": [[sample.names[j] for j in group[1:]] for group in groups],
        }
    )
    return table.sort_values("importance", ascending=False, ignore_index=True)


def effect(validation: Validation, feature: str, others: list[str]) -> pd.DataFrame:
    """Accumulated local effects (Apley and Zhu, 2020): columns `value` and `effect`, at the target's level.

    Rows move only to the edges of their own bin, and the correlated `others` move along their regression
    on the feature, so the model is not asked about instances that cannot exist.
    """
    sample = validation.sample
    j = sample.names.index(feature)
    x = sample.x[~np.isnan(sample.x[:, j])]
    x = x[at_most(len(x), ROWS)]
    edges = np.unique(np.quantile(x[:, j], np.linspace(0, 1, 13), method="nearest"))
    if len(edges) < 2:
        return pd.DataFrame({"value": edges, "effect": sample.y.mean()})
    direction, centred = np.zeros(x.shape[1]), x[:, j] - x[:, j].mean()
    for k in map(sample.names.index, [feature, *others]):
        direction[k] = np.nansum(centred * (x[:, k] - np.nanmean(sample.x[:, k]))) / (centred @ centred)
    bins = np.maximum(np.searchsorted(edges, x[:, j]), 1)
    below, above = (
        sample.observable(validation.model(x + np.outer(edges[side] - x[:, j], direction)))
        for side in (bins - 1, bins)
    )
    curve = np.cumsum(np.bincount(bins, above - below) / np.maximum(np.bincount(bins), 1))
    level = sample.y.mean() - np.interp(x[:, j], edges, curve).mean()
    return pd.DataFrame({"value": edges, "effect": curve + level})


@dataclass(frozen=True)
class Smallest:
    """`r2_cv` scores the choice too, which each fold makes anew."""

    features: tuple[str, ...]
    r2_cv: float


def smallest(sample: Sample, model: str, seed: int = 0) -> Smallest:
    held_out = np.empty(len(sample))
    for test in sample.folds(5, seed):
        columns = _fewest(sample.rows(~test))
        fold = train(sample.rows(~test).columns(columns), model, seed=seed)
        held_out[test] = fold(sample.x[test][:, columns])
    names = sample.columns(_fewest(sample)).names
    return Smallest(names, r_squared(sample.y, sample.observable(held_out)))


def _fewest(sample: Sample) -> list[int]:
    """Add features, each with its square and its products, by generalised cross-validation."""
    sample = sample.rows(at_most(len(sample), ROWS))
    scale = eliminate(sample.x, sample.names, 1 - 1e-9, full_rank=False)
    z = scale(sample.x)
    n, p = z.shape
    basis, residual = np.full((n, 1), n**-0.5), sample.y - sample.y.mean()
    chosen: list[int] = []
    errors: list[float] = []
    while len(chosen) < min(p, LONGEST) and (not chosen or basis.shape[1] < n / 4):
        factors = np.column_stack([np.ones(n), z[:, chosen]])
        blocks = np.concatenate([z.T[:, None] * factors.T, z.T[:, None] ** 2], axis=1)  # feature, term, row
        flat = blocks.reshape(-1, n)
        blocks = (flat - flat @ basis @ basis.T).reshape(blocks.shape)
        dots = blocks @ residual
        gram = blocks @ blocks.transpose(0, 2, 1) + 1e-6 * n * np.eye(blocks.shape[1])
        gains = (dots * np.linalg.solve(gram, dots[..., None])[..., 0]).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        vectors, sizes, _ = np.linalg.svd(blocks[chosen[-1]].T, full_matrices=False)
        basis = np.column_stack([basis, vectors[:, sizes > 1e-6]])
        residual = residual - basis @ (basis.T @ residual)
        errors.append(float(np.mean(residual**2)) / (1 - basis.shape[1] / n) ** 2)
    enough = min(errors, default=0) + TOLERANCE * sample.y.var()
    count = next((k + 1 for k, error in enumerate(errors) if error <= enough), 0)
    return [scale.columns[j] for j in chosen[:count]]


def project(sample: Sample, x: Array) -> Array:
    """Rows on a plane: across, the direction in which the target grows; up, the largest remaining spread.

    Far values are drawn in by asinh, so that instances of another size fit on the same map.
    """
    scale = eliminate(sample.x, sample.names, full_rank=False)
    z = np.arcsinh(scale(sample.x))
    centre = z.mean(axis=0)
    z -= centre
    across = np.linalg.solve(z.T @ z + 0.1 * len(z) * np.eye(z.shape[1]), z.T @ (sample.y - sample.y.mean()))
    across /= np.linalg.norm(across) or 1
    score = z @ across
    slopes = z.T @ score / (score @ score or 1)
    rest = z - np.outer(score, slopes)
    up = np.linalg.eigh(rest.T @ rest)[1][:, -1]
    new = np.arcsinh(scale(x)) - centre
    return np.column_stack([new @ across, (new - np.outer(new @ across, slopes)) @ up])
