"""`bregman_lars` and its results."""

from lars_bregman.paths.api import bregman_lars
from lars_bregman.paths.curve import Curve
from lars_bregman.paths.events import Event
from lars_bregman.paths.fit import Fit
from lars_bregman.paths.options import Options, read_problem
from lars_bregman.paths.path import Path
from lars_bregman.paths.training import SeparationError, Training

__all__ = ["Curve", "Event", "Fit", "Options", "Path", "SeparationError", "Training", "bregman_lars", "read_problem"]
