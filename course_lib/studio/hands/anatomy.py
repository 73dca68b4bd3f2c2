"""The bones of a right hand, and how far each joint can bend.

In the hand's own frame the wrist is at the origin, the fingers point along +y, the palm faces +z
and the thumb is on the +x side. Lengths are in millimetres, and angles in degrees.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from course_lib.cameras import turn_about
from course_lib.studio.dice import Dice

#: Where each finger starts, thumb first, and the lengths of its three bones, in an average hand
BASES = torch.tensor([[27.0, 19, 10], [23, 88, 1], [0, 90, -2], [-20, 83, 0], [-37, 71, 4]])
LENGTHS = torch.tensor([[39.0, 32, 26], [41, 25, 22], [46, 29, 23], [42, 27, 22], [32, 20, 19]])
#: The least and the most of a finger's angles: sideways, then the bend at each of three joints
FINGER_LIMITS = torch.tensor([[-32.0, -20, -5, -8], [25, 90, 108, 80]])
#: And of the thumb's: away from the index finger, out of the palm's plane, and its two bends
THUMB_LIMITS = torch.tensor([[-8.0, 2, -8, -25], [58, 52, 55, 75]])


@dataclass(frozen=True, eq=False)
class Build:
    """The proportions of B hands."""

    bases: Tensor  # [B, 5, 3]
    lengths: Tensor  # [B, 5, 3]
    girth: Tensor  # [B] of the fingers, where 1 is average


def draw_build(dice: Dice) -> Build:
    """Palms that are broad or narrow, with fingers that are long or short, thick or thin."""
    palm = 1 + dice.uniform(-1, 1, 1, 3) * torch.tensor([0.1, 0.04, 0.3])
    lengths = LENGTHS * dice.uniform(0.93, 1.08, 1, 1) * dice.uniform(0.96, 1.04, 5, 3)
    girth = palm[:, 0, 0] * dice.uniform(0.88, 1.12)
    return Build(BASES * palm + dice.normal(5, 3), lengths, girth)


def _turn(axis: str, degrees: Tensor) -> Tensor:
    return turn_about(axis, torch.deg2rad(degrees))


def _chain(base: Tensor, lengths: Tensor, first: Tensor, bends: Tensor) -> tuple[Tensor, Tensor]:
    """A bone in the frame `first` [..., 3, 3], and two that hinge by `bends` [..., 2] after it."""
    second = first @ _turn("x", bends[..., 0])
    frames = torch.stack([first, second, second @ _turn("x", bends[..., 1])], -3)
    ends = base[..., None, :] + (frames[..., 1] * lengths[..., None]).cumsum(-2)
    return torch.cat([base[..., None, :].expand_as(ends[..., :1, :]), ends], -2), frames


def bend_fingers(build: Build, angles: Tensor) -> tuple[Tensor, Tensor]:
    """Joints [B, 4, 4, 3] and bones' frames [B, 4, 3, 3, 3] for the fingers' angles [B, 4, 4].

    In its own frame a bone lies along y, with its pad towards +z.
    """
    knuckle = _turn("x", angles[..., 1]) @ _turn("z", -angles[..., 0])
    return _chain(build.bases[:, 1:], build.lengths[:, 1:], knuckle, angles[..., 2:])


def bend_thumb(build: Build, angles: Tensor) -> tuple[Tensor, Tensor]:
    """The same, [B, N, 4, 3] and [B, N, 3, 3, 3], for N alternative thumbs' angles [B, N, 4].

    As the thumb rises from the palm it rolls over, until its pad faces the fingers.
    """
    away, lift = angles[..., 0], angles[..., 1]
    first = _turn("z", -away) @ _turn("x", lift) @ _turn("y", -62 - 0.9 * lift)
    return _chain(build.bases[:, :1], build.lengths[:, :1], first, angles[..., 2:])
