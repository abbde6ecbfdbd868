"""Exact regularization paths for penalized Bregman divergences."""

from lars_bregman import losses, penalties
from lars_bregman.paths import Event, Fit, Path, SeparationError, bregman_lars

__all__ = ["Event", "Fit", "Path", "SeparationError", "bregman_lars", "losses", "penalties"]
