"""Breeding against random sampling: python -m benchmarks.evolve [broad|ward] [--minutes 10]

An instance counts as hard if its median `cbc` time over three runs, with the nurses shuffled and on fresh
seeds, is at least 100 times the family's median. Random sampling gets the CPU time that `evolve` used, for
its search and its confirming runs alike, and its finds are confirmed in the same way.
"""

import argparse
import math
import tempfile
from itertools import count, islice
from statistics import median

import numpy as np

from nrp.study.evolve import evolve, fresh_trials
from nrp.study.judge import Judge, Trial
from nrp.study.pool import Pool
from nrp.study.study import Study

# With two weeks, the median ward already takes cbc seconds, and one hard run would use all the time.
FAMILIES = {"broad": ("broad", {}), "ward": ("ward-cq", {"nurses": "20", "weeks": "1", "shifts": "2..3"})}


def seconds(judge, trials):
    """The CPU time of each run that did not fail."""
    measured = zip(trials, judge.measure(trials, math.inf), strict=True)
    return [(trial.instance, runs["cbc"][0].cpu_seconds) for trial, runs in measured if runs]


def sample_at_random(judge, family, seed, budget, threshold, batch):
    trials = (Trial(family.sample(seed, i), 0) for i in count())
    rng, tried, hard = np.random.default_rng(seed), 0, 0
    while judge.cpu_seconds < budget:
        tried += batch
        for instance, spent in seconds(judge, list(islice(trials, batch))):
            if spent >= threshold and judge.cpu_seconds < budget:
                again = seconds(judge, fresh_trials(instance, 3, rng))
                hard += bool(again) and median(time for _, time in again) >= threshold
    return tried, hard


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", nargs="?", choices=FAMILIES, default="broad")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--factor", type=float, default=100)
    parser.add_argument("--baseline", type=int, default=60, help="random instances that give the median")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    name, overrides = FAMILIES[args.family]

    with tempfile.TemporaryDirectory() as folder:
        study = Study(folder, create=True)
        family = study.family(name, overrides)

        def judge(pool, limit):
            cbc = study.solver("cbc", limit)
            return Judge(pool, [cbc], [], cbc)

        with Pool(args.jobs) as pool:
            trials = [Trial(family.sample(args.seed + 1, i), 0) for i in range(args.baseline)]
            typical = median(time for _, time in seconds(judge(pool, 2), trials))
        if typical >= 2:
            raise SystemExit("most of this family takes cbc over 2 s, so its median is not known")
        threshold = args.factor * typical
        limit = round(1.1 * threshold, 1)
        print(f"median {typical:.3f} s; hard is {threshold:.1f} s or more; runs end at {limit} s", flush=True)

        options = {"minutes": args.minutes, "time_limit": limit, "seed": args.seed, "jobs": args.jobs}
        bred = evolve(study, "cbc", family=name, overrides=overrides, n=1000, progress=True, **options)
        hard = bred.winners[bred.winners.cpu_seconds >= threshold]
        print(
            f"evolve: {len(hard)} hard, from {hard.lineage.nunique()} lineages; {bred.candidates} solved in "
            f"{bred.cpu_seconds:.0f} CPU s; {len(bred.winners) + bred.unconfirmed} measured again",
            flush=True,
        )
        with Pool(args.jobs) as pool:
            random = judge(pool, limit)
            tried, found = sample_at_random(
                random, family, args.seed, bred.cpu_seconds, threshold, 8 * pool.slots
            )
        print(f"random: {found} hard; {tried} solved in {random.cpu_seconds:.0f} CPU s")


if __name__ == "__main__":
    main()
