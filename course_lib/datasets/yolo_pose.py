"""YOLO-pose text, as Ultralytics writes it, and the hand-keypoints set that comes in it.

`labels/a/b.txt` describes `images/a/b.jpg`. A line is one subject: a class, a box's centre and
size, then x, y and optionally a flag for each joint. Coordinates are shares of the picture's sides,
once it has been turned as its EXIF tag says.
"""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from course_lib import images
from course_lib.datasets.annotation import Annotation
from course_lib.errors import CourseError
from course_lib.skeletons import HAND, Skeleton

BLOCK, GUARD = 200, 30  # ids. A video of hand-keypoints has 30 frames.


def to_pixels(shares: Tensor, size: Tensor) -> Tensor:
    """Points [..., 2] that run from 0 to 1 across a picture of `size` [2], in its pixels."""
    return shares * size - 0.5


def _subject(line: str, picture: Path, size: Tensor, joints: int) -> Annotation:
    numbers = torch.tensor([float(word) for word in line.split()])
    if len(numbers) - 5 not in (2 * joints, 3 * joints):
        raise ValueError(f"it has {len(numbers)} numbers, not {5 + 3 * joints} or {5 + 2 * joints}")
    table = numbers[5:].view(joints, -1)
    if not ((numbers[1:5] - 0.5).abs() <= 1.5).all() or not table.isfinite().all():
        raise ValueError("its coordinates must be shares of the picture's sides, from 0 to 1")
    flags = table[:, 2] if table.shape[1] == 3 else 2 * (table > 0).any(1)
    box = torch.cat([to_pixels(numbers[1:3], size), numbers[3:5] * size])
    xy = to_pixels(table[:, :2], size)
    return Annotation(picture, xy, flags > 0, flags > 1, person_box=box, upright=True)


def _subjects(labels: Path, picture: Path, joints: int) -> Iterator[Annotation]:
    size = torch.tensor(images.upright_size(picture))
    for number, line in enumerate(labels.read_text("utf-8-sig", "replace").splitlines(), 1):
        try:
            if line.strip():
                yield _subject(line, picture, size, joints)
        except ValueError as error:
            raise CourseError(f"Cannot read line {number} of {labels}: {error}.") from error


def _files(folder: Path, suffixes: set[str]) -> Iterator[tuple[Path, Path]]:
    """Each file of these kinds, after the path that a picture and its labels have in common."""
    for path in sorted(folder.rglob("[!.]*"), key=lambda path: (path.name, path)):
        if path.suffix.lower() in suffixes:
            yield path.relative_to(folder).with_suffix(""), path


def read_yolo_pose(folder: Path, skeleton: Skeleton) -> list[Annotation]:
    """Every subject under `folder`, which holds `images/` and `labels/`. Flags are as in COCO."""
    labels = dict(_files(folder / "labels", {".txt"}))
    subjects: list[Annotation] = []
    for name, picture in _files(folder / "images", images.SUFFIXES):
        if name in labels:  # or else nobody is in it
            subjects += _subjects(labels[name], picture, len(skeleton))
    return subjects


def split_of(picture: int) -> str:
    """The split that an id belongs to, or "" if it is too near a held-out block to train on."""
    held_out = {3: "val", 7: "test"}
    before, own, after = (
        held_out.get((picture + step) // BLOCK % 10) for step in (-GUARD, 0, GUARD)
    )
    return own or ("" if before or after else "train")


def read_hand_keypoints(folder: Path, split: str) -> list[Annotation]:
    """Split by blocks of ids, as the official split deals neighbouring frames to both sides."""
    hands = read_yolo_pose(folder, HAND)
    return [hand for hand in hands if split_of(int(hand.path.stem.removeprefix("IMG_"))) == split]
