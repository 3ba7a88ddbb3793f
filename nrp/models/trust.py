"""How far to trust a prediction: conformal intervals, the region that was studied, and the noise ceiling."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nrp.models.eliminate import eliminate
from nrp.models.sample import Array, Sample, at_most

LEVEL = 0.9
BAND_ROWS = 150
REFERENCE_ROWS = 2000


def intervals(sample: Sample, held_out: Array, predicted: Array, level: float = LEVEL) -> tuple[Array, Array]:
    """Cross-conformal intervals, from the held-out errors of training rows with a like prediction.

    They are for the observable value, so an upper end at the cap means "the cap or more".
    """
    seen, centre = sample.observable(held_out), sample.observable(predicted)
    bands = min(3, max(1, len(sample) // BAND_ROWS))
    edges = np.unique(np.quantile(seen, np.arange(1, bands) / bands))
    # Predictions at the floor or cap are mostly exact; a band of only those would have no width.
    edges = edges[(edges > sample.floor) & (edges < sample.cap)]
    errors, band = np.abs(sample.y - seen), np.searchsorted(edges, seen)
    widths = []
    for k in range(len(edges) + 1):
        ordered = np.sort(errors[band == k] if (band == k).sum() >= BAND_ROWS // 3 else errors)
        rank = math.ceil((len(ordered) + 1) * level)
        widths.append(ordered[rank - 1] if rank <= len(ordered) else math.inf)
    width = np.array(widths)[np.searchsorted(edges, centre)]
    return sample.observable(centre - width), sample.observable(centre + width)


def outside(names: tuple[str, ...], x: Array, new: Array) -> list[list[str]]:
    """For each new row, the reasons why it is unlike the rows of `x`; none if it is like them.

    With many features, a fresh row of the same family often sets a small record in one. So a value must
    pass the range by a quarter of its length, or the row be further from all others than any of them is.
    """
    low, high = np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0)
    margin = (high - low) / 4 + 1e-9 * np.abs(high)
    beyond = np.fmax(low - margin - new, new - high - margin)
    reasons, always_known = [], ~np.isnan(x).any(axis=0)
    for row, excess in zip(new, beyond, strict=True):
        passed = np.flatnonzero(excess > 0)
        worst = passed[np.argsort(-excess[passed] / (np.abs(high[passed]) + margin[passed] + 1e-9))]
        reasons.append(
            [f"{names[j]} is {row[j]:.4g} (studied: {low[j]:.4g} to {high[j]:.4g})" for j in worst]
            + [
                f"{names[j]} is unknown (studied: never)"
                for j in np.flatnonzero(np.isnan(row) & always_known)
            ]
        )

    scale = eliminate(x, names, full_rank=False)
    known = scale(x[at_most(len(x), REFERENCE_ROWS)])

    def squares(rows: Array) -> Array:
        return np.asarray((rows**2).sum(axis=1)[:, None] + (known**2).sum(axis=1) - 2 * rows @ known.T)

    loneliest = np.partition(squares(known), 1, axis=1)[:, 1].max()
    for found, row in zip(reasons, scale(new), strict=True):
        if not found and squares(row[None]).min() > loneliest + 1e-9:
            found.append("its features are each in range, but no studied instance combines them so")
    return reasons


@dataclass(frozen=True)
class Noise:
    """A target's variance between instances, and between seeds on one instance.

    `ceiling` is the best R² that any model can reach on the mean over the seeds, and `ceiling_one_run` on
    a single run.
    """

    seeds: float
    instance_variance: float
    chance_variance: float
    ceiling: float
    ceiling_one_run: float


def noise(values: "pd.Series[float]") -> Noise | None:
    """One-way analysis of variance of runs indexed by instance; None without repeats or without spread."""
    runs = values.groupby(level=0)
    counts, spread = runs.count(), float(runs.mean().var())
    if (counts > 1).sum() < 2 or not spread > 0:
        return None
    chance = float((runs.var() * (counts - 1)).sum() / (counts - 1).sum())
    instance = max(0.0, spread - chance * float((1 / counts).mean()))
    return Noise(float(counts.mean()), instance, chance, instance / spread, instance / (instance + chance))
