"""A scenario from whatever a path holds."""

from pathlib import Path

from nrp.errors import InputError
from nrp.selection.aslib import read_aslib
from nrp.selection.csv_tables import read_csv_scenario
from nrp.selection.scenario import Scenario
from nrp.tables import File


def read_scenario(
    path: File,
    *,
    features: File | None = None,
    costs: File | None = None,
    folds: File | None = None,
    cutoff: float | None = None,
    maximize: bool | None = None,
) -> Scenario:
    """An ASlib folder, a CSV table of performance with one of `features`, or a folder of such tables.

    In a folder they are called performance.csv, features.csv and, optionally, costs.csv and folds.csv.
    """
    path = Path(path)
    if not path.exists():
        raise InputError("there is no such file or folder", path)
    if (path / "description.txt").is_file():
        if any(option is not None for option in (features, costs, folds, cutoff, maximize)):
            raise InputError(
                "an ASlib scenario brings its own features, costs, folds, cutoff and direction", path
            )
        return read_aslib(path)
    name = path.stem
    if path.is_dir():
        files = {file.name.lower(): file for file in path.iterdir()}
        if "performance.csv" not in files:
            raise InputError("the folder has neither ASlib's description.txt nor a performance.csv", path)
        name, path = path.resolve().name, files["performance.csv"]
        features = features or files.get("features.csv")
        costs, folds = costs or files.get("costs.csv"), folds or files.get("folds.csv")
    if features is None:
        raise InputError("name the table of features that goes with this one: --features FILE", path)
    return read_csv_scenario(
        path, features, costs=costs, folds=folds, cutoff=cutoff, maximize=maximize, name=name
    )
