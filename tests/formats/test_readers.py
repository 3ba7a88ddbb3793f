"""Each format on a sample whose costs were worked out from the format's rules, not by the code."""

import pytest

from nrp.errors import InputError, TooLargeError
from nrp.formats import check_roster, fingerprint, read_instance
from nrp.problem import evaluate

CURTOIS = {"cover": 301, "shift off request": 5, "shift on request": 3}
INRC1 = {
    "assignments": 2,
    "consecutive working days": 6 + 4,
    "consecutive free days": 12 + 10,
    "complete weekends": 7 + 7,
    "identical weekend shifts": 40 + 10,
    "missing skill": 20,
    "unwanted pattern": 100 + 1000,
    "day off request": 30,
    "shift off request": 40,
}
INRC2 = {
    "consecutive shifts of one type": 45 + 30,
    "consecutive working days": 60 + 120,
    "consecutive free days": 150,
    "weekends worked": 30,
    "complete weekends": 60,
    "shift off request": 20,
    "cover": 30,
}
NOTTINGHAM = {
    "num assignments": 6,
    "days off": 5,
    "hours worked": 8,
    "shift types": 7,
    "assignments for day of week": 11,
    "consecutive working days": 26,
    "working weekends inc fri night": 19,
    "shifts per week": 40 + 4,
    "bad patterns": 200 + 300,
    "cover": 50,
    "day off request": 9,
}


@pytest.mark.parametrize(
    ("instance", "roster", "costs"),
    [
        ("curtois.txt", "curtois.roster", CURTOIS),
        ("curtois.ros", "curtois.csv", CURTOIS),
        ("inrc1.xml", "inrc1-solution.xml", INRC1),
        ("inrc1.txt", "inrc1-solution.xml", INRC1),
        ("pair_0_0-0", ".", INRC2),
        ("1+case1", "nsplib.csv", {"preference": 13, "cover": 100}),
        ("nottingham.ros", "nottingham.csv", NOTTINGHAM),
    ],
)
def test_sample_is_priced_rule_by_rule(samples, instance, roster, costs):
    score = check_roster(read_instance(samples / instance), samples / roster).score
    assert score.feasible
    assert score.cost_by_rule() == costs


@pytest.mark.parametrize(
    "names",
    [
        ("curtois.txt", "curtois.ros"),
        ("inrc1.txt", "inrc1.xml"),
        ("1+case1", "1.nsp+1.gen"),
        ("pair_0_0-0", "Sc-pair.txt+H0-pair-0.txt+WD-pair-0.txt+WD-pair-0.txt"),
    ],
)
def test_two_forms_give_one_instance(samples, names):
    assert len({fingerprint(read_instance(samples / name)) for name in names}) == 1


def broken(instance, *rows):
    duties = "-" + "".join(shift[0] for shift in instance.shifts)
    score = evaluate(instance, [[duties.index(cell) for cell in row] for row in rows])
    return {v.label for v in score.violations if v.hard}


@pytest.mark.parametrize(
    ("ann", "bo", "rules"),
    [
        ("E---EEE", "E-E----", set()),  # a short run at the start is allowed
        ("LE---EE", "E-E----", {"shift succession"}),
        ("LL---LL", "E-E----", {"shifts of one type"}),
        ("EE-----", "E-E----", {"minutes worked"}),
        ("EE--E--", "E-E----", {"consecutive working days"}),
        ("EEE-EE-", "E-E----", {"consecutive free days"}),
        ("EEEE---", "E-E----", {"day off"}),
        ("EEE----", "E-L---E", {"shift not allowed", "weekends worked"}),
    ],
)
def test_curtois_hard_rules(samples, ann, bo, rules):
    assert broken(read_instance(samples / "curtois.txt"), ann, bo) == rules


def test_nsplib_bars_a_falling_shift_number(samples):
    instance = read_instance(samples / "1.gen", samples / "1.nsp")
    assert broken(instance, "21-", "112") == {"shift succession"}
    assert broken(instance, "111", "2-2") == {"consecutive shifts of one type", "shifts of one type"}


def test_inrc2_history_bars_the_first_day_and_skills_are_hard(edited):
    folder = edited("H0-pair-0.txt", "Day 3", "Night 1")
    (folder / "sol-week1.txt").write_text("SOLUTION\n1 pair\nASSIGNMENTS = 1\nBo Mon Day Head\n")
    score = check_roster(read_instance(folder / "pair_0_0-0"), folder).score
    hard = {(v.label, v.days) for v in score.violations if v.hard}
    assert hard == {("shift succession", (0,)), ("missing skill", (7,)), ("cover", (8,))}
    assert score.cost_by_rule()["cover"] == 30  # Saturday's; a slot below its minimum adds no cost


def test_equal_contracts_share_rules_and_idle_limits_are_dropped(edited):
    folder = edited("curtois.txt", "Bo,E=7|L=0,2400,960,5,1,1,0", "Bo,E=7|L=3,2800,1400,4,2,2,1")
    instance = read_instance(folder / "curtois.txt")
    assert [(r.label, r.nurses) for r in instance.counts] == [
        ("minutes worked", (0, 1)),
        ("shifts of one type", (0, 1)),
    ]
    assert [(r.min, r.max, r.nurses) for r in instance.runs] == [(2, None, (0, 1)), (2, 4, (0, 1))]


def test_a_soft_minimum_above_its_maximum_charges_both(edited):
    folder = edited("inrc1.txt", "(1|1|3)", "(1|1|7)")
    score = check_roster(read_instance(folder / "inrc1.txt"), folder / "inrc1-solution.xml").score
    assert score.cost_by_rule()["assignments"] == 2 + (7 - 5) + (7 - 3)


@pytest.mark.parametrize("name", ["curtois.txt", "inrc1.txt", "inrc1.xml", "native.json"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n\n"])
def test_line_endings_and_a_byte_order_mark_change_nothing(samples, tmp_path, name, ending):
    (tmp_path / name).write_bytes((samples / name).read_text().replace("\n", ending).encode("utf-8-sig"))
    assert read_instance(tmp_path / name) == read_instance(samples / name)


MAIN = {"Sc": "pair_0_0-0", "H0": "pair_0_0-0", "WD": "pair_0_0-0", "1.": "1+case1"}


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "cause"),
    [
        ("curtois.txt", "Bo,4,E,3", "Cy,4,E,3", 18, "no nurse 'Cy'"),
        ("curtois.txt", "Bo,4,E,3", "Bo,4,X,3", 18, "no shift 'X'"),
        ("curtois.txt", "Bo,4,E,3", "Bo,7,E,3", 18, "the day is 7; it must be from 0 to 6"),
        ("curtois.txt", "Bo,4,E,3", "Bo,4,E", 18, "has 4 fields"),
        ("curtois.txt", "2800,1400", "1400,2800", 10, "minimum 2800 is above the maximum 1400"),
        ("curtois.txt", "4,2,2,1", "2,4,2,1", 10, "minimum 4 is above the maximum 2"),
        ("curtois.txt", "Bo,E=7", "Ann,E=7", 11, "listed twice"),
        ("curtois.txt", "6,L,1,50,2\n", "", 36, "cut short"),
        ("curtois.txt", "SECTION_DAYS_OFF", "SECTION_SKILLS", 13, "SECTION_SKILLS.* not supported"),
        ("curtois.ros", "<MaxTot ", '<MaxTot weight="5" ', 12, "'weight' of <MaxTot> is not supported"),
        ("curtois.ros", "<MaxTot ", "<MinTot ", 12, "<MinTot> in <Contract> is not supported"),
        ("curtois.ros", "<Count>1400", "<Count>2900", 13, "above the maximum"),
        ("curtois.ros", "Saturday", "Friday", 18, "<Match> is supported only"),
        ("curtois.ros", "</SchedulingPeriod>\n", "", 76, "cut short"),
        ("inrc1.xml", "<Date>2024-03-01", "<Date>2024-03-08", 52, "outside the period"),
        ("inrc1.xml", "<Pattern>1<", "<Pattern>2<", 35, "no pattern '2'"),
        ("inrc1.txt", "(0|0|0), Fri", "(1|1|2), Fri", 11, "MaxWorkingWeekendsInFourWeeks is not supported"),
        ("inrc1.txt", "SHIFT_ON_REQUESTS = 0;\n", "", 32, "cut short"),
        ("inrc1.txt", "Monday, E, 1;\n", "", 26, "fewer than it announces"),
        ("Sc-pair.txt", "Bo Full 1 Nurse", "Bo Full 1 Porter", 21, "no skill 'Porter'"),
        ("H0-pair-0.txt", "0 pair", "0 other", 2, "for scenario 'other'"),
        ("H0-pair-0.txt", "0 pair", "1 pair", 2, "1 week files are needed, not 2"),
        ("H0-pair-0.txt", "Bo 0", "Ann 0", 6, "listed twice"),
        ("WD-pair-0.txt", "= 1", "= 2", 11, "cut short"),
        ("WD-pair-0.txt", "= 1", "= 0", 11, "after the last entry"),
        ("1.nsp", "\t2\t1\n", "\n", 8, "cut short"),
        ("1.gen", "3\t3", "28\t3", 1, "the case has 28 days"),
        ("1.gen", "2\t3", "3\t2", 3, "above the maximum"),
        ("nottingham.ros", "<MinDaysOff", "<Tutorship/><MinDaysOff", 14, "Tutorship is not supported"),
        ("nottingham.ros", "<MaxNumAssignments>3</MaxNumAssignments>", "", 13, "has no weight"),
    ],
)
def test_an_error_names_file_line_and_cause(edited, name, old, new, line, cause):
    folder = edited(name, old, new)
    with pytest.raises(InputError, match=cause) as caught:
        read_instance(folder / MAIN.get(name[:2], name))
    assert (caught.value.file, caught.value.place) == (folder / name, f"line {line}")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["1.nsp"], "one instance and one case"),
        (["Sc-pair.txt", "WD-pair-0.txt"], "one scenario, one history"),
        (["curtois.txt", "1.gen"], "cannot be joined"),
        (["curtois.roster"], "this is a roster"),
        (["curtois.csv"], "no instance format"),
        (["absent.txt"], "No such file"),
        (["."], "is a folder"),
    ],
)
def test_the_wrong_files_are_explained(samples, names, cause):
    with pytest.raises(InputError, match=cause):
        read_instance(*(samples / name for name in names))


def test_entities_are_refused(edited):
    folder = edited("inrc1.xml", "<SchedulingPeriod", '<!DOCTYPE a [<!ENTITY e "x">]><SchedulingPeriod')
    with pytest.raises(InputError, match="entities are not allowed"):
        read_instance(folder / "inrc1.xml")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("1.nsp", "2\t3\t3", "1000000000\t3\t3"),
        ("curtois.txt", "HORIZON\n7", "HORIZON\n1000000000"),
        ("inrc1.xml", "<EndDate>2024", "<EndDate>9999"),
        ("inrc1.xml", "<Skills>", "<a>" * 100_000),
        ("native.json", '"days": 7', '"days": 1000000000'),
        ("native.json", '"days": 7', '"days": ' + "[" * 100_000),
        ("native.json", '"days": 7', '"days": ' + "9" * 100_000),
    ],
    ids=lambda text: text[:20],
)
def test_absurd_sizes_are_refused(edited, name, old, new):
    with pytest.raises(TooLargeError):
        read_instance(edited(name, old, new) / MAIN.get(name[:2], name))


@pytest.mark.parametrize(
    ("rule", "row", "cost"),
    [
        ("<MaxConsecutiveWorkingDays {w}>3</MaxConsecutiveWorkingDays>", "DDDD-DDDDD", 3),
        ("<MaxConsecutiveFreeDays {w}>3</MaxConsecutiveFreeDays>", "----D-----", 3),
        ("<MaxWorkingBankHolidays {w}>0</MaxWorkingBankHolidays>", "DDD-------", 1),
        ("<MaxWorkingWeekendsInFourWeeks {w}>0</MaxWorkingWeekendsInFourWeeks>", "---D------", 4),
        ("<CompleteWeekends {w}>true</CompleteWeekends>", "----N-----", 1),
        ("<NoNightShiftBeforeFreeWeekend {w}>true</NoNightShiftBeforeFreeWeekend>", "--N------N", 1),
        ("<AlternativeSkillCategory {w}>true</AlternativeSkillCategory>", "NN-D------", 2),
        ("<MaxHoursWorked {w}>20.25</MaxHoursWorked>", "DDN-------", 4),  # 7.5 + 7.5 + 10, rounded down
        ("", "ND--------", 2 * (600 - 60)),  # the rest after the night
        (
            "<ValidShiftTypeSuccessions {w}><Succession><ShiftTypeID1/><ShiftTypeID2/></Succession>"
            "<Succession><ShiftTypeID1>D</ShiftTypeID1><ShiftTypeID2/></Succession></ValidShiftTypeSuccessions>",
            "D---DD----",
            2,
        ),
        (
            "<ValidNumConsecutiveShiftTypes {w}><NumConsecutiveShiftType><ShiftType>D</ShiftType>"
            "<Value>2</Value></NumConsecutiveShiftType></ValidNumConsecutiveShiftTypes>",
            "D-DD-DDD-D",
            2,
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_nottingham_rules_one_by_one(tmp_path, rule, row, cost):
    (tmp_path / "x.ros").write_text(f"""<SchedulingPeriod>
        <StartDate>2024-03-06</StartDate><EndDate>2024-03-15</EndDate>
        <ShiftTypes>
          <Shift ID="D"><StartTime>8:00</StartTime><EndTime>16:00</EndTime>
            <HoursWorked>7.5</HoursWorked></Shift>
          <Shift ID="N"><StartTime>21:00</StartTime><EndTime>7:00</EndTime><HoursWorked>10</HoursWorked>
            <FreeTimeAfter>600</FreeTimeAfter><Skills><Skill>S</Skill></Skills></Shift>
        </ShiftTypes>
        <BankHolidays><BankHoliday><Date>2024-03-07</Date></BankHoliday></BankHolidays>
        <Contracts><Contract ID="c">{rule.format(w='weight="1"')}</Contract></Contracts>
        <Employees><Employee ID="a">
          <ContractID>c</ContractID><Skills><Skill Type="Secondary">S</Skill></Skills>
        </Employee></Employees>
        <CoverRequirements/><MasterWeights><MinTimeBetweenShifts>2</MinTimeBetweenShifts></MasterWeights>
        </SchedulingPeriod>""")
    assert evaluate(read_instance(tmp_path / "x.ros"), [["-DN".index(cell) for cell in row]]).cost == cost


def test_nottingham_skills_and_numbered_weeks(samples):
    costs = evaluate(
        read_instance(samples / "nottingham-skills.ros"), [[1] * 10, [2] + [0] * 9]
    ).cost_by_rule()
    assert (costs["shift types per week"], costs["skilled shifts"]) == (2 * 5, 9)
