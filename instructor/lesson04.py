"""Lesson 04, for credit: `runner_up`."""

from collections.abc import Iterator

import torch
from torch import Tensor

from course_lib.geometry import pixel_grid, size_of
from course_lib.heatmaps import find_peaks
from course_lib.teaching.checks import Case, Exercise


def runner_up(heatmaps: Tensor, radius: float) -> tuple[Tensor, Tensor]:
    """The best cell [..., K, 2] beyond `radius` of each peak, and their ratio [..., K]."""
    peak, height = find_peaks(heatmaps)
    distance = (pixel_grid(size_of(heatmaps), heatmaps.device) - peak[..., None, None, :]).norm(
        dim=-1
    )
    rival, rival_height = find_peaks(heatmaps.masked_fill(distance <= radius, -torch.inf))
    return rival, rival_height / height


def _hidden() -> Iterator[Case]:
    near = torch.zeros(1, 7, 11)
    near[0, 3, 5], near[0, 3, 7], near[0, 5, 7], near[0, 0, 0] = 1.0, 0.9, 0.8, 0.7
    yield Case(
        "the radius is round, and includes its edge", lambda f: f(near.clone(), 2.0)[0], [[7, 5]]
    )
    yield Case("a larger radius", lambda f: f(near.clone(), 3.0)[0], [[0, 0]])
    negative = torch.full((1, 5, 9), -0.2)
    negative[0, 0, 0], negative[0, 4, 7] = 0.5, -0.1
    yield Case("a negative rival", lambda f: f(negative.clone(), 2.0)[0], [[7, 4]])
    maps, ratios = 0.1 * torch.rand(2, 3, 6, 12), 0.2 + 0.7 * torch.rand(2, 3)
    maps[..., 5, 11], maps[..., 1, 2] = 2.0, 2 * ratios
    yield Case("a batch, with peaks in a corner", lambda f: f(maps.clone(), 2.5)[1], ratios)
    given = maps.clone()
    yield Case("its input is unchanged", lambda f: (f(given, 2.5), given)[1], maps)


HIDDEN = Exercise("runner_up", _hidden, runner_up)
