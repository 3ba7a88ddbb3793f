"""Small solvers, well and badly behaved, for studies of the `paper` family."""

import json
import os
import random
import sys
import time
from pathlib import Path


def deal(covers, nurses, days, seed):
    """A roster that meets exact cover, given as (day, duty, nurses needed)."""
    rng = random.Random(seed)
    columns = [
        [duty for when, duty, need in covers if when == day for _ in range(need)] for day in range(days)
    ]
    columns = [rng.sample(column + [0] * (nurses - len(column)), nurses) for column in columns]
    return [list(row) for row in zip(*columns, strict=True)]


def shuffle(job, tries=3, pause=0.0):
    instance = job.instance
    covers = [(rule.day, min(rule.duties), rule.price.min) for rule in instance.covers]
    for attempt in range(tries):
        job.offer(deal(covers, len(instance.nurses), instance.days, f"{job.seed}/{attempt}"))
    job.work = tries
    time.sleep(pause)


def misbehave(job, how):
    print("a line for the log")
    shuffle(job)
    if how == "raises":
        raise ValueError("planted")
    if how == "dies":
        os.abort()
    if how == "lies":
        return job.roster, job.cost - 1
    if how == "overclaims":
        job.raise_bound(job.cost + 1)
    if how == "garbles":
        return [[0]]
    if how == "swells":
        ballast = b"x" * 300_000_000
        time.sleep(len(ballast))
    while how == "spins":
        pass


def size(instance, scale=1):
    return {"shifts": scale * len(instance.shifts), "undefined": float("nan")}


def program(file, how, roster_file=None):
    instance = json.loads(Path(file).read_text())
    covers = [(each["day"], each["duties"], each["min"]) for each in instance["covers"][0]["each"]]
    roster = deal(covers, len(instance["nurses"]), instance["days"], "0/0")
    print("a line for the log", flush=True)
    if how == "writes":
        rows = [["nurse", *range(1, instance["days"] + 1)]]
        rows += [
            [nurse, *(duty or "-" for duty in row)]
            for nurse, row in zip(instance["nurses"], roster, strict=True)
        ]
        Path(roster_file).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    elif how == "sleeps":
        if os.fork():  # a child too, which must not be left behind
            Path("started").touch()
        time.sleep(600)
    elif how == "counts":
        print(json.dumps({"shifts": len(instance["duties"])}))
    else:
        rows = [["-"] * instance["days"]] * len(roster) if how == "idles" else roster
        print(json.dumps({"roster": rows, "work": 7, "cost": 0 if how == "lies" else None}), flush=True)
    while how == "spins":
        pass
    sys.exit(3 if how == "fails" else 0)


if __name__ == "__main__":
    program(*sys.argv[1:])
