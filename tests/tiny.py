"""Random instances with every kind of rule, small enough for brute force."""

import itertools
import random

import numpy as np

from nrp.problem import (
    HARD,
    Count,
    Cover,
    Daily,
    Duty,
    Instance,
    Pattern,
    Preference,
    Price,
    Run,
    Spans,
    evaluate,
)


def tiny_instance(seed, nurses=2, days=4, shifts=2, hard=0.12):
    rng = random.Random(seed)
    n_duties = shifts + 1

    def weight():
        return HARD if rng.random() < hard else rng.randint(0, 9)

    def penalty():
        return tuple(weight() for _ in range(rng.randint(1, 3))) if rng.random() < 0.3 else weight()

    def duties():
        return frozenset(rng.sample(range(n_duties), rng.randint(1, n_duties - 1)))

    def some(items):
        return tuple(sorted(rng.sample(items, rng.randint(1, len(items)))))

    def price(top):
        low = rng.randint(0, top)
        return Price(low, rng.choice([None, low, low + 1]), penalty(), penalty())

    def periods():
        if rng.random() < 0.35:
            chosen, width = some(range(days)), rng.randint(1, 3)
            groups = [chosen[i : i + width] for i in range(0, len(chosen), width)]
            return Spans(tuple(tuple((day, duties()) for day in group) for group in groups))
        held, scale = duties(), rng.choice([1, 1, 2])
        weights = tuple(scale * rng.choice([1, 1, 2, 3]) * (duty in held) for duty in range(n_duties))
        return Daily(weights, some(range(days)) if rng.random() < 0.3 else None)

    def run():
        low = rng.randint(0, 3)
        high = rng.choice([None, low, low + 1, low + 2])
        ends = rng.random() < 0.5, rng.random() < 0.5
        before = rng.choice([0, 0, 1, 4])
        return Run("run", some(range(nurses)), periods(), low, high, weight(), weight(), *ends, before)

    def pattern():
        steps = tuple(duties() for _ in range(rng.randint(1, 3)))
        starts = some(range(-2, days)) if rng.random() < 0.5 else None
        return Pattern("pattern", some(range(nurses)), steps, weight(), starts)

    def preference():
        day = None if rng.random() < 0.1 else rng.randrange(days)
        return Preference("preference", rng.randrange(nurses), day, duties(), weight())

    return Instance(
        name=f"tiny-{seed}",
        days=days,
        nurses=tuple(f"N{i}" for i in range(nurses)),
        duties=(Duty(), *(Duty(f"S{i}") for i in range(shifts))),
        covers=tuple(Cover("cover", rng.randrange(days), duties(), price(nurses)) for _ in range(days + 2)),
        preferences=tuple(preference() for _ in range(nurses * 2)),
        counts=tuple(
            Count("count", some(range(nurses)), periods(), price(days), rng.choice([0, 0, 1]))
            for _ in range(3)
        ),
        runs=tuple(run() for _ in range(3)),
        patterns=tuple(pattern() for _ in range(3)),
        history=tuple(tuple(rng.choices(range(n_duties), k=rng.randint(0, 2))) for _ in range(nurses)),
    )


def brute_force(instance):
    """The optimum over all rosters, or None if none is feasible.

    Each nurse's schedules are priced once by the evaluator, then every combination gets its cover cost.
    """
    n = len(instance.nurses)
    rows = np.array(list(itertools.product(range(len(instance.duties)), repeat=instance.days)))
    own = np.zeros((n, len(rows)))
    for i, row in enumerate(rows):
        for violation in evaluate(instance, [row] * n).violations:
            if violation.nurse is not None:
                own[violation.nurse, i] += np.inf if violation.hard else violation.cost
    total = sum(np.ix_(*own))
    for rule in instance.covers:
        held = np.isin(rows[:, rule.day], list(rule.duties)).astype(int)
        table = np.array([np.inf if breach else cost for cost, breach in map(rule.price, range(n + 1))])
        total = total + table[sum(np.ix_(*[held] * n))]
    return int(total.min()) if np.isfinite(total.min()) else None
