"""Datasets, real and rendered. `load("lsp", "test")` gives a sequence of `Sample`s.

Those of 3D poses, which have no pictures, come from `load_views`.
"""

from course_lib.datasets.cache import PoseDataset
from course_lib.datasets.catalog import CATALOG, MissingDataset, load
from course_lib.datasets.motions import load_views
from course_lib.datasets.views import Views

__all__ = ["CATALOG", "MissingDataset", "PoseDataset", "Views", "load", "load_views"]
