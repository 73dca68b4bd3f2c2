"""Poses in 3D: centring them, aligning them, and the two errors, MPJPE and PA-MPJPE.

Poses are [..., K, 3], in millimetres.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.metrics import errors
from course_lib.skeletons import H36M, LSP, Skeleton, pick

CROWN = 105.0  # from the head joint of motion capture to the top of the skull


def root_of(poses: Tensor, skeleton: Skeleton) -> Tensor:
    """The pelvis [..., 1, D] of poses [..., K, D], or if there is none, the middle of the hips."""
    if "pelvis" in skeleton.joints:
        return poses[..., skeleton.index("pelvis"), None, :]
    left, right = skeleton.indices(["left_hip", "right_hip"])
    return (poses[..., left, None, :] + poses[..., right, None, :]) / 2


def centre(poses: Tensor, skeleton: Skeleton) -> Tensor:
    """Poses [..., K, D] with their root moved to the origin."""
    return poses - root_of(poses, skeleton)


def mpjpe(predicted: Tensor, truth: Tensor, skeleton: Skeleton) -> Tensor:
    """Mean per-joint position error [...], once the roots coincide. The root's zero counts."""
    return errors(centre(predicted, skeleton), centre(truth, skeleton)).mean(-1)


def procrustes(predicted: Tensor, truth: Tensor) -> Tensor:
    """Each pose [..., K, 3] moved, turned and resized to lie as near its truth as it can.

    It is never mirrored. A pose whose joints all coincide goes to the truth's centroid.
    """
    middle = truth.mean(-2, keepdim=True)
    p, g = predicted - predicted.mean(-2, keepdim=True), truth - middle
    u, sigma, vt = torch.linalg.svd(p.mT @ g)
    signs = torch.ones_like(sigma)
    signs[..., 2] = torch.linalg.det(u @ vt).sign()  # -1 where the best fit would be a mirror
    rotation = (u * signs[..., None, :]) @ vt
    scale = (sigma * signs).sum(-1) / p.square().sum((-2, -1)).clamp(min=1e-12)
    return scale[..., None, None] * p @ rotation + middle


def pa_mpjpe(predicted: Tensor, truth: Tensor) -> Tensor:
    """The mean error [...] that is left after `procrustes`."""
    return errors(procrustes(predicted, truth), truth).mean(-1)


def as_skeleton(poses: Tensor, skeleton: Skeleton) -> Tensor:
    """Poses [..., 17, 3] of `H36M` in some of its joints, or in LSP's.

    Annotators put the neck higher than the thorax, and the top of the head above any marker.
    """
    if skeleton != LSP:
        return pick(poses, H36M, skeleton)
    at = dict(zip(H36M.joints, poses.unbind(-2), strict=True))
    at["neck"] = at["thorax"].lerp(at["nose"], 0.4)
    at["head_top"] = at["head"] + CROWN * F.normalize(at["head"] - at["nose"], dim=-1)
    return torch.stack([at[joint] for joint in LSP.joints], -2)
