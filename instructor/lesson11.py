"""Lesson 11, for credit: `grow_hand`."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.hands import PARENTS, ROOT, bone_directions
from course_lib.teaching.checks import Case, Exercise


def grow_hand(directions: Tensor, lengths: Tensor) -> Tensor:
    """The pose [..., 21, 3], from the root, with these bones [..., 21, 3] and lengths [..., 21]."""
    bones = F.normalize(directions, dim=-1) * lengths[..., None]
    joints = [torch.zeros_like(bones[..., 0, :])]
    for joint in range(1, len(PARENTS)):
        joints.append(joints[PARENTS[joint]] + bones[..., joint, :])
    return torch.stack(joints, -2) - joints[ROOT][..., None, :]


def _hidden() -> Iterator[Case]:
    hands = torch.randn(2, 3, 21, 3)
    hands = hands - hands[..., ROOT, None, :]
    directions, lengths = bone_directions(hands), (hands - hands[..., PARENTS, :]).norm(dim=-1)
    one = directions[0, 0], lengths[0, 0]
    yield Case("bent fingers", lambda f: f(*one), hands[0, 0])
    yield Case(
        "directions that are not of unit length", lambda f: f(0.7 * one[0], one[1]), hands[0, 0]
    )
    yield Case("two batch axes", lambda f: f(directions, lengths), hands)
    alike = hands[0, 0].expand(4, 21, 3)
    yield Case("one set of lengths for all", lambda f: f(one[0].expand(4, 21, 3), one[1]), alike)


HIDDEN = Exercise("grow_hand", _hidden, grow_hand)
