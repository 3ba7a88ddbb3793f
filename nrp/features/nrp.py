"""`nrp`: the ten domain features of Messelis et al."""

import numpy as np

from nrp.features.outline import Outline
from nrp.problem import Instance

VERSION = 2


def warm_up() -> None:
    """Nothing to compile."""


def extract(instance: Instance) -> dict[str, float | None]:
    """Limits and ratios are means over the nurses. In a ratio, a minimum of 0 counts as 1."""
    outline = Outline(instance)
    kinds = {"assignments": outline.assignments, "work_run": outline.work_run, "free_run": outline.free_run}
    values: dict[str, float | None] = {}
    for name, limits in kinds.items():
        values[f"max_{name}"] = limits.max.mean()
        values[f"min_{name}"] = limits.min.mean()
    # A nurse who is willing to work one of their two shifts on a day is half available.
    available = (outline.willing.sum(axis=(1, 2)) / np.maximum(1, outline.can[:, 1:].sum(axis=1))).sum()
    coverage = outline.need.sum()
    values["availability_per_coverage"] = available / coverage if coverage else None
    for name, limits in kinds.items():
        values[f"{name}_ratio"] = (limits.max / np.maximum(1, limits.min)).mean()
    return values
