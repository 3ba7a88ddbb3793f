"""The parts of a `SchedulingPeriod` that its three XML dialects write alike."""

from nrp.errors import InputError
from nrp.formats.draft import Draft, horizon
from nrp.formats.parsing import Names, quote, weekday, whole
from nrp.formats.xmltree import Node
from nrp.problem import Duties

DAY_MINUTES = 24 * 60


def by_id(root: Node, path: str, what: str) -> Names[Node]:
    return Names(what, ((node.attribute("ID"), node) for node in root.all(path)))


def begin(root: Node) -> tuple[Draft, Names[Node], Names[Node]]:
    """A draft with the file's days, nurses and shifts, and the elements of the shifts and the nurses."""
    start, days = horizon(root["StartDate"], root["EndDate"])
    shifts = by_id(root, "ShiftTypes/Shift", "shift")
    employees = by_id(root, "Employees/Employee", "nurse")
    root.visit().ignore("@OrganisationID")
    nurses = Names("nurse", ((name, i) for i, name in enumerate(employees)))
    return Draft(days, nurses, shifts, start=start), shifts, employees


def contracts(root: Node, employees: Names[Node]) -> list[tuple[Node, list[int]]]:
    """Each contract that someone holds, with its holders."""
    nodes = by_id(root, "Contracts/Contract", "contract")
    holders: Names[list[int]] = Names("contract", ((name, []) for name in nodes))
    for nurse, employee in enumerate(employees.values()):
        for held in list(employee.all("ContractID")) or [employee.one("ContractID")]:
            if holders[held.text][-1:] != [nurse]:
                holders[held.text].append(nurse)
    for name, node in nodes.items():
        if not holders[name]:
            node.discard()
    return [(node, holders[name]) for name, node in nodes.items() if holders[name]]


def clock(text: str) -> int:
    """A time of day in minutes."""
    hours, *rest = text.split(":")
    if len(rest) not in (1, 2):
        raise InputError(f"{quote(text)} is not a time written as H:MM")
    return 60 * whole(hours, "the hour", 24) + whole(rest[0], "the minute", 59)


def dated_requests(root: Node, draft: Draft) -> None:
    for kind, label, add in (
        ("DayOff", "day off request", draft.avoid),
        ("DayOn", "day on request", draft.want),
        ("ShiftOff", "shift off request", draft.avoid),
        ("ShiftOn", "shift on request", draft.want),
    ):
        for node in root.all(f"{kind}Requests/{kind}"):
            duties = draft.shifts[node["ShiftTypeID"]] if kind.startswith("Shift") else draft.working
            add(label, draft.nurses[node["EmployeeID"]], draft.day_on(node["Date"]), duties, node.weight())


def preferred_cover(root: Node, draft: Draft) -> dict[tuple[int, Duties], int]:
    """The nurses wanted for each day and shift that is listed. A date overrides its weekday."""
    wanted: dict[tuple[int, Duties], int] = {}
    for tag in ("DayOfWeekCover", "DateSpecificCover"):
        own: dict[tuple[int, Duties], int] = {}
        for node in root.one("CoverRequirements").all(tag):
            days = (
                draft.days_on(weekday(node["Day"]))
                if tag == "DayOfWeekCover"
                else [draft.day_on(node["Date"])]
            )
            for cover in node.all("Cover"):
                for part in cover.children:
                    if part.tag not in ("Shift", "Preferred"):
                        raise InputError(f"<{part.visit().tag}> in <Cover> is not supported")
                duties, number = draft.shifts[cover["Shift"]], cover.one("Preferred").number()
                for day in days:
                    if own.setdefault((day, duties), number) != number:
                        raise InputError(f"the cover of shift {cover['Shift']} on this day is given twice")
        wanted |= own
    return wanted
