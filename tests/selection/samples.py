"""Small scenarios whose right answers can be seen."""

import numpy as np

from nrp.selection.scenario import Scenario, random_folds


def scenario_of(times, features=None, cutoff=100.0, **changes):
    """One free feature step. With a cutoff, a time at or above it is a timeout."""
    times = np.array(times, dtype=float)
    n, m = times.shape
    features = np.arange(n, dtype=float)[:, None] if features is None else np.array(features, dtype=float)
    instances = tuple(f"i{i:03}" for i in range(n))
    fields = {
        "name": "sample",
        "instances": instances,
        "algorithms": tuple(f"A{a + 1}" for a in range(m)),
        "performance": times,
        "ok": times < (cutoff or np.inf),
        "feature_names": tuple(f"f{f}" for f in range(features.shape[1])),
        "features": features,
        "steps": ("all",),
        "needs": np.ones((features.shape[1], 1), dtype=bool),
        "costs": np.zeros((n, 1)),
        "folds": random_folds(instances, 4),
        "cutoff": cutoff,
    }
    return Scenario(**fields | changes)


def two_kinds(n=60, noise=2, **changes):
    """The sign of f0 says which of two algorithms can solve an instance; the other features are noise."""
    rng = np.random.default_rng(0)
    kind = np.arange(n) % 2
    features = np.column_stack([(2 * kind - 1) * rng.uniform(5, 6, n), rng.normal(size=(n, noise))])
    times = np.where(kind[:, None] == [0, 1], rng.uniform(55, 70, (n, 2)).round(2), 100)
    return scenario_of(times, features, **changes)
