"""The loops beneath the SAT features.

Clauses lie one after another in an *arena*: four fields, then the literals. A clause is known by its place
there, so that visiting it touches one stretch of memory. Variable v is literal 2v, and its negation 2v + 1.
The clauses with literal l are `occurs[first[l]:first[l + 1]]`, in order. Arrays are unsigned where they hold
indexes, which spares numba a test for negative ones, and are made by the caller, which compiles faster.
"""

from math import log, sqrt
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from nrp.jit import kernel

Table: TypeAlias = NDArray[np.uint32]
Reals: TypeAlias = NDArray[np.float64]

MARK, DEGREE, NUMBER, WIDTH, FIELDS = range(5)
BLOCK = 8  # entries copied at once, so `arena` and `held` need this much padding
AHEAD = 24  # how far `occurs` and `near` are read ahead, and their padding
BATCH, BATCH_OPPONENTS = 512, 4096
SIEVE = 16_384


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start loading `array[index]`. Large formulas mostly wait for memory otherwise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, 0, ir.IntType(8))
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, into all caches, as data

    return types.void(array, types.intp), generate


@intrinsic
def _copy_block(_: Any, source: Any, start: Any, target: Any, to: Any) -> Any:
    """Copy BLOCK entries in one move: a loop over a clause's width would be mispredicted."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        block = ir.VectorType(ir.IntType(32), BLOCK)
        read, write = (_address(context, builder, signature, arguments, i, block) for i in (0, 2))
        builder.store(builder.load(read, align=4), write, align=4)

    return types.void(source, types.intp, target, types.intp), generate


def _address(context: Any, builder: Any, signature: Any, arguments: Any, position: int, kind: Any) -> Any:
    """A pointer into the array that is argument `position`, at the index that follows it."""
    data = context.make_array(signature.args[position])(context, builder, arguments[position]).data
    return builder.bitcast(builder.gep(data, [arguments[position + 1]]), kind.as_pointer())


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
            place, later = occurs[j], occurs[j + AHEAD]
            _prefetch(arena, later + WIDTH)
            _prefetch(arena, later + FIELDS + 3)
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


@kernel(allocates=False, inline=True)
def _gather(
    arena: Table,
    places: Table,
    first: Table,
    occurs: Table,
    listed: Table,
    near: Table,
    ends: Table,
    start: int,
) -> int:
    """List the earlier opponents of the next few clauses, so that they can be fetched ahead of their turn."""
    clause, size = start, 0
    while clause < len(places) - 1 and clause < start + BATCH and size < BATCH_OPPONENTS:
        if clause + 9 < len(places):
            for i in range(places[clause + 8] + FIELDS, places[clause + 9]):
                _prefetch(first, arena[np.uint32(i)])
                _prefetch(listed, arena[np.uint32(i)])
            for i in range(places[clause + 4] + FIELDS, places[clause + 5]):
                _prefetch(occurs, first[np.uint32(arena[np.uint32(i)] ^ 1)])
        for i in range(places[clause] + FIELDS, places[clause + 1]):
            literal = arena[np.uint32(i)]
            opposite = np.uint32(literal ^ 1)
            for j in range(first[opposite], listed[opposite]):
                near[np.uint32(size)] = occurs[j]
                size += 1
            listed[literal] += 1
        clause += 1
        ends[clause - start] = size
    return clause


@kernel(allocates=False)
def conflict_graph(
    arena: Table,
    places: Table,
    first: Table,
    occurs: Table,
    listed: Table,
    near: Table,
    ends: Table,
    held: Table,
    sieve: NDArray[np.uint16],
    tally: Table,
    repeats: Table,
    first_repeat: Table,
    triangles: Reals,
    budget: int,
) -> bool:
    """Each clause's DEGREE and triangles in the graph of clauses with opposite literals.

    The graph is never stored. A triangle is found from its last clause: among that clause's earlier
    neighbours, a tally of their literals gives the opposed pairs in time linear in their widths.
    Two clauses opposed in k variables count k times there, so k - 1 `repeats` are kept to take off again.
    Returns False if that takes more than `budget` steps, or more repeats than there is room for.
    """
    n_repeats, start, stop = 0, 0, 0
    for clause in range(len(triangles)):
        if clause == stop:
            start, stop = stop, _gather(arena, places, first, occurs, listed, near, ends, stop)
        mark, n_near, n_held = clause + 1, 0, 0
        for i in range(ends[clause - start], ends[clause - start + 1]):
            place, later = near[i], near[i + AHEAD]
            _prefetch(arena, later)
            _prefetch(arena, later + FIELDS + 3)
            if arena[place + MARK] == mark:
                if n_repeats == len(repeats):
                    return False
                repeats[n_repeats] = place
                n_repeats += 1
                continue
            arena[place + MARK] = mark
            arena[place + DEGREE] += 1
            near[np.uint32(n_near)] = place
            n_near += 1
            width = arena[place + WIDTH]
            _copy_block(arena, place + FIELDS, held, n_held)
            for k in range(BLOCK, width):
                held[n_held + k] = arena[place + FIELDS + k]
            n_held += width
        arena[places[clause] + DEGREE], first_repeat[clause + 1] = n_near, n_repeats
        budget -= n_held
        if budget < 0:
            return False

        # Most clauses close no triangle, which a table small enough for the fastest cache can show.
        stamp, suspects = np.uint16(mark), 0
        for i in range(n_held):
            slot = held[i] & (SIEVE - 1)
            suspects += sieve[slot ^ 1] == stamp
            sieve[slot] = stamp
        if not suspects:
            continue

        opposed = 0
        for i in range(n_held):
            opposed += tally[np.uint32(held[i] ^ 1)]
            tally[held[i]] += 1
        for i in range(n_near if opposed else 0):
            place = near[i]
            number, edges = arena[place + NUMBER], 0
            for k in range(arena[place + WIDTH]):
                edges += tally[np.uint32(arena[place + FIELDS + k] ^ 1)]
            for j in range(first_repeat[number], first_repeat[number + 1]):
                budget -= 1
                if arena[repeats[j] + MARK] == mark:
                    triangles[arena[repeats[j] + NUMBER]] -= 1
                    edges -= 1
                    opposed -= 1
            triangles[number] += edges
        triangles[clause] += opposed
        for i in range(n_held):
            tally[held[i]] = 0
    return True


@kernel(allocates=False)
def clustering(arena: Table, places: Table, degrees: Reals, triangles: Reals) -> None:
    """After `conflict_graph`: fill `degrees`, and turn `triangles` into clustering coefficients."""
    for clause in range(len(degrees)):
        degrees[clause] = degree = float(arena[places[clause] + DEGREE])
        triangles[clause] = 2 * (triangles[clause] + degree) / max(degree * (degree + 1), 1.0)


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
