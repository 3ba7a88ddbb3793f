"""The checks that every instance passes, whoever made it, and the limits on its size."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from numbers import Integral

from nrp.errors import InputError, TooLargeError
from nrp.problem.instance import Duty, Instance
from nrp.problem.rules import (
    HARD,
    Count,
    Cover,
    Daily,
    Pattern,
    Penalty,
    Periods,
    Preference,
    Price,
    Rule,
    Run,
)

MAX_NURSES = 5_000
MAX_DAYS = 5_000
MAX_DUTIES = 1_000
MAX_CELLS = 100_000_000  # nurses x days x duties
MAX_RULES = 5_000_000  # one that holds for several nurses counts for each
MAX_NUMBER = 1_000_000_000  # any weight or limit


def check_size(nurses: int, days: int, duties: int, rules: int = 0) -> None:
    """Refuse a size beyond the limits. Readers call this before they allocate anything."""
    for size, limit, what in (
        (nurses, MAX_NURSES, "nurses"),
        (days, MAX_DAYS, "days"),
        (duties, MAX_DUTIES, "duties"),
        (nurses * days * duties, MAX_CELLS, "nurses x days x duties"),
        (rules, MAX_RULES, "rules"),
    ):
        if size > limit:
            raise TooLargeError(f"{size:,} {what}; the limit is {limit:,}")


def validate(instance: Instance) -> None:
    _number(instance.days, "the number of days", 1, None)
    kinds: list[Sequence[Rule]]
    kinds = [instance.covers, instance.preferences, instance.counts, instance.runs, instance.patterns]
    rules = sum(
        len(rule.nurses) for kind in (instance.counts, instance.runs, instance.patterns) for rule in kind
    )
    rules += len(instance.covers) + len(instance.preferences)
    check_size(len(instance.nurses), instance.days, len(instance.duties), rules)
    if not instance.nurses:
        raise InputError("there are no nurses")
    if len(instance.duties) < 2:
        raise InputError("there are no shifts")
    if instance.duties[0] != Duty() or any(not duty.shift for duty in instance.duties[1:]):
        raise InputError("the first duty must be the free day, and every other needs a shift")
    for what, names in (("nurse", instance.nurses), ("duty", [duty.name for duty in instance.duties])):
        if not all(isinstance(name, str) and name.strip() for name in names):
            raise InputError(f"every {what} needs a name, as text")
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise InputError(f"{what} {name!r} is listed twice")
    _number(instance.first_weekday, "the first weekday", 0, 6)
    if instance.history and len(instance.history) != len(instance.nurses):
        raise InputError("the history needs one row for each nurse")
    check = _RuleCheck(instance)
    for row in instance.history:
        check.duties(row)
    for kind in kinds:
        for position, rule in enumerate(kind, 1):
            try:
                check.rule(rule)
            except InputError as error:
                place = f"{type(rule).__name__.lower()} rule {position} ({rule.label})"
                raise InputError(error.cause, place=place) from None


def _number(value: object, what: str, low: int = 0, high: int | None = MAX_NUMBER) -> None:
    if type(value) is int and low <= value <= (MAX_NUMBER if high is None else high):
        return
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise InputError(f"{what} must be a whole number, not {value!r}")
    if int(value) < low or (high is not None and int(value) > high):
        allowed = f"{low} or more" if high is None else f"from {low} to {high:,}"
        raise InputError(f"{what} is {value}; it must be {allowed}")


def _penalty(penalty: Penalty) -> None:
    if penalty == ():
        raise InputError("a table of costs is empty")
    for weight in penalty if isinstance(penalty, tuple) else (penalty,):
        if weight is not HARD:
            _number(weight, "a weight")


def _limits(limits: Price | Run) -> None:
    _number(limits.min, "the minimum")
    _penalty(limits.under)
    _penalty(limits.over)
    if limits.max is not None:
        _number(limits.max, "the maximum")
        if limits.min > limits.max:
            raise InputError(f"the minimum {limits.min} is above the maximum {limits.max}")


def _ascending(days: Sequence[int], what: str) -> None:
    if any(a >= b for a, b in pairwise(days)):
        raise InputError(f"{what} must be in order, with no day twice")


class _RuleCheck:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.all_duties = frozenset(range(len(instance.duties)))
        self.seen: set[int] = set()  # large instances share periods and prices between thousands of rules

    def rule(self, rule: Rule) -> None:
        if isinstance(rule, Cover):
            self.day(rule.day)
            self.duties(rule.duties)
            if id(rule.price) not in self.seen:
                self.seen.add(id(rule.price))
                _limits(rule.price)
        elif isinstance(rule, Preference):
            self.nurse(rule.nurse)
            if rule.day is not None:
                self.day(rule.day)
            self.duties(rule.duties)
            self.weight(rule.weight)
        else:
            for nurse in rule.nurses:
                self.nurse(nurse)
            if len(set(rule.nurses)) < len(rule.nurses):
                raise InputError("a nurse is listed twice")
            if isinstance(rule, Pattern):
                self.pattern(rule)
            else:
                self.periods(rule.periods)
                _limits(rule.price if isinstance(rule, Count) else rule)
                _number(rule.history, "the history")
                if isinstance(rule, Run):
                    self.weight(rule.under)
                    self.weight(rule.over)

    def weight(self, weight: object) -> None:
        if weight is not HARD:
            _number(weight, "the weight")

    def nurse(self, nurse: int) -> None:
        _number(nurse, "the nurse's index", 0, len(self.instance.nurses) - 1)

    def day(self, day: int) -> None:
        _number(day, "the day", 0, self.instance.days - 1)

    def duties(self, duties: Iterable[int]) -> None:
        if not self.all_duties.issuperset(duties):
            raise InputError(f"there is no duty {next(d for d in duties if d not in self.all_duties)!r}")

    def pattern(self, rule: Pattern) -> None:
        if not rule.steps:
            raise InputError("the pattern has no steps")
        for step in rule.steps:
            self.duties(step)
        self.weight(rule.weight)
        for start in rule.starts or ():
            _number(start, "a start day", -MAX_DAYS, self.instance.days - 1)
        _ascending(rule.starts or (), "the start days")

    def periods(self, periods: Periods) -> None:
        if id(periods) in self.seen:
            return
        self.seen.add(id(periods))
        if isinstance(periods, Daily):
            if len(periods.weights) != len(self.all_duties):
                raise InputError(f"{len(periods.weights)} weights for {len(self.all_duties)} duties")
            for weight in periods.weights:
                _number(weight, "a duty's weight")
            days = list(periods.days or ())
        else:
            if not all(periods.periods):
                raise InputError("a period is empty")
            days = [day for period in periods.periods for day, _ in period]
            self.duties({duty for period in periods.periods for _, duties in period for duty in duties})
        for day in days:
            self.day(day)
        _ascending(days, "the days of the periods")
