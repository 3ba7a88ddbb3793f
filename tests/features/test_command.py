import json

from typer.testing import CliRunner

import nrp
import nrp.features
from nrp.cli import app
from nrp.features import measure
from nrp.formats import write_instance
from nrp.generators import load_family


def run(*args):
    return CliRunner().invoke(app, ["features", *map(str, args)])


def test_one_object_a_file_in_order(tmp_path):
    instances = [load_family("paper").sample(0, i) for i in (1, 0)]
    paths = [tmp_path / "[b].json", tmp_path / "a.json"]
    for instance, path in zip(instances, paths, strict=True):
        write_instance(instance, path)
    printed = json.loads(run(*paths, "--features", "nrp,structure", "--json").stdout)
    assert printed == [measure(x, "nrp").values | measure(x, "structure").values for x in instances]
    text = run(*paths).stdout
    assert "[b].json" in text and "max_assignments" in text and "CPU seconds for nrp" in text


def test_a_formula_takes_sat_sets_only(tmp_path):
    path = tmp_path / "f.cnf"
    path.write_text("p cnf 2 2\n1 -2 0\n2 0\n")
    assert len(json.loads(run(path, "--features", "sat10", "--json").stdout)[0]) == 10
    assert "f.cnf: the nrp features need a rostering instance" in str(
        run(path, "--features", "nrp").exception
    )


def test_the_api_gives_what_the_sets_measure():
    instance = nrp.load_family("broad").sample(0, 0)
    parts = [nrp.features.measure(instance, name).values for name in ("nrp", "structure")]
    assert nrp.extract_features(instance, "nrp, structure") == parts[0] | parts[1]
