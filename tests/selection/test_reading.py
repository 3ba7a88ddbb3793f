import numpy as np
import pytest

from nrp.errors import InputError, TooLargeError
from nrp.selection.aslib import read_aslib, write_aslib
from nrp.selection.evaluation import cross_validate
from nrp.selection.reading import read_scenario
from tests.selection.samples import two_kinds

OLD = """scenario_id: DEMO
performance_measures: PAR10
maximize: false
performance_type: runtime
algorithm_cutoff_time: 600 \r
algorithm_cutoff_memory: ?
features_stochastic:
feature_step parse: no, probe_cost
feature_step probe: probe_cost
"""
NEW = """scenario_id: DEMO
performance_measures: [PAR10, other]
maximize: no
performance_type: [runtime, runtime]
algorithm_cutoff_time: 6.0e+02
feature_steps:
  parse: {provides: [no]}
  probe: {provides: [probe_cost], requires: parse}
"""
KEYS = "@relation x\n@attribute instance_id string\n@ATTRIBUTE\trepetition NUMERIC\n"
FILES = {
    "algorithm_runs": """@attribute algorithm string
@attribute PAR10 numeric
@attribute runstatus {ok , timeout , crash}
@DATA,
a/1,1,x+,9,ok
a/1,2,x+,1,crash
a/1,3,x+,5,ok
a/1,1,y,6000,timeout

b,1,y,0,ok
b,1,x+,3,crash
% the end
""",
    "feature_values": "@attribute no numeric\n@attribute probe_cost numeric\n@data\n"
    "b,1,2,?\na/1,1,1,4\na/1,2,1,6\n",
    "feature_costs": "@attribute probe numeric\n@attribute parse numeric\n@data\nb,1,?,2\na/1,1,7,1\n",
    "cv": "@attribute fold numeric\n@data\nb,1,1\na/1,1,2\nb,2,2\na/1,2,1\n",
}


def demo(folder, description=NEW, old="", new=""):
    (folder / "description.txt").write_text(description.replace(old, new))
    for name, text in FILES.items():
        (folder / f"{name}.arff").write_text((KEYS + text).replace(old, new))
    return read_aslib(folder)


@pytest.mark.parametrize("description", [OLD, NEW])
def test_both_forms_of_aslib(tmp_path, description):
    scenario = demo(tmp_path, description)
    assert (scenario.name, scenario.instances, scenario.algorithms) == ("DEMO", ("a/1", "b"), ("x+", "y"))
    assert scenario.loss.tolist() == [[9, 6000], [6000, 0]]
    np.testing.assert_equal(scenario.features, [[1, 5], [2, np.nan]])
    assert scenario.known(["parse"]).tolist() == [True, False]
    assert scenario.known(["probe"]).tolist() == [False, False]
    assert (scenario.cost(["parse"]).tolist(), scenario.cost(None).tolist()) == ([1, 2], [8, 2])
    assert scenario.folds.tolist() == [[2, 1], [1, 2]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b,1,y,0,ok\n", "", r"algorithm_runs.arff: 1 of the runs have no result: y on b"),
        ("b,2,2\n", "", r"cv.arff: .* no row here: b"),
        ("b,1,2,?\n", "b,1,2,?\nc,1,2,3\n", r"feature_values.arff: .* no runs: c"),
        ("b,1,y,0,ok", "b,1,y,0%,ok", r"algorithm_runs.arff, line 13: a value is not a number"),
        ("b,1,y,0,ok", "b%,1,y,0", r"line 13: the row does not have one value for each"),
        ("b,1,y,0,ok", "b,1,y,-1,ok", r"-1.0 cannot be the result of y on b"),
        ("a/1,3,x+", "a/1,2,x+", r"two rows for a/1"),
        ("6.0e+02", "'?'", r"algorithm_cutoff_time has no value"),
        ("requires: parse", "requires: lex", r"probe requires lex"),
        ("[no]", "[no", r"description.txt: not valid YAML"),
    ],
)
def test_faults_in_aslib_are_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        demo(tmp_path, NEW, old, new)


def test_deep_yaml_is_refused(tmp_path):
    with pytest.raises(TooLargeError):
        demo(tmp_path, "a: " + "[" * 5000)


def test_a_written_scenario_reads_back(tmp_path):
    needs = np.array([[1, 0], [1, 1], [1, 0]], dtype=bool)
    scenario = two_kinds(
        steps=("first step", "no"),
        needs=needs,
        costs=np.tile([0.5, 2.0], (60, 1)),
        algorithms=("it's, 100%", "?"),
        feature_names=("a b", "x{1}", "1e3"),
    )
    scenario.features[3, 1] = np.nan
    again = read_aslib(write_aslib(scenario, tmp_path / "out"))
    for name in scenario.__dataclass_fields__:
        np.testing.assert_equal(getattr(again, name), getattr(scenario, name))
    with pytest.raises(InputError, match="exists already"):
        write_aslib(scenario, tmp_path / "out")


def test_todays_scenarios_load_and_evaluate(data):
    folders = sorted((data / "aslib" / "current").iterdir())
    results = {folder.name: cross_validate(read_aslib(folder), "sunny") for folder in folders}
    assert len(results) == 9
    assert results["SAT11-HAND-ALGO"].par10 == pytest.approx(19308.463)  # the runs of SAT11-HAND
    assert results["MIP-2016"].losses.max() == 72000  # recorded as PAR10, and penalised only once
    assert 0.8 < results["OPENML-WEKA-2017"].quality < 0.9


def tables(folder, performance, features="Instance,size\nq,2\np,1\n", **options):
    (folder / "performance.csv").write_text(performance)
    (folder / "Features.csv").write_text(features)
    return read_scenario(folder, **options or {"cutoff": 10})


@pytest.mark.parametrize(
    "text",
    [
        "instance,x,y\np,1.5,10\nq,12,3\n",
        ",y,x\nq,3,inf\np,Timeout,1.5\n",
        ",instance,x,y\n0,p,1.5,10\n1,q,12,3\n",
        "Runs of May\n\nName;x;y\np;1,5;10\n;;\nq;12;3\n",
        "Solver,Instance ID,Time (s),Status\nx,p,1.5,OK\ny,p,,timeout\nx,q,2,crash\ny,q,3,optimal\n",
        "instance,algorithm,seed,t\np,x,1,1\np,x,2,1.5\np,x,3,10\np,y,1,10\nq,x,1,10\nq,y,1,3\n",
    ],
)
def test_csv_tables_in_their_usual_forms(tmp_path, text):
    scenario = tables(tmp_path, text)
    assert (scenario.instances, scenario.algorithms) == (("p", "q"), ("x", "y"))
    assert scenario.loss.tolist() == [[1.5, 100], [100, 3]]
    assert scenario.features.tolist() == [[1], [2]]


def test_csv_qualities_costs_and_folds(tmp_path):
    (tmp_path / "folds.csv").write_text("instance,fold\np,2\nq,1\n")
    (tmp_path / "costs.csv").write_text("instance,a,b\np,1,2\nq,3,\n")
    scenario = tables(tmp_path, "instance,x\np,0.5\nq,-2\n", maximize=True)
    assert (scenario.loss.tolist(), scenario.folds.tolist()) == ([[-0.5], [2]], [[2, 1]])
    assert scenario.cost(None).tolist() == [3, 3]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("instance,x\np,1\nq,2\n", {"maximize": None}, "give --cutoff"),
        ("instance,x,y\np,1,\nq,2,3\n", {}, "no result: y on p"),
        ("instance,x\np,1\nq,2\np,3\n", {}, "line 4: p is on line 2 too"),
        ("instance,x\np,1\nq,2\nTotal,3\n", {}, "no row here: Total"),
        ("instance,x,x\np,1,1\nq,2,2\n", {}, "a name of its own"),
        ("instance,x\np,1\nq,fast\n", {}, "line 3: 'fast' is not a number"),
        ("instance,solver,time,status\np,x,1,fine\n", {}, "'fine' is no status"),
        ("instance,solver,time,cost\np,x,1,2\n", {}, "keep one column"),
    ],
)
def test_faults_in_csv_tables_are_named(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        tables(tmp_path, text, **options)


@pytest.mark.parametrize("fold", ["1e20", "1.5"])
def test_a_fold_is_a_whole_number(tmp_path, fold):
    with pytest.raises(InputError, match=r"cv\.arff.*whole number"):
        demo(tmp_path, old="b,2,2", new=f"b,2,{fold}")
