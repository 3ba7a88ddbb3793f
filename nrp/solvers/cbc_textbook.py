"""CBC, with its default search, on the textbook formulation: what the paper's ILP would be like."""

from nrp.encodings.textbook import encode_textbook
from nrp.solvers.coin import program, run_cbc
from nrp.solvers.job import Job
from nrp.solvers.linear import build

VERSION = 1


def warm_up() -> None:
    program()


def run(job: Job) -> None:
    if model := build(job, encode_textbook):
        run_cbc(job, model)
