"""Mutated files for each parser: uv run --group fuzz python -m benchmarks.fuzz [-n 100000] [PARSER...]

Atheris keeps each input that reaches new code in a parser, and mutates it further. The first byte of an
input says which of the parser's files it is.
"""

import argparse
import os
import random
import sys
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(
    include=["nrp"], exclude=["nrp.formats.dimacs", "nrp.problem", "nrp.solvers"]
):
    from benchmarks.parsers import PARSERS, Trials, mutate


def fuzz(name, n, seed, folder):
    trials = Trials(name, folder)
    samples = trials.samples

    def mutant(data, most, seed):
        rng = random.Random(seed)
        if not data or rng.random() < 0.5:  # or the corpus, mostly of refused inputs, would take over
            which = rng.randrange(len(samples))
            data = bytes([which]) + samples[which][1]
        body = atheris.Mutate(data[1:], most - 1) if rng.random() < 0.1 else mutate(data[1:], rng)
        return (data[:1] + body)[:most]

    def feed(data):
        if data:
            trials.feed(samples[data[0] % len(samples)][0], data[1:])
        if trials.tried == n:
            trials.report(name)
            os._exit(bool(trials.faults) or trials.slowest > 1)  # libFuzzer never returns

    flags = f"-seed={seed} -max_len=20000 -len_control=0 -mutate_depth=1 -verbosity=0 -timeout=20".split()
    atheris.Setup([sys.argv[0], *flags, f"-artifact_prefix={folder}/"], feed, custom_mutator=mutant)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", metavar="PARSER", help=", ".join(PARSERS))
    parser.add_argument("-n", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    failed = []
    for name in options.parsers or PARSERS:
        with TemporaryDirectory() as folder:
            child = get_context("fork").Process(
                target=fuzz, args=(name, options.n, options.seed, Path(folder))
            )
            child.start()
            child.join()
        failed += [name] if child.exitcode else []
    sys.exit(f"faults in {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
