import os
from functools import partial

import pytest

from nrp.errors import InputError
from nrp.study.forks import call_all


@pytest.fixture(autouse=True)
def alone(monkeypatch):
    monkeypatch.setattr("threading.active_count", lambda: 1)  # the test runner may have threads


def test_closures_run_in_forks_and_keep_their_order():
    found = call_all([partial(lambda i: (i, os.getpid()), i) for i in range(5)], 2)
    assert [i for i, _ in found] == list(range(5))
    assert os.getpid() not in {pid for _, pid in found}


def test_an_error_comes_back_whole():
    def refuse():
        raise InputError("no", "a.csv", "line 2")

    with pytest.raises(InputError, match=r"a\.csv.*line 2.*no"):
        call_all([refuse, refuse], 2)
