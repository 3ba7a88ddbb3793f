"""HiGHS on the flow formulation."""

from typing import Any

import highspy
import numpy as np

from nrp.encodings.flow import encode_flow
from nrp.encodings.linear import LinearModel
from nrp.errors import NrpError
from nrp.solvers.job import Job
from nrp.solvers.linear import accept_optimum, build, must_end, supervise

VERSION = 1

_Status = highspy.HighsModelStatus


def warm_up() -> None:
    """Importing this module has loaded HiGHS."""


def to_highs(model: LinearModel) -> highspy.HighsLp:
    lp = highspy.HighsLp()
    lp.num_col_, lp.num_row_ = len(model.cost), len(model.rhs)
    lp.col_cost_ = np.array(model.cost, dtype=float)
    lp.col_lower_, lp.col_upper_ = np.zeros(len(model.cost)), np.array(model.upper, dtype=float)
    senses, rhs = np.array(model.senses), np.array(model.rhs, dtype=float)
    lp.row_lower_, lp.row_upper_ = (
        np.where(senses == "<=", -np.inf, rhs),
        np.where(senses == ">=", np.inf, rhs),
    )
    matrix = lp.a_matrix_
    matrix.format_ = highspy.MatrixFormat.kRowwise
    matrix.start_, matrix.index_, matrix.value_ = model.starts, model.columns, model.values
    kinds = highspy.HighsVarType.kContinuous, highspy.HighsVarType.kInteger
    lp.integrality_ = [kinds[whole] for whole in model.integer]
    return lp


def run(job: Job) -> None:
    """Its work is branch-and-bound nodes."""
    if not (model := build(job, encode_flow)):
        return
    highs = highspy.Highs()
    options = {
        "output_flag": False,
        "threads": job.jobs,
        "random_seed": job.seed,
        "mip_rel_gap": 0.0,
        "mip_abs_gap": 0.99,  # costs are whole
        "mip_max_nodes": min(2**31 - 1, 2**31 if job.work_limit is None else job.work_limit),
    }
    for name, value in options.items():
        highs.setOptionValue(name, value)
    highs.passModel(to_highs(model))
    if job.roster is not None:
        variables, values = model.assign(job.roster)
        highs.setSolution(len(variables), variables, values.astype(float))
    if job.clock == "wall":
        highs.setOptionValue("time_limit", job.remaining)

    def check(event: Any) -> None:
        job.raise_bound(min(event.data_out.mip_dual_bound, event.data_out.mip_primal_bound))
        event.interrupt(must_end(job))

    highs.cbMipInterrupt.subscribe(check)
    highs.cbMipImprovingSolution.subscribe(lambda event: job.offer(model.roster(event.data_out.mip_solution)))
    supervise(job, highs.run, lambda: None)

    status, info = highs.getModelStatus(), highs.getInfo()
    job.work = max(0, info.mip_node_count)
    if highs.getSolution().value_valid:
        job.offer(model.roster(highs.getSolution().col_value))
    if status == _Status.kOptimal:
        accept_optimum(job, info.objective_function_value)
    elif status == _Status.kInfeasible:
        job.infeasible = True
    elif status in (_Status.kTimeLimit, _Status.kInterrupt, _Status.kSolutionLimit):
        job.timed_out = status == _Status.kTimeLimit
        job.raise_bound(min(info.mip_dual_bound, info.objective_function_value))
    else:
        raise NrpError(f"HiGHS ended with: {highs.modelStatusToString(status)}")
