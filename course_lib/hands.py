"""The conventions that all hand models share: boxes, crops, and the units of a 3D hand.

Hands are [..., 21, D] in the joints of `skeletons.HAND`. Nothing here depends on left or right.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry
from course_lib.skeletons import HAND

WRIST, ROOT, MIDDLE_TIP = HAND.indices(["wrist", "middle_mcp", "middle_tip"])
PARENTS = [WRIST, *(HAND.index(parent) for parent, _ in HAND.bones)]  # the wrist is its own
PALM = 90.0  # mm from the wrist to the root in a typical adult. A picture cannot tell us.
PADDING = 0.12  # of a hand's box beyond its joints, on each side, as a share of their longer side
CROP_MARGIN = 1.12  # a crop's side, in longer sides of the hand's box


def hand_box(xy: Tensor, labelled: Tensor) -> Tensor:
    """The box [..., 4] that a detector should find round joints xy [..., 21, 2]."""
    tight = geometry.box_around(xy, labelled)
    size = tight[..., 2:] + 2 * PADDING * tight[..., 2:].amax(-1, keepdim=True)
    return torch.cat([tight[..., :2], size], -1)


def crop_box(box: Tensor) -> Tensor:
    """The square [..., 4] that the pose network is shown, for a hand's box [..., 4]."""
    return geometry.square_box(box, CROP_MARGIN)


def palm_length(xyz: Tensor) -> Tensor:
    """The distance [..., 1, 1] from the wrist to the root, which is the middle finger's knuckle."""
    return (xyz[..., WRIST, None, :] - xyz[..., ROOT, None, :]).norm(dim=-1, keepdim=True)


def in_palms(xyz: Tensor) -> Tensor:
    """Hands [..., 21, 3] with the root at the origin and the wrist at a distance of 1."""
    return (xyz - xyz[..., ROOT, None, :]) / palm_length(xyz).clamp(min=1e-6)


def bone_directions(xyz: Tensor) -> Tensor:
    """The unit vector [..., 21, 3] from each joint's parent to it; zero at the wrist."""
    parents = torch.stack([xyz[..., parent, :] for parent in PARENTS], -2)
    return F.normalize(xyz - parents, dim=-1)
