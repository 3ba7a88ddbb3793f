"""What the solvers of a linear model share: building it on the run's clock, and checking the answer."""

from collections.abc import Callable

from nrp.encodings.assignment import Tick
from nrp.encodings.linear import LinearModel
from nrp.errors import NrpError
from nrp.problem import Instance
from nrp.solvers.job import Job


class _StoppedError(Exception):
    pass


def build(job: Job, encode: Callable[[Instance, Tick], LinearModel]) -> LinearModel | None:
    """The job's model; None if the job ended first, or if building it proved the instance infeasible."""
    calls = 0

    def tick() -> None:
        nonlocal calls
        calls += 1
        if calls % 4 == 0 and must_end(job):
            raise _StoppedError

    try:
        model = encode(job.instance, tick)
    except _StoppedError:
        return None
    job.infeasible = model.infeasible
    return None if must_end(job) else model


def must_end(job: Job) -> bool:
    """Whether to stop for any reason but the work limit, which the libraries keep themselves."""
    return job.proved or job.interrupted or job.remaining <= 0


def accept_optimum(job: Job, objective: float) -> None:
    """Record a library's proof, once the evaluator has given its roster the same cost."""
    if job.cost is None or not job.cost - 0.5 < objective < job.cost + 1:
        found = "rejects the roster" if job.cost is None else f"gives {job.cost}"
        raise NrpError(
            f"the solver's optimum is {objective}, but the evaluator {found}; are weights too large?"
        )
    job.raise_bound(job.cost)
