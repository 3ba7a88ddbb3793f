"""A linear model as MPS or LP text. `x_2_5_1` says that nurse 2 holds duty 1 on day 5; all count from 0."""

from collections.abc import Iterator
from itertools import compress, pairwise

import numpy as np

from nrp.encodings.linear import ONE, LinearModel

_CHUNK = 20_000  # variables or rows in one piece of text
_LP_LINE = 8  # terms: readers limit a line's length


def variable_names(model: LinearModel) -> list[str]:
    """Assignment variables by their meaning, and the others as `v` and their number."""
    names = [f"v{number}" for number in range(len(model.cost))]
    names[ONE] = "one"
    present = model.assignment >= 0
    cells = np.argwhere(present).tolist()
    for number, (nurse, day, duty) in zip(model.assignment[present].tolist(), cells, strict=True):
        names[number] = f"x_{nurse}_{day}_{duty}"
    return names


def mps_text(model: LinearModel) -> Iterator[str]:
    """Free MPS, piece by piece."""
    names = variable_names(model)
    rows = [f"r{row}" for row in range(len(model.rhs))]
    letters = {"<=": "L", "=": "E", ">=": "G"}
    yield "NAME nrp FREE\nROWS\n N cost\n"
    yield "".join([f" {letters[sense]} {row}\n" for sense, row in zip(model.senses, rows, strict=True)])
    yield "COLUMNS\n"
    columns = np.array(model.columns, dtype=np.int32)
    order = columns.argsort(kind="stable")
    row_of = np.repeat(np.arange(len(rows), dtype=np.int32), np.diff(model.starts))[order]
    values = np.array(model.values)[order]
    ends = np.bincount(columns, minlength=len(names)).cumsum().tolist()
    marked = False
    for first in range(0, len(names), _CHUNK):
        chunk = range(first, min(first + _CHUNK, len(names)))
        begin = ends[first - 1] if first else 0
        part = slice(begin, ends[chunk[-1]])
        entries = [
            f"{rows[r]} {v}\n" for r, v in zip(row_of[part].tolist(), values[part].tolist(), strict=True)
        ]
        text, done = [], 0
        for column in chunk:
            if model.integer[column] != marked:
                marked = not marked
                text.append(f" marker 'MARKER' '{'INTORG' if marked else 'INTEND'}'\n")
            own, done = entries[done : ends[column] - begin], ends[column] - begin
            if model.cost[column] or not own:
                own.append(f"cost {model.cost[column]}\n")
            text.append(f" {names[column]} ".join(["", *own]))
        yield "".join(text)
    yield " marker 'MARKER' 'INTEND'\nRHS\n" if marked else "RHS\n"
    yield "".join([f" rhs {row} {rhs}\n" for row, rhs in zip(rows, model.rhs, strict=True) if rhs])
    yield "BOUNDS\n"
    yield "".join([f" UP bound {name} {upper}\n" for name, upper in zip(names, model.upper, strict=True)])
    yield "ENDATA\n"


def lp_text(model: LinearModel) -> Iterator[str]:
    """CPLEX's LP format, piece by piece."""
    names = variable_names(model)

    def wrap(words: list[str]) -> str:
        return "\n  ".join(" ".join(words[i : i + _LP_LINE]) for i in range(0, len(words), _LP_LINE))

    priced = [f"{cost:+} {names[column]}" for column, cost in enumerate(model.cost) if cost or column == ONE]
    yield f"Minimize\n cost: {wrap(priced)}\nSubject To\n"
    for row, (first, end) in enumerate(pairwise(model.starts)):
        terms = [f"{model.values[i]:+} {names[model.columns[i]]}" for i in range(first, end)]
        yield f" r{row}: {wrap(terms)} {model.senses[row]} {model.rhs[row]}\n"
    yield "Bounds\n"
    yield "".join([f" 0 <= {name} <= {upper}\n" for name, upper in zip(names, model.upper, strict=True)])
    yield f"Generals\n  {wrap(list(compress(names, model.integer)))}\nEnd\n"
