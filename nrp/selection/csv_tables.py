"""Scenarios from plain CSV tables: one of performance, one of features, and perhaps costs and folds."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd

from nrp.errors import InputError
from nrp.selection.records import align, tabulate_runs, whole_folds
from nrp.selection.scenario import Scenario, random_folds
from nrp.tables import File, Table, read_table

INSTANCE = ("instanceid", "instance", "instancename", "problem", "name", "id")
ALGORITHM = ("algorithm", "solver", "algo")
STATUS = ("runstatus", "status")
REPETITION = ("repetition", "seed", "run")
MEASURE = ("runtime", "time", "cpuseconds", "seconds", "par10", "performance", "quality", "cost", "value")
SUCCESSES = ("ok", "solved", "success", "optimal", "infeasible", "sat", "unsat")
CRASHES = ("crash", "failed", "memout", "notapplicable")
FAILURES = (*CRASHES, "timeout", "other", "unsolved", "unknown", "feasible")


def read_csv_scenario(
    performance: File,
    features: File,
    *,
    costs: File | None = None,
    folds: File | None = None,
    cutoff: float | None = None,
    maximize: bool | None = None,
    name: str | None = None,
) -> Scenario:
    """Give `cutoff` for runtimes, or `maximize` (True or False) for a quality.

    Performance has a column for each algorithm, or a row for each run with an `algorithm` column.
    """
    if (cutoff is None) == (maximize is None):
        cause = "give --cutoff if these are runtimes, or else --minimize or --maximize"
        raise InputError(cause, performance)
    runs = tabulate_runs(_runs(read_table(performance), cutoff), cutoff is not None, str(performance))
    values = align(read_numbers(features), runs.instances, str(features))
    values = values[sorted(values.columns, key=str.lower)]
    seconds = np.zeros((len(runs.instances), 1))
    if costs is not None:
        seconds[:, 0] = align(read_numbers(costs), runs.instances, str(costs)).sum(axis=1)
    split = random_folds(runs.instances)
    if folds is not None:
        numbers = align(read_numbers(folds, repeats=False), runs.instances, str(folds))
        split = whole_folds(numbers.T, str(folds))
    return Scenario(
        name=name or Path(performance).stem,
        **runs._asdict(),
        feature_names=tuple(values.columns),
        features=values.to_numpy(float),
        steps=("features",),
        needs=np.ones((values.shape[1], 1), dtype=bool),
        costs=seconds,
        folds=split,
        cutoff=cutoff,
        maximize=bool(maximize),
    )


def read_numbers(path: File, repeats: bool = True) -> pd.DataFrame:
    """A table with a row for each instance, or for each of its repetitions. Missing values are NaN."""
    table = read_table(path)
    keys, columns = _layout(table, *([("repetition",)] if repeats else []))
    rows = [[table.number(cells[c], line) for c in columns] for line, cells in table.rows]
    index = [cells[keys[0]] for _, cells in table.rows]
    return pd.DataFrame(rows, index, [table.header[c] for c in columns], dtype=float)


def _plain(word: str) -> str:
    """Without case, blanks, underscores or a unit in brackets."""
    return re.sub(r"\([^()]*\)|\[[^][]*\]|[\s_-]", "", word.lower())


def _find(table: Table, names: tuple[str, ...]) -> int | None:
    header = [_plain(name) for name in table.header]
    return next((header.index(name) for name in names if name in header), None)


def _layout(table: Table, *more_keys: tuple[str, ...]) -> tuple[list[int], list[int]]:
    """The columns that identify a row, the instance's first, and the other columns."""
    found = (_find(table, names) for names in more_keys)
    keys = [_find(table, INSTANCE) or 0, *(c for c in found if c is not None)]
    # A nameless first column beside the instances holds the row numbers that pandas and R write.
    columns = [c for c, name in enumerate(table.header) if c not in keys and (name or c)]
    names = [table.header[c] for c in columns]
    if len(set(names)) < len(names) or not all(names):
        raise InputError("each column needs a name of its own", table.file, "header")
    seen: dict[tuple[str, ...], int] = {}
    for line, cells in table.rows:
        key = tuple(cells[c] for c in keys)
        if not all(key):
            what = table.header[keys[key.index("")]] or "instance"
            raise InputError(f"the row has no {what}", table.file, f"line {line}")
        if seen.setdefault(key, line) != line:
            cause = f"{', '.join(key)} is on line {seen[key]} too; number repeats in a column `repetition`"
            raise InputError(cause, table.file, f"line {line}")
    return keys, columns


def _runs(table: Table, cutoff: float | None) -> pd.DataFrame:
    algorithm, status = _find(table, ALGORITHM), _find(table, STATUS)
    if algorithm is None:
        keys, columns = _layout(table, REPETITION)
        status = None
    else:
        keys, columns = _layout(table, ALGORITHM, REPETITION)
        columns = [c for c in columns if c != status]
        if len(columns) != 1:
            columns = [c for c in columns if _plain(table.header[c]) in MEASURE]
        if len(columns) != 1:
            cause = "keep one column with the measure, such as runtime, beside instance, algorithm and status"
            raise InputError(cause, table.file, "header")
    rows = []
    for line, cells in table.rows:
        word = "" if status is None else _plain(cells[status])
        if status is not None and word not in SUCCESSES + FAILURES:
            cause = f"{cells[status]!r} is no status; use ok, timeout, memout, crash or other"
            raise InputError(cause, table.file, f"line {line}")
        for c in columns:
            named = cutoff is not None and _plain(cells[c]) in FAILURES
            value = math.inf if named else table.number(cells[c], line)
            ok = word not in FAILURES
            if cutoff is None and not ok and (value is None or word in CRASHES):
                cause = (
                    "a failed run has no quality; give it the one that it should count as, and the status ok"
                )
                raise InputError(cause, table.file, f"line {line}")
            if cutoff is not None and (value == math.inf or (value is None and not ok)):
                value, ok = cutoff, False
            elif cutoff is not None and value is not None and status is None:
                ok = value < cutoff
            name = table.header[c] if algorithm is None else cells[algorithm]
            rows.append((cells[keys[0]], name, value, ok))
    # Sorted, so that neither the order of the rows nor that of the algorithms changes a result.
    runs = pd.DataFrame(rows, columns=["instance", "algorithm", "value", "ok"])
    return runs.sort_values(["instance", "algorithm"])
