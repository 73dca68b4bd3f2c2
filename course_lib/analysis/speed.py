"""The arithmetic behind fast training and prediction, in pieces small enough to check by hand."""

from typing import Any

import torch
from torch import Tensor, nn

from course_lib.geometry import swap_sides
from course_lib.skeletons import Skeleton


def overall_speed_up(times: Tensor, factors: Tensor) -> Tensor:
    """How much faster [...] a job gets if parts that take `times` [P] gain `factors` [..., P]."""
    return times.sum() / (times / factors).sum(-1)


def mirror_some(
    images: Tensor, xy: Tensor, chosen: Tensor, skeleton: Skeleton
) -> tuple[Tensor, Tensor]:
    """Images [B, 3, H, W] and their joints [B, K, 2], mirrored where `chosen` [B] is True."""
    across = torch.stack([images.shape[-1] - 1 - xy[..., 0], xy[..., 1]], -1)
    xy = torch.where(chosen[:, None, None], swap_sides(across, skeleton, -2), xy)
    return torch.where(chosen[:, None, None, None], images.flip(-1), images), xy


def through_float16(gradients: Tensor, scale: float) -> Tensor:
    """What is left of float32 `gradients` once they are scaled, kept in float16, and unscaled."""
    return (gradients * scale).half().float() / scale


def fold_batch_norm(convolution: nn.Conv2d, norm: Any) -> tuple[Tensor, Tensor]:
    """The weight [C, inputs, k, k] and bias [C] of one convolution that does the work of both."""
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    bias = 0 if convolution.bias is None else convolution.bias
    shift = gain * (bias - norm.running_mean) + norm.bias
    return gain[:, None, None, None] * convolution.weight, shift
