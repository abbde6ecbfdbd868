"""Turn data as users hold it into checked arrays, and say what is wrong when that cannot be done."""

from lars_bregman.inputs.dataset import Dataset
from lars_bregman.inputs.factors import Factor
from lars_bregman.inputs.labels import Labels
from lars_bregman.inputs.matrix import Matrix, is_dask, is_out_of_core
from lars_bregman.inputs.read import read_held_out, read_offset, read_training
from lars_bregman.inputs.schema import Schema
from lars_bregman.inputs.vectors import Rows

__all__ = [
    "Dataset",
    "Factor",
    "Labels",
    "Matrix",
    "Rows",
    "Schema",
    "is_dask",
    "is_out_of_core",
    "read_held_out",
    "read_offset",
    "read_training",
]
