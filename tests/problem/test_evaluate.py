"""The evaluator on cases small enough to work out on paper. Duties: - is free, then E and L."""

import pytest

from nrp.errors import InputError
from nrp.problem import (
    HARD,
    Count,
    Cover,
    Daily,
    Duty,
    Instance,
    Pattern,
    Preference,
    Price,
    Run,
    Spans,
    evaluate,
)

FREE, E, L, WORK = map(frozenset, ({0}, {1}, {2}, {1, 2}))
WORKING = Daily((0, 1, 1))
WEEKENDS = Spans((((0, L), (1, WORK), (2, WORK)), ((4, WORK), (5, WORK))))


def score(rule, *rows, history=()):
    kind = f"{type(rule).__name__.lower()}s"
    nurses = tuple(f"N{i}" for i in range(len(rows)))
    duties = (Duty(), Duty("E"), Duty("L"))
    instance = Instance("x", len(rows[0]), nurses, duties, history=history, **{kind: (rule,)})
    return evaluate(instance, [["-EL".index(cell) for cell in row] for row in rows])


@pytest.mark.parametrize(
    ("price", "expected"),
    [
        (Price(2, 3, 5, 7), [(10, 0), (5, 0), (0, 0), (0, 0), (7, 0)]),
        (Price(2, 3), [(0, 2), (0, 1), (0, 0), (0, 0), (0, 1)]),
        (Price(0, 0, over=(1, 4, 9)), [(0, 0), (1, 0), (4, 0), (9, 0), (9, 0)]),
        (Price(4, under=(30, 60, HARD)), [(0, 2), (0, 1), (60, 0), (30, 0), (0, 0)]),
    ],
)
def test_prices(price, expected):
    assert [price(total) for total in range(5)] == expected


def test_cover_counts_any_of_its_duties_and_names_the_hard_limit():
    assert score(Cover("c", 1, WORK, Price(0, 0, over=3)), "-E", "EL", "E-").cost == 6
    (found,) = score(Cover("c", 0, E, Price(3, under=(5, HARD))), "E", "L", "-").violations
    assert (found.nurse, found.breach, found.cost, found.detail) == (None, 1, 0, "E has 1, minimum 2")


def test_preference_on_one_day_or_each():
    assert score(Preference("p", 1, 1, FREE | L, 4), "LL", "E-").cost == 4
    assert [v.days for v in score(Preference("p", 0, None, L, HARD), "LEL").violations] == [(0,), (2,)]


@pytest.mark.parametrize(
    ("periods", "history", "total"),
    [
        (WORKING, 0, 4),
        (WORKING, 3, 7),
        (Daily((0, 8, 10)), 0, 34),
        (Daily((1, 0, 0), (1, 3)), 0, 1),
        (WEEKENDS, 0, 1),
    ],
)
def test_count(periods, history, total):
    assert score(Count("c", (0,), periods, Price(0, 0, over=1), history), "E--LEE").cost == total


def test_a_count_of_one_shift_names_it():
    (found,) = score(Count("c", (0,), Daily((0, 0, 1)), Price(0, 1)), "LEL").violations
    assert (found.days, found.detail) == ((0, 2), "L: 2, maximum 1")


@pytest.mark.parametrize(
    ("row", "open_start", "open_end", "history", "cost"),
    [
        ("E-E-E", True, True, 0, 2),
        ("E-E-E", False, True, 0, 4),
        ("E-E-E", False, False, 0, 6),
        ("EELLEE", True, True, 0, 20),  # an open end does not excuse a long run
        ("E----", False, True, 1, 1),  # joined to the history
        ("-----", False, True, 1, 2),  # the history's run ends short on day 0
        ("-----", True, True, 1, 0),
        ("EE---", False, True, 3, 10),
        ("EE---", False, True, 9, 20),  # the history's own excess is not charged again
        ("-----", False, True, 9, 0),
    ],
)
def test_runs_at_the_ends(row, open_start, open_end, history, cost):
    assert score(Run("r", (0,), WORKING, 3, 4, 1, 10, open_start, open_end, history), row).cost == cost


def test_a_run_of_spans():
    rule = Run("r", (0,), WEEKENDS, max=1)
    assert not score(rule, "L----E").feasible
    assert score(rule, "E----E").feasible


@pytest.mark.parametrize(
    ("starts", "history", "days"),
    [
        (None, (), [(0, 1), (1, 2)]),
        (None, ((2, 2),), [(0,), (0, 1), (1, 2)]),
        ((-1, 1), ((2,),), [(0,), (1, 2)]),
        ((4,), (), []),  # a match must end inside the horizon
    ],
)
def test_patterns_overlap_and_may_begin_in_the_history(starts, history, days):
    found = score(Pattern("p", (0,), (L, WORK), 5, starts), "LLE-L", history=history)
    assert ([v.days for v in found.violations], found.cost) == (days, 5 * len(days))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (Cover("c", 2, E, Price(1)), "the day is 2"),
        (Cover("c", 0, frozenset({3}), Price(1)), "no duty 3"),
        (Preference("p", 1, 0, E, 1), "nurse's index is 1"),
        (Preference("p", 0, 0, E, 0.5), "whole number"),
        (Preference("p", 0, 0, E, True), "whole number"),
        (Count("c", (0,), WORKING, Price(2, 1)), "minimum 2 is above the maximum 1"),
        (Run("r", (0, 0), WORKING), "listed twice"),
        (Pattern("p", (0,), (), 1), "no steps"),
    ],
)
def test_an_unsound_rule_is_refused(rule, message):
    with pytest.raises(InputError, match=f"rule 1 .*{message}"):
        score(rule, "EE")
