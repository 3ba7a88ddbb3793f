"""Fitting and drawing on all cores, in forks of this process."""

import signal
import sys
import threading
from collections.abc import Callable, Sequence
from multiprocessing import get_context
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")

_inherited: list[Callable[[], Any]] = []  # filled only in a fork


def call_all(tasks: Sequence[Callable[[], T]], workers: int) -> list[T]:
    """Each task's result. Tasks may be closures, which needs fork: safe only on Linux and without threads."""
    workers = min(workers, len(tasks))
    with threadpool_limits(1):  # on matrices this small, more threads only spin
        if workers < 2 or sys.platform != "linux" or threading.active_count() > 1:
            return [task() for task in tasks]
        with get_context("fork").Pool(workers, _inherit, (tasks,)) as pool:
            return pool.map(_call, range(len(tasks)), chunksize=1)


def _inherit(tasks: Sequence[Callable[[], Any]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's, which ends the pool
    _inherited.extend(tasks)


def _call(index: int) -> Any:
    return _inherited[index]()
