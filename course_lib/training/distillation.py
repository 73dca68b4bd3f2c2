"""Let a small hourglass copy a larger one's heatmaps (Zhang, Zhu and Ye, CVPR 2019).

A label is one point, often a careless one, and a hidden joint may have none. A teacher's heatmap
covers every joint, and also says where else it might have been.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.heatmaps import cross_entropy
from course_lib.models.hourglass import HourglassConfig, as_heatmaps, stacked_loss

COPYING = 0.7  # the teacher's share of the loss. The labels have the rest.


@torch.no_grad()
def teachers_maps(teacher: Any, images: Tensor, cells: torch.Size) -> Tensor:
    """Its heatmaps [B, K, *cells] for square crops [B, 3, S, S] of any size."""
    outputs = teacher(F.interpolate(images, teacher.config.input_size, mode="bilinear"))[-1]
    return as_heatmaps(F.interpolate(outputs.float(), cells, mode="bilinear"), teacher.config)


def taught_loss(student: Any, teacher: Any) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """The student's own loss, mixed with how far each of its stacks is from the teacher."""
    config = student.config
    if not isinstance(config, HourglassConfig) or config.loss != "cross_entropy":
        raise CourseError("Only an hourglass of size quick, course or fast can have a teacher.")
    if not isinstance(teacher.config, HourglassConfig):
        raise CourseError("A teacher must be an hourglass too.")
    if teacher.config.skeleton != config.skeleton:
        raise CourseError(
            f"The teacher knows the joints of {teacher.config.skeleton.name}, and its student "
            f"those of {config.skeleton.name}. They must be the same."
        )

    def loss(images: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
        outputs, everyone = student(images), torch.ones_like(labelled)
        wanted = teachers_maps(teacher, images, outputs.shape[-2:])
        copying = torch.stack([cross_entropy(maps, wanted, everyone) for maps in outputs]).sum()
        return stacked_loss(outputs, xy, labelled, config).lerp(copying, COPYING)

    return loss
