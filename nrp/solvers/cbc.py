"""CBC on the flow formulation: the study's complete solver."""

from nrp.encodings.flow import encode_flow
from nrp.solvers.coin import program, run_cbc
from nrp.solvers.job import Job
from nrp.solvers.linear import build

VERSION = 1

# The LP is nearly integral, so diving finds the roster sooner than the feasibility pump, and
# preprocessing costs more than it saves.
SETTINGS = ["-preprocess", "off", "-feasibilityPump", "off", "-diveOpt", "7"]


def warm_up() -> None:
    program()


def run(job: Job) -> None:
    if model := build(job, encode_flow):
        run_cbc(job, model, SETTINGS)
