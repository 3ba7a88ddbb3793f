"""Tables in, fitted hardness models out. Nothing here knows about nurses."""

from nrp.models.eliminate import Elimination, eliminate
from nrp.models.sample import NothingToFitError, Sample
from nrp.models.validate import MODELS, Model, Validation, cross_validate, train, validate

__all__ = [
    "MODELS",
    "Elimination",
    "Model",
    "NothingToFitError",
    "Sample",
    "Validation",
    "cross_validate",
    "eliminate",
    "train",
    "validate",
]
