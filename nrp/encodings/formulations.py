"""The linear formulations by name."""

from collections.abc import Callable
from typing import TypeAlias

from nrp.encodings.assignment import Tick
from nrp.encodings.flow import encode_flow
from nrp.encodings.linear import LinearModel
from nrp.encodings.textbook import encode_textbook
from nrp.errors import InputError
from nrp.problem import Instance

Encoder: TypeAlias = Callable[[Instance, Tick], LinearModel]
FORMULATIONS: dict[str, Encoder] = {"flow": encode_flow, "textbook": encode_textbook}


def encoder(formulation: str) -> Encoder:
    if formulation not in FORMULATIONS:
        raise InputError(f"the formulation is {' or '.join(FORMULATIONS)}, not {formulation!r}")
    return FORMULATIONS[formulation]
