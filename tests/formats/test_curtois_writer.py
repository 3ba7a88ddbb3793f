from dataclasses import replace

import numpy as np
import pytest

from nrp.errors import InputError
from nrp.formats import read_instance, write_instance
from nrp.generators import load_family
from nrp.problem import Price, evaluate


def test_a_file_comes_back(samples, tmp_path):
    instance = read_instance(samples / "curtois.txt")
    write_instance(instance, tmp_path / "curtois.txt")
    assert read_instance(tmp_path / "curtois.txt") == instance


@pytest.mark.parametrize("i", range(3))
def test_a_generated_ward_prices_alike(tmp_path, i):
    instance = load_family("ward-cq", {"nurses": "8", "weeks": "2"}).sample(0, i)
    write_instance(instance, tmp_path / "ward.txt")
    again = read_instance(tmp_path / "ward.txt")
    for seed in range(5):
        roster = np.random.default_rng(seed).integers(len(instance.duties), size=(8, 14))
        ours, theirs = evaluate(instance, roster), evaluate(again, roster)
        assert ours.cost == theirs.cost
        assert len({sum(v.breach for v in score.violations) for score in (ours, theirs)}) == 1


@pytest.mark.parametrize(
    ("kind", "change", "reason"),
    [
        ("covers", {"price": Price(1, 1)}, "cover is soft"),
        ("covers", {"price": Price(1, 2, 5, 5)}, "not a range"),
        ("preferences", {"duties": frozenset({1})}, "whole days off"),
        ("counts", {"price": Price(0, 9, over=1)}, "contracts are hard"),
        ("counts", {"history": 1}, "no history"),
        ("runs", {"open_end": False}, "both ends"),
        ("runs", {"max": 3}, "no maximum run of free days"),
        ("patterns", {"nurses": (0,)}, "all nurses"),
        ("patterns", {"weight": 3}, "barred pairs"),
    ],
)
def test_a_rule_that_does_not_fit_is_named(samples, tmp_path, kind, change, reason):
    instance = read_instance(samples / "curtois.txt")
    first, *rest = getattr(instance, kind)
    with pytest.raises(InputError, match=f"'{first.label}'.*{reason}"):
        write_instance(replace(instance, **{kind: (replace(first, **change), *rest)}), tmp_path / "x.txt")
    assert not (tmp_path / "x.txt").exists()
