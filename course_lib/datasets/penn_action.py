"""Penn Action: 2,326 short videos of sport, with 13 joints in every frame."""

from pathlib import Path

import torch

from course_lib import geometry
from course_lib.datasets.annotation import Annotation, from_matlab, read_matlab
from course_lib.errors import CourseError

MARGIN = 1.15  # of a clip's crop, in sides of the box that holds the person throughout it
LARGEST_BOX = 192  # pixels; there are 164,000 frames, and the cache holds them all


def split_of(path: Path) -> str:
    """The file says 1 for training and -1 for test. Training clips that end in 0 are held out."""
    flag = read_matlab(path, "train").flatten().tolist()
    if flag not in ([1], [-1]):
        raise CourseError(f"In {path}, `train` should be 1 or -1, not {flag}.")
    if flag == [-1]:
        return "test"
    return "val" if path.stem.endswith("0") else "train"


def read_clip(path: Path) -> list[Annotation]:
    """The frames of one label file. They share one crop, so that it gives no motion away."""
    x, y, flags, corners = (read_matlab(path, key) for key in ("x", "y", "visibility", "bbox"))
    boxed = corners.shape[1:] == (4,) and len(corners) >= max(1, len(x) - 1)
    if not (boxed and x.shape == y.shape == flags.shape == (len(x), 13)):
        raise CourseError(f"{path} should hold 13 joints and a box for each frame.")
    xy, labelled = torch.stack([from_matlab(x), from_matlab(y)], -1), torch.from_numpy(flags > 0)
    rows = torch.arange(len(xy)).clamp(max=len(corners) - 1)  # two clips lack their last box
    ends = from_matlab(corners)[rows].view(-1, 2, 2)
    known = torch.ones(ends.shape[:2], dtype=torch.bool)
    own = geometry.box_around(ends, known)
    points, used = torch.cat([ends, xy], 1), torch.cat([known, labelled], 1)  # a box may miss some
    if not points[used].isfinite().all():
        raise CourseError(f"{path} has a box or a visible joint that is not a number.")
    crop = geometry.square_box(geometry.box_around(points.flatten(0, 1), used.flatten()), MARGIN)
    frames = path.parents[1] / "frames" / path.stem
    return [
        Annotation(
            frames / f"{t + 1:06}.jpg",
            *(xy[t], labelled[t], labelled[t], crop),
            person_box=own[t],
            frame=torch.tensor(t),
        )
        for t in range(len(xy))
    ]


def read_penn_action(folder: Path, split: str) -> list[Annotation]:
    """Every frame of a split, clip after clip. A joint that is flagged 0 has no usable position."""
    files = sorted((folder / "labels").glob("[!.]*.mat"))
    if not files:
        raise CourseError(f"There are no label files in {folder / 'labels'}.")
    return [frame for path in files if split_of(path) == split for frame in read_clip(path)]
