"""MPII Human Pose, from the official MATLAB structure."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from course_lib.datasets.annotation import Annotation, from_matlab, read_matlab
from course_lib.errors import CourseError

LABELS = "mpii_human_pose_v1_u12_1.mat"
#: One picture name a line. If present, it chooses the validation pictures.
VALIDATION_LIST = "valid_images.txt"


def person_box(centre: Tensor, scale: float, margin: float = 1.25, drop: float = 15) -> Tensor:
    """The hourglass paper's square [4]. `scale` is the person's height in units of 200 pixels."""
    side = 200 * scale * margin
    return torch.tensor([centre[0], centre[1] + drop * scale, side, side])


def _entries(struct: Any, field: str) -> list[Any]:
    """A field as a list. MATLAB stores none, one and several entries in three different ways."""
    return list(np.atleast_1d(getattr(struct, field, [])))


def _read_person(path: Path, rect: Any) -> Annotation | None:
    points = [p for group in _entries(rect, "annopoints") for p in _entries(group, "point")]
    if not (points and _entries(rect, "objpos") and _entries(rect, "scale")):
        return None
    xy, (labelled, visible) = torch.zeros(16, 2), torch.zeros(2, 16, dtype=torch.bool)
    for point in points:
        joint = int(point.id)
        xy[joint], labelled[joint] = from_matlab([float(point.x), float(point.y)]), True
        # The flag is a number, a digit as text, or empty, which means visible.
        visible[joint] = all(int(flag) for flag in _entries(point, "is_visible"))
    centre = from_matlab([float(rect.objpos.x), float(rect.objpos.y)])
    head = from_matlab([[float(rect.x1), float(rect.y1)], [float(rect.x2), float(rect.y2)]])
    head_box = torch.cat([head.mean(0), (head[1] - head[0]).abs()])
    return Annotation(path, xy, labelled, visible, person_box(centre, float(rect.scale)), head_box)


def read_mpii(folder: Path, split: str) -> list[Annotation]:
    """Test labels are withheld, so "val" is carved from the training pictures."""
    found = sorted([*folder.glob(LABELS), *folder.glob(f"*/{LABELS}")])
    if not found:
        raise CourseError(f"There is no {LABELS} in {folder}.")
    release = read_matlab(found[0], "RELEASE", squeeze_me=True, struct_as_record=False)
    pairs = zip(_entries(release, "annolist"), _entries(release, "img_train"), strict=True)
    pictures = [picture for picture, has_labels in pairs if has_labels]
    if (folder / VALIDATION_LIST).exists():
        held_out = set((folder / VALIDATION_LIST).read_text(encoding="utf-8-sig").split())
    else:  # whole blocks, because neighbouring pictures come from the same video
        held_out = {p.image.name for i, p in enumerate(pictures) if i // 100 % 10 == 0}
    people = (
        _read_person(folder / "images" / picture.image.name, rect)
        for picture in pictures
        if (picture.image.name in held_out) == (split == "val")
        for rect in _entries(picture, "annorect")
    )
    return [person for person in people if person is not None]
