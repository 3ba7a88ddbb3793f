"""Clauses in bulk. A rule is written once, as a gadget, and copied for each nurse or day with numpy."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nrp.problem import HARD, Weight

Literals: TypeAlias = NDArray[np.int32]


class Gadget:
    """Clauses over the inputs 1 to `n_inputs` and over helper variables of their own. Each ends in 0."""

    def __init__(self, n_inputs: int) -> None:
        self.n_inputs = n_inputs
        self.n_variables = n_inputs
        self.counter: Literals = np.empty(0, np.int32)  # hard clauses that were made in bulk
        self.hard: list[int] = []
        self.soft: list[int] = []
        self.weights: list[int] = []

    def variable(self) -> int:
        self.n_variables += 1
        return self.n_variables

    def add(self, clause: Iterable[int], weight: Weight = HARD) -> "Gadget":
        if weight == 0:
            return self
        literals = list(clause)
        if not literals:  # many solvers cannot read an empty clause
            literals = [self.variable()]
            self.hard += -literals[0], 0
        if weight is HARD:
            self.hard += *literals, 0
        else:
            self.soft += *literals, 0
            self.weights.append(weight)
        return self


class Clauses:
    """A growing weighted formula."""

    def __init__(self) -> None:
        self.n_variables = 0
        self.hard: list[Literals] = [np.empty(0, np.int32)]
        self.soft: list[Literals] = [np.empty(0, np.int32)]
        self.weights: list[NDArray[np.int64]] = [np.empty(0, np.int64)]

    def variables(self, count: int) -> Literals:
        self.n_variables += count
        return np.arange(self.n_variables - count + 1, self.n_variables + 1, dtype=np.int32)

    def copy(self, gadget: Gadget, inputs: Literals) -> None:
        """Add the gadget once for each row of input literals, each time with fresh helpers."""
        copies, n_helpers = len(inputs), gadget.n_variables - gadget.n_inputs
        helpers = self.variables(copies * n_helpers).reshape(copies, n_helpers)
        names = np.concatenate([np.zeros((copies, 1), np.int32), inputs, helpers], axis=1)
        hard = np.concatenate([gadget.counter, np.array(gadget.hard, np.int32)])
        for literals, target in ((hard, self.hard), (np.array(gadget.soft, np.int32), self.soft)):
            if len(literals):
                target.append((names.take(np.abs(literals), axis=1) * np.sign(literals)).ravel())
        if gadget.weights:
            self.weights.append(np.array(gadget.weights * copies, np.int64))
