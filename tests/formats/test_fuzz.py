import pytest

from benchmarks.fuzz import PARSERS, fuzz


@pytest.mark.parametrize("name", PARSERS)
def test_mutated_files_give_only_clean_errors(name, tmp_path):
    accepted, faults = fuzz(name, 300, seed=1, folder=tmp_path)
    faults.pop("slow", None)  # timing belongs to the benchmark
    assert not faults
    assert 0 < accepted < 300
