"""Pinhole cameras.

The *world* frame has y up. The *camera* frame has x right, y down and z forward, so that it agrees
with pixels. Lengths are in millimetres.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry


def look_at(eye: Tensor, target: Tensor) -> Tensor:
    """The rotation [..., 3, 3], world to camera, of a level camera at `eye` aimed at `target`."""
    forward = F.normalize(target - eye, dim=-1)
    up = forward.new_tensor([0, 1, 0]).expand_as(forward)
    right = F.normalize(torch.linalg.cross(forward, up), dim=-1)
    return torch.stack([right, torch.linalg.cross(forward, right), forward], -2)


def world_to_camera(xyz: Tensor, rotation: Tensor, eye: Tensor) -> Tensor:
    """Points [..., K, 3] as seen by cameras with `rotation` [..., 3, 3] at `eye` [..., 3]."""
    return (xyz - eye[..., None, :]) @ rotation.mT


def project(xyz: Tensor, intrinsics: Tensor) -> Tensor:
    """Camera-frame points [..., K, 3] to pixels [..., K, 2], through intrinsics [..., 3, 3]."""
    return geometry.transform(xyz[..., :2] / xyz[..., 2:], intrinsics)
