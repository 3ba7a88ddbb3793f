"""`forest`: neighbours from extra trees, and the schedule that is least likely to fail on them."""

import math

import numpy as np

from nrp.jit import kernel
from nrp.selection.neighbours import NeighbourSelector, Range, solvable
from nrp.selection.scenario import Floats, Indices, Scenario
from nrp.selection.schedule import Schedule, Slice, play, presolver
from nrp.selection.trees import Singles, closeness, grow

NEIGHBOURS = 200
PRIOR = 0.05
"""The weight of the training set at large, through an even sample as large as the neighbourhood."""
HARDER = ((1.0, 4 / 7), (5.0, 2 / 7), (25.0, 1 / 7))
"""Each neighbour also stands for instances like it that take this many times as long, with this weight."""
MOVES = (1.0, 0.5, 0.33, 0.2, 0.11, 0.05, 0.02, 0.007)
"""Shares of the budget that one step of the search hands to an algorithm."""
UNIT = 2.0**30


class Learner:
    """Trees that predict the algorithms' losses from the features of some steps."""

    def __init__(
        self, pool: Scenario, steps: tuple[str, ...] | None, trees: int, seed: int, sample: float = 1.0
    ) -> None:
        self.range = Range.of(_compressed(pool.features), pool.known(steps))
        self.losses = pool.loss if pool.cutoff is None else np.log10(pool.loss / pool.cutoff + 0.01)
        # How hard an instance is for everyone matters less than who does well on it.
        level = self.losses.mean(axis=1, keepdims=True) * (1.0 if pool.cutoff is None else 0.5)
        self.trees = grow(self._inputs(pool.features), self.losses - level, trees, seed, sample)

    def _inputs(self, features: Floats) -> Singles:
        return self.range.scale(_compressed(features), -1.5).astype(np.float32)

    def closeness(self, features: Floats, itself: int = -1) -> Singles:
        return closeness(self.trees, self._inputs(features), itself)


def _compressed(features: Floats) -> Floats:
    return np.asarray(np.copysign(np.log1p(np.abs(features)), features))


class Forest(NeighbourSelector):
    """One setting serves all scenarios. Which feature steps to pay for is decided on the training set."""

    def __init__(self, trees: int = 150, seed: int = 0, cores: int = 1) -> None:
        super().__init__(cores)
        self.trees, self.seed = trees, seed

    def fit(self, training: Scenario) -> None:
        self.pool = pool = solvable(training)
        if pool.cutoff is not None:  # a run that failed may have needed three cutoffs
            self._times = np.where(pool.solved, pool.performance / pool.cutoff, 3.0).astype(np.float32)
        self._use(self._worthwhile_steps(), self.trees)

    def _use(self, steps: tuple[str, ...], trees: int, sample: float = 1.0) -> None:
        pool = self.pool
        self.steps = steps
        self.presolve = presolver(pool) if pool.cost(steps).any() else ()
        self._learner = Learner(pool, steps, trees, self.seed, sample)
        self._open = np.ones(len(pool.instances), dtype=bool)
        for piece in self.presolve:
            self._open &= pool.loss[:, pool.algorithms.index(piece.algorithm)] > piece.seconds
        if self._open.sum() < 2:
            self._open[:] = True
        rows = np.flatnonzero(self._open)
        self._prior = rows[:: math.ceil(len(rows) / NEIGHBOURS)]

    def _worthwhile_steps(self) -> tuple[str, ...]:
        """The cheap steps, unless all, the cheapest or none do clearly better on held-out instances."""
        pool = self.pool
        if pool.limit == math.inf or not pool.costs.any():
            return pool.steps
        cheap = pool.cheap_steps()
        others = [pool.steps_for(pool.known(None))]
        if pool.cost(cheap).mean() > 0.01 * pool.limit:
            others += [pool.cheap_steps(0), ()]
        others = [steps for steps in dict.fromkeys(others) if steps != cheap]
        if not others or len(pool.instances) < 10:
            return cheap
        best, most, usual = cheap, 0.0, self._held_out(cheap)
        for steps in others:
            gain = usual - self._held_out(steps)
            if gain.mean() > max(most, 2 * gain.std() / math.sqrt(len(gain))):
                best, most = steps, gain.mean()
        return best

    def _held_out(self, steps: tuple[str, ...]) -> Floats:
        """Losses on up to 400 training instances, each scheduled by the trees that did not see it."""
        self._use(steps, 40, sample=0.5)
        features = self.pool.features
        rows = range(0, len(features), math.ceil(len(features) / 400))
        outcomes = play(
            self.pool, self, rows, lambda i, left: self.schedule_for(*self.weigh(features[i], i), left)
        )
        return np.array([outcome.loss for outcome in outcomes])

    def weigh(self, features: Floats, itself: int = -1) -> tuple[Indices, Floats]:
        """Instances that the pre-solver would have solved are no neighbours: this one survived it."""
        near = self._learner.closeness(features, itself) * self._open
        rows = np.flatnonzero(near)
        if len(rows) > NEIGHBOURS:
            rows = rows[np.argsort(-near[rows], kind="stable")[:NEIGHBOURS]]
        weights = np.zeros(len(near))
        weights[rows] = near[rows] ** 0.85
        weights[self._prior] += (weights.sum() or 1) * PRIOR / len(self._prior)
        if itself >= 0:
            weights[itself] = 0
        rows = np.flatnonzero(weights)
        return rows, weights[rows] / weights[rows].sum()

    def plan(self, rows: Indices, weights: Floats, budget: float) -> Schedule:
        times = np.ascontiguousarray(self._times[rows].T)
        chances, scale = weights.astype(np.float32), budget / self.pool.limit
        shares = _share(times, chances, scale)
        order = _order(times, chances, shares * scale)
        return tuple(Slice(self.pool.algorithms[a], float(shares[a] * budget)) for a in order.tolist())


class Regression(NeighbourSelector):
    """The plain baseline: predict each algorithm's log PAR10 from all features, and run the best alone."""

    def __init__(self, trees: int = 50, seed: int = 0) -> None:
        super().__init__()
        self.trees, self.seed = trees, seed

    def fit(self, training: Scenario) -> None:
        self.pool = training
        self._learner = Learner(training, None, self.trees, self.seed)

    def weigh(self, features: Floats) -> tuple[Indices, Floats]:
        near = self._learner.closeness(features).astype(float)
        rows = np.flatnonzero(near)
        return rows, near[rows] / near.sum()

    def schedule_for(self, rows: Indices, weights: Floats, budget: float) -> Schedule:
        return self.plan(rows, weights, budget)

    def plan(self, rows: Indices, weights: Floats, budget: float) -> Schedule:
        return (Slice(self.pool.algorithms[(weights @ self._learner.losses[rows]).argmin()], budget),)


@kernel()
def _share(times: Singles, weights: Singles, budget: float) -> Floats:
    """Shares of the budget, by algorithm. `times` is algorithms by neighbours, in cutoffs.

    A slice t solves a neighbour of time r with chance t⁴ / (t⁴ + r⁴). Starting from the best single
    algorithm, each step makes the move that most lowers the weighted chance that every slice fails.
    """
    m, k = times.shape
    n, one = len(HARDER) * k, np.float32(1)
    speed, prior, alive = np.empty((m, n), np.float32), np.empty(n, np.float32), np.empty(n, np.float32)
    for copy in range(len(HARDER)):
        factor, worth = HARDER[copy]
        for i in range(k):
            prior[copy * k + i] = weights[i] * worth * UNIT
        for a in range(m):
            for i in range(k):
                speed[a, copy * k + i] = (budget / (factor * (times[a, i] + 0.001))) ** 4
    shares, failure = np.zeros(m), np.inf
    for step in range(12):
        least, chosen, moved = failure - 0.002 * UNIT, -1, 0.0
        for move in MOVES:
            for i in range(n):
                alive[i] = prior[i]
            for a in range(m):
                if shares[a]:
                    kept = np.float32((shares[a] * (1 - move)) ** 4)
                    for i in range(n):
                        alive[i] /= one + kept * speed[a, i]
            for a in range(m):
                kept = np.float32((shares[a] * (1 - move)) ** 4)
                raised = np.float32((shares[a] * (1 - move) + move) ** 4)
                total = np.int64(0)  # in fixed point, since a sum of floats may not be vectorised
                for i in range(n):
                    total += np.int32(alive[i] * ((one + kept * speed[a, i]) / (one + raised * speed[a, i])))
                if total < least:
                    least, chosen, moved = float(total), a, move
            if not step:
                break
        if chosen < 0:
            break
        for a in range(m):
            shares[a] *= 1 - moved
        shares[chosen] += moved
        failure = least
    return shares


@kernel()
def _order(times: Singles, weights: Singles, slices: Floats) -> Indices:
    """The algorithms that have a slice, next always the one that solves the most weight per second."""
    m, k = times.shape
    order, left, alive = np.zeros(m, np.int64), slices.copy(), weights.copy()
    for place in range(m):
        best = -1.0
        for a in range(m):
            if left[a]:
                solved, spent = 0.0, 1e-12
                for i in range(k):
                    solved += alive[i] * (times[a, i] <= left[a])
                    spent += alive[i] * min(times[a, i], left[a])
                if solved / spent > best:
                    best, order[place] = solved / spent, a
        if best < 0:
            return order[:place]
        for i in range(k):
            if times[order[place], i] <= left[order[place]]:
                alive[i] *= 0.1
        left[order[place]] = 0
    return order
