"""Plots, tables and the HTML page."""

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
        for module in ("scipy.special", *DRAWING, "statsmodels.regression.linear_model"):
            import_module(module)

    thread = Thread(target=load, daemon=True)
    thread.start()
    yield
    thread.join()
