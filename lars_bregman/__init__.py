"""Exact regularization paths for penalized Bregman divergences."""

from lars_bregman import losses, penalties
from lars_bregman.inference import Inference, Sandwich, infer
from lars_bregman.paths import Event, Fit, Path, SeparationError, bregman_lars
from lars_bregman.score_lasso import weighted_score_lasso
from lars_bregman.tables import Table
from lars_bregman.tuning import Selection, Stability, select_by_information, stability_selection, tune

__all__ = [
    "Event",
    "Fit",
    "Inference",
    "Path",
    "Sandwich",
    "Selection",
    "SeparationError",
    "Stability",
    "Table",
    "bregman_lars",
    "infer",
    "losses",
    "penalties",
    "select_by_information",
    "stability_selection",
    "tune",
    "weighted_score_lasso",
]
