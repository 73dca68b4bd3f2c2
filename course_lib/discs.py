"""Joints as discs of cells, and distributions over cells back to joints.

Coordinates are in cells, as in `heatmaps`. Everything is computed in float32.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.geometry import Size, size_of
from course_lib.heatmaps import find_peaks


def discs(xy: Tensor, size: Size, radius: float = 1.5) -> Tensor:
    """Maps [..., H, W] that are 1 within `radius` of cells xy [..., 2], and 0 elsewhere.

    The nearest cell always counts. A location that is NaN, or far outside, gives an empty map.
    """
    across = torch.arange(size[0], device=xy.device) - xy[..., 0, None, None]  # [..., 1, W]
    down = torch.arange(size[1], device=xy.device)[:, None] - xy[..., 1, None, None]  # [..., H, 1]
    nearest = (across.abs() <= 0.5) & (down.abs() <= 0.5)
    return ((across**2 + down**2 <= radius**2) | nearest).float()


def spatial_softmax(logits: Tensor) -> Tensor:
    """Maps of logits [..., H, W] as distributions: each sums to 1 over all its cells."""
    return logits.float().flatten(-2).softmax(-1).view_as(logits)


def best_place(chances: Tensor, radius: float = 1.5) -> tuple[Tensor, Tensor]:
    """The centre [..., 2] of the heaviest disc in distributions [..., H, W], and its mass [...].

    A disc is flat, so its highest cell could be anywhere on it. We find the heaviest 3×3 patch,
    and take the centre of mass of what lies near that.
    """
    size = size_of(chances)
    patches = F.avg_pool2d(chances.reshape(-1, 1, *chances.shape[-2:]), 3, 1, 1).view_as(chances)
    near = chances * discs(find_peaks(patches)[0], size, radius + 1)
    mass = near.sum((-2, -1))
    x, y = (torch.arange(length, device=chances.device) for length in size)
    moment = torch.stack([(near.sum(-2) * x).sum(-1), (near.sum(-1) * y).sum(-1)], -1)
    return moment / mass[..., None].clamp(min=1e-30), mass.clamp(max=1)


def best_places(chances: Tensor, count: int, radius: float = 1.5) -> tuple[Tensor, Tensor]:
    """The `count` heaviest discs that are apart: centres [..., count, 2], masses [..., count]."""
    places, masses = [], []
    for _ in range(count):
        place, mass = best_place(chances, radius)
        chances = chances * (1 - discs(place, size_of(chances), radius + 1))
        places.append(place)
        masses.append(mass)
    return torch.stack(places, -2), torch.stack(masses, -1)
