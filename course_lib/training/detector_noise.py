"""Spoil true 2D joints as a detector would, so that a lifter can practise on the result."""

import torch
from torch import Tensor

from course_lib.geometry import swap_sides
from course_lib.skeletons import Skeleton

JITTER = 0.09  # the largest deviation of a near miss, in sizes of the pose
STRAYS, SWAPS = 0.025, 0.015  # the shares of joints that are far off, and on the wrong side
CUT_OFF = 0.2  # the share of pictures that end above the feet


def misdetect(xy: Tensor, skeleton: Skeleton) -> tuple[Tensor, Tensor]:
    """Joints [B, K, 2] with mistakes in them, and the trust [B, K] that a detector would claim.

    Some pictures are easy and some hard. A joint that is far off often has little trust, and one
    that is out of the picture has next to none.
    """

    def draw(*shape: int) -> Tensor:
        return torch.rand(len(xy), *shape, device=xy.device)

    joints, hard = len(skeleton), draw(1, 1)
    size = (xy - xy.mean(1, keepdim=True)).square().sum(-1).mean(1).sqrt()[:, None, None]
    height = xy[..., 1:]
    top, bottom = height.amin(1, keepdim=True), height.amax(1, keepdim=True)
    absent = (draw(1, 1) < CUT_OFF) & (height > top.lerp(bottom, 0.4 + 0.6 * draw(1, 1)))
    stray = draw(joints, 1) < 2 * hard * STRAYS

    found = torch.where(draw(joints, 1) < 2 * hard * SWAPS, swap_sides(xy, skeleton, -2), xy)
    spread = torch.where(stray | absent, 0.5, hard * JITTER)
    found = found + size * spread * torch.randn_like(xy)

    doubted = draw(joints, 1) < torch.where(stray, 0.6, 0.08 * hard)
    trust = torch.where(doubted, draw(joints, 1), 1.0)
    return found, torch.where(absent, (2 * draw(joints, 1) - 1.7).clamp(min=0), trust)[..., 0]
