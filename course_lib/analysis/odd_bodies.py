"""Inputs unlike any that a lifter is trained on."""

import torch
from torch import Tensor

from course_lib import space
from course_lib.cameras import turn_about
from course_lib.skeletons import H36M


def tip_over(world: Tensor, degrees: float) -> Tensor:
    """Poses [..., 17, 3] in the world, turned about a level axis through their pelvis."""
    turn = turn_about("z", torch.deg2rad(world.new_tensor(degrees)))
    return space.centre(world, H36M) @ turn.mT + space.root_of(world, H36M)


def cut_off(xy: Tensor, kept: float) -> tuple[Tensor, Tensor]:
    """Joints [..., K, 2] in a picture that shows only the top share `kept` of their height.

    A detector must answer somewhere, so the rest are put on the bottom edge. Also gives which
    [..., K] are still in the picture.
    """
    x, y = xy.unbind(-1)
    edge = y.amin(-1, keepdim=True).lerp(y.amax(-1, keepdim=True), kept)
    return torch.stack([x, y.minimum(edge)], -1), y <= edge
