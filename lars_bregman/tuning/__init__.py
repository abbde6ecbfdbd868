"""Choosing λ."""

from lars_bregman.tuning.api import tune
from lars_bregman.tuning.held_out import select
from lars_bregman.tuning.information import select_by_information
from lars_bregman.tuning.results import Selection, Stability
from lars_bregman.tuning.stability import stability_selection

__all__ = ["Selection", "Stability", "select", "select_by_information", "stability_selection", "tune"]
