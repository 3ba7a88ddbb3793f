import pytest

from nrp.errors import InputError
from nrp.features import measure, probe
from nrp.generators import load_family
from nrp.processes import children_cpu
from nrp.solvers import solve
from tests.tiny import brute_force, tiny_instance


def test_bounds_and_searches_enclose_the_optimum():
    infeasible = 0
    for seed in range(25):
        instance = tiny_instance(seed)
        found, optimum = measure(instance, "probe").values, brute_force(instance)
        if optimum is None:
            infeasible += 1
            assert found["search_best"] is None and found["search_feasible_share"] == 0
        else:
            assert max(found["lp_bound"], found["cuts_bound"]) <= optimum
            assert found["textbook_lp_bound"] <= found["cuts_bound"] + 1e-3
            assert optimum <= found["search_long"] <= found["search_best"] <= found["search_mean"]
    assert 0 < infeasible < 20


def test_probes_repeat_and_leave_highs_usable():
    instance = load_family("broad").sample(0, 1)
    first = measure(instance, "probe").values
    assert None not in first.values()
    assert solve(instance, "highs", jobs=2).cost == solve(instance, "highs").cost >= first["lp_bound"]
    assert measure(instance, "probe").values == first


def test_cuts_raise_a_weak_bound_and_their_time_counts():
    instance = load_family("broad").sample(0, 0)
    found = measure(instance, "probe")
    assert found.values["textbook_lp_bound"] + 1 < found.values["cuts_bound"] < found.values["lp_bound"]
    before = children_cpu()
    assert measure(instance, "probe").cpu_seconds > children_cpu() - before > 0


def test_no_run_can_use_the_probes_seed():
    with pytest.raises(InputError, match="seed"):
        solve(tiny_instance(0), "vns", seed=probe.SEED)


@pytest.mark.parametrize("budget", [("MAX_PIVOTS", 3), ("MAX_VARIABLES", 340), ("MAX_VARIABLES", 10)])
def test_an_lp_beyond_its_budget_is_unknown(monkeypatch, budget):
    monkeypatch.setattr(probe, *budget)
    found = measure(load_family("broad").sample(0, 1), "probe").values
    assert found["lp_bound"] is found["search_mean_above_lp"] is None and found["search_mean"] > 0
