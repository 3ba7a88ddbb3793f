"""Doing what a page of the docs says."""

import re
import shlex
import subprocess
from pathlib import Path

from typer.testing import CliRunner

from nrp.cli import app

DOCS = Path(__file__).parents[1] / "docs"


def follow(page, smaller=()):
    """Run a page's commands in the current folder, and return what each `nrp` command last printed.

    A block whose first line is `# PATH` is saved as that file. A command ending in `# fails` exits with 1.
    `smaller` has (old, new) texts to replace first.
    """
    text, printed = (DOCS / page).read_text(encoding="utf-8"), {}
    for old, new in smaller:
        assert old in text
        text = text.replace(old, new)
    for language, block in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if file := re.match(r"# (\S+\.\w+)\n", block):
            Path(file[1]).parent.mkdir(exist_ok=True)
            Path(file[1]).write_text(block, encoding="utf-8")
        for line in block.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            if program != "nrp":
                subprocess.run([program, *words], check=True)
                continue
            result = CliRunner().invoke(app, words, catch_exceptions=False)
            assert result.exit_code == line.endswith("# fails"), f"{line}\n{result.output}"
            printed[words[0]] = result.stdout
    return printed
