"""A family: a generator with a range for each of its parameters."""

from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType

import numpy as np

from nrp.generators.genes import Genes
from nrp.generators.parameters import Draw, Ranges
from nrp.problem import Instance

GENERATORS = ("simple", "ward")
"""Modules with `PARAMETERS`, `check(ranges)` and `build(name, draw)`."""


def load_generator(name: str) -> ModuleType:
    return import_module(f"nrp.generators.{name}")


@dataclass(frozen=True)
class Sample:
    """An instance with the values that its parameters took."""

    instance: Instance
    parameters: dict[str, float]
    genes: Genes = field(repr=False, compare=False)


@dataclass(frozen=True)
class Family:
    """Instance `i` depends only on the ranges, the seed and `i`, and not on the family's name."""

    name: str
    generator: str
    ranges: Ranges

    def sample(self, seed: int, i: int) -> Instance:
        return self.draw(seed, i).instance

    def draw(self, seed: int, i: int) -> Sample:
        # With the ranges in the key, the cells of a grid are independent and hold no near-copies.
        ranges = ",".join(f"{key}={low}:{high}" for key, (low, high) in sorted(self.ranges.items()))
        return self._build(f"{self.name}-{seed}-{i:04d}", Genes(f"{self.generator}/{ranges}/{seed}/{i}"))

    def mutate(self, parent: Sample, rng: np.random.Generator, name: str) -> Sample:
        """A near neighbour that the family could also have drawn. Now and then it equals its parent."""
        return self._build(name, parent.genes.mutate(rng))

    def _build(self, name: str, genes: Genes) -> Sample:
        draw = Draw(self.ranges, genes)
        return Sample(load_generator(self.generator).build(name, draw), draw.values, genes)
