"""Frames Labeled In Cinema: upper bodies in films, with sides as the viewer sees them."""

from pathlib import Path

import numpy as np
import torch

from course_lib.datasets.annotation import Annotation, from_matlab, read_matlab
from course_lib.geometry import as_seen_by_observer
from course_lib.skeletons import FLIC

#: Of the file's 29 columns, those that hold `skeletons.FLIC`'s joints.
COLUMNS = [0, 1, 2, 3, 4, 5, 6, 9, 12, 13, 16]
#: The side of a person's box, in heights of the detected torso.
TORSO_HEIGHTS = 3.0


def read_flic(folder: Path, split: str) -> list[Annotation]:
    """A frame may show several people, so the box is centred on the dataset's torso box."""
    options = {"squeeze_me": True, "struct_as_record": False}
    people = []
    for example in np.atleast_1d(read_matlab(folder / "examples.mat", "examples", **options)):
        if example.istrain if split == "train" else example.istest:
            xy = as_seen_by_observer(from_matlab(example.coords.T[COLUMNS]), FLIC)
            top_left, bottom_right = from_matlab(example.torsobox.reshape(2, 2).astype(float))
            side = TORSO_HEIGHTS * (bottom_right - top_left)[1]
            box = torch.stack([*(top_left + bottom_right) / 2, side, side])
            labelled = xy.isfinite().all(-1)
            path = folder / "images" / example.filepath
            people.append(Annotation(path, xy, labelled, labelled, box))
    return people
