"""Joints to heatmaps and back, and the two losses that compare heatmaps.

Heatmaps are [..., K, H, W], one for each joint. Coordinates here are in *cells*, by the same
convention as pixels: the centre of the top-left cell is (0, 0). `geometry.rescale` converts.
Everything is computed in float32, whatever precision the network ran in.
"""

from typing import Literal

import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.geometry import Size, swap_sides
from course_lib.skeletons import Skeleton

Decoding = Literal["argmax", "quarter", "parabola"]


def encode(xy: Tensor, labelled: Tensor, size: Size, sigma: float = 1.0) -> Tensor:
    """Gaussians [..., K, H, W] of height 1 at cells xy [..., K, 2]; zeros where not labelled."""
    x = torch.arange(size[0], device=xy.device)
    y = torch.arange(size[1], device=xy.device)
    across = torch.exp(-((x - xy[..., :1]) ** 2) / (2 * sigma**2))  # [..., K, W]
    down = torch.exp(-((y - xy[..., 1:]) ** 2) / (2 * sigma**2))  # [..., K, H]
    return torch.where(labelled[..., None, None], down[..., :, None] * across[..., None, :], 0.0)


def find_peaks(heatmaps: Tensor) -> tuple[Tensor, Tensor]:
    """The highest cell [..., K, 2] of each heatmap, as integer (x, y), and its height [..., K]."""
    height, index = heatmaps.float().flatten(-2).max(-1)
    width = heatmaps.shape[-1]
    return torch.stack([index % width, index // width], -1), height


def parabola_offset(before: Tensor, at: Tensor, after: Tensor) -> Tensor:
    """How far from the middle of three neighbouring cells a Gaussian through them peaks.

    The logarithm of a Gaussian is a parabola, and three points fix a parabola.
    """
    a, b, c = (value.clamp(min=1e-20).log() for value in (before, at, after))
    return (c - a) / (2 * (2 * b - a - c).clamp(min=1e-6))


def decode(heatmaps: Tensor, method: Decoding = "parabola") -> tuple[Tensor, Tensor]:
    """The location [..., K, 2] in cells, and the height [..., K], of each heatmap's peak.

    "argmax" gives the highest cell, "quarter" moves a quarter of a cell towards its higher
    neighbour, as the hourglass paper does, and "parabola" is exact for a Gaussian.
    """
    if method not in ("argmax", "quarter", "parabola"):
        raise CourseError(f"Unknown decoding {method!r}: use argmax, quarter or parabola.")
    peak, height = find_peaks(heatmaps)
    if method == "argmax":
        return peak.float(), height
    row = heatmaps.take_along_dim(peak[..., 1, None, None], -2).flatten(-2)  # through the peak
    column = heatmaps.take_along_dim(peak[..., 0, None, None], -1).flatten(-2)
    xy = []
    for line, cell in ((row.float(), peak[..., :1]), (column.float(), peak[..., 1:])):
        middle = cell.clamp(1, line.shape[-1] - 2)  # at the border, use the nearest three cells
        before, at, after = (line.gather(-1, middle + step) for step in (-1, 0, 1))
        if method == "quarter":
            xy.append(cell + 0.25 * (after - before).sign() * (cell == middle))
        else:
            xy.append((middle + parabola_offset(before, at, after)).clamp(cell - 0.5, cell + 0.5))
    return torch.cat(xy, -1), height


def mirror_heatmaps(heatmaps: Tensor, skeleton: Skeleton) -> Tensor:
    """Turn the heatmaps [..., K, H, W] of a mirrored image into heatmaps of the original."""
    return swap_sides(heatmaps.flip(-1), skeleton, -3)


def squared_error(outputs: Tensor, targets: Tensor) -> Tensor:
    """The paper's loss. An unlabelled joint's all-zero target is trained on like any other."""
    return (outputs.float() - targets).square().mean()


def cross_entropy(logits: Tensor, targets: Tensor, labelled: Tensor) -> Tensor:
    """Treat each map [..., K, H, W] as a choice of one cell; average over labelled joints [..., K].

    The tiny floor under the target matters only for a joint outside the crop. Its target is then
    flat, which teaches the network to be unsure.
    """
    wanted = targets.flatten(-2) + 1e-7
    wanted = wanted / wanted.sum(-1, keepdim=True)
    per_joint = -(wanted * logits.float().flatten(-2).log_softmax(-1)).sum(-1)
    return torch.where(labelled, per_joint, 0.0).sum() / labelled.sum().clamp(min=1)


def soft_argmax(logits: Tensor, beta: float = 1.0) -> Tensor:
    """The mean cell [..., 2] under softmax(beta * logits), for maps [..., H, W].

    Give it logits. Maps that lie in 0..1 need a beta of 20, or the background outweighs the peak.
    """
    chances = (beta * logits.float()).flatten(-2).softmax(-1).view_as(logits)
    height, width = logits.shape[-2:]
    x = (chances.sum(-2) * torch.arange(width, device=logits.device)).sum(-1)
    y = (chances.sum(-1) * torch.arange(height, device=logits.device)).sum(-1)
    return torch.stack([x, y], -1)
