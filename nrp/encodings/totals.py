"""The price of a total as clauses: cover and count rules."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from math import inf

from pysat.card import CardEnc, EncType

from nrp.encodings.clauses import Gadget
from nrp.errors import TooLargeError
from nrp.problem import HARD, Price, Weight

CARDINALITY = ("seqcounter", "totalizer", "mtotalizer", "kmtotalizer", "sortnetwrk", "cardnetwrk")
MAX_PARTIAL_SUMS = 2_000_000
MAX_WEIGHT = 2**62


@dataclass(frozen=True)
class _Band:
    """A clause: the sum may not lie from `low` to `high`. None is an open end."""

    low: int | None
    high: int | None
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
        lows, highs = self._limits()
        return 2 * len(self._bands) + self._rising.size(lows) + self._falling.size(highs)

    def gadget(self, cardinality: str) -> Gadget:
        width = len(self.values)
        gadget = Gadget(self.n * width)
        if width == 1 and all(b.weight is HARD and (b.low is None) != (b.high is None) for b in self._bands):
            for band in self._bands:
                self._add_cardinality(gadget, band, getattr(EncType, cardinality))
            return gadget
        terms = [range(i * width + 1, (i + 1) * width + 1) for i in range(self.n)]
        lows, highs = self._limits()
        reached = self._rising.count(gadget, terms, lows)
        missed = self._falling.count(gadget, [[-x for x in reversed(term)] for term in terms], highs)
        for band in self._bands:
            clause = [] if band.low is None else [-reached[band.low]]
            gadget.add(
                clause if band.high is None else [*clause, -missed[self._top - band.high]], band.weight
            )
        return gadget

    def _add_cardinality(self, gadget: Gadget, band: _Band, encoding: int) -> None:
        terms, value = list(range(1, self.n + 1)), self.values[0]
        if band.low is not None:
            formula = CardEnc.atmost(terms, band.low // value - 1, gadget.n_variables, encoding=encoding)
        else:
            formula = CardEnc.atleast(
                terms, (band.high or 0) // value + 1, gadget.n_variables, encoding=encoding
            )
        gadget.n_variables = max(gadget.n_variables, formula.nv)
        for clause in formula.clauses:
            gadget.add(clause)

    @property
    def _top(self) -> int:
        return self.n * max(self.values, default=0)

    @cached_property
    def _rising(self) -> "_Counter":
        return _Counter(self.n, self.values)

    @cached_property
    def _falling(self) -> "_Counter":
        """Counts what the terms lack of their largest value, since a low sum is a high lack."""
        return _Counter(self.n, tuple(self.values[-1] - v for v in reversed((0, *self.values)[:-1])))

    def _limits(self) -> tuple[list[int], list[int]]:
        """The sums that the rising and the falling counter must detect."""
        return (
            [band.low for band in self._bands if band.low is not None],
            [self._top - band.high for band in self._bands if band.high is not None],
        )

    @cached_property
    def _bands(self) -> list[_Band]:
        sums = self._rising.sums[-1]
        plateaus: list[tuple[float, int, int]] = []  # cost, lowest sum, highest sum
        for cost, group in groupby(sums, self._cost):
            members = list(group)
            plateaus.append((cost, members[0], members[-1]))
        costs = [cost for cost, _, _ in plateaus]
        valley = costs.index(min(costs))
        down, up = plateaus[valley::-1], plateaus[valley:]
        if any(a[0] > b[0] for side in (down, up) for a, b in pairwise(side)):
            # With several valleys a step may be negative, so each plateau is charged in full.
            return [
                _Band(low or None, None if high == sums[-1] else high, _weight(cost))
                for cost, low, high in plateaus
                if cost
            ]
        return [
            *([_Band(None, None, _weight(costs[valley]))] if costs[valley] else []),
            *(_Band(None, b[2], _weight(b[0] - a[0])) for a, b in pairwise(down)),
            *(_Band(b[1], None, _weight(b[0] - a[0])) for a, b in pairwise(up)),
        ]

    def _cost(self, total: int) -> float:
        cost, breach = self.price(self.history + total)
        if cost > MAX_WEIGHT:
            raise TooLargeError(f"a rule can cost {cost:,}; the SAT encoding's limit is 2^62")
        return inf if breach else cost


def _weight(cost: float) -> Weight:
    return HARD if cost == inf else int(cost)


class _Counter:
    """A sequential weight counter, cut down to the partial sums that can decide one of the limits."""

    def __init__(self, n: int, values: tuple[int, ...]) -> None:
        self.values = values
        self.sums: list[Sequence[int]] = [(0,)]  # what the first 0, 1, 2... terms can add up to
        stored = 0
        for length in range(1, n + 1):
            if len(values) == 1:
                self.sums.append(range(0, length * values[0] + 1, values[0]))
                continue
            stored += len(self.sums[-1]) * len(values)
            if stored > MAX_PARTIAL_SUMS:
                cause = f"a count rule has over {MAX_PARTIAL_SUMS:,} partial sums, the SAT encoding's limit"
                raise TooLargeError(cause)
            self.sums.append(sorted({s + v for v in (0, *values) for s in self.sums[-1]}))

    def size(self, limits: list[int]) -> int:
        if not limits:
            return 0
        low, high = min(limits), max(limits)
        nodes = 0
        for later, sums in enumerate(reversed(self.sums)):
            in_reach = bisect_right(sums, high) - bisect_left(sums, max(1, low - later * self.values[-1]))
            nodes += min(max(in_reach, 0), len(limits) * len(self.sums[later]))
        return nodes * (2 + 3 * len(self.values))

    def count(self, gadget: Gadget, terms: Sequence[Sequence[int]], limits: list[int]) -> dict[int, int]:
        """For each limit, a variable that must be true if the sum reaches it."""
        outputs = layer = {limit: gadget.variable() for limit in limits}
        for term, sums in zip(reversed(terms), reversed(self.sums[:-1]), strict=True):
            earlier: dict[int, int] = {}
            for limit, node in layer.items():
                for lacking, held in self._ways(term, limit):
                    if lacking <= 0:
                        gadget.hard += *held, node, 0
                        break
                    if lacking <= sums[-1]:
                        needed = sums[bisect_left(sums, lacking)]
                        if needed not in earlier:
                            earlier[needed] = gadget.variable()
                        gadget.hard += *held, -earlier[needed], node, 0
            layer = earlier
        return outputs

    def _ways(self, term: Sequence[int], limit: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        yield limit, ()
        for value, literal in zip(self.values, term, strict=True):
            yield limit - value, (-literal,)
