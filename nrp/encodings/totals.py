"""The price of a total as clauses: cover and count rules."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from math import inf

from pysat.card import CardEnc, EncType

from nrp.encodings.clauses import Gadget
from nrp.encodings.counter import add_counter
from nrp.errors import TooLargeError
from nrp.problem import HARD, Price, Weight

CARDINALITY = ("twoway", "seqcounter", "totalizer", "mtotalizer", "kmtotalizer", "sortnetwrk", "cardnetwrk")
MAX_PARTIAL_SUMS = 2_000_000
MAX_WEIGHT = 2**62


@dataclass(frozen=True)
class _Band:
    """A clause against sums that reach `low` and do not reach `stop`. None is an open end."""

    low: int | None
    stop: int | None
    weight: Weight


@dataclass(frozen=True)
class Total:
    """Prices `history` plus the sum of `n` terms, each worth 0 or one of the ascending `values`.

    The gadget's inputs say, term by term and value by value, that the term is worth at least that value.
    """

    n: int
    values: tuple[int, ...]
    price: Price
    history: int = 0

    def size(self) -> int:
        """About how many literals the gadget has, without building it."""
        limits, nodes = self._limits, 0
        for later, sums in enumerate(reversed(self._sums) if limits else ()):
            lowest = max(1, limits[0] - later * self.values[-1])
            in_reach = max(0, bisect_right(sums, limits[-1]) - bisect_left(sums, lowest))
            nodes += min(in_reach, len(limits) * len(self._sums[later]))
        return 2 * len(self._bands) + nodes * (self._upward + self._downward) * (2 + 3 * len(self.values))

    def gadget(self, cardinality: str) -> Gadget:
        gadget = Gadget(self.n * len(self.values))
        plain = all(band.weight is HARD and (band.low is None) != (band.stop is None) for band in self._bands)
        if plain and len(self.values) == 1 and (cardinality != "twoway" or len(self._bands) == 1):
            self._add_cardinality(gadget, getattr(EncType, cardinality.replace("twoway", "seqcounter")))
            return gadget
        reached = add_counter(gadget, self.values, self._sums, self._limits, self._upward, self._downward)
        for band in self._bands:
            clause = [] if band.low is None else [-reached[band.low]]
            gadget.add(clause if band.stop is None else [*clause, reached[band.stop]], band.weight)
        return gadget

    def _add_cardinality(self, gadget: Gadget, encoding: int) -> None:
        terms, value = list(range(1, self.n + 1)), self.values[0]
        for band in self._bands:
            if band.low is not None:
                formula = CardEnc.atmost(terms, band.low // value - 1, gadget.n_variables, encoding=encoding)
            elif band.stop is not None:
                formula = CardEnc.atleast(terms, band.stop // value, gadget.n_variables, encoding=encoding)
            gadget.n_variables = max(gadget.n_variables, formula.nv)
            for clause in formula.clauses:
                gadget.add(clause)

    @cached_property
    def _upward(self) -> bool:
        """Whether reaching a limit must set its variable."""
        return any(band.low is not None for band in self._bands)

    @cached_property
    def _downward(self) -> bool:
        """Whether a limit's variable may be set only when it is reached."""
        return any(band.stop is not None for band in self._bands)

    @cached_property
    def _limits(self) -> Sequence[int]:
        limits = sorted({end for band in self._bands for end in (band.low, band.stop) if end is not None})
        if len(self.values) == 1 and self._upward and self._downward:
            # Counting every step makes the size grow steadily with the limits, which features can see.
            # A pruned counter is as large for 2 of 6 as for 4 of 6.
            return range(self.values[0], limits[-1] + 1, self.values[0])
        return limits

    @cached_property
    def _sums(self) -> list[Sequence[int]]:
        """What the first 0, 1, 2... terms can add up to."""
        if len(self.values) == 1:
            return [range(0, length * self.values[0] + 1, self.values[0]) for length in range(self.n + 1)]
        sums: list[Sequence[int]] = [(0,)]
        stored = 0
        for _ in range(self.n):
            stored += len(sums[-1]) * len(self.values)
            if stored > MAX_PARTIAL_SUMS:
                cause = f"a count rule has over {MAX_PARTIAL_SUMS:,} partial sums, the SAT encoding's limit"
                raise TooLargeError(cause)
            sums.append(sorted({s + value for value in (0, *self.values) for s in sums[-1]}))
        return sums

    @cached_property
    def _bands(self) -> list[_Band]:
        steps = [(cost, next(sums)) for cost, sums in groupby(self._sums[-1], self._cost)]
        costs, lows = [cost for cost, _ in steps], [low for _, low in steps]
        valley = costs.index(min(costs))
        if any(a > b for side in (costs[valley::-1], costs[valley:]) for a, b in pairwise(side)):
            # With several valleys a step may be negative, so each plateau is charged in full.
            plateaus = zip(lows, [*lows[1:], None], costs, strict=True)
            return [_Band(low or None, stop, _weight(cost)) for low, stop, cost in plateaus if cost]
        return [
            *([_Band(None, None, _weight(costs[valley]))] if costs[valley] else []),
            *(_Band(None, lows[i + 1], _weight(costs[i] - costs[i + 1])) for i in range(valley)),
            *(_Band(lows[i], None, _weight(costs[i] - costs[i - 1])) for i in range(valley + 1, len(costs))),
        ]

    def _cost(self, total: int) -> float:
        cost, breach = self.price(self.history + total)
        if cost > MAX_WEIGHT:
            raise TooLargeError(f"a rule can cost {cost:,}; the SAT encoding's limit is 2^62")
        return inf if breach else cost


def _weight(cost: float) -> Weight:
    return HARD if cost == inf else int(cost)
