"""Lesson 09: lifting in the wild."""

from collections.abc import Iterator

import torch
from torch import tensor

from course_lib.analysis import odd_bodies
from course_lib.models import body_lifter, lifter
from course_lib.skeletons import Skeleton
from course_lib.teaching.checks import Case, Exercise


def _cut_off() -> Iterator[Case]:
    pole = tensor([[5.0, 100], [6, 140], [7, 180], [8, 200]])
    yield Case(
        "the heights of joints at y = 100, 140, 180 and 200, when 60% is kept",
        lambda f: f(pole.clone(), 0.6)[0][:, 1],
        [100, 140, 160, 160],
        {
            "y runs down the picture, so it is the large values that are cut.": [
                160,
                160,
                180,
                200,
            ],
            "Measure the edge from the top joint, and not from y = 0.": [100, 120, 120, 120],
            "That is how far down the edge is. Add the top joint's y.": [60, 60, 60, 60],
        },
    )
    yield Case(
        "which of them are still in the picture",
        lambda f: f(pole.clone(), 0.6)[1],
        [1, 1, 0, 0],
        {"True means in the picture.": [0, 0, 1, 1], "Decide before you move them.": [1, 1, 1, 1]},
    )
    yield Case(
        "which are in the picture when half is kept, and the middle joint is on the edge",
        lambda f: f(tensor([[5.0, 100], [6, 150], [7, 200]]), 0.5)[1],
        [1, 1, 0],
        {"A joint exactly on the edge is in the picture: use <=.": [1, 0, 0]},
    )
    poses = 100 * torch.rand(3, 5, 2)
    given = poses.clone()
    yield Case("a batch, all of which is kept", lambda f: f(poses.clone(), 1.0)[0], poses)
    yield Case("whether its input is unchanged", lambda f: (f(given, 0.5), given)[1], poses)


def _trust_of() -> Iterator[Case]:
    low, high = body_lifter.DOUBTFUL, body_lifter.TRUSTED
    yield Case(
        "scores of DOUBTFUL, of TRUSTED, and halfway between",
        lambda f: f(tensor([low, high, (low + high) / 2])),
        [0, 1, 0.5],
        {"Divide by the distance between the two.": tensor([0, 1, 0.5]) * (high - low) / high},
    )
    outside = torch.stack([low * torch.rand(3) / 2, high + 0.1 + torch.rand(3) / 2])
    yield Case(
        "scores below and above that range",
        lambda f: f(outside),
        [[0, 0, 0], [1, 1, 1]],
        hint="Clamp the result to 0..1.",
    )


def _forget_framing() -> Iterator[Case]:
    pair = tensor([[[100.0, 50], [106, 58]]])
    yield Case(
        "two trusted joints, at (100, 50) and (106, 58)",
        lambda f: f(pair, torch.ones(1, 2)),
        [[[-0.6, -0.8], [0.6, 0.8]]],
        {
            "x and y must share one scale, or the pose is stretched.": [[[-1, -1], [1, 1]]],
            "They are centred. Now divide by the size.": [[[-3, -4], [3, 4]]],
            "The size needs a square root.": [[[-0.12, -0.16], [0.12, 0.16]]],
        },
    )
    stray = torch.cat([pair, tensor([[[153.0, 54]]])], 1)
    yield Case(
        "the same, and a third at (153, 54) with no trust",
        lambda f: f(stray, tensor([[1.0, 1, 0]])),
        [[[-0.6, -0.8], [0.6, 0.8], [10, 0]]],
        hint="Both the centre and the size are weighted by the trust. Add at most 1e-6 to it.",
    )
    framed = pair * (0.2 + 5 * torch.rand(3, 1, 1)) + 100 * torch.rand(3, 1, 2)
    yield Case(
        "the first pose at three random places and sizes, with half the trust",
        lambda f: f(framed, torch.full((3, 2), 0.5)),
        tensor([[-0.6, -0.8], [0.6, 0.8]]).expand(3, 2, 2),
        hint="Each pose has its own centre and size, and its weights must add up to 1.",
    )
    yield Case(
        "whether the answer is finite, when nothing is trusted and all joints coincide",
        lambda f: f(torch.ones(1, 2, 2), torch.zeros(1, 2)).isfinite().all(),
        True,
        hint="Add a tiny amount to the trust, and clamp the size.",
    )


def _mirror_space() -> Iterator[Case]:
    wrists = Skeleton("wrists", ("left_wrist", "right_wrist"), ())
    yield Case(
        "a left wrist at (1, 2, 3) and a right one at (-4, 5, 6)",
        lambda f: f(tensor([[1.0, 2, 3], [-4, 5, 6]]), wrists),
        [[4, 5, 6], [-1, 2, 3]],
        {
            "The names were exchanged, but nothing moved.": [[-4, 5, 6], [1, 2, 3]],
            "Only x changes sign.": [[4, -5, -6], [-1, -2, -3]],
            "The points were mirrored, but kept their names.": [[-1, 2, 3], [4, 5, 6]],
            "A mirror beside the camera leaves the depth alone.": [[4, 5, -6], [-1, 2, -3]],
        },
    )
    flat = torch.randn(3, 2, 2)
    given = flat.clone()
    yield Case("a batch in 2D", lambda f: f(flat.clone(), wrists), flat.flip(1) * tensor([-1, 1]))
    yield Case("whether its input is unchanged", lambda f: (f(given, wrists), given)[1], flat)


def _place_root() -> Iterator[Case]:
    stick = tensor([[[0.0, 0, 0], [0, -500, 0]]])
    yield Case(
        "a stick of 500 mm, whose ends are seen at (0.1, 0) and (0.1, -0.125)",
        lambda f: f(stick, tensor([[[0.1, 0], [0.1, -0.125]]])) / 1000,
        [[0.4, 0, 4]],
        {
            "That leads from the root to the camera. We want the reverse.": [[-0.4, 0, -4]],
            "That is behind the camera. Check the sign of the last column.": [[0.4, 0, -4]],
        },
    )
    poses, roots = torch.randn(3, 14, 3) * tensor([300, 300, 0]), 1000 * torch.rand(3, 3)
    roots[:, 2] += 3000
    seen = poses + roots[:, None]
    yield Case(
        "three flat poses, at random places (compared in metres)",
        lambda f: f(poses, seen[..., :2] / seen[..., 2:]) / 1000,
        roots / 1000,
    )


EXERCISES = [
    Exercise("cut_off", _cut_off, odd_bodies.cut_off),
    Exercise("trust_of", _trust_of, body_lifter.trust_of),
    Exercise("forget_framing", _forget_framing, body_lifter.forget_framing),
    Exercise("mirror_space", _mirror_space, lifter.mirror_space),
    Exercise("place_root", _place_root),
]
