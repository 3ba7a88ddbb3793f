import os
import signal
from dataclasses import replace

import numpy as np
import pytest

from nrp.generators import load_family
from nrp.problem import evaluate
from nrp.solvers import solve
from tests.tiny import brute_force, tiny_instance


@pytest.fixture(scope="module")
def overloaded():
    """More demand than the contracts allow, which takes a SAT solver a pigeonhole proof."""
    return load_family("paper", {"max_assignments": "5"}).sample(0, 0)


@pytest.mark.parametrize("seed", range(100, 160))
def test_the_optimum_is_that_of_brute_force(seed):
    instance = tiny_instance(seed)
    result = solve(instance, "maxsat", seed=seed)
    assert (result.proved, result.cost) == (True, brute_force(instance))


@pytest.mark.parametrize("seed", range(6))
def test_larger_optima_are_those_of_cbc(seed):
    instance = tiny_instance(seed, nurses=4, days=7, shifts=3, hard=0.03)
    ours, theirs = solve(instance, "maxsat"), solve(instance, "cbc")
    assert (ours.proved, ours.cost) == (True, theirs.cost)


def test_a_work_limit_repeats_and_leaves_a_roster_and_a_bound(overloaded):
    first, again, other = (solve(overloaded, "maxsat", work_limit=3000, seed=seed) for seed in (1, 1, 2))
    assert (first.status, first.stop) == ("feasible", "work_limit")
    assert 3000 <= first.work < 3100
    assert (
        0
        < first.bound
        < solve(overloaded, "cbc").cost
        <= first.cost
        == evaluate(overloaded, first.roster).cost
    )
    assert (first.bound, first.work, first.roster.tolist()) == (
        again.bound,
        again.work,
        again.roster.tolist(),
    )
    assert first.roster.tolist() != other.roster.tolist()


@pytest.mark.parametrize("clock", ["wall", "cpu"])
def test_a_time_limit_ends_the_search(clock, overloaded):
    assert solve(overloaded, "maxsat", time_limit=0.2, clock=clock).stop == "time_limit"


def test_a_start_roster_is_kept_improved_or_repaired(overloaded):
    best = solve(overloaded, "cbc").roster
    poor, infeasible = np.sort(best, axis=0), np.zeros_like(best)
    kept, improved, repaired = (
        solve(overloaded, "maxsat", work_limit=1000, start=start) for start in (best, poor, infeasible)
    )
    assert kept.cost == evaluate(overloaded, best).cost
    assert improved.trace[0].cost == evaluate(overloaded, poor).cost > improved.cost
    assert repaired.status == "feasible"


def test_ctrl_c_keeps_the_best_so_far(overloaded):
    points = []

    def press_once(point):
        points.append(point)
        if len(points) == 3:
            os.kill(os.getpid(), signal.SIGINT)

    result = solve(overloaded, "maxsat", time_limit=20, progress=press_once)
    assert (result.status, result.stop) == ("feasible", "interrupted")


def test_costs_beyond_a_billion_are_proved():
    instance = tiny_instance(3, hard=0)
    heavy = (
        replace(rule, day=None, duties=frozenset({0, 1, 2}), weight=10**9) for rule in instance.preferences
    )
    instance = replace(instance, preferences=tuple(heavy))
    result = solve(instance, "maxsat")
    assert (result.status, result.cost) == ("optimal", brute_force(instance))
