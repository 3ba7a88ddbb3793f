"""SUNNY with its paper's future work: features, k and pre-solving chosen by inner cross-validation."""

import copy

import numpy as np

from nrp.selection.forest import Learner
from nrp.selection.neighbours import solvable
from nrp.selection.scenario import Scenario, random_folds
from nrp.selection.schedule import simulate
from nrp.selection.sunny import Sunny
from nrp.selection.trees import importance

FOLDS = 5
ENOUGH = 500
"""The inner cross-validation stops after the fold that brings its test instances to this many."""


class TunedSunny(Sunny):
    """After `fit`, the attributes `features`, `k` and `presolving` hold what was chosen."""

    @property
    def name(self) -> str:
        return "sunny-tuned"

    def __init__(self, seed: int = 0, cores: int = 1) -> None:
        super().__init__(cores=cores)
        self.seed = seed

    def fit(self, training: Scenario) -> None:
        best = Sunny(cores=self.cores)
        pool = solvable(training)
        if len(pool.instances) >= 2 * FOLDS:
            folds = random_folds(pool.instances, FOLDS, self.seed)[0]
            tested = range(1, min(FOLDS, -(-ENOUGH * FOLDS // len(folds))) + 1)
            splits = [(pool.subset(folds != fold), pool.subset(folds == fold)) for fold in tested]
            root = len(pool.instances) ** 0.5
            choices: dict[str, list[object]] = {
                "features": [*self._feature_sets(pool)],
                "k": [max(1, round(root * factor)) for factor in (0.35, 0.6, 1.5)],
                "presolving": [True],
            }
            least = _loss(best, splits)
            for setting, values in choices.items():
                for value in values:
                    trial = copy.copy(best)
                    setattr(trial, setting, value)
                    if (loss := _loss(trial, splits)) < least:
                        best, least = trial, loss
        self.features, self.k, self.presolving = best.features, best.k, best.presolving
        super().fit(training)

    def _feature_sets(self, pool: Scenario) -> list[list[str]]:
        """The features of the cheap steps: all of them, and those that a few trees use most."""
        learner = Learner(pool, pool.cheap_steps(), 10, self.seed)
        columns = learner.range.columns
        order = np.argsort(-importance(learner.trees, len(columns)), kind="stable")
        ranked = [pool.feature_names[f] for f in columns[order]]
        return [ranked, *(ranked[:size] for size in (20, 10, 5) if size < len(ranked))]


def _loss(selector: Sunny, splits: list[tuple[Scenario, Scenario]]) -> float:
    total = 0.0
    for training, test in splits:
        selector.fit(training)
        total += sum(outcome.loss for outcome in simulate(test, selector))
    return total
