"""Demand's movement from day to day, against the limits on runs.

When demand rises, runs of work must start, and when it falls, runs of rest. A run that started fewer than
`min` days ago should still be going, and every run that is going should have started within `max` days.
Nurses may also change places, which ends long runs and makes short ones. These are the minimum up- and
down-time rows of unit commitment, for a ward of average nurses.
"""

import numpy as np

from nrp.features.outline import Floats, Limits, Outline

_RATES = np.linspace(0, 1, 21)[:, None]  # the share of possible changes of place that happen


def turnover(outline: Outline, heads: Floats) -> dict[str, float | None]:
    free = outline.nurses - heads
    change = np.diff(heads, prepend=heads[0])
    swaps = _RATES * np.minimum(heads - np.maximum(change, 0), free - np.maximum(-change, 0))
    swaps[:, 0] = 0
    short_work, long_work = _breaches(heads, np.maximum(change, 0) + swaps, outline.work_run)
    short_free, long_free = _breaches(free, np.maximum(-change, 0) + swaps, outline.free_run)
    total = short_work + long_work + short_free + long_free
    best = int(total.argmin())
    return {
        "run_conflict": total[best],
        "run_conflict_short": short_work[best] + short_free[best],
        "run_conflict_long": long_work[best] + long_free[best],
        "run_leeway": (total <= total[best] + outline.nurses / 3).mean(),
        "run_turnover": swaps[best].mean() / outline.nurses,
        "short_work_forced": short_work[0],
        "short_free_forced": short_free[0],
        "long_work_forced": _long_forced(heads, outline.nurses, outline.work_run),
        "long_free_forced": _long_forced(free, outline.nurses, outline.free_run),
    }


def _recent(amounts: Floats, window: int) -> Floats:
    """Sums over the last `window` days, today included."""
    sums = amounts.cumsum(axis=-1)
    if window < sums.shape[-1]:
        sums[..., window:] -= sums[..., : sums.shape[-1] - window].copy()
    return sums


def _breaches(going: Floats, starts: Floats, limits: Limits) -> tuple[Floats, Floats]:
    """Days by which runs are too short and too long, for each row of `starts`."""
    shortest, longest = round(limits.min.mean()), round(limits.max.mean())
    short = np.maximum(_recent(starts, shortest) - going, 0)
    long = np.maximum(going - _recent(starts, longest), 0)[:, longest:]
    return short.sum(axis=1), long.sum(axis=1)


def _long_forced(going: Floats, nurses: int, limits: Limits) -> float:
    """Excess days that no changing of places avoids: in `max` + 1 days, each nurse needs one break."""
    longest = round(limits.max.mean())
    return float(np.maximum(_recent(going, longest + 1) - nurses * longest, 0)[longest:].sum())
