"""An exact solver against recorded values: Curtois & Qu 1 and 2, NSPLib N25, INRC-I sprint01 to sprint10.

python -m benchmarks.ilp_optima [--solver cbc] [--time-limit 30]
"""

import argparse
import re
import sys

from benchmarks.public import benchmarks
from nrp.solvers import solve

SETS = {"curtois_qu": r"Instance[12]", "nsplib": r"N25/.*", "inrc1": r"sprint\d\d"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solver", default="cbc")
    parser.add_argument("--time-limit", type=float, default=30, help="CPU seconds for each instance")
    args = parser.parse_args()

    missed = 0
    print(f"{'set':12}{'instances':>10}{'reached':>9}{'proved':>8}{'total s':>9}{'slowest s':>11}")
    for family, names in SETS.items():
        chosen = [b for b in benchmarks(family) if re.fullmatch(names, b.name)]
        reached, proved, seconds = 0, 0, []
        for benchmark in chosen:
            result = solve(benchmark.load(), args.solver, time_limit=args.time_limit, clock="cpu")
            print(benchmark.name, f"(recorded {benchmark.best_known})", result, file=sys.stderr)
            reached += result.cost == benchmark.best_known
            proved += result.proved
            seconds.append(result.cpu_seconds)
        missed += len(chosen) - reached
        print(
            f"{family:12}{len(chosen):10}{reached:9}{proved:8}{sum(seconds):9.1f}{max(seconds):11.1f}",
            flush=True,
        )
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
