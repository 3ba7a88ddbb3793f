"""A sequential weight counter as clauses. It is compiled, since a ward's cover makes millions of them."""

from collections.abc import Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nrp.encodings.clauses import Gadget, Literals
from nrp.jit import kernel

Longs: TypeAlias = NDArray[np.int64]


def add_counter(
    gadget: Gadget,
    values: Sequence[int],
    sums: Sequence[Sequence[int]],
    limits: Sequence[int],
    upward: bool,
    downward: bool,
) -> dict[int, int]:
    """Returns, for each limit, the variable "the sum reaches it". `sums[k]` is what k terms can add up to.

    With `upward`, reaching a limit sets its variable, and with `downward` only that does.
    """
    sizes = np.array([len(row) for row in sums[:-1]], np.int64)
    if len(values) == 1:  # each row begins the last one
        flat, starts = np.array(sums[-1], np.int64), np.zeros_like(sizes)
    else:
        flat, starts = np.fromiter(chain(*sums[:-1]), np.int64), sizes.cumsum() - sizes
    first = gadget.n_variables + 1
    steps, goals = np.array((0, *values), np.int64), np.array(limits, np.int64)
    given = steps, flat, starts, sizes, goals, first, upward, downward
    gadget.counter = np.empty(_clauses(np.empty(0, np.int32), *given)[0], np.int32)
    gadget.n_variables = _clauses(gadget.counter, *given)[1]
    return {limit: first + i for i, limit in enumerate(limits)}


@kernel(allocates=False, internal=True)
def _put(out: Literals, at: int, a: int, b: int, c: int) -> int:
    """A clause of those literals that are not 0."""
    for literal in (a, b, c):
        if literal:
            if len(out):
                out[at] = literal
            at += 1
    if len(out):
        out[at] = 0
    return at + 1


@kernel()
def _clauses(
    out: Literals,
    steps: Longs,
    sums: Longs,
    starts: Longs,
    sizes: Longs,
    limits: Longs,
    first: int,
    upward: bool,
    downward: bool,
) -> tuple[int, int]:
    """The number of literals and the last variable. An empty `out` only counts them.

    It is built from the last term back, so that it has only the partial sums that bear on a limit. A layer's
    variables are numbered on from `first`, in the order of its `limits`.
    """
    width, at = len(steps) - 1, 0
    for term in range(len(sizes) - 1, -1, -1):
        row = sums[starts[term] : starts[term] + sizes[term]]
        variables, earlier, count = np.zeros(len(row), np.int64), np.zeros(len(row), np.int64), 0
        for i in range(len(limits)):
            node = first + i
            for level in range(width + 1):
                rest, before = limits[i] - steps[level], 0
                if 0 < rest <= row[-1]:
                    needed, high = 0, len(row) - 1
                    while needed < high:  # np.searchsorted takes seconds to compile
                        middle = (needed + high) // 2
                        needed, high = (middle + 1, high) if row[middle] < rest else (needed, middle)
                    if not variables[needed]:
                        variables[needed], earlier[count] = first + len(limits) + count, row[needed]
                        count += 1
                    before = variables[needed]
                worth = term * width + level  # the input that says the term is worth this step
                if upward and rest <= row[-1]:
                    at = _put(out, at, -worth if level else 0, -before, node)
                if rest <= 0:
                    break
                if downward:
                    at = _put(out, at, -node, worth + 1 if level < width else 0, before)
        first, limits = first + len(limits), earlier[:count]
    return at, first + len(limits) - 1
