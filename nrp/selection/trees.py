"""Extremely randomised trees (Geurts et al., 2006) with several outputs, used to find neighbours.

A tree that is grown on a sample still holds every training instance, so the trees that did not see
an instance give it held-out neighbours at no extra cost.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nrp.jit import kernel

Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int32]

LEVELS = ((1, 1.0), (6, 0.5), (25, 0.2))
"""In each tree, the smallest node of at least this size around an instance counts for this much."""
TRIED = 0.3
"""The share of the features that get one random cut each at a node."""


class Trees(NamedTuple):
    """Trees by nodes. A node holds `members[start:end]`; its children are `left` and `left + 1`."""

    feature: Ints
    threshold: Singles
    left: Ints
    """0 at a leaf."""
    start: Ints
    end: Ints
    members: Ints
    seen: NDArray[np.bool_]
    """Trees by instances: whether the instance shaped the tree."""


def grow(x: Singles, y: NDArray[np.float64], count: int, seed: int, sample: float = 1.0) -> Trees:
    """Full-depth trees, each on its own `sample` of the rows."""
    y = y - y.mean(axis=0)
    y = y @ np.linalg.eigh(y.T @ y)[1][:, -16:]  # further components cost time and change little
    y /= y.std() or 1
    rng = np.random.default_rng(seed)
    shape = count, 2 * len(x)
    feature, left, start, end = np.zeros((4, *shape), dtype=np.int32)
    members = np.tile(np.arange(len(x), dtype=np.int32), (count, 1))
    seen = rng.random(members.shape) < sample
    trees = Trees(feature, np.zeros(shape, dtype=np.float32), left, start, end, members, seen)
    _grow(
        trees,
        np.ascontiguousarray(x.T),
        y.astype(np.float32, order="C"),
        max(1, round(TRIED * x.shape[1])),
        rng,
    )
    return trees


@kernel()
def _grow(trees: Trees, columns: Singles, y: Singles, tries: int, rng: np.random.Generator) -> None:
    d, n = columns.shape
    outputs = y.shape[1]
    rows, picked = np.empty(n, np.uint32), np.empty(n + 1, np.uint32)
    values, features = np.empty(n, np.float32), np.arange(d)
    mean, side = np.empty(outputs, np.float32), np.empty(outputs, np.float32)
    for t in range(len(trees.members)):
        members = trees.members[t]
        trees.end[t, 0] = n
        node, nodes = -1, 1
        while node + 1 < nodes:
            node += 1
            start, end = trees.start[t, node], trees.end[t, node]
            size = 0
            for i in range(start, end):
                rows[size] = members[i]
                size += trees.seen[t, members[i]]
            if size < 2:
                continue
            mean[:] = 0
            for i in range(size):
                for o in range(outputs):
                    mean[o] += y[rows[i], o]
            for o in range(outputs):
                mean[o] /= size
            best, tried = 1e-9, 0
            for j in range(d):
                other = j + int(rng.random() * (d - j))
                features[j], features[other] = features[other], features[j]
                f = features[j]
                low, high = np.float32(np.inf), np.float32(-np.inf)
                for i in range(size):
                    values[i] = columns[f, rows[i]]
                    low, high = min(low, values[i]), max(high, values[i])
                if low == high:
                    continue
                cut = np.float32(low + rng.random() * (high - low))
                below = 0
                for i in range(size):
                    below += values[i] <= cut
                small, flip = min(below, size - below), 2 * below > size
                if small:
                    # The fall in squared error follows from the sum over the smaller side alone.
                    k = 0
                    for i in range(size):
                        picked[k] = rows[i]
                        k += (values[i] <= cut) != flip
                    side[:] = 0
                    for i in range(small):
                        for o in range(outputs):
                            side[o] += y[picked[i], o]
                    gain = 0.0
                    for o in range(outputs):
                        gain += (side[o] - small * mean[o]) ** 2
                    gain *= size / (small * (size - small))
                    if gain > best:
                        best, trees.feature[t, node], trees.threshold[t, node] = gain, f, cut
                        trees.left[t, node] = nodes
                tried += 1
                if tried >= tries:
                    break
            if trees.left[t, node]:
                middle = start
                for i in range(start, end):
                    if columns[trees.feature[t, node], members[i]] <= trees.threshold[t, node]:
                        members[i], members[middle] = members[middle], members[i]
                        middle += 1
                trees.start[t, nodes], trees.end[t, nodes] = start, middle
                trees.start[t, nodes + 1], trees.end[t, nodes + 1] = middle, end
                nodes += 2


@kernel()
def closeness(trees: Trees, x: Singles, itself: int) -> Singles:
    """How often each training instance shares a node with `x`, each time divided by the node's size.

    If `x` is training instance `itself` (else -1), only the trees that never saw it count.
    """
    weights = np.zeros(trees.members.shape[1], np.float32)
    for t in range(len(trees.members)):
        if itself >= 0 and trees.seen[t, itself]:
            continue
        for least, worth in LEVELS:
            node = 0
            while trees.left[t, node]:
                child = trees.left[t, node] + (x[trees.feature[t, node]] > trees.threshold[t, node])
                if trees.end[t, child] - trees.start[t, child] < least:
                    break
                node = child
            start, end = trees.start[t, node], trees.end[t, node]
            share = worth / max(1, end - start - (itself >= 0))
            for i in range(start, end):
                weights[trees.members[t, i]] += share
    if itself >= 0:
        weights[itself] = 0
    return weights


def importance(trees: Trees, features: int) -> NDArray[np.float64]:
    """For each feature, the number of instances in the nodes that it cuts."""
    inner = trees.left > 0
    sizes = (trees.end - trees.start)[inner]
    return np.bincount(trees.feature[inner], sizes, features).astype(float)
