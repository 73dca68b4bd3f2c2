"""Datasets, real and rendered. `load("lsp", "test")` gives a sequence of `Sample`s."""

from course_lib.datasets.cache import PoseDataset
from course_lib.datasets.catalog import CATALOG, MissingDataset, load

__all__ = ["CATALOG", "MissingDataset", "PoseDataset", "load"]
