"""Lesson 11: hand maps."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, tensor

from course_lib import hand_metrics, hands, heatmaps
from course_lib.models import hand_maps
from course_lib.teaching.checks import Case, Exercise, on_another_device


def _straight_fingers(directions: Tensor, bone: float = 1.0) -> Tensor:
    """A hand [21, 3] whose fingers run from the origin along `directions` [5, 3]."""
    fingers = directions[:, None] * bone * torch.arange(1.0, 5)[:, None]
    return torch.cat([torch.zeros(1, 3), fingers.flatten(0, 1)])


def _bone_directions() -> Iterator[Case]:
    hand = _straight_fingers(tensor([0.0, 3, 4]).expand(5, 3)) + 7
    yield Case(
        "the index fingertip, when every bone is (0, 3, 4)",
        lambda f: f(hand)[8],
        [0, 0.6, 0.8],
        {
            "It points from the parent to the child.": [0, -0.6, -0.8],
            "Make it a unit vector.": [0, 3, 4],
        },
    )
    yield Case(
        "the wrist",
        lambda f: f(hand)[0],
        [0, 0, 0],
        {"The wrist's bone has no length. F.normalize leaves that at zero.": [torch.nan] * 3},
    )
    ways = torch.nn.functional.normalize(torch.randn(2, 5, 3), dim=-1)
    both = torch.stack([_straight_fingers(one, 30) for one in ways])
    yield Case(
        "two hands whose straight fingers point in random directions",
        lambda f: f(both)[:, 1:],
        ways.repeat_interleave(4, 1),
        hint="Take each joint's parent from PARENTS, and normalise along the last axis, dim=-1.",
    )


def _soft_argmax() -> Iterator[Case]:
    logits = torch.full((3, 5), -100.0)
    logits[1, 3], logits[1, 4] = math.log(3), 0
    yield Case(
        "a 5×3 map with three quarters of its chance at (3, 1) and the rest at (4, 1)",
        lambda f: f(logits),
        [3.25, 1],
        {"x comes first, and runs along the last axis.": [1, 3.25]},
        hint="Take one softmax over all the cells of a map.",
    )
    yield Case(
        "the same with beta=2, which makes it nine to one",
        lambda f: f(logits, 2.0),
        [3.1, 1],
        {"Multiply the logits by beta, before the softmax.": [3.25, 1]},
    )
    xy = 4 + torch.rand(2, 3, 2) * tensor([10, 5])
    maps = heatmaps.encode(xy, torch.ones(2, 3, dtype=torch.bool), (20, 14)).clamp(min=1e-30).log()
    yield Case("the logarithms of a batch of Gaussians", lambda f: f(maps), xy)
    yield on_another_device(lambda f, values: f(values), maps)


def _read_at_peaks() -> Iterator[Case]:
    maps = torch.arange(18.0).view(1, 1, 3, 2, 3)
    heat = tensor([[[[0.0, 0.1, 0.2], [0.9, 0.3, 0]]]])
    yield Case(
        "maps that count from 0 to 17, under heat that peaks at x = 0, y = 1",
        lambda f: f(maps, heat),
        [[[3, 9, 15]]],
        {
            "Those are the maps' own maxima. Only the heat says where to read.": [[[5, 11, 17]]],
            "x and y are exchanged.": [[[1, 7, 13]]],
            "A row is as long as the map is wide.": [[[2, 8, 14]]],
        },
    )
    values, heat = torch.randn(2, 4, 3), torch.rand(2, 4, 5, 7)
    peaks = heat == heat.amax((2, 3), keepdim=True)
    planted = torch.where(peaks[:, :, None], values[..., None, None], 9.0)
    yield Case("a batch, with a vector planted under each peak", lambda f: f(planted, heat), values)


def _map_error() -> Iterator[Case]:
    heat, values = tensor([[[[1.0, 0.5, 0]]]]), tensor([[[1.0, 0, 0]]])
    maps = torch.zeros(1, 1, 3, 1, 3)
    maps[0, 0, 0, 0] = tensor([3.0, -3, 100])
    yield Case(
        "errors of 2, -4 and 99 under heat of 1, 0.5 and 0",
        lambda f: f(maps, values, heat),
        [[8]],
        {
            "The mask goes inside the square.": [[12]],
            "The errors cancelled. Square each cell before you sum.": [[0]],
            "Sum over the cells and the three axes, and do not average.": [[8 / 9]],
        },
    )
    yield Case(
        "the same with squared=False",
        lambda f: f(maps, values, heat, False),
        [[4 / (2 * math.pi)]],
        {"Divide by 2π, which is what a target's heat sums to.": [[4]]},
    )
    values, heat = torch.randn(2, 4, 3), (torch.rand(2, 4, 5, 7) > 0.5).float()
    right_where_hot = torch.where(heat[:, :, None] > 0, values[..., None, None], 50.0)
    yield Case(
        "a batch that is right wherever there is heat, and wild elsewhere",
        lambda f: f(right_where_hot, values, heat),
        torch.zeros(2, 4),
    )


def _auc() -> Iterator[Case]:
    truth, labelled = torch.zeros(1, 4, 3), torch.ones(1, 4, dtype=torch.bool)
    predicted = tensor([5.0, 25, 45, 90]).view(1, 4, 1) * tensor([1, 0, 0])
    yield Case(
        "errors of 5, 25, 45 and 90 mm, from 20 to 50 mm in 3 steps",
        lambda f: f(predicted, truth, labelled, 20, 50, 3),
        50,
        {"Divide the area by the width of the range.": 1500},
        hint="3 steps have 4 thresholds: 20, 30, 40 and 50.",
    )
    yield Case(
        "the same from 20 to 40 mm in 2 steps",
        lambda f: f(predicted, truth, labelled, 20, 40, 2),
        43.75,
        {"That is the mean of the points. Trapezoids give each end half the weight.": 125 / 3},
        hint="2 steps have 3 thresholds: 20, 30 and 40.",
    )
    hand, known = 100 * torch.randn(3, 21, 3), torch.arange(21).expand(3, 21) > 4
    yield Case(
        "hands that are perfect wherever they are labelled",
        lambda f: f(hand + 500 * ~known[..., None], hand, known),
        100,
    )


def _grow_hand() -> Iterator[Case]:
    up = tensor([0.0, 1, 0]).expand(21, 3)
    yield Case(
        "the middle finger, if every bone points along y and is 2 long",
        lambda f: f(up, torch.full((21,), 2.0))[9:13, 1],
        [0, 2, 4, 6],
        {"That is from the wrist. Give it from the root, joint 9.": [2, 4, 6, 8]},
    )
    ways = torch.nn.functional.normalize(torch.randn(5, 3), dim=-1)
    hand, directions = _straight_fingers(ways, 3), torch.cat([up[:1], ways.repeat_interleave(4, 0)])
    yield Case(
        "straight fingers that point in random directions",
        lambda f: f(directions, torch.full((21,), 3.0)),
        hand - hand[9],
    )


EXERCISES = [
    Exercise("bone_directions", _bone_directions, hands.bone_directions),
    Exercise("soft_argmax", _soft_argmax, heatmaps.soft_argmax),
    Exercise("read_at_peaks", _read_at_peaks, hand_maps.read_at_peaks),
    Exercise("map_error", _map_error, hand_maps.map_error),
    Exercise("auc", _auc, hand_metrics.auc),
    Exercise("grow_hand", _grow_hand),
]
