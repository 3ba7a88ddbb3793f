"""A few plain rules for "hard", learnt on two thirds of the rows and scored on the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrp.models.sample import Array, Mask, Sample, at_most

RULES = 3
BEAM = 8
ROWS = 5000
EVIDENCE = 3.5  # standard errors; hundreds of conditions are tried, and some look good by chance


@dataclass(frozen=True)
class Rule:
    """On the held-out rows: how many it `covers`, the share of those that are hard (`precision`, None if it
    covers none), the share of all hard ones that it finds (`recall`), and the share of all that are hard.
    """

    text: str
    covers: int
    precision: float | None
    recall: float | None
    base_rate: float


def _lift(covered: NDArray[np.floating], hits: NDArray[np.floating], base: float) -> Array:
    """The hard rows covered beyond chance, in standard errors."""
    return np.asarray((hits - base * covered) / np.sqrt(np.maximum(covered, 10) * base * (1 - base)))


def find_rules(sample: Sample, hard: Mask, seed: int = 0) -> list[Rule]:
    """Each rule has one or two conditions, and is learnt on the rows that earlier rules leave."""
    test = sample.folds(3, seed)[0]
    learn = np.flatnonzero(~test)[at_most(int((~test).sum()), ROWS)]
    conditions = [
        (j, sign, cut)
        for j, column in enumerate(sample.x[learn].T)
        if len(known := column[~np.isnan(column)])
        for cut in sorted(
            {float(f"{q:.3g}") for q in np.quantile(known, np.arange(1, 20) / 20, method="lower")}
        )
        for sign in "≥≤"
    ]

    def holds(x: Array, k: int) -> Mask:
        j, sign, cut = conditions[k]
        return x[:, j] >= cut if sign == "≥" else x[:, j] <= cut

    x, label = sample.x[learn], hard[learn].astype(np.float32)
    table = np.array([holds(x, k) for k in range(len(conditions))], dtype=np.float32)
    rules: list[Rule] = []
    while conditions and len(rules) < RULES and len(label) and 0 < (base := float(label.mean())) < 1:
        alone = _lift(table.sum(axis=1), table @ label, base)
        firsts = np.argsort(-alone, kind="stable")[:BEAM]
        paired = _lift(table[firsts] @ table.T, (table[firsts] * label) @ table.T, base)
        first, second = divmod(int(paired.argmax()), len(conditions))
        parts = [int(firsts[first]), second] if paired.max() > 1.1 * alone.max() else [int(firsts[0])]
        if max(alone.max(), paired.max() - 1) < EVIDENCE:
            break
        covered = np.all([holds(sample.x[test], k) for k in parts], axis=0)
        hits, total = int(hard[test][covered].sum()), int(hard[test].sum())
        text = " and ".join(
            f"{sample.names[j]} {sign} {cut:g}" for j, sign, cut in (conditions[k] for k in parts)
        )
        count = int(covered.sum())
        precision, recall = hits / count if count else None, hits / total if total else None
        rules.append(Rule(text, count, precision, recall, float(hard[test].mean())))
        left = ~table[parts].all(axis=0)
        table, label = table[:, left], label[left]
    return rules
