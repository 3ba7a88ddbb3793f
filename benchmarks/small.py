"""Every solver that can finish them, on the same small generated instances, by CPU time.

python -m benchmarks.small [-n 500] [--family broad] [--seed 0] [--solvers colgen,cbc,highs,cpsat]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median

from nrp.generators import load_family
from nrp.solvers import Result, solve


def measure(options: argparse.Namespace, index: int) -> dict[str, Result]:
    instance = load_family(options.family, {}).sample(options.seed, index)
    results = {
        s: solve(instance, s, time_limit=options.time_limit, clock="cpu") for s in options.solvers.split(",")
    }
    return results | {"vns": solve(instance, "vns", work_limit=options.moves)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-n", type=int, default=500)
    parser.add_argument("--family", default="broad")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--solvers", default="colgen,cbc,highs,cpsat")
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--moves", type=int, default=140_000, help="for vns")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        rows = list(pool.map(partial(measure, options), range(options.n)))
    optima = [{result.cost for result in row.values() if result.proved} for row in rows]
    assert all(len(proved) <= 1 for proved in optima), "two solvers proved different optima"
    print("| solver | proved | optimum found | CPU in all, s | median, ms | worst, s |\n|" + "---|" * 6)
    for solver in rows[0]:
        results = [row[solver] for row in rows]
        times = [result.cpu_seconds for result in results]
        found = sum(result.cost in proved for result, proved in zip(results, optima, strict=True))
        print(
            f"| `{solver}` | {sum(result.proved for result in results)} | {found} | {sum(times):.1f} "
            f"| {1000 * median(times):.0f} | {max(times):.2f} |"
        )


if __name__ == "__main__":
    main()
