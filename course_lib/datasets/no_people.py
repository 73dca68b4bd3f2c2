"""Any folder of JPEG photographs with nobody in them.

A model that has only ever seen people finds one in everything. Here every joint is labelled as far
outside the picture, so its target is a map with no peak, and the model learns to be unsure.
"""

from pathlib import Path

import torch

from course_lib import geometry
from course_lib.datasets.annotation import Annotation
from course_lib.images import read_image
from course_lib.skeletons import LSP

SPLITS = {"train": slice(0, None, 2), "val": slice(1, None, 4), "test": slice(3, None, 4)}
FAR_AWAY = -1e5


def read_no_people(folder: Path, split: str) -> list[Annotation]:
    """Each picture whole and, for training, in windows such as the subject finder tries."""
    xy, everything = torch.full((len(LSP), 2), FAR_AWAY), torch.ones(len(LSP), dtype=torch.bool)
    paths = sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in (".jpg", ".jpeg"))
    views = []
    for path in paths[SPLITS[split]]:
        boxes: list[torch.Tensor | None] = [None]
        if split == "train":
            size = geometry.size_of(read_image(path, upright=False))
            boxes += [*geometry.windows(size, 0.6), *geometry.windows(size, 0.3)[::3]]
        views += [Annotation(path, xy, everything, ~everything, box) for box in boxes]
    return views
