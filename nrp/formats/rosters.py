"""Rosters from and to files. Reading goes by the content, and writing by the extension."""

import re
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from nrp.errors import InputError
from nrp.formats import grid, solutions, xmltree
from nrp.formats.assignments import Assignments
from nrp.formats.parsing import Cursor, quote
from nrp.formats.recognise import kind_of
from nrp.problem import Instance, Roster, Score, Violation, as_roster, evaluate
from nrp.tables import File, decode, read_bytes

_INSTANCE = re.compile(
    rb"SECTION_HORIZON|SCHEDULING_PERIOD;|SHIFT_TYPES|NURSE_HISTORY|WEEK_DATA|<SchedulingPeriod[\s>]|\"nrp-instance\""
)


@dataclass(frozen=True, eq=False)
class Checked:
    """A roster file, priced. Of several shifts on one day, `roster` has the first."""

    roster: Roster
    score: Score


def read_roster(instance: Instance, path: File) -> Roster:
    """Read a grid, a .roster file, an INRC-I solution or a folder of INRC-II weeks."""
    given = _read(instance, Path(path))
    if given.extras:
        raise given.extras[0].error
    return given.roster


def check_roster(instance: Instance, path: File) -> Checked:
    """Price a roster file. A second shift on one day breaks a hard rule, and counts towards nothing else."""
    given = _read(instance, Path(path))
    score = evaluate(instance, given.roster)
    extras = tuple(
        Violation("one shift a day", nurse, (day,), 0, 1, f"also works {instance.duties[duty].name}")
        for nurse, day, duty, _ in given.extras
    )
    return Checked(given.roster, Score(score.cost, score.feasible and not extras, extras + score.violations))


def _read(instance: Instance, path: Path) -> Assignments:
    given = Assignments(instance)
    with Cursor(path) as at:
        if path.is_dir():
            texts = (
                file for file in sorted(path.iterdir()) if file.suffix.lower() == ".txt" and file.is_file()
            )
            weeks = [
                file
                for file in texts
                if read_bytes(file).lstrip(b"\xef\xbb\xbf \t\r\n")[:8].upper() == b"SOLUTION"
            ]
            solutions.read_weeks(weeks, given)
            return given
        data = read_bytes(path)
        kind = kind_of(data)
        if _INSTANCE.search(data[:2000]):
            raise InputError("this is an instance, not a roster; name the instance first")
        if kind == "xml" and re.match(rb"[^<]*<\0?[?!RS]", data):  # a grid's first name may begin with < too
            solutions.read_xml(xmltree.parse(data, at), given)
        elif kind == "solution" and b"ASSIGNMENTS" in data.upper():
            solutions.read_weeks([path], given)
        else:
            grid.read(decode(data, path), given, at)
    return given


def check_roster_path(instance: Instance, path: File) -> None:
    """Refuse a path that `write_roster` would refuse, before time is spent on solving."""
    path = Path(path)
    suffix = path.suffix.lower()
    with Cursor(path):
        if not path.parent.is_dir():
            raise InputError(f"there is no folder {str(path.parent)!r}")
        if path.is_file() and _INSTANCE.search(read_bytes(path)[:2000]):
            raise InputError("this file holds an instance; give the roster another name")
        if path.is_dir() or not suffix:
            if path.is_file():
                raise InputError(
                    "a name without an extension is a folder of INRC-II weeks, and this is a file"
                )
            try:
                solutions.first_week(instance)
            except InputError as error:
                raise InputError(f"{error.cause}; for a grid, end the name in .csv") from None
            for name in (
                *instance.nurses,
                *(part for d in instance.duties[1:] for part in (d.shift, d.skill)),
            ):
                if not re.fullmatch(r"(?!#)[^\s(),=]+", name or ""):
                    raise InputError(f"INRC-II's format cannot hold the name {quote(name)}")
        elif suffix not in (".csv", ".txt", ".roster", ".xml"):
            raise InputError("a roster is written as .csv, .txt, .roster, .xml or a folder of INRC-II weeks")


def write_roster(instance: Instance, roster: ArrayLike, path: File) -> None:
    """Write .csv (the grid), .txt (a grid without names), .roster, .xml, or a folder of INRC-II weeks.

    For an INRC-I instance .xml is the competition's solution file, and for any other it is as .roster.
    """
    check_roster_path(instance, path)
    path, table = Path(path), as_roster(instance, roster)
    suffix = path.suffix.lower()
    if path.is_dir() or not suffix:
        path.mkdir(exist_ok=True)
        for name, text in solutions.dumps_weeks(instance, table).items():
            (path / name).write_text(text, encoding="utf-8")
    elif suffix == ".csv":
        grid.write_named(instance, table, path)
    else:
        dumps = grid.dumps_plain if suffix == ".txt" else solutions.dumps_roster
        if suffix == ".xml" and instance.source.get("format") == "inrc1":
            dumps = solutions.dumps_inrc1
        path.write_text(dumps(instance, table), encoding="utf-8")
