"""The loops beneath the SAT features.

Clauses lie one after another in an *arena*: four fields, then the literals. A clause is known by its place
there, so that visiting it touches one stretch of memory. Variable v is literal 2v, and its negation 2v + 1.
The clauses with literal l are `occurs[first[l]:first[l + 1]]`, in order. Arrays are unsigned where they hold
indexes, which spares numba a test for negative ones, and are made by the caller, which compiles faster.
"""

from math import log, sqrt
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nrp.jit import kernel

Table: TypeAlias = NDArray[np.uint32]
Reals: TypeAlias = NDArray[np.float64]

MARK, DEGREE, NUMBER, WIDTH, FIELDS = range(5)


@kernel(allocates=False)
def tidy(
    literals: NDArray[np.int32],
    true: NDArray[np.uint8],
    arena: Table,
    places: Table,
    positives: Table,
    counts: Table,
    horn: Table,
    seen: Table,
) -> int:
    """Fill the arena, less repeated literals, tautologies and what the `true` literals settle.

    Counts each literal, each variable's Horn clauses and each clause's positive literals. Returns the
    number of clauses, or -1 if one is empty.
    """
    n_clauses, read, place, end, satisfied = 0, 1, 0, FIELDS, False
    for signed in literals:
        if signed:
            literal = np.uint32(2 * abs(signed) + (signed < 0))
            opposite = np.uint32(literal ^ 1)
            satisfied |= (true[literal] != 0) | (seen[opposite] == read)
            if seen[literal] != read and not true[opposite]:
                seen[literal] = read
                arena[np.uint32(end)] = literal
                end += 1
            continue
        if not satisfied:
            width = end - place - FIELDS
            if width == 0:
                return -1
            n_positive = width
            for i in range(place + FIELDS, end):
                literal = arena[np.uint32(i)]
                counts[literal] += 1
                n_positive -= np.int64(literal & 1)
            for i in range(place + FIELDS, end):
                horn[np.uint32(arena[np.uint32(i)] >> 1)] += n_positive <= 1
            arena[place + MARK] = arena[place + DEGREE] = 0  # a dropped clause may have written here
            arena[place + NUMBER], arena[place + WIDTH] = n_clauses, width
            positives[n_clauses] = n_positive
            n_clauses += 1
            places[n_clauses] = place = end
        read, end, satisfied = read + 1, place + FIELDS, False
    return n_clauses


@kernel(allocates=False)
def list_occurrences(arena: Table, places: Table, filled: Table, occurs: Table) -> None:
    """`filled` starts as a copy of `first`."""
    for clause in range(len(places) - 1):
        for i in range(places[clause] + FIELDS, places[clause + 1]):
            literal = arena[np.uint32(i)]
            occurs[filled[literal]] = places[clause]
            filled[literal] += 1


@kernel(allocates=False)
def propagate(
    arena: Table,
    first: Table,
    occurs: Table,
    remaining: Table,
    queue: Table,
    size: int,
    true: NDArray[np.uint8],
) -> None:
    """Mark what follows from the `size` unit clauses in `queue`. A conflict leaves a clause all false."""
    head = 0
    while head < size:
        place = queue[head]
        head += 1
        for i in range(place + FIELDS, place + FIELDS + arena[place + WIDTH]):
            literal = arena[i]
            if true[literal] or true[literal ^ 1]:
                continue
            true[literal] = 1
            for j in range(first[literal ^ 1], first[(literal ^ 1) + 1]):
                number = arena[occurs[j] + NUMBER]
                remaining[number] -= 1
                if remaining[number] == 1:
                    queue[size] = occurs[j]
                    size += 1


@kernel(allocates=False)
def variable_degrees(arena: Table, first: Table, occurs: Table, seen: Table, degrees: Table) -> None:
    """How many other variables each variable shares a clause with."""
    for variable in range(1, len(degrees)):
        seen[variable], degree = variable, 0
        for j in range(first[2 * variable], first[2 * variable + 2]):
            place = occurs[j]
            for k in range(arena[place + WIDTH]):
                other = np.uint32(arena[place + FIELDS + k] >> 1)
                degree += seen[other] != variable
                seen[other] = variable
        degrees[variable] = degree


@kernel(allocates=False)
def sharing_degrees(
    arena: Table, places: Table, first: Table, numbers: Table, seen: Table, degrees: Table
) -> None:
    """How many other clauses each clause shares a variable with. `numbers` is `occurs` by clause number."""
    for clause in range(len(degrees)):
        degree = -1
        for i in range(places[clause] + FIELDS, places[clause + 1]):
            positive = arena[i] >> 1 << 1
            for j in range(first[positive], first[positive + 2]):
                degree += seen[numbers[j]] != clause + 1
                seen[numbers[j]] = clause + 1
        degrees[clause] = degree


@kernel(allocates=False)
def conflict_graph(
    arena: Table,
    places: Table,
    first: Table,
    occurs: Table,
    listed: Table,
    tally: Table,
    near: Table,
    held: Table,
    repeats: Table,
    first_repeat: Table,
    triangles: NDArray[np.int64],
    budget: int,
) -> bool:
    """Each clause's DEGREE and triangles in the graph of clauses with opposite literals.

    The graph is never stored. A triangle is found from its last clause: among that clause's earlier
    neighbours, a tally of their literals gives the opposed pairs in time linear in their widths.
    Two clauses opposed in k variables count k times there, so k - 1 `repeats` are kept to take off again.
    Returns False if that takes more than `budget` steps, or more repeats than there is room for.
    """
    n_repeats = 0
    for clause in range(len(triangles)):
        own, mark, n_near = places[clause], clause + 1, 0
        for i in range(own + FIELDS, places[clause + 1]):
            literal = arena[np.uint32(i)]
            opposite = np.uint32(literal ^ 1)
            for j in range(first[opposite], listed[opposite]):
                place = occurs[j]
                if arena[place + MARK] != mark:
                    arena[place + MARK] = mark
                    arena[place + DEGREE] += 1
                    near[np.uint32(n_near)] = place
                    n_near += 1
                elif n_repeats < len(repeats):
                    repeats[n_repeats] = place
                    n_repeats += 1
                else:
                    return False
            listed[literal] += 1
        arena[own + DEGREE], first_repeat[clause + 1] = n_near, n_repeats
        if n_near < 2:
            continue

        n_held, opposed = 0, 0
        for i in range(n_near):
            place = near[i]
            for k in range(arena[place + WIDTH]):
                literal = arena[place + FIELDS + k]
                opposed += tally[np.uint32(literal ^ 1)]
                tally[literal] += 1
                held[np.uint32(n_held)] = literal
                n_held += 1
        if opposed:
            for i in range(n_near):
                place = near[i]
                number, edges = arena[place + NUMBER], 0
                for k in range(arena[place + WIDTH]):
                    edges += tally[np.uint32(arena[place + FIELDS + k] ^ 1)]
                for j in range(first_repeat[number], first_repeat[number + 1]):
                    if arena[repeats[j] + MARK] == mark:
                        triangles[arena[repeats[j] + NUMBER]] -= 1
                        edges -= 1
                        opposed -= 1
                budget -= np.int64(first_repeat[number + 1]) - np.int64(first_repeat[number])
                triangles[number] += edges
            triangles[clause] += opposed
        for i in range(n_held):
            tally[held[i]] = 0
        budget -= n_held
        if budget < 0:
            return False
    return True


@kernel(allocates=False)
def summarise(values: Reals, bin_width: float, bins: Table) -> tuple[float, float, float, float, float]:
    """Mean, population deviation, minimum, maximum and entropy of values of 0 or more."""
    total, low, high = 0.0, values[0], values[0]
    for value in values:
        total += value
        low, high = min(low, value), max(high, value)
        bins[np.uint32(value / bin_width)] += 1
    if low == high:  # exactly constant, with no rounding noise for a model to fit
        return low, 0.0, low, high, 0.0
    mean, squares, entropy = total / len(values), 0.0, 0.0
    for value in values:
        squares += (value - mean) * (value - mean)
    for i in range(int(high / bin_width) + 1):
        if bins[i]:
            share = bins[i] / len(values)
            entropy -= share * log(share)
    return mean, sqrt(squares / len(values)), low, high, entropy
