"""Which files an argument names, and which format a file is in."""

import re
from pathlib import Path
from typing import Literal, TypeAlias

from nrp.errors import InputError
from nrp.tables import File

Kind: TypeAlias = Literal[
    "json", "xml", "curtois", "inrc1", "scenario", "history", "week", "solution", "nsp", "case"
]

_KEYWORDS: dict[bytes, Kind] = {
    b"SECTION_": "curtois",
    b"SCHEDULING_PERIOD": "inrc1",
    b"SCENARIO": "scenario",
    b"HISTORY": "history",
    b"WEEK_DATA": "week",
    b"SOLUTION": "solution",
}
_KEYWORD = re.compile(rb"(?:^|[\r\n])[ \t]*+(SECTION_|(?:%b)\b)" % b"|".join(_KEYWORDS), re.IGNORECASE)
_NUMBERS = re.compile(rb"(?:\s*+#[^\r\n]*+)*+\s*+\d++[ \t]++\d++([ \t]++\d++)?[ \t]*+[\r\n]")
_INRC2_NAME = re.compile(r"(.+)_(\d+)_(\d+(?:-\d+)*)")
_CASE_NAME = re.compile(r"case(\d+)")


def kind_of(data: bytes) -> Kind | None:
    head = data[:20_000].removeprefix(b"\xef\xbb\xbf")
    first = head.lstrip(b"\xff\xfe\0 \t\r\n")[:1]  # XML may be UTF-16
    if first in (b"{", b"[", b"<"):
        return "xml" if first == b"<" else "json"
    if keyword := _KEYWORD.search(head):
        return _KEYWORDS[keyword[1].upper()]
    if numbers := _NUMBERS.match(head):
        return "nsp" if numbers[1] else "case"
    return None


def instance_files(argument: File) -> list[Path]:
    """The files that one argument stands for.

    An existing file stands for itself. Otherwise `A+B+...` joins files, `N25/1+case3` is an NSPLib problem
    and `n030w4/n030w4_1_6-2-9-1` an INRC-II instance, under the names that the literature uses.
    """
    path = Path(argument)
    if path.is_file():
        return [path]
    if named := _INRC2_NAME.fullmatch(path.name):
        scenario, history, weeks = named.groups()
        for folder in (path.parent, path.parent / scenario):
            if (folder / f"Sc-{scenario}.txt").is_file():
                stems = [f"Sc-{scenario}", f"H0-{scenario}-{history}"]
                stems += [f"WD-{scenario}-{week}" for week in weeks.split("-")]
                return [folder / f"{stem}.txt" for stem in stems]
    if path.is_dir():
        raise InputError(
            "this is a folder; name an instance file, or an INRC-II instance as FOLDER/n005w4_0_1-2-3-3", path
        )
    left, _, right = str(argument).rpartition("+")
    if left and (case := _CASE_NAME.fullmatch(right)):
        instance = Path(left if Path(left).is_file() else f"{left}.nsp")
        cases = [folder / f"{case[1]}.gen" for folder in (instance.parent, instance.parent / ".." / "Cases")]
        return [instance, cases[0] if cases[0].is_file() else cases[1]]
    parts = [Path(part) for part in str(argument).split("+")]
    if not parts[0].is_file():
        return [path]
    return [part if part.is_file() or len(part.parts) != 1 else parts[0].parent / part for part in parts]
