"""The public rostering benchmarks, with their best-known costs and bounds."""

import csv
import os
from pathlib import Path
from typing import NamedTuple

from nrp.formats import read_instance
from nrp.problem import Instance

DATA = Path(os.environ.get("NRP_DATA", Path(__file__).parents[2] / "shared" / "data"))
FAMILIES = ("curtois_qu", "inrc1", "inrc2", "nsplib", "nottingham")
NOTTINGHAM = "GPost GPost-B LLR Millar-2Shift-DATA1 Millar-2Shift-DATA1.1 ORTEC01 Valouxis-1 WHPP".split()  # noqa: SIM905


class Benchmark(NamedTuple):
    family: str
    name: str
    path: Path  # one argument for `read_instance` or any command
    best_known: int
    lower_bound: int | None

    @property
    def proven(self) -> bool:
        return self.best_known == self.lower_bound

    def load(self) -> Instance:
        return read_instance(self.path)


def table(family: str, name: str, data: Path = DATA) -> list[dict[str, str]]:
    with (data / "rostering" / family / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def instance_path(family: str, name: str, data: Path = DATA) -> Path:
    folder = data / "rostering" / family
    if family == "inrc1" and not (folder / "xml" / f"{name}.xml").is_file():
        return folder / "txt" / f"{name}.txt"
    layout = {
        "curtois_qu": "txt/{}.txt",
        "inrc1": "xml/{}.xml",
        "inrc2": "instances/{}",
        "nsplib": "{}",
        "nottingham": "ros_v2.4/{}.ros",
    }
    return folder / layout[family].format(name)


def benchmarks(family: str, data: Path = DATA) -> list[Benchmark]:
    """A family's instances that have a best-known cost. For NSPLib, computed optima come first."""
    values: dict[str, tuple[int, int | None]] = {}
    if family == "nsplib":
        values = {r["instance"]: (int(r["optimum"]),) * 2 for r in table(family, "computed_optima.csv", data)}
    for row in table(family, "best_known.csv", data):
        if row["best_known"] and (family != "nottingham" or row["instance"] in NOTTINGHAM):
            bound = int(row["lower_bound"]) if row["lower_bound"] else None
            values.setdefault(row["instance"], (int(row["best_known"]), bound))
    return [Benchmark(family, name, instance_path(family, name, data), *v) for name, v in values.items()]
