"""Lesson 04: heatmaps and the hourglass."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nan, nn, tensor

from course_lib import geometry, heatmaps
from course_lib.models import hourglass
from course_lib.skeletons import Skeleton
from course_lib.teaching.checks import Case, Exercise, on_another_device

YES = tensor([True])


def _bump(x: float, y: float, sigma: float = 1.0) -> Tensor:
    """A target [1, 6, 8], one cell at a time."""
    distance = (geometry.pixel_grid((8, 6)) - tensor([x, y])).norm(dim=-1)
    return torch.exp(-0.5 * (distance / sigma) ** 2)[None]


def _encode() -> Iterator[Case]:
    yield Case(
        "a joint at (4, 2), on a map 8 wide and 6 high",
        lambda f: f(tensor([[4.0, 2]]), YES, (8, 6)),
        _bump(4, 2),
        {
            "x and y are exchanged: x counts columns, which are the last axis.": _bump(2, 4),
            "Width and height are exchanged: size is (W, H), and a map is [H, W].": _bump(4, 2).mT,
            "The bump is too narrow: divide by 2 sigma², not by sigma².": _bump(4, 2, 0.5**0.5),
            "The peak should be 1. This is not a density.": _bump(4, 2) / (2 * torch.pi),
        },
    )
    x, y = (torch.randint(1, 4, (2,)) + 0.2 + 0.2 * torch.rand(2)).tolist()
    yield Case(
        "a joint between cells, with sigma 2",
        lambda f: f(tensor([[x, y]]), YES, (8, 6), 2.0),
        _bump(x, y, 2),
        {
            "The joint was rounded to a cell. Keep its fraction.": _bump(int(x), int(y), 2),
            "sigma should be squared.": _bump(x, y, 2**0.5),
        },
    )
    yield Case(
        "two people, the second with an unlabelled joint at NaN",
        lambda f: f(tensor([[[x, y]], [[nan, nan]]]), tensor([[True], [False]]), (8, 6)),
        torch.stack([_bump(x, y), torch.zeros(1, 6, 8)]),
        {"0 × NaN is NaN. Use torch.where.": torch.stack([_bump(x, y), _bump(nan, nan)])},
    )
    yield on_another_device(lambda f, *given: f(*given, (8, 6)), tensor([[x, y]]), YES)


def _find_peaks() -> Iterator[Case]:
    yield Case(
        "a peak at (5, 2), on a map 8 wide and 6 high",
        lambda f: f(0.7 * _bump(5, 2))[0],
        [[5, 2]],
        {
            "That is (row, column). We want (x, y).": [[2, 5]],
            "The row is a whole number. Divide with //.": [[5, 21 / 8]],
            "The flat index was split by the height. A row is `width` long.": [[3, 3]],
        },
    )
    yield Case("the height of that peak", lambda f: f(0.7 * _bump(5, 2))[1], [0.7])
    yield Case(
        "whether the coordinates are integers",
        lambda f: f(_bump(5, 2))[0].dtype == torch.long,
        True,
        hint="We index with them, so they must be of type long.",
    )
    maps, cells = torch.rand(2, 3, 5, 9), torch.randint(5, (2, 3, 2))
    maps[torch.arange(2)[:, None], torch.arange(3), cells[..., 1], cells[..., 0]] = 2
    yield Case("a batch of noisy maps", lambda f: f(maps)[0], cells, hint="Flatten only H and W.")


def _parabola_offset() -> Iterator[Case]:
    cells = torch.exp(-((tensor([[-1.0], [0], [1]]) - 0.3) ** 2) / 2)
    a, b, c = cells
    yield Case(
        "a Gaussian that peaks 0.3 after the middle cell",
        lambda f: f(*cells),
        [0.3],
        {
            "The sign is wrong: move towards the higher neighbour.": [-0.3],
            "A factor of 2 is missing from the denominator.": [0.6],
            "That is a parabola through the values. Take logs first.": (c - a)
            / (4 * b - 2 * (a + c)),
        },
    )
    offset, sigma, height = torch.rand(8) - 0.5, 0.7 + torch.rand(8), 0.1 + torch.rand(8)
    bumps = height * torch.exp(-((tensor([[-1.0], [0], [1]]) - offset) ** 2) / (2 * sigma**2))
    yield Case("Gaussians of any width and height", lambda f: f(*bumps), offset)
    yield Case(
        "a flat map, an empty one, and a peak between negative cells",
        lambda f: f(tensor([0.5, 0, -0.1]), tensor([0.5, 0, 1]), tensor([0.5, 0, -0.1])),
        [0, 0, 0],
        hint="Clamp the values before the logarithm, and the denominator before dividing.",
    )


def _hourglass() -> Iterator[Case]:
    def with_known_parts(network: Any) -> Tensor:
        model = network(1, 2)
        for name, bias in {"keep": 0.1, "down": 0.02, "inner": 0.04, "up": 0.08}.items():
            part = nn.Conv2d(1, 1, 1)  # adds a constant, so the output shows which parts ran
            part.load_state_dict({"weight": torch.ones(1, 1, 1, 1), "bias": tensor([bias])})
            setattr(model, name, part)
        return model(spot)

    spot, block = torch.zeros(2, 1, 1, 4, 6)
    spot[..., 1, 2], block[..., :2, 2:4] = 0.3, 0.3
    yield Case(
        "one bright cell, with keep, down, inner and up replaced by +.1, +.02, +.04 and +.08",
        with_known_parts,
        spot + block + 0.24,
        {
            "The detail is lost: add self.keep(x) to the coarse branch.": block + 0.14,
            "The input skips self.keep.": spot + block + 0.14,
            "self.inner is never called.": spot + block + 0.2,
            "That is average pooling. The paper takes the maximum.": spot + block / 4 + 0.24,
        },
        hint="Max-pool by 2, then down, inner and up, then nearest-neighbour upsampling by 2.",
    )
    x, parts = torch.randn(2, 4, 8, 16), hourglass.Hourglass(2, 4).eval()

    def with_random_parts(network: Any) -> Tensor:
        model = network(2, 4).eval()
        model.load_state_dict(parts.state_dict())
        return model(x)

    pooled = x.view(2, 4, 4, 2, 8, 2).amax((3, 5))
    coarse = nn.Sequential(parts.down, parts.inner, parts.up)(pooled)
    yield Case(
        "random weights, two levels deep",
        with_random_parts,
        (parts.keep(x) + coarse.repeat_interleave(2, 2).repeat_interleave(2, 3)).detach(),
        hint="The order is pool, down, inner, up, upsample.",
    )


def _mirror_heatmaps() -> Iterator[Case]:
    wrists = Skeleton("wrists", ("left_wrist", "right_wrist"), ())
    maps = torch.cat([_bump(1, 1), _bump(5, 4)])
    yield Case(
        "the left wrist's map, when the mirror saw left at (1, 1) and right at (5, 4)",
        lambda f: f(maps, wrists)[0],
        _bump(2, 4)[0],
        {
            "The maps were mirrored, but left and right were not exchanged.": _bump(6, 1)[0],
            "Left and right were exchanged, but the maps were not mirrored.": _bump(5, 4)[0],
            "The maps were turned upside down. x is the last axis.": _bump(5, 1)[0],
        },
    )
    batch = torch.rand(3, 2, 2, 4, 6)
    yield Case(
        "maps from 3 stacks and 2 people",
        lambda f: f(batch, wrists),
        batch.flip(2, 4),
        hint="The joint axis is -3, however many axes come before it.",
    )


def _runner_up() -> Iterator[Case]:
    two = _bump(1, 1) + 0.4 * _bump(6, 4)
    yield Case(
        "a peak at (1, 1) and a lower one at (6, 4), with radius 2",
        lambda f: f(two.clone(), 2.0)[0],
        [[6, 4]],
        {
            "That is the best cell, not its rival.": [[1, 1]],
            "That is (row, column). We want (x, y).": [[4, 6]],
        },
        hint="The second highest cell is only the peak's shoulder. Rule out its surroundings.",
    )
    ratio = 0.3 + 0.6 * float(torch.rand(()))
    scaled = 0.5 * (_bump(1, 1) + ratio * _bump(6, 4))
    yield Case(
        "the ratio of the two heights, when the first is 0.5",
        lambda f: f(scaled.clone(), 2.0)[1],
        [ratio],
        {"That is the rival's height. Divide it by the first peak's.": [ratio / 2]},
    )


EXERCISES = [
    Exercise("encode", _encode, heatmaps.encode),
    Exercise("find_peaks", _find_peaks, heatmaps.find_peaks),
    Exercise("parabola_offset", _parabola_offset, heatmaps.parabola_offset),
    Exercise("Hourglass", _hourglass, hourglass.Hourglass),
    Exercise("mirror_heatmaps", _mirror_heatmaps, heatmaps.mirror_heatmaps),
    Exercise("runner_up", _runner_up),
]
