import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def samples():
    return SAMPLES


@pytest.fixture
def edited(tmp_path):
    """Copy the samples, change one of them, and give the folder."""

    def edit(name, old, new):
        shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
        text = (SAMPLES / name).read_text()
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new, 1), encoding="utf-8")
        return tmp_path

    return edit
