"""A linear model as a CP-SAT model. Importing this needs OR-Tools."""

from itertools import pairwise

from ortools.sat.python import cp_model

from nrp.encodings.assignment import Tick
from nrp.encodings.linear import LinearModel


def to_cpsat(model: LinearModel, tick: Tick = lambda: None) -> cp_model.CpModel:
    """Variables keep their numbers. Filling the proto is several times as fast as building expressions."""
    result = cp_model.CpModel()
    proto = result.proto
    for number, upper in enumerate(model.upper):
        proto.variables.add().domain.extend((0, upper))
        if number % 1000 == 0:
            tick()
    for row, (first, end) in enumerate(pairwise(model.starts)):
        linear = proto.constraints.add().linear
        linear.vars.extend(model.columns[first:end])
        linear.coeffs.extend(model.values[first:end])
        sense, rhs = model.senses[row], model.rhs[row]
        linear.domain.extend(
            (cp_model.INT_MIN if sense == "<=" else rhs, cp_model.INT_MAX if sense == ">=" else rhs)
        )
        if row % 1000 == 0:
            tick()
    proto.objective.vars.extend(range(len(model.cost)))
    proto.objective.coeffs.extend(model.cost)
    return result
