"""Does a pose look like a body, wherever it is and whether or not it is right?"""

from torch import Tensor

from course_lib.skeletons import LIMBS, Skeleton

TAIL = 0.005  # the share of real limbs, at each end, that count as too short or too long
WRONG = 3  # a pose is wrong if it misses this many of its limb joints


def limb_proportions(poses: Tensor, skeleton: Skeleton) -> Tensor:
    """The length [..., 8] of each of `LIMBS` in poses [..., K, 2], over the size of its pose.

    A pose's size is the root mean square distance of its joints from their centre.
    """
    starts, ends = (skeleton.indices(joints) for joints in zip(*LIMBS, strict=True))
    lengths = (poses[..., starts, :] - poses[..., ends, :]).norm(dim=-1)
    size = (poses - poses.mean(-2, keepdim=True)).square().sum(-1).mean(-1).sqrt()
    return lengths / size[..., None]


def is_plausible(poses: Tensor, real: Tensor, skeleton: Skeleton) -> Tensor:
    """Whether [N] all limbs of poses [N, K, 2] have proportions that `real` [M, K, 2] ones do."""
    low, high = limb_proportions(real, skeleton).quantile(real.new_tensor([TAIL, 1 - TAIL]), dim=0)
    proportions = limb_proportions(poses, skeleton)
    return ((low <= proportions) & (proportions <= high)).all(-1)
