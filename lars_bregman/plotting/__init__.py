"""Plots of paths, choices of λ, losses and tables. Each takes ``ax=`` and returns the axes."""

from lars_bregman.plotting.entry import plot_entry_order
from lars_bregman.plotting.forest import plot_forest
from lars_bregman.plotting.loss import plot_loss
from lars_bregman.plotting.path import plot_path
from lars_bregman.plotting.selection import plot_selection, plot_stability

__all__ = ["plot_entry_order", "plot_forest", "plot_loss", "plot_path", "plot_selection", "plot_stability"]
