"""Plots, tables and the HTML page."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import Thread

DRAWING = (
    "matplotlib.figure",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
    "fontTools.subset",
)


@contextmanager
def preloading() -> Iterator[None]:
    """Import a report's libraries while the block waits for its solvers, so that no core idles for that."""

    def load() -> None:
        interval = sys.getswitchinterval()
        sys.setswitchinterval(1e-4)  # or the threads that feed the workers would wait 5 ms at every step
        try:
            for module in ("nrp.report.page", *DRAWING, "statsmodels.regression.linear_model"):
                import_module(module)
        finally:
            sys.setswitchinterval(interval)

    thread = Thread(target=load, daemon=True)
    thread.start()
    yield
    thread.join()
