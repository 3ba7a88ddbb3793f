"""A tidied CNF formula, with the counts and degrees that the SAT feature sets summarise."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nrp.encodings.sat import encode_sat
from nrp.features import cnf_kernels as kernels
from nrp.features.cnf_kernels import FIELDS, NUMBER, Reals, Table
from nrp.formats.dimacs import Formula, Literals
from nrp.problem import Cover, Duty, Instance, Price

Values: TypeAlias = dict[str, float | None]

MAX_STEPS = 10_000_000_000  # for one graph; past this its features are None
MAX_REPEATS = 100_000_000


def formula_of(instance: Instance) -> Formula:
    """The formula that describes an instance: its hard and soft clauses alike."""
    encoding = encode_sat(instance)
    return Formula(encoding.n_variables, encoding.clauses, weighted=True)


def rehearse(extract_formula: Callable[[Formula], Values]) -> None:
    """Load or compile what a feature set needs, so that no measurement pays for it."""
    cover = Cover("cover", 0, frozenset({1}), Price(1, 1))
    extract_formula(formula_of(Instance("warm-up", 1, ("A", "B", "C"), (Duty(), Duty("D")), (cover,))))


def _zeros(size: int) -> Table:
    return np.zeros(size, np.uint32)


class Cnf:
    """A formula without repeated literals and tautologies. Per-variable arrays skip unused variables.

    `n` and `m` count the variables and clauses that are left, and both are 0 if a clause is empty.
    """

    def __init__(self, literals: Literals, true: NDArray[np.uint8] | None = None) -> None:
        top = max(int(literals.max(initial=0)), -int(literals.min(initial=0)))
        if top > len(literals):  # a few large numbers must not size the tables
            used, ranks = np.unique(np.append(np.abs(literals), 0), return_inverse=True)
            literals, top = (ranks[:-1] * np.sign(literals)).astype(np.int32), len(used) - 1
        self._literals, self._top = literals, top
        self.clauses_read = len(literals) - int(np.count_nonzero(literals))
        self._arena = _zeros(len(literals) + (FIELDS - 1) * self.clauses_read + kernels.BLOCK)
        places, positives = _zeros(self.clauses_read + 1), _zeros(self.clauses_read)
        counts, horn = _zeros(2 * top + 2), _zeros(top + 1)
        true = np.zeros(len(counts), np.uint8) if true is None else true
        m = kernels.tidy(literals, true, self._arena, places, positives, counts, horn, _zeros(len(counts)))
        self.refuted = m < 0
        if self.refuted:
            counts[:] = 0
        self.m = max(m, 0)
        self._places, self._counts = places[: self.m + 1], counts
        self._live = np.flatnonzero(counts[0::2] + counts[1::2])
        self.n = len(self._live)

        self.widths = np.subtract(self._places[1:], self._places[:-1], dtype=float)
        self.widths -= FIELDS
        self.positive_literals = positives[: self.m]
        self.positive_occurrences = counts[0::2][self._live].astype(float)
        self.negative_occurrences = counts[1::2][self._live].astype(float)
        self.occurrences = self.positive_occurrences + self.negative_occurrences
        self.horn_occurrences = horn[self._live].astype(float)

    def count(self, clauses: NDArray[np.bool_]) -> int | None:
        return None if self.refuted else int(np.count_nonzero(clauses))

    def share(self, clauses: NDArray[np.bool_]) -> float | None:
        return int(np.count_nonzero(clauses)) / self.m if self.m else None

    @cached_property
    def _index(self) -> tuple[Table, Table]:
        first = _zeros(len(self._counts) + 1)
        np.cumsum(self._counts, out=first[1:])
        occurs = _zeros(int(first[-1]) + kernels.AHEAD)
        kernels.list_occurrences(self._arena, self._places, first.copy(), occurs)
        return first, occurs

    def propagated(self) -> "Cnf":
        """What unit propagation leaves."""
        units = self._places[:-1][self.widths == 1]
        if not len(units):
            return self
        queue, true = np.concatenate([units, _zeros(self.m)]), np.zeros(len(self._counts), np.uint8)
        kernels.propagate(self._arena, *self._index, self.widths.astype(np.uint32), queue, len(units), true)
        return Cnf(self._literals, true)

    def variable_degrees(self) -> Reals | None:
        """In the graph that joins variables with a common clause."""
        if np.einsum("i,i", self.widths, self.widths) > MAX_STEPS:
            return None
        degrees = _zeros(self._top + 1)
        kernels.variable_degrees(self._arena, *self._index, _zeros(len(degrees)), degrees)
        return degrees[self._live].astype(float)

    def sharing_degrees(self) -> Reals | None:
        """In the graph that joins clauses with a common variable."""
        if np.einsum("i,i", self.occurrences, self.occurrences) > MAX_STEPS:
            return None
        (first, occurs), degrees = self._index, _zeros(self.m)
        numbers = self._arena[occurs + NUMBER]
        kernels.sharing_degrees(self._arena, self._places, first, numbers, _zeros(self.m), degrees)
        return degrees.astype(float)

    def conflict_graph(self) -> tuple[Reals, Reals] | tuple[None, None]:
        """Degrees and clustering in the graph that joins clauses with opposite literals. Call it once.

        Clustering is SATzilla's: the density of a clause's neighbourhood with the clause itself in it.
        """
        edges = int((self.positive_occurrences * self.negative_occurrences).sum())
        if edges > MAX_STEPS // 2:
            return None, None
        first, occurs = self._index
        triangles = np.zeros(self.m)
        scratch = (
            first.copy(),
            np.empty(len(occurs) + kernels.BATCH_OPPONENTS + kernels.AHEAD, np.uint32),
            _zeros(kernels.BATCH + 1),
            np.empty(len(occurs) + kernels.BLOCK, np.uint32),
            np.zeros(kernels.SIEVE, np.uint16),
            _zeros(len(first)),
            np.empty(min(edges, MAX_REPEATS), np.uint32),
            _zeros(self.m + 1),
        )
        if not kernels.conflict_graph(
            self._arena, self._places, first, occurs, *scratch, triangles, MAX_STEPS
        ):
            return None, None
        degrees = np.empty(self.m)
        kernels.clustering(self._arena, self._places, degrees, triangles)
        return degrees, triangles


class Summary(NamedTuple):
    """Statistics of a list of numbers; all None if the list is empty or unknown."""

    mean: float | None = None
    stdev: float | None = None
    cv: float | None = None
    min: float | None = None
    max: float | None = None
    entropy: float | None = None


def of_counts(values: Reals | None, divisor: int = 1) -> Summary:
    """The entropy has one bin for each whole number, before the division."""
    if values is None or not len(values):
        return Summary()
    return _summary(values, 1.0, int(values.max()) + 1, divisor)


def of_fractions(values: Reals | None) -> Summary:
    """For values from 0 to 1. The entropy has bins of 0.01, and one for 1."""
    return Summary() if values is None or not len(values) else _summary(values, 0.01, 101, 1)


def _summary(values: Reals, bin_width: float, n_bins: int, divisor: int) -> Summary:
    mean, stdev, low, high, entropy = kernels.summarise(values, bin_width, _zeros(n_bins))
    cv = stdev / mean if mean else 0.0
    return Summary(mean / divisor, stdev / divisor, cv, low / divisor, high / divisor, entropy)


def imbalance(positive: Reals | Table, total: Reals) -> Reals:
    """0 for as many of each sign, 1 for one sign alone. An equal expression would round into other bins."""
    values = positive / total
    np.abs(np.subtract(0.5, values, out=values), out=values)
    return np.multiply(2, values, out=values)


def ratio(above: float, below: float) -> float | None:
    return above / below if below else None
