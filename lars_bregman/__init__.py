"""Exact regularization paths for penalized Bregman divergences."""

from lars_bregman import losses, penalties
from lars_bregman.paths import Event, Fit, Path, SeparationError, bregman_lars
from lars_bregman.score_lasso import weighted_score_lasso

__all__ = ["Event", "Fit", "Path", "SeparationError", "bregman_lars", "losses", "penalties", "weighted_score_lasso"]
