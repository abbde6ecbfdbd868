"""Turn data as users hold it into checked arrays, and say what is wrong when that cannot be done."""

from .dataset import Dataset
from .factors import Factor
from .labels import Labels
from .matrix import Matrix, is_dask, is_out_of_core
from .read import read_held_out, read_offset, read_training
from .schema import Schema
from .vectors import Rows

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
