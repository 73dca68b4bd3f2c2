"""Buffy Stickmen: six sticks for each person, which we turn into joints."""

from pathlib import Path

import torch
from torch import Tensor

from course_lib import geometry
from course_lib.datasets.annotation import Annotation, from_matlab, read_numbers
from course_lib.errors import CourseError

EPISODES = {"train": (3, 4), "test": (2, 5, 6)}
MARGIN = 1.5


def _starting_near(stick: Tensor, point: Tensor) -> Tensor:
    """The ends [2, 2] of a stick, nearest to `point` first. The file gives them in either order."""
    return stick[(stick - point).norm(dim=-1).argsort()]


def joints_from_sticks(sticks: Tensor) -> Tensor:
    """Sticks [6, 2, 2] to the joints [10, 2] of `skeletons.BUFFY`.

    The file's "left" is the picture's left, which is the right of a person who faces the camera.
    """
    torso, right_upper, left_upper, right_lower, left_lower, head = sticks
    thorax, pelvis = _starting_near(torso, head.mean(0))
    neck, head_top = _starting_near(head, torso.mean(0))
    arms = []
    for upper, lower in ((right_upper, right_lower), (left_upper, left_lower)):
        shoulder, upper_end = _starting_near(upper, thorax)
        lower_start, wrist = _starting_near(lower, upper_end)
        arms.append([shoulder, (upper_end + lower_start) / 2, wrist])
    return torch.stack([*reversed(arms[0]), *arms[1], pelvis, thorax, neck, head_top])


def read_buffy(folder: Path, split: str) -> list[Annotation]:
    """Frames often show several people, and come with no box, so the labels give one."""
    people = []
    everything = torch.ones(10, dtype=torch.bool)
    for episode in EPISODES[split]:
        labels = folder / "data" / f"buffy_s5e{episode}_sticks.txt"
        numbers = read_numbers(labels)
        if not numbers or len(numbers) % 25:
            raise CourseError(f"{labels} should give a frame number and 24 coordinates per frame.")
        for start in range(0, len(numbers), 25):
            frame, *ends = numbers[start : start + 25]
            xy = joints_from_sticks(from_matlab(ends).view(6, 2, 2))
            box = geometry.square_box(geometry.box_around(xy, everything), MARGIN)
            path = folder / "images" / f"buffy_s5e{episode}_original" / f"{int(frame):06}.jpg"
            people.append(Annotation(path, xy, everything, everything, box))
    return people
