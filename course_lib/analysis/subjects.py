"""Two people in one crop: which of them does a model follow?"""

import torch
from torch import Tensor

from course_lib import geometry
from course_lib.analysis.presence import in_frame
from course_lib.metrics import errors


def side_by_side(
    crops: Tensor, poses: Tensor, gap: float, centre: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Join each of crops [N, 3, H, W] to the next, with their people `gap` crop widths apart.

    The new crops are centred on the first person at `centre` 0, and on the second at 1. Also gives
    both people's poses [2, N, K, 2] there, and which joints [2, N, K] neither seam nor frame cuts.
    """
    size = width, _ = geometry.size_of(crops)
    shifts = crops.new_tensor([[-centre, 0], [1 - centre, 0]]) * gap * width  # [2, 2], in pixels
    seam, halves = (width - 1) / 2 + shifts[:, 0].mean(), []
    for step, shift in enumerate(shifts):
        window = geometry.whole_box(crops) - torch.cat([shift, 0 * shift])
        matrix = geometry.crop_matrix(window, size).expand(len(crops), 3, 3)
        halves.append(geometry.warp(crops.roll(-step, 0), matrix, size))
    both = torch.stack([poses, poses.roll(-1, 0)]) + shifts[:, None, None]
    whole = torch.stack([both[0, ..., 0] < seam, both[1, ..., 0] >= seam]) & in_frame(both, crops)
    return (
        torch.where(torch.arange(width, device=crops.device) < seam, halves[0], halves[1]),
        both,
        whole,
    )


def who_was_found(found: Tensor, people: Tensor) -> Tensor:
    """For each joint of poses [N, K, 2], which of `people` [P, N, K, 2] has it nearest: [N, K]."""
    return errors(found.expand_as(people), people).argmin(0)
