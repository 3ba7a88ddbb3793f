import re
import shlex
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from nrp.cli import app

PAGE = Path(__file__).parents[2] / "docs" / "tutorial-hardness.md"


def test_the_tutorial_runs_and_gives_its_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = {}
    for block in re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        for line in block.splitlines():
            words = shlex.split(line)[1:]
            result = CliRunner().invoke(app, words, catch_exceptions=False)
            assert result.exit_code == 0, line
            printed[words[0]] = result.stdout
    assert "R² CV" in printed["fit"]
    assert "lies outside" in printed["predict"]
    assert Path("study/report-files/sweep-runtime.pdf").exists()
    sweep = pd.read_csv("study/report-files/sweep-runtime.csv", index_col="load")["mean"]
    assert sweep[0.8] < sweep[0.35]
