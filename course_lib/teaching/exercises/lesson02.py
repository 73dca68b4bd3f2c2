"""Lesson 02: DeepPose."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nan, tensor

from course_lib import geometry
from course_lib.analysis import plausibility
from course_lib.models import deeppose
from course_lib.skeletons import LSP, Skeleton
from course_lib.teaching.checks import Case, Exercise, on_another_device

#: Two people with two joints each, whose errors are 5 and 0, and 1 and 10 (which is unlabelled)
_MISSES = tensor([[[3.0, 4], [0, 0]], [[0, 1], [6, 8]]])
_KNOWN = tensor([[True, True], [True, False]])


def _denormalize() -> Iterator[Case]:
    yield Case(
        "(0.25, -0.5) in a box 40 wide and 80 high, centred on (100, 60)",
        lambda f: f(tensor([[0.25, -0.5]]), tensor([100.0, 60, 40, 80])),
        [[110, 20]],
        {
            "That is the offset from the centre. Add the centre.": [[10, -40]],
            "Width and height are exchanged.": [[120, 40]],
            "Scale first, then shift: undo the steps in reverse order.": [[4010, 4760]],
        },
    )
    xy, boxes = 100 * torch.rand(3, 5, 2), 20 + 50 * torch.rand(3, 4)
    yield Case(
        "undoing `normalize` for three people, each with their own box",
        lambda f: f(geometry.normalize(xy, boxes), boxes),
        xy,
        hint="Give the box a joint axis, with box[..., None, :2].",
    )


def _masked_l2() -> Iterator[Case]:
    zero = torch.zeros(2, 2, 2)
    yield Case(
        "errors of 5 and 0 for one person, and of 1 and an unlabelled 10 for another",
        lambda f: f(_MISSES, zero, _KNOWN),
        (25 + 1) / 2,
        {
            "The unlabelled joint was counted.": 63,
            "Average over people, rather than adding them up.": 26,
            "Add up each person's joints, rather than averaging them.": 6.5,
            "The distances were not squared.": 3,
        },
    )
    yield Case(
        "the same, with squared=False",
        lambda f: f(_MISSES, zero, _KNOWN, squared=False),
        (5 + 1) / 2,
        {"That is |dx| + |dy|. We want the straight line.": 4, "That is still squared.": 13},
    )
    target = torch.randn(2, 2, 2).where(_KNOWN[..., None], nan)

    def gradient(loss: Any, squared: bool) -> Tensor:
        predicted = (target.nan_to_num(0) + _MISSES).requires_grad_()
        return torch.autograd.grad(loss(predicted, target, _KNOWN, squared), predicted)[0]

    yield Case(
        "the gradient, when the unlabelled joint's target is NaN",
        lambda f: gradient(f, True),
        _MISSES * _KNOWN[..., None],
        hint="0 × NaN is NaN, also on the way back. Use torch.where, before you square.",
    )
    yield Case(
        "the gradient with squared=False, when one joint is exactly right",
        lambda f: gradient(f, False),
        [[[0.3, 0.4], [0, 0]], [[0, 0.5], [0, 0]]],
        hint="A square root has no slope at 0. Tensor.norm allows for that.",
    )


def _mirror_units() -> Iterator[Case]:
    wrists = Skeleton("wrists", ("left_wrist", "right_wrist"), ())
    yield Case(
        "a mirror image with its left wrist at (0.1, 0.2) and its right at (-0.3, 0.4)",
        lambda f: f(tensor([[0.1, 0.2], [-0.3, 0.4]]), wrists),
        [[0.3, 0.4], [-0.1, 0.2]],
        {
            "The points were mirrored, but kept their names.": [[-0.1, 0.2], [0.3, 0.4]],
            "The names were exchanged, but nothing moved.": [[-0.3, 0.4], [0.1, 0.2]],
            "In box units the centre is at 0, so a mirror negates u.": [[1.3, 0.4], [0.9, 0.2]],
            "Only the first coordinate changes sign.": [[0.3, -0.4], [-0.1, -0.2]],
        },
    )
    batch = torch.rand(3, 2, 2) - 0.5
    yield Case(
        "a batch",
        lambda f: f(batch.clone(), wrists),
        batch.flip(1) * tensor([-1, 1]),
        hint="The joint axis is -2, however many come before it.",
    )
    given = batch.clone()
    yield Case("whether its input is unchanged", lambda f: (f(given, wrists), given)[1], batch)
    yield on_another_device(lambda f, uv: f(uv, wrists), batch)


def _limb_proportions() -> Iterator[Case]:
    pose = torch.zeros(14, 2)  # twelve joints at the centre, so the size is √(2 × 7 / 14) = 1
    pose[LSP.index("right_wrist"), 0], pose[LSP.index("left_ankle"), 0] = 7**0.5, -(7**0.5)
    limbs = tensor([0, 0, 1, 0, 0, 0, 0, 1]) * 7**0.5
    yield Case(
        "a pose of size 3, in which only the right forearm and the left shin have any length",
        lambda f: f(3 * pose, LSP),
        limbs,
        {
            "Those are the lengths. Divide them by the pose's size.": 3 * limbs,
            "Add the squares of x and y, and average only over the joints.": limbs * 2**0.5,
            "The size needs a square root.": limbs / 3,
            "The size is a root mean square, not a mean distance.": limbs * 7**0.5,
        },
    )
    moved = pose * (0.5 + torch.rand(2, 3, 1, 1)) + 10 * torch.randn(2, 3, 1, 2)
    yield Case(
        "a batch of that pose, at random places and sizes",
        lambda f: f(moved, LSP),
        limbs.expand(2, 3, 8),
        hint="Measure the size from each pose's own centre, and count axes from the end.",
    )


def _balanced_l2() -> Iterator[Case]:
    yield Case(
        "one joint with errors of 5 and 1, and another labelled only once, with an error of 2",
        lambda f: f(tensor([[[3.0, 4], [0, 2]], [[0, 1], [6, 8]]]), torch.zeros(2, 2, 2), _KNOWN),
        (13 + 4) / 2,
        {
            "That is the mean over all labelled joints. Average each joint on its own first.": 10,
            "Divide each joint's total by its own number of labels, not by the people.": 7.5,
            "Average the joints' means, rather than adding them up.": 17,
        },
    )
    target, miss = torch.randn(6, 3, 2), float(torch.rand(()))
    known = torch.ones(6, 3, dtype=torch.bool).tril()
    yield Case(
        "every labelled joint off by the same amount",
        lambda f: f(target + tensor([miss, 0]), target, known),
        miss**2,
    )


EXERCISES = [
    Exercise("denormalize", _denormalize, geometry.denormalize),
    Exercise("masked_l2", _masked_l2, deeppose.masked_l2),
    Exercise("mirror_units", _mirror_units, deeppose.mirror_units),
    Exercise("limb_proportions", _limb_proportions, plausibility.limb_proportions),
    Exercise("balanced_l2", _balanced_l2),
]
