"""Version 2.4 of the .ros language, in which the older Nottingham instances are written. Nothing is hard."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from math import ceil, lcm

from nrp.errors import InputError, TooLargeError
from nrp.formats.draft import SATURDAY
from nrp.formats.inrc1 import complete_weekends
from nrp.formats.parsing import Names, iso_date, quote, switch, weekday, whole
from nrp.formats.period import DAY_MINUTES, begin, by_id, clock, contracts, dated_requests, preferred_cover
from nrp.formats.xmltree import Node
from nrp.problem import FREE, Daily, Duties, Instance, Penalty, Periods, Price, Spans

FRIDAY = 4
MAX_TABLE = 100_000
MAX_RUN = 100
ENDS = (False, True)  # a short run is charged at the start of the horizon, and free at its end
_DESCRIPTIVE = ("Label", "StandardPerformance")  # the latter is a holiday's hours, and holidays are refused


def _is_on(rule: Node) -> bool:
    return rule.text != "false" and switch(rule.attributes.get("on", "1").strip(), "the attribute 'on'")


def read(root: Node, name: str) -> Instance:
    tags = set()
    for node in (node for contract in root.all("Contracts/Contract") for node in contract.children):
        tags.add(node.tag)
        if node.tag not in (*_RULES, "BadPatterns", "WeekendDefinition", *_DESCRIPTIVE) and _is_on(node):
            raise InputError(f"the rule {node.tag} is not supported")
    ward = _Ward(root)
    ward.history(root)
    # A day off that does not say is a holiday, which changes what these rules charge.
    unmarked = str(bool(tags & {"CompleteWeekends", "ValidNumConsecutiveShiftTypes", "StandardPerformance"}))
    for contract, nurses in contracts(root, ward.employees):
        contract.ignore(*_DESCRIPTIVE)
        definition = found.text if (found := contract.find("WeekendDefinition")) else "SaturdaySunday"
        for node in contract:
            if node.tag == "WeekendDefinition":
                continue
            on = _is_on(node)
            node.attribute("on", "")
            if not on:
                node.discard()
            elif node.tag == "BadPatterns":
                _bad_patterns(ward, node, nurses)
            elif node.tag in _WITHOUT_HISTORY and any(ward.draft.history):
                raise InputError(f"the rule {node.tag} is not supported together with a history")
            elif "Weekend" in node.tag and definition not in ("SaturdaySunday", _LONG_WEEKEND.get(node.tag)):
                raise InputError(f"the rule {node.tag} is not supported for the weekend {quote(definition)}")
            else:
                _RULES[node.tag](_Rule(ward, node, nurses))
    ward.cover(root)
    ward.skills()
    ward.rest()
    for node in root.all("DayOffRequests/DayOff"):
        for flag, default in (("holiday", unmarked), ("working", "0")):
            if switch(node.attribute(flag, default), flag):
                raise InputError(f'a <DayOff> is supported only with {flag}="false"')
    dated_requests(root, ward.draft)
    name = root.attribute("ID", name)
    root.refuse_unread()
    return ward.draft.build(name, format="nottingham")


class _Ward:
    def __init__(self, root: Node) -> None:
        self.draft, self.shifts, self.employees = begin(root)
        draft = self.draft
        self.weights = (
            {node.tag: node for node in root.one("MasterWeights")} if root.find("MasterWeights") else {}
        )
        self.times: dict[Duties, tuple[int, int]] = {}  # start and end, in minutes from the day's start
        for shift, node in self.shifts.items():
            node.ignore("Label", "Name", "Colour", "Description")
            node.find("HoursWorked")
            start, end = clock(node["StartTime"]), clock(node["EndTime"])
            self.times[draft.shifts[shift]] = start, end + DAY_MINUTES * (end <= start)
        self.nights: Duties = frozenset().union(
            *(s for s, (_, end) in self.times.items() if end > DAY_MINUTES)
        )
        self.bank_holidays = set()
        for node in root.all("BankHolidays/BankHoliday"):
            node.ignore("@ID", "Name")
            assert draft.start
            self.bank_holidays.add((iso_date(node["Date"]) - draft.start).days)
        root.find("Partnerships")  # may be there, but empty
        root.ignore("Skills")
        self.held: list[dict[str, str]] = []  # each nurse's skills, and whether they are primary
        self.groups: Names[Duties] = Names("shift group")
        for group, node in by_id(root, "ShiftGroups/ShiftGroup", "shift group").items():
            self.groups.add(group, frozenset().union(*(draft.shifts[s.text] for s in node.all("Shift"))))
        for node in self.employees.values():
            node.ignore("Name")
            self.held.append({s.text: s.attribute("Type", "Primary") for s in node.all("Skills/Skill")})
            hired = node.find("EmploymentStartDate")
            if hired and draft.start and iso_date(hired.text) > draft.start:
                raise InputError("an <EmploymentStartDate> inside the period is not supported")
        self.needs = {
            draft.shifts[shift]: {skill.text for skill in node.all("Skills/Skill")}
            for shift, node in self.shifts.items()
        }

    def beyond(self, skills: Iterable[str]) -> Duties:
        """The shifts that need more than these skills."""
        return frozenset().union(
            *(duties for duties, needs in self.needs.items() if needs.difference(skills))
        )

    def skills(self) -> None:
        for nurse, held in enumerate(self.held):
            if lacking := self.beyond(held):
                self.draft.avoid("skilled shifts", nurse, None, lacking, self.weight("SkilledShifts"))

    def rest(self) -> None:
        """Each minute counts that is missing after the first shift, and again each before the second."""
        before, after = (
            [free.number() if (free := node.find(tag)) else 0 for node in self.shifts.values()]
            for tag in ("FreeTimeBefore", "FreeTimeAfter")
        )
        if not any(before + after):
            return
        everyone = self.draft.nurses.values()
        for (first, (_, end)), wanted_after in zip(self.times.items(), after, strict=True):
            for (second, (start, _)), wanted_before in zip(self.times.items(), before, strict=True):
                gap = DAY_MINUTES + start - end
                if max(wanted_after, wanted_before) > gap + DAY_MINUTES:
                    raise InputError("a shift's free time that reaches past the next day is not supported")
                if missing := max(0, wanted_after - gap) + max(0, wanted_before - gap):
                    weight = missing * self.weight("MinTimeBetweenShifts")
                    self.draft.pattern("time between shifts", everyone, (first, second), weight)

    def weight(self, rule: str) -> int:
        if rule not in self.weights:
            raise InputError(f"{rule} has no weight, neither its own nor in <MasterWeights>")
        return self.weights[rule].number()

    def cover(self, root: Node) -> None:
        for (day, duties), wanted in preferred_cover(root, self.draft).items():
            under, over = self.weight("PrefUnderStaffing"), self.weight("PrefOverStaffing")
            self.draft.cover(day, duties, Price(wanted, wanted, under, over))

    def history(self, root: Node) -> None:
        draft = self.draft
        for node in root.all("SchedulingHistory/EmployeeHistory"):
            nurse = draft.nurses[node.attribute("EmployeeID")]
            shifts = (day.find("Shift") for day in node.all("PreviousAssignments/Day"))
            draft.history[nurse] = tuple(min(draft.shifts[s.text]) if s and s.text else FREE for s in shifts)


class _Rule:
    """One rule of one contract. Its label is its name in words, and its name says which side it limits."""

    def __init__(self, ward: _Ward, node: Node, nurses: list[int]) -> None:
        self.ward, self.draft, self.node, self.nurses = ward, ward.draft, node, nurses
        self.weight = node.weight() if "weight" in node.attributes else ward.weight(node.tag)
        self.label = " ".join(re.findall("[A-Z][a-z]*", re.sub("^M(in|ax)", "", node.tag))).lower()
        self.is_minimum = node.tag.startswith("Min")

    def limit(
        self,
        periods: Periods,
        value: int,
        penalty: Penalty = None,
        open_ends: tuple[bool, bool] | None = None,
    ) -> None:
        low, high = (value, None) if self.is_minimum else (0, value)
        penalty = self.weight and (penalty or self.weight)
        self.draft.limit(self.label, self.nurses, periods, low, high, penalty, penalty, open_ends=open_ends)

    def pattern(self, steps: Iterable[Duties], starts: Iterable[int] | None = None) -> None:
        self.draft.pattern(self.label, self.nurses, steps, self.weight, starts)

    def days(self, free: bool) -> Daily:
        return self.draft.daily(self.draft.free if free else self.draft.working)


def _total(rule: _Rule, free: bool) -> None:
    rule.limit(rule.days(free), rule.node.number())


def _run(rule: _Rule, free: bool) -> None:
    rule.limit(rule.days(free), rule.node.number(), open_ends=ENDS)


def _shifts_per_day(rule: _Rule) -> None:
    if rule.node.number() != 1:
        raise InputError("MaxShiftsPerDay is supported only as 1")


def _hours(rule: _Rule) -> None:
    """Only whole hours of excess count, so a threshold below one hour changes nothing."""

    def hours(text: str) -> Fraction:
        if not re.fullmatch(r"\d{1,5}(\.\d{0,2}0{0,9})?", text):
            raise InputError(f"hours must be a number with two decimals at most, not {quote(text)}")
        return Fraction(text.rstrip("."))

    lengths = [hours(shift["HoursWorked"]) for shift in rule.ward.shifts.values()]
    limit = hours(rule.node.text)
    if hours(rule.node.attribute("threshold", "0")) >= 1:
        raise InputError("MaxHoursWorked is supported only with a threshold below 1")
    scale = lcm(*(length.denominator for length in lengths))  # units in an hour
    worth = Daily((0, *(int(length * scale) for length in lengths)))
    most = ceil(limit * scale)
    excesses = range(1, rule.draft.days * max(worth.weights) - most + 1) if scale > 1 else range(0)
    if len(excesses) > MAX_TABLE:
        raise TooLargeError(f"with fractions of hours, MaxHoursWorked needs over {MAX_TABLE:,} prices")
    rule.limit(worth, most, tuple(rule.weight * (excess // scale) for excess in excesses))


def _shift_types(rule: _Rule) -> None:
    for entry in rule.node.all(rule.node.tag[:-1]):
        rule.limit(rule.draft.daily(rule.draft.shifts[entry["ShiftType"]]), entry.one("Value").number())


def _weekdays(rule: _Rule) -> None:
    draft = rule.draft
    for entry in rule.node.all("MaxAssignments"):
        rule.limit(
            draft.daily(draft.working, draft.days_on(weekday(entry["Day"]))), entry.one("Value").number()
        )


def _weekends(rule: _Rule, open_ends: tuple[bool, bool] | None = None) -> None:
    rule.limit(rule.draft.worked(rule.draft.weekends()), rule.node.number(), open_ends=open_ends)


def _weekends_off(rule: _Rule) -> None:
    """At most so many free weekends is at least so many worked ones, where Friday night counts as work."""
    draft, nights = rule.draft, rule.ward.nights
    spans = []
    for days in draft.weekends():
        friday = ((days[0] - 1, nights),) if days[0] and nights else ()
        spans.append((*friday, *((day, draft.working) for day in days)))
    least = max(0, len(spans) - rule.node.number())
    draft.limit("weekends worked", rule.nurses, Spans(tuple(spans)), least, under=rule.weight)


def _weekends_with_friday(rule: _Rule) -> None:
    """Known for ORTEC's calendar: a Friday night counts on the last day alone, and the cost is capped."""
    draft = rule.draft
    if draft.days - 1 not in draft.days_on(FRIDAY):
        raise InputError(f"{rule.node.tag} is supported only for a period that ends on a Friday")
    spans = Spans((*draft.worked(draft.weekends()).periods, ((draft.days - 1, rule.ward.nights),)))
    rule.limit(spans, rule.node.number(), (rule.weight,))


def _weekly(rule: _Rule) -> None:
    """Squares each week's miss. A cut-off last week waives a minimum that its missing days could reach."""
    draft, value = rule.draft, whole(rule.node.text, rule.node.tag, 7)
    for monday in draft.days_on(0, -6):
        waived = max(0, monday + 7 - draft.days) if rule.is_minimum else 0
        squares = tuple(rule.weight * miss**2 * (miss > waived) for miss in range(1, 8))
        days = tuple(range(max(monday, 0), min(monday + 7, draft.days)))
        if value > waived or not rule.is_minimum:
            rule.limit(draft.daily(draft.working, days), value, squares)


def _shift_types_by_week(rule: _Rule) -> None:
    draft = rule.draft
    for entry in rule.node.all("MaxShiftTypePerWeek"):
        first = 7 * (entry.one("Week").number() - 1)
        if first < 0:
            raise InputError("weeks are numbered from 1")
        days = tuple(range(first, min(first + 7, draft.days)))
        value = entry.one("Value").number()
        if draft.first_weekday and value < 7:
            raise InputError("MaxShiftTypesPerWeek is supported only for a period that starts on a Monday")
        rule.limit(draft.daily(draft.shifts[entry["ShiftType"]], days), value)


def _bank_holidays(rule: _Rule) -> None:
    days = tuple(day for day in range(rule.draft.days) if day in rule.ward.bank_holidays)
    rule.limit(rule.draft.daily(rule.draft.working, days), rule.node.number())


def _four_weekends(rule: _Rule) -> None:
    """Every window of four weekends is charged, also those that hang over an end of the horizon."""
    weekends, value = rule.draft.weekends(), rule.node.number()
    windows = Counter(tuple(weekends[max(i, 0) : i + 4]) for i in range(-3, len(weekends)))
    for window, times in windows.items():
        rule.limit(rule.draft.worked(window), value, rule.weight * times)


def _switched_on(rule: _Rule) -> bool:
    return switch(rule.node.text, rule.node.tag)


def _complete_weekends(rule: _Rule) -> None:
    complete_weekends(
        rule.draft, rule.nurses, rule.draft.days_on(SATURDAY), 2, rule.weight * _switched_on(rule)
    )


def _night_before_weekend(rule: _Rule) -> None:
    if _switched_on(rule):
        rule.pattern((rule.ward.nights, rule.draft.free, rule.draft.free), rule.draft.days_on(FRIDAY))


def _secondary_skills(rule: _Rule) -> None:
    for nurse in rule.nurses if _switched_on(rule) else ():
        held = rule.ward.held[nurse]
        duties = rule.ward.beyond([s for s in held if held[s] != "Secondary"]) - rule.ward.beyond(held)
        rule.draft.avoid(rule.label, nurse, None, duties, rule.weight)


def _successions(rule: _Rule) -> None:
    draft = rule.draft
    barred = dict.fromkeys((draft.free, *draft.shifts.values()), draft.everything)
    for entry in rule.node.all("Succession"):
        first, second = (_step(rule.ward, entry.one(f"ShiftTypeID{n}")) for n in (1, 2))
        if first not in barred:
            raise InputError("a succession is of single shifts")
        barred[first] -= second
    for steps in barred.items():
        rule.pattern(steps)


def _run_lengths(rule: _Rule) -> None:
    """A run of one shift whose length is not listed costs 1, unless it reaches the last day."""
    draft = rule.draft
    valid: dict[Duties, set[int]] = {duties: set() for duties in draft.shifts.values()}
    for entry in rule.node.all("NumConsecutiveShiftType"):
        valid[draft.shifts[entry["ShiftType"]]].add(whole(entry["Value"], "a run's length", MAX_RUN))
    for shift, lengths in valid.items():
        other, longest = draft.other_than(shift), max(lengths, default=0)
        rule.pattern([shift] * (longest + 1) + [other])
        for length in sorted(set(range(1, longest)) - lengths):
            rule.pattern([shift] * length + [other], [0])
            rule.pattern([other] + [shift] * length + [other])


def _bad_patterns(ward: _Ward, block: Node, nurses: list[int]) -> None:
    draft = ward.draft
    weights: dict[tuple[tuple[tuple[str, str], ...], int | None], tuple[list[Duties], int]] = {}
    for node in block.all("Pattern"):
        start = weekday(day.text) if (day := node.find("StartDay")) else None
        parts = [part for part in node.children if part.tag in ("Shift", "ShiftGroup", "NotShift")]
        steps = [_step(ward, part) for part in parts]
        if not steps:
            raise InputError("the pattern has no shifts")
        # Of a pattern that is listed twice, only the later entry counts.
        weights[tuple((part.tag, part.text) for part in parts), start] = steps, node.weight()
    for (_, start), (steps, weight) in weights.items():
        starts = None if start is None else draft.days_on(start, 1 - len(steps))
        draft.pattern("bad patterns", nurses, steps, weight, starts)


def _step(ward: _Ward, node: Node) -> Duties:
    draft = ward.draft
    if node.tag == "ShiftGroup":
        return ward.groups[node.text]
    duties = {"": draft.free, "$": draft.working}.get(node.text) or draft.shifts[node.text]
    return draft.other_than(duties) if node.tag == "NotShift" else duties


_RULES: dict[str, Callable[[_Rule], None]] = {
    "MaxShiftsPerDay": _shifts_per_day,
    "MaxNumAssignments": partial(_total, free=False),
    "MinDaysOff": partial(_total, free=True),
    "MaxDaysOff": partial(_total, free=True),
    "MaxHoursWorked": _hours,
    "MinShiftTypes": _shift_types,
    "MaxShiftTypes": _shift_types,
    "MaxAssignmentsForDayOfWeek": _weekdays,
    "MinConsecutiveWorkingDays": partial(_run, free=False),
    "MinConsecutiveFreeDays": partial(_run, free=True),
    "MaxConsecutiveWorkingDays": partial(_run, free=False),
    "MaxConsecutiveFreeDays": partial(_run, free=True),
    "MaxShiftTypesPerWeek": _shift_types_by_week,
    "MaxWorkingBankHolidays": _bank_holidays,
    "MaxWorkingWeekendsInFourWeeks": _four_weekends,
    "CompleteWeekends": _complete_weekends,
    "NoNightShiftBeforeFreeWeekend": _night_before_weekend,
    "AlternativeSkillCategory": _secondary_skills,
    "ValidShiftTypeSuccessions": _successions,
    "ValidNumConsecutiveShiftTypes": _run_lengths,
    "MaxWorkingWeekends": _weekends,
    "MaxConsecutiveWorkingWeekends": partial(_weekends, open_ends=ENDS),
    "MaxWeekendsOff": _weekends_off,
    "MaxWorkingWeekendsIncFriNight": _weekends_with_friday,
    "MinShiftsPerWeek": _weekly,
    "MaxShiftsPerWeek": _weekly,
    "MinShiftsPerWeekStartMon": _weekly,
    "MaxShiftsPerWeekStartMon": _weekly,
}
# No recorded cost shows what a history does to these.
_WITHOUT_HISTORY = {
    "MaxConsecutiveWorkingDays",
    "MaxConsecutiveFreeDays",
    "MaxWorkingWeekendsInFourWeeks",
    "ValidShiftTypeSuccessions",
    "ValidNumConsecutiveShiftTypes",
}
# The recorded costs show these looking at Saturday and Sunday even under this definition.
_LONG_WEEKEND = dict.fromkeys(
    ("MaxWorkingWeekendsInFourWeeks", "CompleteWeekends", "NoNightShiftBeforeFreeWeekend"),
    "FridaySaturdaySundayMonday",
)
