"""Choosing λ."""

from lars_bregman.tuning.results import Selection, Stability

__all__ = ["Selection", "Stability"]
