"""An instance in outline: what each day needs, each contract allows and each assignment costs.

It is read from the five kinds of rule alone. A hard rule has a weight of infinity.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nrp.problem import FREE, HARD, Daily, Instance, Penalty

Floats: TypeAlias = NDArray[np.float64]


def first_weight(penalty: Penalty) -> float:
    """The cost of missing a limit by one."""
    weight = penalty[0] if isinstance(penalty, tuple) else penalty
    return np.inf if weight is HARD else weight


@dataclass
class Limits:
    """Each nurse's tightest limits on one quantity, and the cost of a day under or over them."""

    min: Floats
    max: Floats
    under: Floats
    over: Floats

    @classmethod
    def none(cls, instance: Instance, least: int) -> "Limits":
        return cls(*(np.full(len(instance.nurses), float(x)) for x in (least, instance.days, 0, 0)))

    def tighten(self, nurses: Sequence[int], low: float, high: float, under: float, over: float) -> None:
        for nurse in nurses:
            if under and low > self.min[nurse]:
                self.min[nurse], self.under[nurse] = low, under
            if over and high < self.max[nurse]:
                self.max[nurse], self.over[nurse] = max(0, high), over


class Outline:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.nurses, self.days = len(instance.nurses), instance.days
        self.cost = _preference_costs(instance)
        """By nurse, day and duty."""
        self.can = np.isfinite(self.cost).any(axis=1)
        """By nurse and duty: whether it is ever allowed."""
        self.willing = self.cost[:, :, 1:] <= self.cost[:, :, :1]
        self.willing &= np.isfinite(self.cost[:, :, 1:])
        """By nurse, day and working duty: allowed, and no dearer than a free day."""
        self.need, self.room = _demand(instance)
        """By day and working duty: the fewest and most nurses that cover takes at no cost."""
        self.assignments = Limits.none(instance, 0)
        self.work_run, self.free_run = Limits.none(instance, 1), Limits.none(instance, 1)
        self._read_counts()
        self._read_runs()

    def _read_counts(self) -> None:
        for rule in self.instance.counts:
            periods, price = rule.periods, rule.price
            if not isinstance(periods, Daily) or len(periods.days or ()) < self.days * (
                periods.days is not None
            ):
                continue
            low, high = price.min - rule.history, np.inf if price.max is None else price.max - rule.history
            under, over = first_weight(price.under), first_weight(price.over)
            weights = np.array(periods.weights)
            if weights[FREE] and not weights[1:].any():  # free days, seen from the other side
                unit = weights[FREE]
                low, high = self.days - high / unit, self.days - low / unit
                self.assignments.tighten(rule.nurses, low, high, over * unit, under * unit)
            elif not weights[FREE]:
                for nurse in rule.nurses:
                    own = weights[1:][self.can[nurse, 1:]]
                    if own.size and own.all():  # minutes count as shifts of the nurse's mean length
                        unit = own.sum() / own.size
                        self.assignments.tighten([nurse], low / unit, high / unit, under * unit, over * unit)

    def _read_runs(self) -> None:
        for rule in self.instance.runs:
            if isinstance(rule.periods, Daily) and rule.periods.days is None:
                duties = rule.periods.duties
                if duties in ({FREE}, self.instance.working):
                    limits = self.free_run if FREE in duties else self.work_run
                    high = np.inf if rule.max is None else rule.max
                    limits.tighten(
                        rule.nurses, rule.min, high, first_weight(rule.under), first_weight(rule.over)
                    )


def _preference_costs(instance: Instance) -> NDArray[np.float32]:
    cost = np.zeros((len(instance.nurses), instance.days, len(instance.duties)), dtype=np.float32)
    for rule in instance.preferences:
        when = slice(None) if rule.day is None else rule.day
        cost[rule.nurse, when, list(rule.duties)] += first_weight(rule.weight)
    for count in instance.counts:  # a hard cap of 0 is how some formats rule a shift out
        periods = count.periods
        barred = count.price.max == 0 and first_weight(count.price.over) == np.inf
        if barred and isinstance(periods, Daily) and periods.days is None:
            for nurse in count.nurses:
                cost[nurse, :, list(periods.duties)] = np.inf
    return cost


def _demand(instance: Instance) -> tuple[Floats, Floats]:
    """A rule on several duties is shared among them, less what narrower rules ask for already."""
    n_duties = len(instance.duties)
    need = [[0.0] * n_duties for _ in range(instance.days)]
    room = [[np.inf] * n_duties for _ in range(instance.days)]
    for rule in sorted(instance.covers, key=lambda rule: len(rule.duties)):
        if not rule.duties or FREE in rule.duties:
            continue
        price, needs, rooms = rule.price, need[rule.day], room[rule.day]
        asked = sum(needs[duty] for duty in rule.duties)
        more = max(0, price.min - asked) if price.under != 0 else 0
        spare = np.inf if price.max is None or price.over == 0 else max(0, price.max - asked - more)
        for duty in rule.duties:
            needs[duty] += more / len(rule.duties)
            rooms[duty] = min(rooms[duty], needs[duty] + spare / len(rule.duties))
    least = np.array(need)[:, 1:]
    return least, np.maximum(least, np.array(room)[:, 1:])
