"""Make a still picture move: a camera that sways, and a patch that passes in front of it.

Shapes: B clips of T frames. Lengths are in sides of the crop, measured from its centre.
"""

import torch
from torch import Tensor

from course_lib.geometry import normalize, pixel_grid, whole_box

SWAY = (0.06, 0.06, 0.12, 8.0)  # at most: across, down, zoom in octaves, and turn in degrees
SWAY_DRAWS, PATCH_DRAWS = 12, 9  # how many random numbers each function needs for a clip


def sway(draws: Tensor, frames: int) -> tuple[Tensor, Tensor, Tensor]:
    """A smooth path, from `draws` [B, 12] in 0..1: shift [B, T, 2], zoom and degrees [B, T]."""
    reach, pace, phase = draws[:, None].chunk(3, -1)  # each [B, 1, 4]
    time = torch.arange(frames, device=draws.device)[:, None]
    waves = reach * torch.sin((0.1 + 0.4 * pace) * time + 2 * torch.pi * phase)
    x, y, octaves, degrees = (
        most * wave for most, wave in zip(SWAY, waves.unbind(-1), strict=True)
    )
    return torch.stack([x, y], -1), 2**octaves, degrees


def under_patch(draws: Tensor, points: Tensor, frames: int) -> Tensor:
    """Which points [B, T, N, 2] a passing rectangle hides [B, T, N], from `draws` [B, 9] in 0..1.

    It crosses the crop in 8 to 20 frames, and then comes round again.
    """
    heading, start, pace, aside, thin, long = draws[:, :6, None, None].unbind(1)  # each [B, 1, 1]
    time = torch.arange(frames, device=draws.device)[:, None]
    cos, sin = (2 * torch.pi * heading).cos(), (2 * torch.pi * heading).sin()
    x, y = points.unbind(-1)
    along = x * cos + y * sin - ((start + (0.05 + 0.07 * pace) * time) % 1 - 0.5) * 1.2
    across = y * cos - x * sin - 0.4 * (aside - 0.5)
    return (along.abs() < 0.05 + 0.06 * thin) & (across.abs() < 0.15 + 0.2 * long)


def paint_patch(clips: Tensor, draws: Tensor) -> Tensor:
    """Square clips [B, T, 3, side, side] in 0..1, with that rectangle in a plain colour."""
    side = clips.shape[-1]
    pixels = normalize(pixel_grid((side, side), clips.device).flatten(0, 1), whole_box(clips))
    hidden = under_patch(draws, pixels, clips.shape[1]).unflatten(-1, (1, side, side))
    return torch.where(hidden, draws[:, None, 6:, None, None], clips)
