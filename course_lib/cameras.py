"""Cameras: from the world to a camera's own frame, and from there to pixels.

The *world* frame has y up. The *camera* frame has x right, y down and z forward, so that it agrees
with pixels. Lengths are in millimetres.
"""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib import geometry


def look_at(eye: Tensor, target: Tensor) -> Tensor:
    """The rotation [..., 3, 3], world to camera, of a level camera at `eye` aimed at `target`."""
    forward = F.normalize(target - eye, dim=-1)
    up = torch.eye(3, dtype=eye.dtype, device=eye.device)[1].expand_as(forward)
    right = F.normalize(torch.linalg.cross(forward, up), dim=-1)
    return torch.stack([right, torch.linalg.cross(forward, right), forward], -2)


def world_to_camera(xyz: Tensor, rotation: Tensor, eye: Tensor) -> Tensor:
    """Points [..., K, 3] as seen by cameras with `rotation` [..., 3, 3] at `eye` [..., 3]."""
    return (xyz - eye[..., None, :]) @ rotation.mT


def camera_to_world(xyz: Tensor, rotation: Tensor, eye: Tensor) -> Tensor:
    """The inverse of `world_to_camera`."""
    return xyz @ rotation + eye[..., None, :]


def distort(uv: Tensor, distortion: Tensor) -> Tensor:
    """Bend points [..., K, 2] on the plane z = 1 as a lens (k1, k2, k3, p1, p2) [..., 5] does.

    This is Human3.6M's model. Its tangential terms, p1 and p2, are not OpenCV's.
    """
    k1, k2, k3, p1, p2 = distortion[..., None, None, :].unbind(-1)  # each [..., 1, 1]
    rho = uv.square().sum(-1, keepdim=True)
    radial = 1 + k1 * rho + k2 * rho**2 + k3 * rho**3
    tangential = p1 * uv[..., 1:] + p2 * uv[..., :1]
    return uv * (radial + tangential) + rho * torch.cat([p2, p1], -1)


def project(xyz: Tensor, intrinsics: Tensor, distortion: Tensor | None = None) -> Tensor:
    """Camera-frame points [..., K, 3] to pixels [..., K, 2], through intrinsics [..., 3, 3]."""
    uv = xyz[..., :2] / xyz[..., 2:]
    return geometry.transform(uv if distortion is None else distort(uv, distortion), intrinsics)


def turn_about(axis: str, radians: Tensor) -> Tensor:
    """Rotations [..., 3, 3] about "x", "y" or "z", anticlockwise as seen from its positive end."""
    cos, sin, zero = radians.cos(), radians.sin(), torch.zeros_like(radians)
    about_x = torch.stack([zero + 1, zero, zero, zero, cos, -sin, zero, sin, cos], -1)
    return about_x.unflatten(-1, (3, 3)).roll(("xyz".index(axis),) * 2, (-2, -1))


@dataclass(frozen=True, eq=False)
class Camera:
    """One camera, or a batch of them."""

    rotation: Tensor  # [..., 3, 3] world to camera
    eye: Tensor  # [..., 3] where it stands
    intrinsics: Tensor  # [..., 3, 3]
    distortion: Tensor  # [..., 5]

    def __getitem__(self, index: Any) -> "Camera":
        return Camera(*(value[index] for value in vars(self).values()))

    def to(self, device: torch.device) -> "Camera":
        return Camera(*(value.to(device) for value in vars(self).values()))

    def see(self, world: Tensor) -> tuple[Tensor, Tensor]:
        """World points [..., K, 3] as pixels [..., K, 2], and in the camera frame [..., K, 3]."""
        xyz = world_to_camera(world, self.rotation, self.eye)
        return project(xyz, self.intrinsics, self.distortion), xyz


def orbit(
    azimuth: Tensor | float,
    distance: Tensor | float = 5000.0,
    height: Tensor | float = 1500.0,
    focal: float = 1145.0,
) -> Camera:
    """Cameras [...] with 1000×1000 pictures and no distortion, aimed 0.9 m up the vertical axis.

    Each is `distance` from that axis, and `azimuth` degrees round it from +z towards +x.
    """
    angle = torch.deg2rad(torch.as_tensor(azimuth).float())
    zero = torch.zeros_like(angle)
    eye = torch.stack([distance * angle.sin(), zero + height, distance * angle.cos()], -1)
    intrinsics = geometry.affine(zero + focal, zero, zero + 499.5, zero, zero + focal, zero + 499.5)
    rotation = look_at(eye, torch.stack([zero, zero + 900, zero], -1))
    return Camera(rotation, eye, intrinsics, torch.stack([zero] * 5, -1))
