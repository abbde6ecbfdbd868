"""The design matrix, standardized lazily."""

import numpy as np

from lars_bregman.design.base import SINGLE_ERROR, Block, Compressed, Design
from lars_bregman.design.dense import DenseDesign
from lars_bregman.design.sparse import SparseDesign
from lars_bregman.design.streamed import StreamedDesign
from lars_bregman.inputs import Dataset, is_out_of_core

__all__ = ["SINGLE_ERROR", "Block", "Compressed", "Design", "standardized"]


@np.errstate(all="ignore")
def standardized(data: Dataset, centered: bool) -> Design:
    """The design of a data set. This one pass over X is also its check for NaN and infinity."""
    design: Design
    if is_out_of_core(data.X):
        design = StreamedDesign.standardize(data.X, data.x_rows, data.weights, centered)
    elif isinstance(data.X, np.ndarray):
        design = DenseDesign.standardize(data.X, data.weights, centered)
    else:
        design = SparseDesign.standardize(data.X, data.weights, centered)
    if not np.isfinite(design.center + design.spread).all():
        data.raise_non_finite()
    return design
