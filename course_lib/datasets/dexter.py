"""Dexter+Object and EgoDexter, which label only fingertips, and in a depth camera's frame.

The constants are each dataset's published calibration: the colour camera's intrinsics, and the
[R | t] that takes millimetres from the depth camera to it.
"""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from course_lib import cameras
from course_lib.datasets.annotation import Annotation
from course_lib.errors import CourseError
from course_lib.skeletons import FINGERS, HAND

TIPS = HAND.indices(joints[-1] for joints in FINGERS.values())
NO_DEPTH = 32001
OBJECT_LENS = torch.tensor([[587.45209, 0, 325], [0, 600.67456, 249], [0, 0, 1]])
#: Dexter+Object's labels have x to the left and y up, which the last factor undoes.
OBJECT_POSE = torch.tensor(
    [
        [0.9999, 0.0034, 0.0161, 19.0473],
        [-0.0033, 1.0, -0.0079, -1.8514],
        [-0.0162, 0.0079, 0.9998, -4.7501],
    ]
) * torch.tensor([-1, -1, 1, 1])
EGO_LENS = torch.tensor([[617.173, 0, 315.453], [0, 617.173, 242.259], [0, 0, 1]])
EGO_POSE = torch.tensor(
    [
        [1.0, 0.00090442, -0.0074, 20.2365],
        [-0.00071933, 0.9997, 0.0248, 1.2846],
        [0.0075, -0.0248, 0.9997, 5.736],
    ]
)


def _tips(path: Path) -> Iterator[Tensor]:
    """The first five points [5, 3] of each line. Semicolons part points, and commas numbers."""
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip():
            continue
        try:
            points = [point.split(",") for point in line.split(";")[:5]]
            yield torch.tensor([[float(v.strip() or 0) for v in point] for point in points]).view(
                5, 3
            )
        except (ValueError, RuntimeError) as error:
            raise CourseError(f"Line {number} of {path} is not five 3D points: {error}") from error


def _sequence(folder: Path, labels: Path, intrinsics: Tensor, pose: Tensor) -> Iterator[Annotation]:
    """The frames that have two or more fingertips, which is the least that can be aligned."""
    pictures, frames = sorted((folder / "color").glob("[!.]*.png")), list(_tips(labels))
    if len(pictures) != len(frames):
        raise CourseError(f"{labels} has {len(frames)} lines, for {len(pictures)} pictures.")
    for path, tips in zip(pictures, frames, strict=True):
        xyz, labelled = torch.ones(len(HAND), 3), torch.zeros(len(HAND), dtype=torch.bool)
        labelled[TIPS] = (tips[:, 2] > 0) & (tips[:, 2] < NO_DEPTH)
        xyz[TIPS] = tips @ pose[:, :3].T + pose[:, 3]
        if labelled.sum() >= 2:
            xy = cameras.project(xyz, intrinsics)
            yield Annotation(path, xy, labelled, labelled, xyz=xyz, intrinsics=intrinsics)


def _sequences(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob("data/*/color"))


def read_dexter_object(folder: Path, split: str) -> list[Annotation]:
    """All six sequences, in the colour camera's frame."""
    parts = ((one, one / "annotations" / f"{one.name}3D.txt") for one in _sequences(folder))
    return [frame for part in parts for frame in _sequence(*part, OBJECT_LENS, OBJECT_POSE)]


def read_egodexter(folder: Path, split: str) -> list[Annotation]:
    """All four sequences, in the colour camera's frame."""
    parts = ((one, one / "annotation.txt_3D.txt") for one in _sequences(folder))
    return [frame for part in parts for frame in _sequence(*part, EGO_LENS, EGO_POSE)]
