"""What kind of mistake is it? Poses are [N, K, 2], and `tolerance` [N] is in the same pixels."""

import torch
from torch import Tensor

from course_lib.geometry import swap_sides
from course_lib.skeletons import Skeleton

#: A prediction is of the first kind that fits it.
KINDS = ("correct", "opposite side", "other joint", "near miss", "background")


def mistake_kinds(
    predicted: Tensor, truth: Tensor, labelled: Tensor, tolerance: Tensor, skeleton: Skeleton
) -> Tensor:
    """Each prediction's place [N, K] in `KINDS`. A near miss is within twice the tolerance."""
    gaps = (predicted[:, :, None] - truth[:, None]).norm(dim=-1)  # [N, predicted K, true K]
    on = (gaps <= tolerance[:, None, None]) & labelled[:, None]
    own, opposite = (hit.diagonal(0, 1, 2) for hit in (on, swap_sides(on, skeleton, 2)))
    near = gaps.diagonal(0, 1, 2) <= 2 * tolerance[:, None]
    return torch.stack([own, opposite, on.any(2), near, torch.ones_like(own)]).int().argmax(0)


def shares(kinds: Tensor) -> Tensor:
    """The percentage [5] of `kinds` [...] that is of each kind."""
    return 100 * kinds.flatten().bincount(minlength=len(KINDS)) / kinds.numel()


def apart(xy: Tensor, distance: Tensor, skeleton: Skeleton) -> Tensor:
    """Which joints [N, K] are further than `distance` [N] from their opposite number."""
    return (xy - swap_sides(xy, skeleton, 1)).norm(dim=-1) > distance[:, None]


def doubled_up(predicted: Tensor, truth: Tensor, tolerance: Tensor, skeleton: Skeleton) -> float:
    """Of left and right joints that are well apart, the percentage that are put in one place."""
    distinct = apart(truth, 2 * tolerance, skeleton)
    return 100 * float((~apart(predicted, tolerance, skeleton))[distinct].float().mean())
