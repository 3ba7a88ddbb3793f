import random

import pytest

from benchmarks.parsers import PARSERS, Trials, mutate


@pytest.mark.parametrize("name", PARSERS)
def test_mutated_files_give_only_clean_errors(name, tmp_path):
    trials, rng = Trials(name, tmp_path), random.Random(name)
    for _ in range(300):
        file, sample = rng.choice(trials.samples)
        trials.feed(file, mutate(sample, rng))
    assert not trials.faults
    assert 0 < trials.accepted < trials.tried
