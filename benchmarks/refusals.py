"""Absurd files under a 1 GB cap: python -m benchmarks.refusals

Each number of each parser's samples in turn becomes a billion, and deep nesting is put in each sample's
place and into it. A few such files are also given to the command, whose time includes starting Python.
"""

import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.parsers import PARSERS, SAMPLES, Trials
from benchmarks.study import NRP

BILLION = b"1000000000"
DEEP = 100_000
NESTED = [b"[" * DEEP, b'{"a":' * DEEP, b"<a>" * DEEP, b"(" * DEEP, b"- " * DEEP, b"{a=" * DEEP, b"a." * DEEP]


def absurd(sample):
    for number in re.finditer(rb"\d+", sample):
        yield sample[: number.start()] + BILLION + sample[number.end() :]
    places = [match.end() for match in re.finditer(rb"[:=>] ?|\n", sample)]
    for nested in NESTED:
        yield nested + b" = 1"
        for place in places[:: max(1, len(places) // 4)]:
            yield sample[:place] + nested + b" = 1\n" + sample[place:]


def commands(folder):
    def changed(sample, old, new):
        return (SAMPLES / sample).read_bytes().replace(old, new, 1)

    files = {
        "nurses.nsp": changed("1.nsp", b"2", BILLION),
        "days.txt": changed("curtois.txt", b"\n7", b"\n" + BILLION),
        "nested.json": changed("native.json", b'"days": ', b'"days": ' + NESTED[0]),
        "nested.xml": changed("inrc1.xml", b"<Skills>", NESTED[2]),
        "variables.cnf": b"p cnf " + BILLION + b" 1\n1 0\n",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
        words = [f"{folder / name}+{SAMPLES / '1.gen'}" if name.endswith(".nsp") else folder / name]
        start = time.perf_counter()
        done = subprocess.run([*NRP, "features", *words], capture_output=True, text=True)
        seconds = time.perf_counter() - start
        print(f"{seconds:.2f} s, exit {done.returncode}: {done.stderr.replace(str(folder), '').strip()}")
        yield done.returncode != 2 or seconds > 1


def main():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    failed = []
    for name in PARSERS:
        with TemporaryDirectory() as folder:
            trials = Trials(name, Path(folder))
            for file, sample in trials.samples:
                for data in absurd(sample):
                    trials.feed(file, data)
        trials.report(name)
        failed.append(bool(trials.faults) or trials.slowest > 1)
    with TemporaryDirectory() as folder:
        failed += commands(Path(folder))
    sys.exit(any(failed))


if __name__ == "__main__":
    main()
