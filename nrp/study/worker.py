"""A worker process: it measures one task at a time, and prints into the log that its supervisor reads.

It answers a task with the CPU time at which the measuring starts, and then with the outcome. It sends an
NrpError instead if the fault would recur in every task, such as a missing library.
"""

import errno
import sys
import traceback
from functools import lru_cache

from nrp import features, formats, solvers
from nrp.errors import InputError, NrpError
from nrp.problem import Instance
from nrp.processes import to_parent
from nrp.solvers.job import cpu_time
from nrp.study import own
from nrp.study.tasks import Outcome, RunFailure, Spec, Task

_parse = lru_cache(maxsize=1)(formats.loads)  # the tasks of one instance come one after another
_ready: set[str] = set()


def _prepare(spec: Spec) -> None:
    """Imports and compilation, which no clock should count."""
    if spec.code:
        own.prepare(spec)
    elif spec.key not in _ready:
        module = (solvers.load if spec.kind == "solver" else features.load)(spec.base)
        if str(module.VERSION) != spec.revision:
            raise NrpError(f"a worker has another version of {spec.base}: install the same nrp everywhere")
        module.warm_up()
        _ready.add(spec.key)


def _measure(instance: Instance, spec: Spec, seed: int) -> Outcome:
    if spec.kind == "features":
        if spec.code:
            return own.extract(instance, spec)
        measured = features.measure(instance, spec.base)
        return Outcome(values=dict(measured.values), cpu_seconds=measured.cpu_seconds)
    result = own.solve(instance, spec, seed=seed, clock="cpu")
    return Outcome(result, cpu_seconds=result.cpu_seconds)


def _attempt(instance: Instance, task: Task) -> Outcome | NrpError:
    try:
        return _measure(instance, task.spec, task.seed)
    except RunFailure as error:
        print(error, file=sys.stderr)
        return Outcome(failure=error.failure)
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return NrpError(f"{task.spec.name} could not write a temporary file: {error.strerror}")
        if isinstance(error, NrpError):
            print(error, file=sys.stderr)
        else:
            traceback.print_exc()
        return Outcome(failure="memory" if isinstance(error, MemoryError) else "crash")


def serve() -> None:
    parent = to_parent()
    while True:
        task: Task = parent.recv()
        try:
            _prepare(task.spec)
            instance = _parse(task.instance)
        except NrpError as error:
            parent.send(error)
        except Exception as error:
            parent.send(InputError(f"{task.spec.name} cannot start: {type(error).__name__}: {error}"))
        else:
            parent.send(cpu_time())
            parent.send(_attempt(instance, task))


if __name__ == "__main__":
    serve()
