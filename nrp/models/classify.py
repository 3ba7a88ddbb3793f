"""The chance that an instance is hard: a logistic curve over a regression model's prediction.

The regression learns from how long each run took, which says more than a yes or no. The curve is fitted
to held-out predictions, so that its probabilities are calibrated (Platt, 1999).
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

from nrp.models.sample import Array, Mask, NothingToFitError
from nrp.models.validate import Validation

MIN_CLASS = 5


@dataclass(frozen=True)
class Curve:
    intercept: float
    slope: float

    @classmethod
    def fit(cls, score: Array, hard: Mask) -> "Curve":
        """Newton's method on Platt's softened labels, which keep the slope finite if the classes part."""
        positives = hard.sum()
        labels = np.where(hard, (positives + 1) / (positives + 2), 1 / (len(hard) - positives + 2))
        centre, scale = score.mean(), score.std() or 1.0
        design = np.column_stack([np.ones(len(score)), (score - centre) / scale])
        weights = np.zeros(2)
        for _ in range(50):
            chance = expit(design @ weights)
            curvature = design.T * (chance * (1 - chance)) @ design + 1e-9 * np.eye(2)
            step = np.linalg.solve(curvature, design.T @ (labels - chance))
            weights += step / max(1.0, float(np.abs(step).max()))
            if np.abs(step).max() < 1e-8:
                break
        return cls(weights[0] - weights[1] * centre / scale, weights[1] / scale)

    def __call__(self, score: Array) -> Array:
        return np.asarray(expit(self.intercept + self.slope * score))


def auc(hard: Mask, score: Array) -> float:
    """The chance that a hard row scores above an easy one."""
    ranks, positives = pd.Series(score).rank().to_numpy(), int(hard.sum())
    return float((ranks[hard].sum() - positives * (positives + 1) / 2) / (positives * (~hard).sum()))


@dataclass(frozen=True)
class Classifier:
    """Scores and `chance` are held-out. `curve` turns the final model's prediction into a chance."""

    auc: float
    brier: float
    accuracy: float
    share_hard: float
    curve: Curve = field(repr=False)
    hard: Mask = field(repr=False)
    chance: Array = field(repr=False)

    def calibration(self, bins: int = 8) -> pd.DataFrame:
        """The stated chance beside the share that was hard, in bins of equal size."""
        parts = np.array_split(np.argsort(self.chance), bins)
        rows = [(self.chance[part].mean(), self.hard[part].mean(), len(part)) for part in parts]
        return pd.DataFrame(rows, columns=["stated", "observed", "instances"])


def classify(validation: Validation, hard: Mask) -> Classifier:
    if min(hard.sum(), (~hard).sum()) < MIN_CLASS:
        raise NothingToFitError(
            f"{hard.sum()} of {len(hard)} instances are hard, and a classifier needs {MIN_CLASS} of each kind"
        )
    chance = np.empty(len(hard))
    for test, model in validation.folds:
        chance[test] = Curve.fit(model.held_out, hard[~test])(validation.held_out[test])
    return Classifier(
        auc(hard, chance),
        float(np.mean((chance - hard) ** 2)),
        float(np.mean((chance > 0.5) == hard)),
        float(hard.mean()),
        Curve.fit(validation.held_out, hard),
        hard,
        chance,
    )
