"""Feed each parser mutated files. Anything but a result or an InputError is a fault.

python -m benchmarks.fuzz [-n 100000] [--seed 0] [PARSER...]
"""

import argparse
import random
import re
import sys
import time
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from nrp.errors import InputError
from nrp.formats import check_roster, read_instance
from nrp.problem import Instance, evaluate
from nrp.tables import read_table

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests" / "formats" / "samples"
SLOW = 1.0  # CPU seconds for one small file
ODD = [
    *b"0 1 2 7 -1 -0 1.5 1e999 1000000000 99999999999999999999 nan null true Any None Sunday".split(),
    *b"""[] {} "" "hard" "all" - $ , ; | = ( ) < > </ /> & &#0; " ' [ ] { } : # // \\ "\\ud800" """.split(),
    *(b"", b" ", b"\t", b"\r", b"\n", b"\0", b"\xff", b"\xef\xbb\xbf", "²".encode(), "٣".encode()),
    *(b"2024-02-30", b"9999-12-31", b"0001-01-01", b"9" * 5000),
]
_WORD = re.compile(rb'"[^"\n]*"|(?<![\w.$-])[\w.$-]+')
_XML_VALUE = re.compile(rb'(?<=>)[^<\s]+|(?<==")[^"]*')


def mutate(data: bytes, rng: random.Random) -> bytes:
    """Mostly whole words and lines, which get past the syntax to the meaning, and sometimes bytes."""
    words = _XML_VALUE if data.startswith(b"<") and rng.random() < 0.8 else _WORD
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        at, way = rng.randrange(len(data) + 1), rng.random()
        word, other = (words.search(data, start) for start in (at, rng.randrange(len(data) + 1)))
        if way < 0.55 and word and other:
            data = data[: word.start()] + (rng.choice(ODD) if way < 0.3 else other[0]) + data[word.end() :]
        elif way < 0.8:
            lines = data.split(b"\n")
            i = rng.randrange(len(lines))
            moved = lines[i : i + rng.choice((1, 1, 1, 3))]
            if rng.random() < 0.7:
                del lines[i : i + len(moved)]
            if rng.random() < 0.6:
                j = rng.randrange(len(lines) + 1)
                lines[j:j] = moved
            data = b"\n".join(lines)
        elif way < 0.96:
            data = data[:at] + rng.choice((rng.choice(ODD), rng.randbytes(1))) + data[at + rng.randrange(4) :]
        else:
            data = data[:at]
    return data


def _instance(*others: str) -> Callable[[Path], object]:
    def read(path: Path) -> object:
        instance = read_instance(path, *(SAMPLES / name for name in others))
        return evaluate(instance, np.ones((len(instance.nurses), instance.days), dtype=int))

    return read


@cache
def _sample(name: str) -> Instance:
    return read_instance(SAMPLES / name)


def _roster(instance: str) -> Callable[[Path], object]:
    return lambda path: check_roster(_sample(instance), path)


def _weeks(path: Path) -> object:
    if not (second := path.with_name("sol-week1.txt")).exists():
        second.write_bytes((SAMPLES / second.name).read_bytes())
    return check_roster(_sample("pair_0_0-0"), path.parent)


def _table(path: Path) -> object:
    table = read_table(path)
    return [table.number(cell, line) for line, cells in table.rows for cell in cells[1:]]


def _dimacs(path: Path) -> object:
    from nrp.formats.dimacs import read_dimacs

    return read_dimacs(path)


def _family(path: Path) -> object:
    from nrp.generators import load_family

    return load_family(path, {})


class Parser(NamedTuple):
    read: Callable[[Path], object]
    suffix: str
    samples: list[bytes]


def _parser(read: Callable[[Path], object], *files: str | Path) -> Parser:
    return Parser(read, Path(files[0]).suffix, [(SAMPLES / file).read_bytes() for file in files])


_WEEKS = ("WD-pair-0.txt", "WD-pair-0.txt")
PARSERS = {
    "json": _parser(_instance(), "native.json"),
    "curtois": _parser(_instance(), "curtois.txt"),
    "ros3": _parser(_instance(), "curtois.ros"),
    "nottingham": _parser(_instance(), "nottingham.ros", "nottingham-skills.ros"),
    "inrc1-xml": _parser(_instance(), "inrc1.xml"),
    "inrc1-text": _parser(_instance(), "inrc1.txt"),
    "inrc2-scenario": _parser(_instance("H0-pair-0.txt", *_WEEKS), "Sc-pair.txt"),
    "inrc2-history": _parser(_instance("Sc-pair.txt", *_WEEKS), "H0-pair-0.txt"),
    "inrc2-week": _parser(_instance("Sc-pair.txt", "H0-pair-0.txt", _WEEKS[0]), _WEEKS[0]),
    "nsplib-instance": _parser(_instance("1.gen"), "1.nsp"),
    "nsplib-case": _parser(_instance("1.nsp"), "1.gen"),
    "grid": _parser(_roster("curtois.txt"), "curtois.csv"),
    "plain-grid": _parser(_roster("1+case1"), "nsplib.csv"),
    "roster": _parser(_roster("curtois.txt"), "curtois.roster"),
    "inrc1-solution": _parser(_roster("inrc1.xml"), "inrc1-solution.xml"),
    "inrc2-solution": _parser(_weeks, "sol-week0.txt"),
    "table": Parser(_table, ".csv", [b'Times\n\ninstance;a;b\n"x;1";1,5;?\ny;2;3e2\n', b"i,a\nx,1.5\ny,2\n"]),
    "cnf": Parser(_dimacs, ".cnf", [b"c x\np cnf 3 2\n1 -2 0\n2 3 0\n"]),
    "wcnf": Parser(_dimacs, ".wcnf", [b"p wcnf 2 2 9\n9 1 0\n4 -2 0\n", b"h 1 2 0\n3 -1 0\n"]),
    "family": _parser(_family, *sorted((ROOT / "nrp" / "generators").rglob("*.toml"))),
}


def fuzz(name: str, n: int, seed: int, folder: Path) -> tuple[int, dict[str, bytes]]:
    """How many of `n` mutants were accepted, and an input for each fault."""
    read, suffix, samples = PARSERS[name]
    rng, path = random.Random(f"{name} {seed}"), folder / f"mutant{suffix}"
    accepted, faults = 0, {}
    with path.open("wb", buffering=0) as file:
        for i in range(-len(samples), n):  # the samples themselves come first, and must be read
            data = samples[i] if i < 0 else mutate(rng.choice(samples), rng)
            file.seek(0)
            file.truncate(file.write(data))
            start = time.process_time()
            try:
                read(path)
                accepted += i >= 0
            except InputError as error:
                if i < 0 or error.file is None:
                    faults.setdefault(f"{'refused a sample' if i < 0 else 'named no file'}: {error}", data)
            except Exception as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                faults.setdefault(f"{type(error).__name__} at {frame.filename}:{frame.lineno}", data)
            if i >= 0 and time.process_time() - start > SLOW:
                faults.setdefault("slow", data)
    return accepted, faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", metavar="PARSER", help=", ".join(PARSERS))
    parser.add_argument("-n", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    total = 0
    for name in options.parsers or PARSERS:
        start = time.process_time()
        with TemporaryDirectory() as folder:
            accepted, faults = fuzz(name, options.n, options.seed, Path(folder))
        seconds = time.process_time() - start
        print(
            f"{name:16} {options.n} inputs, {accepted} accepted, {len(faults)} faults, {seconds:.0f} s",
            flush=True,
        )
        for fault, data in list(faults.items())[:10]:
            print(f"  {fault}\n    {data[:2000]!r}")
        total += len(faults)
    sys.exit(total > 0)


if __name__ == "__main__":
    main()
