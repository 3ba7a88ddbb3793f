"""How far each solver overruns its time limit, model building included. It may by 10% or 1 s.

python -m benchmarks.limits [--solvers cbc,highs] [--limits 1,5] [--clock wall] [--instances 4,12,20,24]

The instances are Curtois & Qu's, from 10 nurses and 4 weeks to 150 nurses and 52 weeks.
"""

import argparse
import sys

from benchmarks.public import instance_path
from nrp.errors import TooLargeError
from nrp.formats import read_instance
from nrp.solvers import SOLVERS, solve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solvers", default=",".join(SOLVERS))
    parser.add_argument("--limits", default="1,5")
    parser.add_argument("--instances", default="4,12,20,24")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall")
    args = parser.parse_args()

    instances = {
        n: read_instance(instance_path("curtois_qu", f"Instance{n}")) for n in args.instances.split(",")
    }
    print(f"Seconds taken on the {args.clock} clock; ! is over, and - is refused as too large")
    print(f"{'solver':14}{'limit':>6}", *(f"{'Instance' + n:>11}" for n in instances))
    overruns = 0
    for solver in args.solvers.split(","):
        for limit in map(float, args.limits.split(",")):
            cells = []
            for instance in instances.values():
                try:
                    result = solve(instance, solver, time_limit=limit, clock=args.clock)
                except TooLargeError:
                    cells.append("-")
                    continue
                taken = result.wall_seconds if args.clock == "wall" else result.cpu_seconds
                over = taken > limit + max(1, limit / 10)
                overruns += over
                cells.append(f"{'!' * over}{taken:.2f}")
            print(f"{solver:14}{limit:6g}", *(f"{cell:>11}" for cell in cells), flush=True)
    sys.exit(bool(overruns))


if __name__ == "__main__":
    main()
