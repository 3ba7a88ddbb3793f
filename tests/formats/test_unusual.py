"""Files that are unusual or absurd: each is read rightly, or refused cheaply."""

import gzip
import json
import tracemalloc
from pathlib import Path

import pytest

from nrp.errors import InputError, TooLargeError
from nrp.formats import loads, read_instance, read_roster
from nrp.formats.dimacs import read_dimacs
from nrp.generators import load_family
from nrp.problem import evaluate
from nrp.tables import read_table

SAMPLES = Path(__file__).parent / "samples"


def native(**fields):
    head = {"format": "nrp-instance", "version": 1, "days": 7, "nurses": ["a"], "duties": ["D"]}
    return loads(json.dumps(head | fields))


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def peak_of_refusal(read, path):
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            read(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "pattern", ["3 (None|Any) (D|Any) (D|Any)", "4 (None|Any) (Any|Any) (Any|Any) (Any|Any)"]
)
def test_only_none_any_any_means_at_least_one(tmp_path, pattern):
    contract = ["c", "all", "(1|1)", *["(0|0|0)"] * 9, "SaturdaySunday", *["(0|0)"] * 5, "1", "0"]
    text = f"""SCHEDULING_PERIOD;
        x, 2024-03-04, 2024-03-10;
        SKILLS = 1;
        Nurse;
        SHIFT_TYPES = 1;
        D, Day, 06:00:00, 14:00:00, 1, Nurse;
        CONTRACTS = 1;
        {", ".join(contract)};
        PATTERNS = 1;
        0, 10, {pattern};
        EMPLOYEES 1;
        a, Ann, c, 1, Nurse;
        DAY_OF_WEEK_COVER = 1;
        Tuesday, D, 1;
        DATE_SPECIFIC_COVER = 0;
        DAY_OFF_REQUESTS = 0;
        DAY_ON_REQUESTS = 0;
        SHIFT_OFF_REQUESTS = 0;
        SHIFT_ON_REQUESTS = 0;
        """
    instance = read_instance(written(tmp_path / "x.txt", text))
    assert evaluate(instance, [[0, 1, 0, 0, 0, 0, 0]]).cost == 0


def test_days_of_the_month_do_not_rotate_a_roster(tmp_path):
    instance = native(days=31, source={"start_date": "2023-01-16"})
    header = ",".join(map(str, [*range(16, 32), *range(1, 16)]))
    path = written(tmp_path / "r.csv", f"nurse,{header}\na,D{',-' * 30}\n")
    assert read_roster(instance, path).tolist() == [[1] + [0] * 30]
    with pytest.raises(InputError, match="days of the month"):
        read_roster(native(days=31), path)
    with pytest.raises(InputError, match="days of the month"):
        read_roster(native(days=31, source={"start_date": "soon"}), path)


@pytest.mark.parametrize(
    "header", ["Sun,Mon,Tue,Wed,Thu,Fri,Sat", "1 Sun,2 Mon,3 Tue,4 Wed,5 Thu,6 Fri,7 Sat"]
)
def test_a_column_headed_sunday_is_not_read_as_monday(tmp_path, header):
    path = written(tmp_path / "r.csv", f"nurse,{header}\na,D,-,-,-,-,-,-\n")
    assert read_roster(native(first_weekday="Sunday"), path)[0, 0] == 1
    with pytest.raises(InputError, match="line 1: the header has 'Sun' for day 0, which is a Monday"):
        read_roster(native(), path)


def test_a_shift_of_24_hours_is_not_one_of_none(tmp_path):
    text = (SAMPLES / "nottingham-skills.ros").read_text()
    text = text.replace("21:00</StartTime><EndTime>7:00", "8:00</StartTime><EndTime>8:00")
    score = evaluate(read_instance(written(tmp_path / "x.ros", text)), [[2, 1] + [0] * 8, [0] * 10])
    assert score.cost_by_rule().get("time between shifts") == 2 * 600


def test_a_rule_for_week_0_is_not_skipped(tmp_path):
    text = (SAMPLES / "nottingham-skills.ros").read_text().replace("<Week>2<", "<Week>0<")
    with pytest.raises(InputError, match="numbered from 1"):
        read_instance(written(tmp_path / "x.ros", text))


def test_a_deep_dotted_key_is_refused_cheaply(tmp_path):
    path = written(tmp_path / "deep.toml", "a" + ".a" * 3000 + " = 1\n")
    assert peak_of_refusal(load_family, path) < 10e6


def test_a_small_compressed_formula_does_not_take_500_mb(tmp_path):
    path = tmp_path / "big.cnf.gz"
    path.write_bytes(gzip.compress(b"p cnf 1000000000 1\n1 0\n"))
    assert peak_of_refusal(read_dimacs, path) < 50e6


def test_a_rule_counts_for_each_of_its_nurses():
    with pytest.raises(TooLargeError, match="20,000,000 rules"):
        native(nurses=[f"n{i}" for i in range(5000)], counts=[{"duties": "D", "max": 3, "each": [{}] * 4000}])


def test_a_family_beyond_the_limit_on_rules_is_refused_when_loaded():
    with pytest.raises(TooLargeError):  # 25 million preferences; the limit is 5 million
        load_family("paper", {"nurses": 5000, "days": 5000, "unavailable": 1})


def test_a_long_hexadecimal_number_gives_no_traceback(tmp_path):
    with pytest.raises(InputError):
        load_family(written(tmp_path / "x.toml", f'base = "paper"\nnurses = 0x{"f" * 5000}\n'))


def test_the_header_of_a_pandas_series_is_no_title(tmp_path):
    table = read_table(written(tmp_path / "folds.csv", ",fold\ni1,1\ni2,2\n"))
    assert (table.header, len(table.rows)) == (["", "fold"], 2)
