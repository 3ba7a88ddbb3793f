"""Version 2.4 of the .ros language, in which the older Nottingham instances are written. Nothing is hard."""

import re
from collections.abc import Callable
from functools import partial

from nrp.errors import InputError
from nrp.formats.parsing import Names, iso_date, quote, switch, weekday, whole
from nrp.formats.period import begin, by_id, clock, contracts, dated_requests
from nrp.formats.xmltree import Node
from nrp.problem import FREE, Daily, Duties, Instance, Penalty, Periods, Price, Spans

FRIDAY = 4
ENDS = (False, True)  # a short run is charged at the start of the horizon, and free at its end


def read(root: Node, name: str) -> Instance:
    ward = _Ward(root)
    for contract, nurses in contracts(root, ward.employees):
        contract.ignore("Label")
        for node in contract:
            if not switch(node.attribute("on", "1"), "the attribute 'on'"):
                node.discard()
            elif node.tag == "BadPatterns":
                _bad_patterns(ward, node, nurses)
            elif node.tag in _RULES:
                _RULES[node.tag](_Rule(ward, node, nurses))
            else:
                raise InputError(f"the rule {node.tag} is not supported")
    ward.cover(root)
    ward.history(root)
    for node in root.all("DayOffRequests/DayOff"):
        for flag in ("holiday", "working"):
            if switch(node.attribute(flag, "0"), flag):
                raise InputError(f'a <DayOff> with {flag}="true" is not supported')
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
        self.nights: Duties = frozenset()
        for shift, node in self.shifts.items():
            node.ignore("Label", "Name", "Colour", "Description")
            node.find("HoursWorked")
            if clock(node["EndTime"]) < clock(node["StartTime"]):
                self.nights |= draft.shifts[shift]
        self.groups: Names[Duties] = Names("shift group")
        for group, node in by_id(root, "ShiftGroups/ShiftGroup", "shift group").items():
            self.groups.add(group, frozenset().union(*(draft.shifts[s.text] for s in node.all("Shift"))))
        for node in self.employees.values():
            node.ignore("Name")
            hired = node.find("EmploymentStartDate")
            if hired and draft.start and iso_date(hired.text) > draft.start:
                raise InputError("an <EmploymentStartDate> inside the period is not supported")

    def weight(self, rule: str) -> int:
        if rule not in self.weights:
            raise InputError(f"{rule} has no weight, neither its own nor in <MasterWeights>")
        return self.weights[rule].number()

    def cover(self, root: Node) -> None:
        draft = self.draft
        for node in root.all("CoverRequirements/DayOfWeekCover"):
            days = draft.days_on(weekday(node["Day"]))
            for cover in node.all("Cover"):
                for part in cover.children:
                    if part.tag not in ("Shift", "Preferred"):
                        raise InputError(f"<{part.visit().tag}> in <Cover> is not supported")
                duties, wanted = draft.shifts[cover["Shift"]], cover.one("Preferred").number()
                price = Price(
                    wanted, wanted, self.weight("PrefUnderStaffing"), self.weight("PrefOverStaffing")
                )
                for day in days:
                    draft.cover(day, duties, price)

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
        self.label = " ".join(re.findall("[A-Z][a-z]*", node.tag[3:])).lower()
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
    def hours(node: Node) -> int:
        if not re.fullmatch(r"\d+(\.0*)?", node.text):
            raise InputError(f"MaxHoursWorked is supported for whole hours, not {quote(node.text)}")
        return whole(node.text.partition(".")[0], "the hours")

    lengths = (hours(shift.one("HoursWorked")) for shift in rule.ward.shifts.values())
    rule.limit(Daily((0, *lengths)), hours(rule.node))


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
    "MaxWorkingWeekends": _weekends,
    "MaxConsecutiveWorkingWeekends": partial(_weekends, open_ends=ENDS),
    "MaxWeekendsOff": _weekends_off,
    "MaxWorkingWeekendsIncFriNight": _weekends_with_friday,
    "MinShiftsPerWeek": _weekly,
    "MaxShiftsPerWeek": _weekly,
    "MinShiftsPerWeekStartMon": _weekly,
    "MaxShiftsPerWeekStartMon": _weekly,
}
