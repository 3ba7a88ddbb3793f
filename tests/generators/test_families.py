import numpy as np
import pytest

from nrp.errors import InputError, TooLargeError
from nrp.formats import fingerprint
from nrp.generators import FAMILIES, load_family
from nrp.problem import evaluate


def demand(instance):
    table = np.zeros((instance.days, len(instance.shifts)), dtype=int)
    for rule in instance.covers:
        assert rule.price.min == rule.price.max and rule.price.under is rule.price.over is None
        table[rule.day, min(rule.duties) - 1] = rule.price.min
    return table


def limits(instance):
    (count,), (work, free) = instance.counts, instance.runs
    return count.price.min, count.price.max, work.min, work.max, free.min, free.max


def unavailable(instance):
    table = np.zeros((6, 14, len(instance.duties)), dtype=bool)
    for rule in instance.preferences:
        assert rule.weight == 1 and not table[rule.nurse, rule.day].any()
        table[rule.nurse, rule.day, list(rule.duties)] = True
    return table[:, :, 1:]


def spans(columns):
    return [(int(column.min()), int(column.max())) for column in np.array(columns).T]


def test_paper_has_its_stated_ranges():
    instances = [load_family("paper").sample(0, 0), *map(load_family("paper").sample, [1] * 150, range(150))]
    assert {x.category for x in instances} == {"SA|DV2|P", "SA|DV3|P"}
    assert {(len(x.nurses), x.days) for x in instances} == {(6, 14)}
    assert spans([limits(x) for x in instances]) == [(2, 4), (4, 9), (2, 3), (4, 6), (1, 2), (3, 5)]
    assert {int(total) for x in instances for total in demand(x).sum(axis=1)} == {4, 5}
    assert min(demand(x).min() for x in instances) == 1
    away = [unavailable(x) for x in instances]
    assert all((table.all(axis=2) == table.any(axis=2)).all() for table in away)
    assert np.mean([table.mean() for table in away]) == pytest.approx(0.125, abs=0.012)


def test_broad_has_its_stated_ranges():
    family = load_family("broad")
    samples = [family.draw(1, i) for i in range(200)]
    drawn = np.array([limits(sample.instance) for sample in samples])
    assert spans(drawn[:, ::2]) == [(5, 9), (1, 4), (1, 3)]
    assert spans(drawn[:, 1::2] - drawn[:, ::2]) == [(0, 3), (0, 3), (0, 2)]
    assert [sample.parameters["max_assignments"] for sample in samples] == drawn[:, 1].tolist()
    loads = np.array([sample.parameters["load"] for sample in samples])
    assert 0.45 <= loads.min() < 0.46 and 0.79 < loads.max() <= 0.8
    heads = np.array([demand(sample.instance).sum(axis=1).mean() for sample in samples])
    assert (heads - 6 * loads)[loads > 0.7].mean() == pytest.approx(0, abs=0.15)
    chances = np.array([sample.parameters["unavailable"] for sample in samples])
    shares = [unavailable(sample.instance).mean() for sample in samples]
    assert np.mean(shares) == pytest.approx(np.mean(1 - (1 - chances / 2) ** 2), abs=0.008)


@pytest.mark.parametrize("overrides", [{}, {"load": 1}, {"load": 0, "nurses": "3..9", "days": "1..5"}])
def test_cover_can_always_be_met(overrides):
    family = load_family("broad", overrides)
    for i in range(20):
        instance = family.sample(0, i)
        roster = np.zeros((len(instance.nurses), instance.days), dtype=int)
        for day, heads in enumerate(demand(instance)):
            roster[: heads.sum(), day] = np.repeat(np.arange(len(heads)) + 1, heads)
        assert evaluate(instance, roster).feasible


def test_published_instances_never_change():
    assert [limits(load_family(name).sample(0, 0)) for name in ("paper", "broad")] == [
        (2, 8, 2, 5, 2, 5),
        (5, 6, 3, 3, 3, 4),
    ]
    assert demand(load_family("paper").sample(0, 0))[0].tolist() == [1, 2, 2]


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "ward-wide"])
def test_an_instance_depends_on_seed_and_index_alone(name):
    family = load_family(name)
    first = [fingerprint(family.sample(seed, i)) for seed in (0, 1) for i in (0, 1)]
    assert len(set(first)) == 4
    assert fingerprint(load_family(name).sample(1, 0)) == first[2]


@pytest.mark.parametrize("name", ["paper", "broad", "ward"])
def test_mutants_stay_within_the_family(name):
    family, rng = load_family(name), np.random.default_rng(0)
    sample, seen = family.draw(0, 0), set()
    for _ in range(60):
        before = fingerprint(sample.instance)
        parent, sample = sample, family.mutate(sample, rng, "child")
        seen.add(fingerprint(sample.instance))
        for key, (low, high) in family.ranges.items():
            assert low <= sample.parameters.get(key, low) <= high
        assert fingerprint(parent.instance) == before
        assert sum(sample.parameters[key] != value for key, value in parent.parameters.items()) <= 6
    assert len(seen) > 25


@pytest.mark.parametrize("text", ["8..9", "8-9", " 8 to 9", "[8, 9]", "8:9", (8, 9), [8.0, 9]])
def test_ways_to_write_a_range(text):
    assert load_family("paper", {"Nurses": text}).ranges["nurses"] == (8, 9)


def test_a_file_inherits_and_an_override_replaces_its_alternative(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfBase = "Broad"\r\n\r\nmax-assignments = [7, 12]\r\n')
    family = load_family(path, {"demand": "3"})
    assert family.name == "mine" and not {"load", "extra_assignments"} & set(family.ranges)
    for i in range(30):
        instance = family.sample(0, i)
        assert set(demand(instance).sum(axis=1)) == {3}
        assert max(7, limits(instance)[0]) <= limits(instance)[1] <= 12


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nurse = 6", "nurse: .*did you mean nurses"),
        ("nurses = [9, 6]", "nurses: the range runs downwards"),
        ("nurses = 6.5", "whole number"),
        ("nurses = true", "neither a number nor a range"),
        ("nurses = [6, 7, 8]", "neither a number nor a range"),
        ("unavailable = nan", "must be from 0 to 1"),
        ('unavailable = "0,1"', "neither a number nor a range"),
        ("nurses = 4", r"demand \(4 to 5\) can exceed nurses \(4\)"),
        ("min_work_run = 7", "min_work_run .* can exceed max_work_run"),
        ("load = 0.5\ndemand = 4", "not both"),
        ("days = 7\nDays = 8", "set twice"),
        ("[ranges]\ndays = 7", "no tables"),
        ("days = ", "not valid TOML.*line 2"),
        ("days = " + "[" * 5000, "not valid TOML"),
        ('generator = "ward"', "the base family uses 'simple'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, line, message):
    path = tmp_path / "bad.toml"
    path.write_text(f'base = "paper"\n{line}\n')
    with pytest.raises(InputError, match=f"bad.toml.*{message}"):
        load_family(path)


def test_missing_things_are_named(tmp_path):
    (tmp_path / "short.toml").write_text("nurses = 6")
    with pytest.raises(InputError, match="days is missing"):
        load_family(tmp_path / "short.toml")
    with pytest.raises(InputError, match="no family 'papr'; give paper, broad"):
        load_family("papr")


@pytest.mark.parametrize("name", ["broad", "ward"])
@pytest.mark.parametrize("overrides", [{"nurses": "1e9"}, {"nurses": 5000, "days": 5000, "shifts": 40}])
def test_huge_families_are_refused(name, overrides):
    with pytest.raises(TooLargeError):
        load_family(name, overrides)
